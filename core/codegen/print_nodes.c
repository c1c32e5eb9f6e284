/* Prints a node once, in the outermost region that it can stand in. */
#include "core/codegen/printer.h"

#include <inttypes.h>
#include <math.h>

const char *type_name(Type type, bool is_vector) {
    static const char *const names[][2] = {[TYPE_BOOL] = {"bool", "mask"},
                                           [TYPE_INT] = {"int", "i32"},
                                           [TYPE_FLOAT] = {"float", "f32"},
                                           [TYPE_DOUBLE] = {"double", "f64"}};
    return names[type][is_vector];
}

bool is_vector_node(const Printer *printer, const Node *node) {
    return printer->is_vector && (node->traits & ON_LANES);
}

const char *widen_to(const Printer *printer, Operand operand, Type type, bool is_vector) {
    if (operand.is_vector || !is_vector)
        return operand.text;
    return formatted(printer->arena, "%s_all(%s)", type_name(type, true), operand.text);
}

/* Nine and seventeen digits give a float and a double back exactly. */
static const char *literal(Arena *arena, const Node *node) {
    double value = node->number;
    if (node->type == TYPE_BOOL)
        return value != 0 ? "true" : "false";
    if (node->type == TYPE_INT)
        return formatted(arena, value < 0 ? "(%.0f)" : "%.0f", value);
    if (!isfinite(value))
        return formatted(arena, "(%s(%s)%s)", value < 0 ? "-" : "", type_name(node->type, false),
                         isnan(value) ? "NOT_A_NUMBER" : "ENDLESS");
    bool is_single = node->type == TYPE_FLOAT;
    const char *digits = formatted(arena, "%.*g", is_single ? 9 : 17, value);
    return formatted(arena, signbit(value) ? "(%s%s%s)" : "%s%s%s", digits,
                     strpbrk(digits, ".e") ? "" : ".0", is_single ? "f" : "");
}

static Node *coerced(const Printer *printer, const Node *node, int k) {
    Graph *g = printer->p->g;
    return convert(g, node->operands[k], operand_type(g, node, k));
}

/* The node's operand, in the type and the width that the operation needs. */
static const char *argument(Region *region, const Node *node, int k) {
    Printer *printer = region->printer;
    Node *operand = coerced(printer, node, k);
    return widen_to(printer, print_node(region, operand), operand->type,
                    is_vector_node(printer, node));
}

static const char *function_prefix(Type type, bool is_vector) {
    return type_name(type, is_vector || type == TYPE_FLOAT);
}

static const char *selection(Region *region, const Node *node, const char *a, const char *b) {
    Printer *printer = region->printer;
    Operand condition = print_node(region, coerced(printer, node, 0));
    if (!condition.is_vector)
        return formatted(printer->arena, "%s ? %s : %s", condition.text, a, b);
    return formatted(printer->arena, "%s_select(%s, %s, %s)", type_name(node->type, true),
                     condition.text, a, b);
}

static const char *conversion(Region *region, const Node *node) {
    Arena *arena = region->printer->arena;
    Operand from = print_node(region, node->operands[0]);
    const char *type = type_name(node->type, from.is_vector);
    if (!from.is_vector && node->type >= TYPE_FLOAT && node->operands[0]->type >= TYPE_FLOAT)
        return formatted(arena, "to_%s(%s)", type, from.text);
    if (!from.is_vector)
        return formatted(arena, "(%s)%s", type, from.text);
    if (node->operands[0]->type == TYPE_BOOL)
        return formatted(arena, "%s_select(%s, %s_all(1), %s_all(0))", type, from.text, type, type);
    return formatted(arena, "CONVERT(%s, %s)", type, from.text);
}

static const char *define(Region *region, const Node *node, const char *value, bool is_const) {
    const char *name = fresh_name(region->printer, "v");
    line(region, "%s%s %s = %s;", is_const ? "const " : "",
         type_name(node->type, is_vector_node(region->printer, node)), name, value);
    map_put(&region->names, node, name);
    return name;
}

/* A GPU's instruction holds one constant. A second costs an instruction, or a register. */
static void hold_a_constant(Region *region, const Node *node, const char **x) {
    Printer *printer = region->printer;
    if (node->op != OP_FMA || node->type != TYPE_FLOAT || node->operands[2]->op != OP_CONSTANT ||
        !printer->hoists || region->is_rare)
        return;
    int k = node->operands[1]->op == OP_CONSTANT;
    Node *constant = coerced(printer, node, k);
    if (constant->op != OP_CONSTANT)
        return;
    const char *name = map_get(&printer->prologue->names, constant);
    if (!name && printer->spare_registers-- > 0)
        name = define(printer->prologue, constant,
                      formatted(printer->arena, "IN_REGISTER(%s)", x[k]), true);
    x[k] = name ? name : x[k];
}

static const char *operation(Region *region, const Node *node) {
    Printer *printer = region->printer;
    const OpInfo *info = &op_info[node->op];
    bool is_vector = is_vector_node(printer, node);
    const char *x[MAX_OPERANDS] = {"", "", ""};
    for (int k = node->op == OP_SELECT; k < node->arity; k++)
        x[k] = argument(region, node, k);
    hold_a_constant(region, node, x);
    if (node->op == OP_SELECT)
        return selection(region, node, x[1], x[2]);
    if (node->op == OP_NOT || node->op == OP_NEGATE)
        return formatted(printer->arena, "%s%s", info->infix ? "-" : is_vector ? "~" : "!", x[0]);
    if (info->infix) {
        bool compares = is_vector && node->op >= OP_LESS && node->op <= OP_NOT_EQUAL;
        return formatted(printer->arena, compares ? "MASK(%s %s %s)" : "%s %s %s", x[0],
                         info->infix, x[1]);
    }
    return formatted(printer->arena, "%s_%s(%s%s%s%s%s)",
                     function_prefix(node->op == OP_BIT ? TYPE_INT : node->type, is_vector),
                     info->name, x[0], node->arity > 1 ? ", " : "", x[1],
                     node->arity > 2 ? ", " : "", x[2]);
}

const char *draw_kind(const Node *draw) {
    static const char *const kinds[] = {
        [DRAW_UNIFORM] = "uniform", [DRAW_NORMAL] = "normal", [DRAW_BITS] = "bits"};
    return kinds[((const Draw *)draw->subject)->distribution];
}

const char *draw_arguments(Region *region, const Node *node) {
    const Draw *draw = node->subject;
    const char *stream = argument(region, node, 0);
    return formatted(region->printer->arena, "0x%016" PRIx64 "ULL ^ launch.%s, %s, %s%s", draw->key,
                     draw->redraw == DRAWN_ONCE ? "seed_key" : "run_key", stream,
                     print_node(region, node->operands[1]).text,
                     draw->redraw == DRAWN_EACH_TICK ? ", launch.tick + k" : "");
}

/* A neuron's draws are made in advance, four ticks at a time. */
static const char *drawn(Region *region, const Node *node) {
    Printer *printer = region->printer;
    if (!(node->traits & ON_DRAW) || is_projection(node->group))
        return formatted(printer->arena, "%s_%s(%s)", printer->is_step ? "draw" : "value",
                         draw_kind(node), draw_arguments(region, node));
    if (printer->p->net->uses_ranlux)
        return formatted(printer->arena, "d%d[%s]", node->id, region->slot);
    return formatted(printer->arena, "PICK4(d%d + 4 * %s, (int)launch.tick + k)", node->id,
                     region->slot);
}

static const char *loaded(Region *region, const Node *node) {
    const Variable *variable = node->subject;
    Home home = home_of(region->printer, variable);
    Operand index = node->op == OP_READ ? own_item(region, variable, home)
                                        : print_node(region, node->operands[0]);
    return print_load(region, variable, home, index, node->operands[1]).text;
}

static const char *known_name(const Region *region, const Node *node) {
    for (; region; region = region->outer)
        if (map_get(&region->names, node))
            return map_get(&region->names, node);
    return NULL;
}

static void find_batchable(Region *region, Map *seen, Node *node) {
    if (!node || !node->rank || !is_dynamic(node) || map_get(seen, node))
        return;
    map_put(seen, node, node);
    if ((node->op == OP_SUM || node->op == OP_RARE) && node->group == region->group)
        PUSH(seen->arena, region->batchable, node);
    for (int k = 0; k < node->arity && !crosses_groups(node); k++)
        if (node->op != OP_RARE || k != 1)
            find_batchable(region, seen, node->operands[k]);
}

/* The node with its like in the block: sums that share a loop, rare values that share a branch. */
static Nodes batch_of(Region *region, Node *node) {
    Arena *arena = region->printer->arena;
    if (region->block && !region->batchable.count) {
        Map seen = {.arena = arena};
        FOR_EACH (assign, region->block->assigns)
            find_batchable(region, &seen, assign->value);
    }
    Nodes batch = {0};
    PUSH(arena, batch, node);
    FOR_EACH (other, region->batchable)
        if (other != node && other->op == node->op &&
            (node->op == OP_RARE ? other->rarity == node->rarity : other->rank == node->rank) &&
            other->subject == node->subject && !known_name(region, other))
            PUSH(arena, batch, other);
    return batch;
}

static void accumulate(Region *synapse, const Region *neuron, const Node *sum) {
    Printer *printer = synapse->printer;
    bool is_vector = is_vector_node(printer, sum);
    const char *total = known_name(neuron, sum), *next = NULL;
    Node *term = coerced(printer, sum, 0);
    if (term->op == OP_MULTIPLY && is_dynamic(term) && is_vector_node(printer, term) == is_vector) {
        const char *a = argument(synapse, term, 0), *b = argument(synapse, term, 1);
        next = formatted(printer->arena, "%s_fma(%s, %s, %s)",
                         function_prefix(sum->type, is_vector), a, b, total);
    } else {
        next = formatted(printer->arena, "%s + %s", total, argument(synapse, sum, 0));
    }
    if (synapse->active != neuron->active)
        next = formatted(printer->arena, "%s_select(%s, %s, %s)", type_name(sum->type, true),
                         synapse->active, next, total);
    line(synapse, "%s = %s;", total, next);
}

static void print_sums(Region *region, Nodes sums) {
    FOR_EACH (sum, sums)
        define(region, sum, is_vector_node(region->printer, sum) ? "{0}" : "0", false);
    Region *synapse = open_incoming(region, sums.items[0]->subject);
    FOR_EACH (sum, sums)
        accumulate(synapse, region, sum);
    close_regions(synapse, region);
}

static void print_rare_values(Region *region, Nodes values) {
    Printer *printer = region->printer;
    Node *any = truth(printer->p->g, false);
    FOR_EACH (value, values) {
        any = either(printer->p->g, any, value->operands[0]);
        print_node(region, value->operands[0]);
        define(region, value, argument(region, value, 2), false);
    }
    Operand condition = print_node(region, any);
    Region *rarely = open_region(region, "if (RARELY(%s(%s))) ",
                                 condition.is_vector ? "mask_any" : "", condition.text);
    rarely->is_rare = true;
    FOR_EACH (value, values) {
        const char *name = known_name(region, value);
        line(rarely, "%s = %s;", name, selection(rarely, value, argument(rarely, value, 1), name));
    }
    close_regions(rarely, region);
}

static const char *work_out(Region *region, Node *node) {
    Printer *printer = region->printer;
    switch (node->op) {
    case OP_PRE:
    case OP_POST: return print_node(end_of(region, node->op), node->operands[0]).text;
    case OP_FROZEN:
    case OP_CHECKED: return argument(region, node, 0);
    case OP_TIME: {
        Graph *g = printer->p->g;
        return print_node(region, times(g, named(g, NAMED_TICK), printer->p->net->dt)).text;
    }
    case OP_SUM: print_sums(region, batch_of(region, node)); return known_name(region, node);
    case OP_RARE:
        if (printer->p->layout.is_lonely)
            return print_node(region, choose(printer->p->g, node->operands[0], node->operands[1],
                                             node->operands[2]))
                .text;
        print_rare_values(region, batch_of(region, node));
        return known_name(region, node);
    case OP_READ:
    case OP_LOAD: return define(region, node, loaded(region, node), true);
    case OP_DRAW: return define(region, node, drawn(region, node), true);
    case OP_CONVERT: return define(region, node, conversion(region, node), true);
    default: return define(region, node, operation(region, node), true);
    }
}

void print_hoisted(Region *region, Node *node) {
    line(region, "h%d[%s] = %s;", node->id, region->slot, print_node(region, node).text);
}

/* What is fixed during a launch waits in a register, or in a lane's array. */
static const char *hoisted(Region *region, Node *node) {
    Printer *printer = region->printer;
    if (!printer->hoists || region == printer->prologue)
        return NULL;
    if (!node->group)
        return print_node(printer->prologue, node).text;
    bool is_index =
        crosses_groups(node) && node->operands[0]->op == OP_ELEMENT && node->op != OP_SUM;
    if (!region->slot || node->op == OP_POST || is_index)
        return NULL;
    if (!map_get(&printer->is_hoisted, node))
        PUSH(printer->arena, printer->hoisted, node);
    map_put(&printer->is_hoisted, node, node);
    return formatted(printer->arena, "h%d[%s]", node->id, region->slot);
}

static const char *name_of(Region *region, Node *node) {
    if (node->op == OP_CONSTANT)
        return literal(region->printer->arena, node);
    if (node->op == OP_NAMED)
        return node->subject;
    if (node->op == OP_ELEMENT)
        return region->element;
    if (!node->group)
        region = region->team;
    const char *name = known_name(region, node);
    if (!name)
        name = is_dynamic(node) ? looked_ahead(region, node) : hoisted(region, node);
    return name ? name : work_out(region, node);
}

Operand print_node(Region *region, Node *node) {
    return (Operand){name_of(region, node), is_vector_node(region->printer, node)};
}
