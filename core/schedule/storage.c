/* How a projection's synapses are stored: lists for pairs, and bitmaps for a `when`, which
 * simulations that are wired alike share. core/print/synapses.c has the loops of each format. */
#include "core/model/values.h"
#include "core/schedule/scheduler.h"

#include <stdlib.h>

static Storage *storage_of(const Scheduler *s, const Group *projection) {
    return &plan_of(s->p, projection)->storage;
}

static bool is_visited_by_source(const Scheduler *s, const Group *projection) {
    Delivery delivery = plan_of(s->p, projection)->delivery;
    return delivery == DELIVERY_PUSH || delivery == DELIVERY_CALENDAR;
}

static JobBody *add_wiring_job(Scheduler *s, const Variable *space, Assign assign) {
    JobBody *body = NEW(s->arena, JobBody);
    Job *job = NEW(s->arena, Job);
    body->assign = assign;
    *job = (Job){assign.to, space, .body = body};
    PUSH(s->arena, s->wiring_jobs, job);
    return body;
}

static Variable *wiring_table(Scheduler *s, const Group *projection, const char *what,
                              const int32_t *data, int64_t size) {
    Variable *table = add_table(s->net, formatted(s->arena, "%s:%s", projection->name, what),
                                TYPE_INT, data, max64(size, 1));
    if (plan_of(s->p, projection)->is_unrolled && s->p->layout.team == 1)
        place(s, table, HOME_SOURCE); /* so that the compiler resolves each index to a register */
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
static void list_pairs(Scheduler *s, const Group *projection) {
    Storage *storage = storage_of(s, projection);
    int64_t count = projection->size, targets = projection->to->size, team = s->p->layout.team;
    storage->sources = wiring_table(s, projection, "sources", projection->sources, count);
    storage->targets = wiring_table(s, projection, "targets", projection->targets, count);
    int32_t *order = NULL;
    int32_t *starts = sort_by(s->arena, &order, count, projection->targets, targets);
    storage->in_starts = wiring_table(s, projection, "in_starts", starts, targets + 1);
    storage->in_order = wiring_table(s, projection, "in_order", order, count);
    if (!is_visited_by_source(s, projection))
        return;
    int32_t *keys = NEW_ARRAY(s->arena, int32_t, count);
    for (int64_t k = 0; k < count; k++)
        keys[k] = (int32_t)(projection->sources[k] * team + projection->targets[k] % team);
    starts = sort_by(s->arena, &order, count, keys, projection->from->size * team);
    storage->out_starts =
        wiring_table(s, projection, "out_starts", starts, projection->from->size * team + 1);
    storage->out_order = wiring_table(s, projection, "out_order", order, count);
}

/* With their formulas in place of parameters, a wiring needs no held simulation to stand for it. */
static Node *inline_parameter(Rewrite *pass, Node *node) {
    const Variable *variable = node->op == OP_READ ? node->subject : NULL;
    if (variable && variable->kind == KIND_PARAMETER)
        return as_double(pass->g, rewrite(pass, variable->value));
    return rewrite_operands(pass, node);
}

/* Rewrites `when` in terms of a row for each place on the axes that it depends on. Gives the
 * number of rows, or 0 if a row for each held simulation is needed or smaller. */
static int64_t share_by_axes(Scheduler *s, Node **when, Per *per) {
    Network *net = s->net;
    Graph *g = s->g;
    Rewrite by_row = substitution(g), without_axes = substitution(g);
    int64_t rows = 1;
    for (int k = net->axes.count - 1; k >= 0; k--) {
        const Axis *axis = net->axes.items[k];
        Node *index = axis_index(net, axis);
        if (!contains(g, *when, index))
            continue;
        Node *strides = floored(g, over(g, builtin(g, &ROW), (double)rows));
        replace(&by_row, index, whole_modulo(g, strides, axis->count));
        replace(&without_axes, index, builtin(g, &ITEM));
        PUSH(s->arena, per->axes, axis);
        rows *= axis->count;
    }
    if (rows > net->held || (rewrite(&without_axes, *when)->traits & ON_SIMULATION))
        return 0;
    *when = rewrite(&by_row, *when);
    return rows;
}

static Variable *add_bits(Scheduler *s, const Group *projection, const char *what, int64_t size,
                          int64_t rows, Node *condition, bool is_by_source) {
    Variable *bits = add_table(s->net, formatted(s->arena, "%s:%s", projection->name, what),
                               TYPE_INT, NULL, size);
    bits->per_simulation = rows == 0;
    bits->rows = rows;
    JobBody *body = add_wiring_job(s, bits, (Assign){.to = bits, .value = condition});
    body->bitmap_of = projection;
    body->is_by_source = is_by_source;
    return bits;
}

static Node *bit_of_synapse(Scheduler *s, const Group *projection, const Variable *bits,
                            Node *row) {
    Graph *g = s->g;
    Node *i = at_source(g, projection, element_index(g, projection->from));
    Node *j = at_target(g, projection, element_index(g, projection->to));
    Node *word =
        add(g, multiply(g, divide(g, i, integer(g, WARP)), integer(g, projection->to->size)), j);
    return apply2(g, OP_BIT, load_from_row(s->net, bits, word, row), i);
}

/* Each lane finds the bits of its own slots side by side, in a field that splits no word. */
static void add_bits_by_source(Scheduler *s, const Group *projection, int64_t rows) {
    Storage *storage = storage_of(s, projection);
    int slots = plan_of(s->p, projection->to)->slots;
    for (storage->field_bits = 1; storage->field_bits < slots;)
        storage->field_bits += (int)min64(storage->field_bits, WARP);
    int64_t words = divide_up((int64_t)s->p->layout.team * storage->field_bits, WARP);
    Node *row = rows > 1 ? as_int(s->g, builtin(s->g, &ROW)) : NULL;
    storage->bits_out = add_bits(s, projection, "wiring_by_source", projection->from->size * words,
                                 rows, bit_of_synapse(s, projection, storage->bits_in, row), true);
}

static void wire_by_formula(Scheduler *s, const Group *projection) {
    Storage *storage = storage_of(s, projection);
    Rewrite inlined = rewrite_pass(s->g, inline_parameter, NULL);
    Node *when = rewrite(&inlined, projection->wiring);
    Per per = {0};
    int64_t rows = share_by_axes(s, &when, &per);
    if (rows > 1)
        storage->row = as_int(s->g, per_stream(s->net, &per));
    storage->bits_in =
        add_bits(s, projection, "wiring", spike_words(projection->from) * projection->to->size,
                 rows, when, false);
    if (is_visited_by_source(s, projection))
        add_bits_by_source(s, projection, rows);
}

Format format_of(const Group *projection) {
    static const Format formats[] = {[CONNECT_ALL] = FORMAT_DENSE,
                                     [CONNECT_ONE_TO_ONE] = FORMAT_DIAGONAL,
                                     [CONNECT_WHEN] = FORMAT_BITMAP,
                                     [CONNECT_PAIRS] = FORMAT_LIST};
    return formats[projection->connect];
}

void plan_storage(Scheduler *s, const Group *projection) {
    Format format = storage_of(s, projection)->format;
    if (format == FORMAT_LIST)
        list_pairs(s, projection);
    else if (format == FORMAT_BITMAP)
        wire_by_formula(s, projection);
}

Node *synapse_exists(Scheduler *s, const Group *projection) {
    const Storage *storage = storage_of(s, projection);
    return storage->bits_in ? bit_of_synapse(s, projection, storage->bits_in, storage->row)
                            : truth(s->g, true);
}

Node *exists_in_any_simulation(Scheduler *s, const Group *projection) {
    Storage *storage = storage_of(s, projection);
    const Variable *bits = storage->bits_in;
    if (!bits->per_simulation && bits->rows == 1)
        return synapse_exists(s, projection);
    if (!storage->bits_anywhere) {
        Graph *g = s->g;
        Node *item = builtin(g, &ITEM), *row = as_int(g, builtin(g, &ROW));
        storage->bits_anywhere =
            add_bits(s, projection, "wiring_anywhere", bits->size, 1, truth(g, false), false);
        add_wiring_job(s, bits,
                       (Assign){storage->bits_anywhere, load_from_row(s->net, bits, item, row),
                                UPDATE_OR, .index = item});
    }
    return bit_of_synapse(s, projection, storage->bits_anywhere, NULL);
}
