/* Prints a node once, in the outermost region that it can stand in. */
#include "core/print/printer.h"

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
    double value = node->type == TYPE_FLOAT ? (float)node->number : node->number;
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

/* The node's operand, as wide as the operation needs. */
static const char *argument(Region *region, const Node *node, int k) {
    Printer *printer = region->printer;
    Node *operand = node->operands[k];
    return widen_to(printer, print_node(region, operand), operand->type,
                    is_vector_node(printer, node));
}

static const char *function_prefix(Type type, bool is_vector) {
    return type_name(type, is_vector || type == TYPE_FLOAT);
}

static const char *selection(Region *region, const Node *node, const char *a, const char *b) {
    Printer *printer = region->printer;
    Operand condition = print_node(region, node->operands[0]);
    if (!condition.is_vector)
        return formatted(printer->arena, "%s ? %s : %s", condition.text, a, b);
    return formatted(printer->arena, "%s_select(%s, %s, %s)", type_name(node->type, true),
                     condition.text, a, b);
}

static const char *conversion(Region *region, const Node *node) {
    Arena *arena = region->printer->arena;
    Operand from = print_node(region, node->operands[0]);
    const char *type = type_name(node->type, from.is_vector);
    if (!from.is_vector && is_floating(node->type) && is_floating(node->operands[0]->type))
        return formatted(arena, "to_%s(%s)", type, from.text);
    if (!from.is_vector)
        return formatted(arena, "(%s)%s", type, from.text);
    if (node->operands[0]->type == TYPE_BOOL)
        return formatted(arena, "%s_select(%s, %s_all(1), %s_all(0))", type, from.text, type, type);
    return formatted(arena, "CONVERT(%s, %s)", type, from.text);
}

const char *define(Region *region, const Node *node, const char *value, bool is_const) {
    Printer *printer = region->printer;
    const char *label = node->op == OP_READ ? ((const Variable *)node->subject)->name : node->label;
    const char *name = label ? identifier(printer->arena, label, "", printer->next_name++)
                             : fresh_name(printer, "v");
    line(region, "%s%s %s = %s;", is_const ? "const " : "",
         type_name(node->type, is_vector_node(printer, node)), name, value);
    map_put(&region->names, node, name);
    return name;
}

static const char *operation(Region *region, const Node *node) {
    Printer *printer = region->printer;
    const OpInfo *info = &op_info[node->op];
    bool is_vector = is_vector_node(printer, node);
    const char *x[MAX_OPERANDS] = {"", "", ""};
    for (int k = node->op == OP_SELECT; k < node->arity; k++)
        x[k] = argument(region, node, k);
    if (node->op == OP_SELECT)
        return selection(region, node, x[1], x[2]);
    if (info->symbol && node->arity == 1)
        return formatted(printer->arena, "%s%s",
                         is_vector && node->op == OP_NOT ? "~" : info->symbol, x[0]);
    if (info->symbol) {
        bool compares = is_vector && has_class(node, CLASS_COMPARISON);
        return formatted(printer->arena, compares ? "MASK(%s %s %s)" : "%s %s %s", x[0],
                         info->symbol, x[1]);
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

/* The counter has 24 bits for the element. Any further ones pick another key. */
const char *draw_arguments(Region *region, const Node *node) {
    Arena *arena = region->printer->arena;
    const Draw *draw = node->subject;
    const char *stream = argument(region, node, 0);
    const char *element = print_node(region, node->operands[1]).text;
    bool is_large = node->group && node->group->size > 1 << 24;
    return formatted(arena, "0x%016" PRIx64 "ULL ^ launch.%s%s, %s, %s%s", draw->key,
                     draw->redraw == DRAWN_ONCE ? "seed_key" : "run_key",
                     is_large ? formatted(arena, " ^ (%s >> 24) * 0x9E3779B97F4A7C15ULL", element)
                              : "",
                     stream, element, draw->redraw == DRAWN_EACH_TICK ? ", launch.tick + k" : "");
}

static const char *drawn(Region *region, const Node *node) {
    return formatted(region->printer->arena, "%s_%s(%s)",
                     region->printer->is_step ? "draw" : "value", draw_kind(node),
                     draw_arguments(region, node));
}

static const char *intrinsic(Region *region, const Node *node) {
    Printer *printer = region->printer;
    if (node->op == OP_PICK)
        return formatted(printer->arena, "%s(%s + %s, %d, %s)",
                         node->group && plan_of(printer->p, node->group)->indexes_draws ? "INDEX4"
                                                                                        : "PICK4",
                         lane_name(printer, node->subject), node->group ? region->slot : "0",
                         node->group ? plan_of(printer->p, node->group)->slots : 1,
                         print_node(region, node->operands[0]).text);
    return formatted(printer->arena,
                     node->op == OP_BROADCAST ? "warp_value(%s, k)" : "IN_REGISTER(%s)",
                     argument(region, node, 0));
}

static const char *loaded(Region *region, const Node *node) {
    const Variable *variable = node->subject;
    Home home = kernel_home(region->printer, variable);
    Operand index = node->op == OP_READ ? own_item(region, variable, home)
                                        : print_node(region, node->operands[0]);
    return print_load(region, variable, home, index, node->operands[1]).text;
}

static const char *counted(Region *region, const Node *degree) {
    const Group *projection = degree->subject;
    return formatted(region->printer->arena,
                     "count_partners(&%s, %" PRId64 ", %" PRId64 ", %.0f, %s)",
                     wiring_word(region, projection, "0").text, projection->from->size,
                     projection->to->size, degree->number, region->element);
}

const char *known_name(const Region *region, const Node *node) {
    for (; region; region = region->outer)
        if (map_get(&region->names, node))
            return map_get(&region->names, node);
    return NULL;
}

/* The node, and those of its batch that are still to be worked out. */
static Nodes batch_of(Region *region, Node *node) {
    Arena *arena = region->printer->arena;
    const Nodes *all = region->block ? map_get(&region->block->batches, node) : NULL;
    Nodes batch = {0};
    PUSH(arena, batch, node);
    for (int k = 0; all && k < all->count; k++)
        if (all->items[k] != node && !known_name(region, all->items[k]))
            PUSH(arena, batch, all->items[k]);
    return batch;
}

static void accumulate(Region *synapse, const Region *neuron, const Node *sum) {
    Printer *printer = synapse->printer;
    bool is_vector = is_vector_node(printer, sum);
    const char *total = known_name(neuron, sum), *a = argument(synapse, sum, 0);
    const char *next = sum->arity == 1 ? formatted(printer->arena, "%s + %s", total, a)
                                       : formatted(printer->arena, "%s_fma(%s, %s, %s)",
                                                   function_prefix(sum->type, is_vector), a,
                                                   argument(synapse, sum, 1), total);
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

/* Mostly just one of the tests holds in a GPU's warp, so one with much to do gets its own branch.
 */
static void print_unlikely_sides(Region *rarely, Nodes selects, Node *test) {
    int count = 0;
    FOR_EACH (select, selects)
        count += select->operands[0] == test;
    Region *region = is_on_cpu(rarely->printer->p) || count <= 2
                         ? rarely
                         : open_region(rarely, "if (RARELY(%s)) ", print_node(rarely, test).text);
    FOR_EACH (select, selects)
        if (select->operands[0] == test) {
            const char *name = known_name(rarely, select);
            line(region, "%s = %s;", name,
                 selection(region, select, argument(region, select, 1), name));
        }
    close_regions(region, rarely);
}

static void print_lazy_selects(Region *region, Nodes selects) {
    Printer *printer = region->printer;
    Text any = {.arena = printer->arena};
    bool is_vector = false;
    FOR_EACH (select, selects)
        is_vector |= is_vector_node(printer, select->operands[0]);
    FOR_EACH (select, selects) {
        Operand condition = print_node(region, select->operands[0]);
        text_add(&any, "%s%s", any.length ? " | " : "",
                 widen_to(printer, condition, TYPE_BOOL, is_vector));
        define(region, select, argument(region, select, 2), false);
    }
    Region *rarely =
        open_region(region, "if (RARELY(%s(%s))) ", is_vector ? "mask_any" : "", text_string(&any));
    Map done = {.arena = printer->arena};
    FOR_EACH (select, selects)
        if (!map_get(&done, select->operands[0])) {
            map_put(&done, select->operands[0], select);
            print_unlikely_sides(rarely, selects, select->operands[0]);
        }
    close_regions(rarely, region);
}

static const char *work_out(Region *region, Node *node) {
    switch (node->op) {
    case OP_PRE:
    case OP_POST: return print_node(end_of(region, node->op), node->operands[0]).text;
    case OP_SUM: print_sums(region, batch_of(region, node)); return known_name(region, node);
    case OP_LAZY_SELECT:
        print_lazy_selects(region, batch_of(region, node));
        return known_name(region, node);
    case OP_AT: return print_at_element(region, node);
    case OP_REDUCE: return print_reduction(region, node);
    case OP_READ:
    case OP_LOAD: return define(region, node, loaded(region, node), true);
    case OP_DEGREE: return define(region, node, counted(region, node), true);
    case OP_DRAW: return define(region, node, drawn(region, node), true);
    case OP_PICK:
    case OP_BROADCAST:
    case OP_IN_REGISTER: return define(region, node, intrinsic(region, node), true);
    case OP_CONVERT: return define(region, node, conversion(region, node), true);
    default: return define(region, node, operation(region, node), true);
    }
}

static const char *name_of(Region *region, Node *node) {
    if (node->op == OP_CONSTANT)
        return literal(region->printer->arena, node);
    if (has_class(node, CLASS_LEAF) && map_get(&region->team->names, node))
        return map_get(&region->team->names, node); /* a subroutine is handed even these */
    if (node->op == OP_BUILTIN)
        return ((const Builtin *)node->subject)->name;
    if (node->op == OP_ELEMENT)
        return region->element;
    if (node->op == OP_SLOT)
        return region->slot;
    if (node->op == OP_READ && ((const Variable *)node->subject)->kind == KIND_INVARIANT)
        return loaded(region, node);
    if (!node->group)
        region = region->team;
    const char *name = known_name(region, node);
    return name ? name : work_out(region, node);
}

Operand print_node(Region *region, Node *node) {
    return (Operand){name_of(region, node), is_vector_node(region->printer, node)};
}
