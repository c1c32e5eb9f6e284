/* Delays in ticks, and the rings that remember values for them. */
#include "core/codegen/lower.h"

static Node *is_valid_delay(Program *p, const Group *projection) {
    Node *ticks = ticks_of(p->net, projection->delay->node);
    return within(p->g, ticks, 0, (double)projection->max_delay + 1);
}

/* A simulation with a bad delay is flagged, and runs on without it. */
Node *delay_ticks(Program *p, const Group *projection) {
    Graph *g = p->g;
    if (!projection->max_delay)
        return integer(g, 0);
    Node *ticks = ticks_of(p->net, projection->delay->node);
    return as_int(g, choose(g, is_valid_delay(p, projection), ticks, number(g, 0)));
}

void check_delays(Program *p) {
    Block *stage = add_stage(p, p->opening, "Flag bad delays.", named(p->g, NAMED_FRESH));
    FOR_EACH (projection, p->net->projections) {
        Node *is_bad = opposite(p->g, is_valid_delay(p, projection));
        Block *targets =
            add_block(p, stage, BLOCK_NEURONS, projection->to, is_bad->group ? NULL : is_bad);
        targets->is_cold = true;
        raise_flag(p, add_block(p, targets, BLOCK_INCOMING, projection, NULL), FLAG_BAD_DELAY,
                   is_bad);
    }
}

Node *next_row(Program *p, Node *row, int64_t ticks) {
    Graph *g = p->g;
    Node *next = add(g, row, integer(g, 1));
    return choose(g, less(g, next, integer(g, ticks)), next, integer(g, 0));
}

/* The row for the present tick, which is the tick modulo the ring's length. */
Node *ring_head(Program *p, const char *name, int64_t ticks) {
    Graph *g = p->g;
    if (ticks == 1)
        return integer(g, 0);
    Variable *head = add_counter(p, formatted(p->arena, "%s:head", name));
    assign(p, p->counters_start, head, whole_modulo(g, named(g, NAMED_FIRST_TICK), ticks));
    assign(p, p->tick_end, head, next_row(p, current(p, head), ticks));
    return current(p, head);
}

Node *ring_row(Program *p, Node *head, int64_t ticks, Node *age) {
    Graph *g = p->g;
    if (is_constant(age, 0))
        return head;
    Node *row = subtract(g, head, age);
    return choose(g, less(g, row, integer(g, 0)), add(g, row, integer(g, ticks)), row);
}

/* A neuron's values lie side by side, so lanes that read it with different delays do not collide.
 */
static Node *ring_item(Graph *g, Node *neuron, int64_t ticks, Node *row) {
    return add(g, multiply(g, neuron, integer(g, ticks)), row);
}

/* Before time 0 the value was the initial one. */
static void fill_history(Program *p, const Group *source, const Variable *ring) {
    Graph *g = p->g;
    int64_t ticks = ring->size / source->size;
    Node *neuron = element_index(g, source);
    Node *is_first = both(g, equal(g, named(g, NAMED_K), integer(g, 0)),
                          equal(g, named(g, NAMED_FIRST_TICK), number(g, 0)));
    Block *block =
        add_block(p, add_stage(p, p->history, NULL, is_first), BLOCK_NEURONS, source, NULL);
    block->ages = ticks;
    block->is_cold = true;
    add_assign(p, block,
               (Assign){ring, load_item(p->net, ring, ring_item(g, neuron, ticks, integer(g, 0))),
                        .index = ring_item(g, neuron, ticks, named(g, NAMED_DELAY))});
}

static void record_history(Program *p, const Group *source, const Variable *ring, Node *head,
                           Node *value) {
    Block *block = new_block(p, BLOCK_NEURONS, source, NULL);
    Blocks blocks = {0};
    PUSH(p->arena, blocks, block);
    Node *item = ring_item(p->g, element_index(p->g, source), ring->size / source->size, head);
    add_assign(p, block, (Assign){ring, value, .index = item});
    flag_input_faults(p, block, value);
    schedule(p, p->history, blocks, false);
    fill_history(p, source, ring);
    add_block(p, p->history, BLOCK_BARRIER, NULL, NULL);
}

/* The ring has a spare row, so that a lane may write the next tick's while another still reads,
 * and an odd length, which spreads the neurons over the banks of shared memory. */
Node *delayed_value(Program *p, const Group *projection, Node *value) {
    Graph *g = p->g;
    const Group *source = projection->from;
    int64_t ticks = (projection->max_delay + 2) | 1;
    const char *name =
        formatted(p->arena, "%s:history%d", projection->name, plan_of(p, projection)->histories++);
    Variable *ring = add_carried(p, name, g->real, NULL, 0);
    ring->size = ticks * source->size;
    ring->in_place = true;
    ring->home = HOME_TEAM;
    Node *head = ring_head(p, name, ticks), *delay = delay_ticks(p, projection);
    record_history(p, source, ring, head, value);
    Node *neuron = at_source(g, projection, element_index(g, source));
    Node *past =
        load_item(p->net, ring, ring_item(g, neuron, ticks, ring_row(p, head, ticks, delay)));
    Node *delayed = choose(g, equal(g, delay, integer(g, 0)),
                           at_source(g, projection, as_real(g, value)), past);
    if (delayed->op == OP_SELECT)
        replace(&p->pasts, delayed, past);
    return delayed;
}

static Node *undelay(Rewrite *pass, Node *node) {
    if (node->op == OP_DELAYED)
        return at_source(pass->g, node->subject, rewrite(pass, node->operands[0]));
    return rewrite_operands(pass, node);
}

/* At tick 0 the past is the present. */
Node *without_delays(Program *p, Node *node) {
    Rewrite pass = rewrite_pass(p->g, undelay, NULL);
    return rewrite(&pass, node);
}
