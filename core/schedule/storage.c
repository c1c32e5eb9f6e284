/* How a projection's synapses are stored: lists for pairs and for a sparse `when`, and bitmaps for
 * a denser one. Simulations that are wired alike share them. core/print/synapses.c has the loops of
 * each format. */
#include "core/model/formulas.h"
#include "core/schedule/scheduler.h"

enum {
    FEW_SYNAPSES = 1024, /* stay in the order in which they are listed */
    FEW_TARGETS = 512,
};

static Storage *storage_of(const Scheduler *s, const Group *projection) {
    return &plan_of(s->p, projection)->storage;
}

static bool is_visited_by_source(const Scheduler *s, const Group *projection) {
    Delivery delivery = plan_of(s->p, projection)->delivery;
    return delivery == DELIVERY_PUSH || delivery == DELIVERY_CALENDAR;
}

/* A row for each wiring, as the bitmap has. */
static Variable *add_list(Scheduler *s, const Group *projection, const char *what, int64_t size) {
    const Variable *bits = storage_of(s, projection)->bits_in;
    Variable *table = add_table(s->net, formatted(s->arena, "%s:%s", projection->name, what),
                                TYPE_INT, NULL, max64(size, 1));
    table->per_simulation = bits && bits->per_simulation;
    table->rows = bits ? bits->rows : 0;
    if (plan_of(s->p, projection)->is_unrolled && s->p->layout.team == 1)
        place(s, table, HOME_SOURCE); /* so that the compiler resolves each index to a register */
    return table;
}

/* Checkpoints keep this order, so it depends on the configuration alone. */
static Order order_of(const Group *projection) {
    if (projection->size <= FEW_SYNAPSES)
        return ORDER_LISTED;
    return projection->is_walked_by_source ? ORDER_BY_SOURCE : ORDER_BY_TARGET;
}

static Variable *add_ends(Scheduler *s, const Group *projection, const char *what) {
    bool is_halved =
        order_of(projection) != ORDER_LISTED && !plan_of(s->p, projection)->is_unrolled;
    Variable *ends = add_list(s, projection, what, divide_up(projection->capacity, 1 + is_halved));
    ends->is_halved = is_halved;
    return ends;
}

static void add_lists(Scheduler *s, const Group *projection) {
    const Plan *plan = plan_of(s->p, projection);
    Lists *lists = &storage_of(s, projection)->lists;
    *lists = (Lists){projection, order_of(projection), plan->storage.bits_in,
                     .parts = plan->is_spread ? plan->rows.parts : s->p->layout.team,
                     .parts_are_lanes = !plan->is_spread && s->p->layout.team > 1};
    Variable **tables = lists->tables;
    int64_t room = projection->capacity;
    tables[LIST_SOURCES] = add_ends(s, projection, "sources");
    tables[LIST_TARGETS] = add_ends(s, projection, "targets");
    tables[LIST_IN_STARTS] = add_list(s, projection, "in_starts", projection->to->size + 1);
    if (lists->order != ORDER_BY_TARGET)
        tables[LIST_IN_ORDER] = add_list(s, projection, "in_order", room);
    if (is_visited_by_source(s, projection) || lists->order == ORDER_BY_SOURCE)
        tables[LIST_OUT_STARTS] =
            add_list(s, projection, "out_starts", projection->from->size * lists->parts + 1);
    if (tables[LIST_OUT_STARTS] && (lists->order != ORDER_BY_SOURCE || lists->parts_are_lanes))
        tables[LIST_OUT_ORDER] = add_list(s, projection, "out_order", room);
    if (lists->order != ORDER_LISTED && !lists->bits) {
        tables[LIST_NUMBERS] = add_list(s, projection, "numbers", room);
        tables[LIST_PLACES] = add_list(s, projection, "places", room);
    }
    if (lists->bits)
        PUSH(s->arena, s->p->jobs.lists, lists);
    else
        list_pairs(s->arena, lists);
}

/* Rewrites `when` in terms of a row for each place on the axes that it depends on. Gives the
 * number of rows, or 0 if a row for each held simulation is needed or smaller. */
static int64_t share_by_axes(Scheduler *s, Node **when, Per *per) {
    Network *net = s->net;
    Graph *g = s->g;
    if (!find_axes(net, *when, per) || places_on(per) > net->held)
        return 0;
    Rewrite by_row = substitution(g);
    int64_t rows = 1;
    for (int k = per->axes.count - 1; k >= 0; k--) {
        const Axis *axis = per->axes.items[k];
        Node *strides = floored(g, over(g, builtin(g, &ROW), (double)rows));
        replace(&by_row, axis_index(net, axis), whole_modulo(g, strides, axis->count));
        rows *= axis->count;
    }
    *when = rewrite(&by_row, *when);
    return rows;
}

static Variable *add_bits(Scheduler *s, const Group *projection, const char *what, int64_t size,
                          int64_t rows, Node *condition, Items items) {
    Variable *bits = add_table(s->net, formatted(s->arena, "%s:%s", projection->name, what),
                               TYPE_INT, NULL, size);
    bits->per_simulation = rows == 0;
    bits->rows = rows;
    JobBody *body =
        add_job(s, &s->wiring_jobs, bits, (Assign){.to = bits, .value = condition})->body;
    body->projection = projection;
    body->items = items;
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
    storage->bits_out =
        add_bits(s, projection, "wiring_by_source", projection->from->size * words, rows,
                 bit_of_synapse(s, projection, storage->bits_in, row), ITEMS_BITS_BY_SOURCE);
}

/* The bits start as the pairs that are allowed. The host looks at their counts afterwards. */
static void sample_partners(Scheduler *s, const Group *projection, Node *draw) {
    Variable *bits = storage_of(s, projection)->bits_in;
    bool is_outgoing = projection->degree.is_outgoing;
    Variable *counts = add_table(s->net, formatted(s->arena, "%s:allowed", projection->name),
                                 TYPE_INT, NULL, end_of_degree(projection, is_outgoing)->size);
    counts->per_simulation = bits->per_simulation;
    counts->rows = bits->rows;
    Candidates *candidates = NEW(s->arena, Candidates);
    *candidates = (Candidates){projection, counts};
    PUSH(s->arena, s->p->jobs.candidates, candidates);
    JobBody *body =
        add_job(s, &s->wiring_jobs, counts, (Assign){bits, .value = number(s->g, 0)})->body;
    body->assigns.items[0]->value = draw; /* as it is, and not as one of the bits' type */
    body->items = ITEMS_PARTNERS;
    body->projection = projection;
}

/* With their formulas in place of parameters, a wiring needs no held simulation to stand for it. */
static void wire_by_formula(Scheduler *s, const Group *projection) {
    Storage *storage = storage_of(s, projection);
    Node *when = as_configured(s->g, projection->wiring);
    Per per = {0};
    int64_t rows = share_by_axes(s, &when, &per);
    if (rows > 1)
        storage->row = as_int(s->g, per_stream(s->net, &per));
    storage->bits_in =
        add_bits(s, projection, "wiring", spike_words(projection->from) * projection->to->size,
                 rows, when->op == OP_SAMPLED ? when->operands[0] : when, ITEMS_BITS_BY_TARGET);
    if (when->op == OP_SAMPLED)
        sample_partners(s, projection, when->operands[1]);
    if (storage->format == FORMAT_BITMAP && is_visited_by_source(s, projection) &&
        !is_spread(s->p, projection))
        add_bits_by_source(s, projection, rows);
}

/* Whether synapses hold values, or are visited in every tick. */
bool has_values(const Group *projection) {
    FOR_EACH (symbol, projection->symbols)
        if (symbol->variable && symbol->variable->group)
            return true;
    return projection->body.contributions.count;
}

/* The host makes the lists, which must not take long for the whole batch. */
static bool has_few_wirings(Network *net, const Group *projection) {
    Per per = {0};
    bool is_by_axes = find_axes(net, as_configured(net->g, projection->wiring), &per);
    return size_mul(is_by_axes ? places_on(&per) : net->total, projection->synapses) <=
           MAX_SYNAPSES;
}

/* Without values, a spike gets through a bitmap faster than through a list, unless that is far
 * shorter. */
static bool is_sparse(Network *net, const Group *projection, bool in_blocks) {
    double density = (double)projection->synapses / (double)projection->size;
    if (density >= 0.3 || has_values(projection))
        return density < 0.3;
    return (density < 0.03 && projection->to->size > FEW_TARGETS) ||
           (in_blocks && projection->is_walked_by_source && has_few_wirings(net, projection));
}

Format format_of(Network *net, const Group *projection, bool in_blocks) {
    static const Format formats[] = {[CONNECT_ALL] = FORMAT_DENSE,
                                     [CONNECT_ONE_TO_ONE] = FORMAT_DIAGONAL,
                                     [CONNECT_WHEN] = FORMAT_BITMAP,
                                     [CONNECT_PAIRS] = FORMAT_LIST};
    return has_absent_elements(projection) && is_sparse(net, projection, in_blocks)
               ? FORMAT_LIST
               : formats[projection->connect];
}

void plan_storage(Scheduler *s, const Group *projection) {
    if (has_absent_elements(projection))
        wire_by_formula(s, projection);
    if (storage_of(s, projection)->format == FORMAT_LIST)
        add_lists(s, projection);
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
        storage->bits_anywhere = add_bits(s, projection, "wiring_anywhere", bits->size, 1,
                                          truth(g, false), ITEMS_BITS_BY_TARGET);
        add_job(s, &s->wiring_jobs, bits,
                (Assign){storage->bits_anywhere, load_from_row(s->net, bits, item, row), UPDATE_OR,
                         .index = item});
    }
    return bit_of_synapse(s, projection, storage->bits_anywhere, NULL);
}
