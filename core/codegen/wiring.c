/* Which synapses exist: lists for pairs, and bits for a `when`, which simulations that are wired
 * alike share. */
#include "core/codegen/lower.h"
#include "core/model/values.h"

#include <stdlib.h>

static Variable *wiring_table(Program *p, const Group *projection, const char *what,
                              const int32_t *data, int64_t size) {
    Variable *table = add_table(p->net, formatted(p->arena, "%s:%s", projection->name, what),
                                TYPE_INT, data, max64(size, 1));
    if (plan_of(p, projection)->is_unrolled && p->layout.team == 1)
        table->home = HOME_SOURCE; /* so that the compiler resolves each index to a register */
    return table;
}

/* A stable counting sort of `order` by the synapses' keys; gives where each key starts. */
static int32_t *sort_by(Arena *arena, int32_t **order, int64_t count, const int32_t *keys,
                        int64_t key_count) {
    int32_t *starts = NEW_ARRAY(arena, int32_t, key_count + 2);
    int32_t *sorted = NEW_ARRAY(arena, int32_t, count + 1);
    for (int64_t k = 0; k < count; k++)
        starts[keys[k] + 2]++;
    for (int64_t key = 0; key < key_count; key++)
        starts[key + 2] += starts[key + 1];
    for (int32_t k = 0; k < count; k++) {
        int32_t synapse = *order ? (*order)[k] : k;
        sorted[starts[keys[synapse] + 1]++] = synapse;
    }
    *order = sorted;
    return starts;
}

/* By target; and for delivery by source, then the target's lane, then the target. */
static void list_pairs(Program *p, const Group *projection) {
    Plan *plan = plan_of(p, projection);
    int64_t count = projection->size, targets = projection->to->size, team = p->layout.team;
    plan->sources = wiring_table(p, projection, "sources", projection->sources, count);
    plan->targets = wiring_table(p, projection, "targets", projection->targets, count);
    int32_t *order = NULL;
    int32_t *starts = sort_by(p->arena, &order, count, projection->targets, targets);
    plan->in_starts = wiring_table(p, projection, "in_starts", starts, targets + 1);
    plan->in_order = wiring_table(p, projection, "in_order", order, count);
    if (!projection->on_pre.count || plan->is_unrolled)
        return;
    int32_t *keys = NEW_ARRAY(p->arena, int32_t, count);
    for (int64_t k = 0; k < count; k++)
        keys[k] = (int32_t)(projection->sources[k] * team + projection->targets[k] % team);
    starts = sort_by(p->arena, &order, count, keys, projection->from->size * team);
    plan->out_starts =
        wiring_table(p, projection, "out_starts", starts, projection->from->size * team + 1);
    plan->out_order = wiring_table(p, projection, "out_order", order, count);
}

/* With their formulas in place of parameters, a wiring needs no held simulation to stand for it. */
static Node *inline_parameter(Rewrite *pass, Node *node) {
    const Variable *variable = node->op == OP_READ ? node->subject : NULL;
    if (variable && variable->kind == KIND_PARAMETER)
        return as_double(pass->g, rewrite(pass, variable->value));
    return rewrite_operands(pass, node);
}

static bool holds(Graph *g, Node *root, const Node *wanted) {
    Nodes nodes = nodes_under(g, root);
    FOR_EACH (node, nodes)
        if (node == wanted)
            return true;
    return false;
}

/* Rewrites `when` in terms of a row for each place on the axes that it depends on. Gives the
 * number of rows, or 0 if a row for each held simulation is needed or smaller. */
static int64_t share_by_axes(Program *p, Node **when, Per *per) {
    Network *net = p->net;
    Graph *g = p->g;
    Rewrite by_row = substitution(g), without_axes = substitution(g);
    int64_t rows = 1;
    for (int k = net->axes.count - 1; k >= 0; k--) {
        const Axis *axis = net->axes.items[k];
        Node *index = axis_index(net, axis);
        if (!holds(g, *when, index))
            continue;
        Node *strides = floored(g, over(g, named(g, NAMED_OWN), (double)rows));
        replace(&by_row, index, whole_modulo(g, strides, axis->count));
        replace(&without_axes, index, named(g, NAMED_ITEM));
        PUSH(p->arena, per->axes, axis);
        rows *= axis->count;
    }
    if (rows > net->held || (rewrite(&without_axes, *when)->traits & ON_SIMULATION))
        return 0;
    *when = rewrite(&by_row, *when);
    return rows;
}

static Variable *add_bits(Program *p, const Group *projection, const char *what, int64_t size,
                          int64_t rows, Node *condition) {
    Variable *bits = add_table(p->net, formatted(p->arena, "%s:%s", projection->name, what),
                               TYPE_INT, NULL, size);
    bits->per_simulation = rows == 0;
    bits->rows = rows;
    bits->bits_of = projection;
    add_job(p, JOB_WIRING, bits, (Assign){.to = bits, .value = condition});
    return bits;
}

static Node *bit_of_synapse(Program *p, const Group *projection, const Variable *bits, Node *row) {
    Graph *g = p->g;
    Node *i = at_source(g, projection, element_index(g, projection->from));
    Node *j = at_target(g, projection, element_index(g, projection->to));
    Node *word =
        add(g, multiply(g, divide(g, i, integer(g, WARP)), integer(g, projection->to->size)), j);
    return apply2(g, OP_BIT, load_from_row(p->net, bits, word, row), i);
}

/* Each lane finds the bits of its own slots side by side, in a field that splits no word. */
static void add_bits_by_source(Program *p, const Group *projection, int64_t rows) {
    Plan *plan = plan_of(p, projection);
    int slots = plan_of(p, projection->to)->slots;
    for (plan->field_bits = 1; plan->field_bits < slots;)
        plan->field_bits += (int)min64(plan->field_bits, WARP);
    int64_t words = divide_up((int64_t)p->layout.team * plan->field_bits, WARP);
    Node *row = rows > 1 ? as_int(p->g, named(p->g, NAMED_OWN)) : NULL;
    plan->bits_out = add_bits(p, projection, "wiring_by_source", projection->from->size * words,
                              rows, bit_of_synapse(p, projection, plan->bits_in, row));
    plan->bits_out->bits_by_source = true;
}

static void wire_by_formula(Program *p, const Group *projection) {
    Plan *plan = plan_of(p, projection);
    Rewrite inlined = rewrite_pass(p->g, inline_parameter, NULL);
    Node *when = rewrite(&inlined, projection->wiring);
    Per per = {0};
    int64_t rows = share_by_axes(p, &when, &per);
    if (rows > 1)
        plan->wiring_row = as_int(p->g, per_stream(p->net, &per));
    plan->bits_in = add_bits(p, projection, "wiring",
                             spike_words(projection->from) * projection->to->size, rows, when);
    if (projection->on_pre.count && !plan->is_unrolled)
        add_bits_by_source(p, projection, rows);
}

void lower_wiring(Program *p, const Group *projection) {
    if (projection->connect == CONNECT_PAIRS)
        list_pairs(p, projection);
    else if (projection->connect == CONNECT_WHEN)
        wire_by_formula(p, projection);
}

Node *synapse_exists(Program *p, const Group *projection) {
    const Plan *plan = plan_of(p, projection);
    return plan->bits_in ? bit_of_synapse(p, projection, plan->bits_in, plan->wiring_row)
                         : truth(p->g, true);
}

Node *exists_in_any_simulation(Program *p, const Group *projection) {
    Plan *plan = plan_of(p, projection);
    const Variable *bits = plan->bits_in;
    if (!bits->per_simulation && bits->rows == 1)
        return synapse_exists(p, projection);
    if (!plan->bits_anywhere) {
        Graph *g = p->g;
        Node *item = named(g, NAMED_ITEM), *row = as_int(g, named(g, NAMED_OWN));
        plan->bits_anywhere =
            add_bits(p, projection, "wiring_anywhere", bits->size, 1, truth(g, false));
        add_job(p, JOB_WIRING, bits,
                (Assign){plan->bits_anywhere, load_from_row(p->net, bits, item, row), MODE_OR,
                         .index = item});
    }
    return bit_of_synapse(p, projection, plan->bits_anywhere, NULL);
}
