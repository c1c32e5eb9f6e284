#include "core/model/scope.h"

#include "core/expr/foreign.h"
#include "core/model/doubts.h"
#include "core/model/entry.h"
#include "core/model/values.h"

#include <inttypes.h>
#include <math.h>

const char *full_name(const Network *net, const Symbol *symbol) {
    return symbol->group ? formatted(net->arena, "%s.%s", symbol->group->name, symbol->name)
                         : symbol->name;
}

Strings names_with_role(const Network *net, const Group *group, Role role) {
    Strings names = {0};
    FOR_EACH (symbol, group->symbols)
        if (symbol->role == role)
            PUSH(net->arena, names, symbol->name);
    return names;
}

static Node *read_symbol(Scope *scope, const Mention *m, Symbol *symbol) {
    static const char *const roles[] = {[ROLE_PARAMETER] = "parameter",
                                        [ROLE_STATE] = "state",
                                        [ROLE_HELPER] = "helper term",
                                        [ROLE_SUM] = "received sum"};
    if (symbol->role != ROLE_PARAMETER && is_value(scope) && scope->use != USE_INITIAL)
        refuse(mention_place(m),
               "'%s' is a %s, but only parameters and indices may stand here; a term that changes "
               "while running belongs in 'equations'",
               m->name, roles[symbol->role]);
    symbol->is_read = true;
    symbol->has_effect |= !scope->is_overridden;
    Node *node = resolve(scope->net, symbol);
    if (scope->use == USE_INITIAL && (node->traits & ON_DRAW))
        refuse(mention_place(m), "'%s' draws while running, so no initial value can name it",
               m->name);
    if (symbol->role == ROLE_PARAMETER) {
        scope->per_simulation |= symbol->variable->per_simulation;
        scope->per_element |= symbol->variable->group != NULL;
    }
    return node;
}

static Node *index_in(Scope *scope, const Group *population) {
    scope->per_element = true;
    return as_double(scope->net->g, element_index(scope->net->g, population));
}

/* i, j, N, N_pre, N_post, N_in and N_out. */
static Node *group_builtin(Scope *scope, const Group *group, const Mention *m) {
    const char *name = m->name;
    Graph *g = scope->net->g;
    if (!is_projection(group))
        return same_text(name, "i")   ? index_in(scope, group)
               : same_text(name, "N") ? number(g, (double)group->size)
                                      : NULL;
    if (same_text(name, "i"))
        return at_source(g, group, index_in(scope, group->from));
    if (same_text(name, "j"))
        return at_target(g, group, index_in(scope, group->to));
    if (same_text(name, "N_pre") || same_text(name, "N_post"))
        return number(g, (double)(same_text(name, "N_pre") ? group->from : group->to)->size);
    return same_text(name, "N_in") || same_text(name, "N_out") ? read_degree(scope, m) : NULL;
}

static void push_names(const Network *net, Strings *known, const Group *group) {
    FOR_EACH (symbol, group->symbols)
        PUSH(net->arena, *known, symbol->name);
}

static Node *name_in_group(Scope *scope, const Mention *m, const Group *group) {
    Symbol *symbol = map_get(&group->names, m->name);
    Node *node = symbol ? read_symbol(scope, m, symbol) : group_builtin(scope, group, m);
    if (node)
        return node;
    Strings known = {0};
    push_names(scope->net, &known, group);
    refuse(mention_place(m), "'%s' has no '%s'%s", group->name, m->name,
           suggestion(scope->net->arena, m->name, known));
}

static Node *name_at_source(Scope *scope, const Mention *m) {
    Group *projection = scope->group;
    Node *value = name_in_group(scope, m, projection->from);
    const Symbol *symbol = map_get(&projection->from->names, m->name);
    /* A parameter is delayed too, because the host may change it between steps. */
    if ((scope->use != USE_RATE && scope->use != USE_TERM) || !symbol || value->op == OP_CONSTANT)
        return at_source(scope->net->g, projection, value);
    projection->delay->is_read = projection->delay->has_effect = true;
    resolve(scope->net, projection->delay);
    if (!projection->max_delay)
        return at_source(scope->net->g, projection, value);
    return intern(scope->net->g, (Node){OP_DELAYED, value->type, projection, symbol,
                                        .operands = {value}, .own_traits = ON_STATE});
}

static Node *qualified_name(Scope *scope, const Mention *m) {
    Network *net = scope->net;
    const Group *group = scope->group, *named_group = map_get(&net->group_names, m->qualifier);
    bool is_pre = same_text(m->qualifier, "pre"),
         is_end = is_pre || same_text(m->qualifier, "post");
    if (is_end && group && is_projection(group))
        return is_pre ? name_at_source(scope, m)
                      : at_target(net->g, group, name_in_group(scope, m, group->to));
    if (is_end)
        refuse(mention_place(m), "'%s.%s' has a meaning only in a projection", m->qualifier,
               m->name);
    if (scope->use != USE_OUTPUT && named_group)
        refuse(mention_place(m),
               "'%s.%s' cannot be read here: a group reads its own names bare, and another group's "
               "through a projection, as pre.%s or post.%s",
               m->qualifier, m->name, m->name, m->name);
    if (scope->use != USE_OUTPUT)
        refuse(mention_place(m),
               "unknown name '%s.%s'; only 'pre' and 'post' stand before a dot, and a function or "
               "'pi' is written bare",
               m->qualifier, m->name);
    if (named_group && named_group == group)
        return name_in_group(scope, m, group);
    if (named_group && group)
        refuse(mention_place(m),
               "an output names one group, but this names '%s' and '%s'; join "
               "them with a projection",
               group->name, m->qualifier);
    Strings known = sorted_keys(net, member(net, net->root, "populations"));
    FOR_EACH (projection, net->projections)
        PUSH(net->arena, known, projection->name);
    refuse(mention_place(m), "unknown group '%s'%s", m->qualifier,
           suggestion(net->arena, m->qualifier, known));
}

static void check_is_running(const Scope *scope, const Mention *m) {
    if (is_value(scope))
        refuse(mention_place(m),
               "'%s' changes while running and cannot stand in a value; write a helper term under "
               "'equations'",
               m->name);
}

static Node *input_named(Scope *scope, const Mention *m, Input *input) {
    Graph *g = scope->net->g;
    check_is_running(scope, m);
    if (m->count > 2 || (!m->count && input->columns > 1))
        refuse(mention_place(m),
               "'%s' has %" PRId64 " column%s; write %s[column] or %s[sample, column]", m->name,
               input->columns, input->columns > 1 ? "s" : "", m->name, m->name);
    input->is_read = true;
    Node *column = m->count ? m->operands[m->count - 1] : number(g, 0);
    return as_real(g, read_input(scope->net, input, m->count == 2 ? m->operands[0] : NULL, column));
}

static void offer(Text *choices, const char *qualifier, const Group *group, const char *name) {
    if (map_get(&group->names, name))
        text_add(choices, "%s'%s.%s'", choices->length ? " or " : "", qualifier, name);
}

/* The qualified names that a bare one may have been meant for. */
static Text qualified_choices(const Scope *scope, const char *name) {
    const Group *group = scope->group;
    Text choices = {.arena = scope->net->arena};
    if (scope->use == USE_OUTPUT && group) {
        offer(&choices, group->name, group, name);
    } else if (scope->use == USE_OUTPUT) {
        FOR_EACH (population, scope->net->populations)
            offer(&choices, population->name, population, name);
    } else if (group && is_projection(group)) {
        offer(&choices, "pre", group->from, name);
        offer(&choices, "post", group->to, name);
    }
    return choices;
}

void refuse_suffix(const Network *net, const Group *group, const Mention *m) {
    const char *suffix = strrchr(m->name, '_');
    if (!group || !is_projection(group) || !suffix || map_get(&group->names, m->name))
        return;
    const char *stem = formatted(net->arena, "%.*s", (int)(suffix - m->name), m->name);
    const Group *end = same_text(suffix, "_pre")    ? group->from
                       : same_text(suffix, "_post") ? group->to
                                                    : NULL;
    if (end && map_get(&end->names, stem))
        refuse(mention_place(m), "unknown name '%s'; write '%s.%s'", m->name, suffix + 1, stem);
}

static _Noreturn void refuse_unknown(const Scope *scope, const Mention *m) {
    Network *net = scope->net;
    Text choices = qualified_choices(scope, m->name);
    if (choices.length)
        refuse(mention_place(m), "unknown name '%s'; did you mean %s?", m->name, choices.data);
    refuse_suffix(net, scope->group, m);
    const char *owner = map_get(&net->top_level, m->name);
    if (owner)
        refuse(mention_place(m), "'%s' is %s, which is no number; name a parameter or a state",
               m->name, owner);
    const char *advice = advice_on_name(net->arena, m->name);
    if (advice)
        refuse(mention_place(m), "unknown name '%s'; %s", m->name, advice);
    Strings known = {0};
    if (scope->group && scope->use != USE_OUTPUT)
        push_names(net, &known, scope->group);
    FOR_EACH (symbol, net->parameters)
        PUSH(net->arena, known, symbol->name);
    FOR_EACH (input, net->inputs)
        PUSH(net->arena, known, input->variable->name);
    const char *mend = suggestion(net->arena, m->name, known);
    refuse(mention_place(m), "unknown name '%s'%s", m->name,
           *mend ? mend : "; define it under 'parameters', 'state' or 'equations'");
}

static Node *reserved_name(Scope *scope, const Mention *m) {
    Graph *g = scope->net->g;
    if (same_text(m->name, "t")) {
        check_is_running(scope, m);
        return present_time(g);
    }
    if (same_text(m->name, "dt") || same_text(m->name, "pi"))
        return number(g, same_text(m->name, "dt") ? scope->net->dt : M_PI);
    if (same_text(m->name, "xi") || strncmp(m->name, "xi_", 3) == 0)
        return white_noise(scope, m);
    return scope->group ? group_builtin(scope, scope->group, m) : NULL;
}

static Node *bare_name(Scope *scope, const Mention *m) {
    Symbol *symbol = map_get(&scope->net->parameter_names, m->name);
    if (!symbol && scope->group && scope->use != USE_OUTPUT)
        symbol = map_get(&scope->group->names, m->name);
    if (!symbol && scope->temporaries)
        symbol = map_get(scope->temporaries, m->name);
    Node *node = symbol ? read_symbol(scope, m, symbol) : reserved_name(scope, m);
    if (!node)
        refuse_unknown(scope, m);
    return node;
}

static Node *any_name(Vocabulary *words, const Mention *m) {
    Scope *scope = (Scope *)words;
    Input *input = m->qualifier ? NULL : map_get(&scope->net->input_names, m->name);
    if (input)
        return input_named(scope, m, input);
    Node *node = m->qualifier ? qualified_name(scope, m) : bare_name(scope, m);
    if (m->count)
        refuse(mention_place(m),
               "only an input takes an index, and '%s' is none; an output keeps some neurons with "
               "\"neurons\", and a projection reads others",
               m->name);
    return node;
}

static Node *place_along_axis(Vocabulary *words, const Mention *m) {
    Scope *scope = (Scope *)words;
    scope->per_simulation = true;
    return axis_index(scope->net, axis_named(scope->net, m->name, mention_place(m)));
}

static void compared(Vocabulary *words, Node *comparison, const char *place) {
    const Scope *scope = (const Scope *)words;
    if (!scope->is_overridden)
        note_comparison(scope->net, comparison, place);
}

Scope new_scope(Network *net, Group *group, Use use, const char *site) {
    return (Scope){
        .words = {net->g, &net->operations, any_name, call_function, place_along_axis, compared},
        .net = net,
        .group = group,
        .use = use,
        .site = formatted(net->arena, "%s/%s", group ? group->name : "", site),
        .redraw = use == USE_INITIAL ? DRAWN_EACH_RUN : DRAWN_ONCE};
}

Node *parse_in(Scope *scope, Entry text) {
    Lexer lexer = lexer_start(scope->net->arena, text.place, text_of(text));
    return parse_expression(&lexer, &scope->words);
}

Node *parse_right_side(Scope *scope, Entry text, Head *head) {
    Lexer *lexer = NEW(scope->net->arena, Lexer);
    *lexer = lexer_start(scope->net->arena, text.place, text_of(text));
    *head = parse_head(lexer);
    return over_coefficient(parse_expression(lexer, &scope->words), head, &scope->words);
}
