/* A tick as text, in the notation of the configuration's equations. A term that is named, used
 * twice or deeply nested gets a `let` line of its own in its clause. */
#include "core/print/print.h"

#include <inttypes.h>

enum { LONGEST_INLINE = 72 };

typedef struct Listing {
    Graph *g;
    Text out;
    Map texts; /* of the clause's nodes */
    Map used, repeated;
    Map names; /* that the clause has given out */
    int unnamed;
} Listing;

static const char *text_of(Listing *l, Node *node);

static const char *variable_name(const Node *node) {
    return ((const Variable *)node->subject)->name;
}

static const char *leaf_text(Arena *arena, const Node *node) {
    switch (node->op) {
    case OP_CONSTANT:
        return formatted(arena, "%.*g", node->type == TYPE_FLOAT ? 7 : 15, node->number);
    case OP_BUILTIN: return ((const Builtin *)node->subject)->name;
    case OP_READ: return variable_name(node);
    case OP_ELEMENT: return "i";
    case OP_IS_SET: return formatted(arena, "is_set(%s)", variable_name(node));
    case OP_DUE: {
        const Window *window = node->subject;
        return formatted(arena, "due(from %" PRId64 ", every %" PRId64 ")", window->from,
                         window->every);
    }
    default: return op_info[node->op].name;
    }
}

static const char *function_name(Arena *arena, const Node *node) {
    static const char *const types[] = {[TYPE_BOOL] = "bool",
                                        [TYPE_INT] = "int",
                                        [TYPE_FLOAT] = "float32",
                                        [TYPE_DOUBLE] = "float64"};
    switch (node->op) {
    case OP_CONVERT: return types[node->type];
    case OP_LOAD: return variable_name(node);
    case OP_PAST: return formatted(arena, "past[%s]", variable_name(node));
    case OP_SUM:
    case OP_PRODUCT:
        return formatted(arena, "%s[%s]", op_info[node->op].name,
                         ((const Group *)node->subject)->name);
    default: return op_info[node->op].name;
    }
}

static const char *bracketed(Listing *l, Node *node) {
    const char *text = text_of(l, node);
    bool is_infix = op_info[node->op].symbol && strchr(text, ' ');
    return is_infix ? formatted(l->g->arena, "(%s)", text) : text;
}

static const char *formula(Listing *l, const Node *node) {
    Arena *arena = l->g->arena;
    const char *symbol = op_info[node->op].symbol, *first = NULL;
    if (symbol) {
        first = bracketed(l, node->operands[0]);
        return node->arity == 1
                   ? formatted(arena, "%s%s", symbol, first)
                   : formatted(arena, "%s %s %s", first, symbol, bracketed(l, node->operands[1]));
    }
    Text call = {.arena = arena};
    for (int k = 0; k < node->arity; k++)
        text_add(&call, "%s%s", k ? ", " : "", text_of(l, node->operands[k]));
    return formatted(arena, node->op == OP_LOAD ? "%s[%s]" : "%s(%s)", function_name(arena, node),
                     text_string(&call));
}

static const char *new_name(Listing *l, const char *label) {
    const char *name = label && !map_get(&l->names, label)
                           ? label
                           : formatted(l->g->arena, "%s#%d", label ? label : "", ++l->unnamed);
    map_put(&l->names, name, name);
    return name;
}

static const char *text_of(Listing *l, Node *node) {
    const char *text = map_get(&l->texts, node);
    if (text)
        return text;
    text = node->arity ? formula(l, node) : leaf_text(l->g->arena, node);
    if (node->arity &&
        (node->label || map_get(&l->repeated, node) || strlen(text) > LONGEST_INLINE)) {
        const char *name = new_name(l, node->label);
        text_add(&l->out, "    let %s = %s\n", name, text);
        text = name;
    }
    map_put(&l->texts, node, text);
    return text;
}

static void count_uses(Listing *l, Node *node) {
    if (!node)
        return;
    bool is_known = map_get(&l->used, node);
    map_put(is_known ? &l->repeated : &l->used, node, node);
    for (int k = 0; k < node->arity && !is_known; k++)
        count_uses(l, node->operands[k]);
}

static void list_assign(Listing *l, const Assign *assign) {
    static const char *const verbs[] = {[UPDATE_SET] = "=",
                                        [UPDATE_ADD] = "+=",
                                        [UPDATE_OR] = "|=",
                                        [UPDATE_MAX] = "rises to",
                                        [UPDATE_SET_BIT] = "gets the bit",
                                        [UPDATE_CHECK] = "is flagged unless finite:"};
    Arena *arena = l->g->arena;
    const char *value = text_of(l, assign->value);
    const char *index = assign->index ? formatted(arena, "[%s]", text_of(l, assign->index)) : "";
    const char *when = assign->when ? formatted(arena, "  if %s", text_of(l, assign->when)) : "";
    text_add(&l->out, "    %s%s %s %s%s\n", assign->to->name, index, verbs[assign->update], value,
             when);
}

static void start_clause(Listing *l) {
    l->texts = l->used = l->repeated = (Map){.arena = l->g->arena};
    l->names = (Map){.arena = l->g->arena, .by_text = true};
    l->unnamed = 0;
}

static void list_clause(Listing *l, const Clause *clause) {
    start_clause(l);
    FOR_EACH (assign, clause->assigns) {
        count_uses(l, assign->value);
        count_uses(l, assign->index);
        count_uses(l, assign->when);
    }
    text_add(&l->out, "  for %s\n", clause->group ? clause->group->name : "the simulation");
    if (clause->guard) {
        const char *guard = text_of(l, clause->guard);
        text_add(&l->out, "    only if %s\n", guard);
    }
    FOR_EACH (assign, clause->assigns)
        list_assign(l, assign);
}

static void list_stages(Listing *l, const char *heading, Stages stages) {
    FOR_EACH (stage, stages) {
        bool is_started = false;
        FOR_EACH (clause, stage->clauses) {
            if (!clause->assigns.count || (clause->guard && is_constant(clause->guard, 0)))
                continue;
            if (!is_started)
                text_add(&l->out, "%s%s: %s\n", l->out.length ? "\n" : "", heading, stage->title);
            if (!is_started && stage->guard) {
                start_clause(l);
                const char *guard = text_of(l, stage->guard);
                text_add(&l->out, "  only if %s\n", guard);
            }
            is_started = true;
            list_clause(l, clause);
        }
    }
}

const char *print_tick(const Tick *tick) {
    Listing l = {tick->net->g, .out = {.arena = tick->net->arena}};
    list_stages(&l, "check", tick->checks);
    list_stages(&l, "initial stage", tick->initial);
    list_stages(&l, "opening stage", tick->opening);
    list_stages(&l, "stage", tick->stages);
    return text_string(&l.out);
}
