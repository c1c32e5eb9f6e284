/* Spikes on their way: rings, on_pre and on_post. */
#include "core/codegen/lower.h"

typedef struct Events {
    Program *p;
    Block *stage;
    Rewrite *keep_sums;
    Rewrite snapshots;
} Events;

/* The longest time for which anything looks at the population's spikes; -1 if nothing does. */
static int64_t spike_memory(const Network *net, const Group *population) {
    int64_t ticks = -1;
    FOR_EACH (projection, net->projections)
        if (projection->from == population && projection->on_pre.count)
            ticks = max64(ticks, projection->max_delay);
    FOR_EACH (output, net->outputs)
        if (output->group == population && output->stat == STAT_BURST_PHASE)
            ticks = max64(ticks, 0);
    return ticks;
}

static Node *first_word(Program *p, const Group *population, Node *row) {
    return multiply(p->g, row, integer(p->g, spike_words(population)));
}

Node *word_of_age(Program *p, const Group *population, Node *age) {
    const Plan *plan = plan_of(p, population);
    return first_word(p, population, ring_row(p, plan->ring_head, plan->ring_ticks, age));
}

static void clear_row(Program *p, Block *stage, const Group *population, Node *row) {
    if (!writes_whole_words(p, population))
        add_block(p, stage, BLOCK_NO_SPIKES, population, NULL)->position =
            first_word(p, population, row);
}

/* With two spare rows, a lane may write this tick's spikes and clear the next tick's while another
 * still reads. */
void plan_spike_rings(Program *p) {
    FOR_EACH (population, p->net->populations) {
        Plan *plan = plan_of(p, population);
        int64_t memory = spike_memory(p->net, population);
        if (memory < 0)
            continue;
        const char *name = formatted(p->arena, "%s:spikes", population->name);
        plan->ring_ticks = memory || !writes_whole_words(p, population) ? memory + 3 : 1;
        plan->spike_ring = add_variable(
            p->net, (Variable){name, memory ? KIND_CARRIED : KIND_SHARED, TYPE_INT,
                               plan->ring_ticks * spike_words(population), .per_simulation = true,
                               .value = memory ? number(p->g, 0) : NULL, .home = HOME_TEAM});
        plan->ring_head = ring_head(p, name, plan->ring_ticks);
        clear_row(p, p->opening, population, plan->ring_head);
    }
    add_block(p, p->opening, BLOCK_BARRIER, NULL, NULL);
}

Node *has_spiked(Program *p, const Group *population, Node *neuron, Node *age) {
    Graph *g = p->g;
    Node *word = word_of_age(p, population, age);
    if (population->size > WARP)
        word = add(g, word, divide(g, neuron, integer(g, WARP)));
    return apply2(g, OP_BIT, load_item(p->net, plan_of(p, population)->spike_ring, word), neuron);
}

static const Symbol *added_to(const Network *net, const Node *node) {
    FOR_EACH (projection, net->projections)
        FOR_EACH (statement, projection->on_pre)
            if (statement->target->node == node && statement->target->group == projection->to)
                return statement->target;
    return NULL;
}

/* Additions go straight to the targets' states, so whoever reads those gets a copy. */
static Node *take_snapshot(Rewrite *pass, Node *node) {
    Events *events = pass->context;
    Program *p = events->p;
    const Symbol *state = node->op == OP_READ ? added_to(p->net, node) : NULL;
    if (!state)
        return node->op == OP_PRE ? node : rewrite_operands(pass, node);
    const char *name = formatted(p->arena, "%s:before", state->variable->name);
    Variable *copy = add_local(p, name, node->type, node->group);
    assign(p, add_block(p, events->stage, BLOCK_NEURONS, node->group, NULL), copy, node);
    return current(p, copy);
}

static Node *prepare(Rewrite *pass, Node *node) {
    Events *events = pass->context;
    return rewrite(&events->snapshots, rewrite(events->keep_sums, node));
}

static void run_event(Events *events, Block *block, Statements statements) {
    Rewrite prepared = rewrite_pass(events->p->g, prepare, events);
    Sequence sequence = start_sequence(events->p, block, &prepared, NULL);
    run_statements(events->p, &sequence, statements);
    store_states(events->p, &sequence);
}

static bool searches(const Program *p, const Group *projection) {
    return plan_of(p, projection)->is_unrolled || projection->connect == CONNECT_ONE_TO_ONE;
}

/* A few synapses each look for their spike. Otherwise the loop is over the spikes that are due:
 * those of one age, or with a delay for each synapse, those of every age in turn. */
static Block *on_pre(Events *events, const Group *projection) {
    Program *p = events->p;
    Graph *g = p->g;
    Node *delay = delay_ticks(p, projection);
    if (searches(p, projection)) {
        Node *source = at_source(g, projection, element_index(g, projection->from));
        Block *targets = new_block(p, BLOCK_NEURONS, projection->to, NULL);
        Node *is_due = has_spiked(p, projection->from, source, delay);
        run_event(events, add_block(p, targets, BLOCK_INCOMING, projection, is_due),
                  projection->on_pre);
        return targets;
    }
    Node *age = delay->group ? named(g, NAMED_DELAY) : delay;
    Block *block = new_block(p, BLOCK_DELIVER, projection,
                             delay->group ? lightened(p, equal(g, delay, age)) : NULL);
    block->ages = delay->group ? projection->max_delay + 1 : 0;
    block->position = word_of_age(p, projection->from, age);
    run_event(events, block, projection->on_pre);
    return block;
}

static Block *on_post(Events *events, const Group *projection) {
    Program *p = events->p;
    Node *fired = current(p, plan_of(p, projection->to)->fired);
    Block *targets = new_block(p, BLOCK_NEURONS, projection->to, fired);
    run_event(events, add_block(p, targets, BLOCK_INCOMING, projection, NULL), projection->on_post);
    return targets;
}

void lower_events(Program *p, Block *stage, Rewrite *keep_sums) {
    Events events = {p, stage, .keep_sums = keep_sums};
    events.snapshots = rewrite_pass(p->g, take_snapshot, &events);
    FOR_EACH (population, p->net->populations) {
        const Plan *plan = plan_of(p, population);
        if (!plan->spike_ring)
            continue;
        clear_row(p, stage, population, next_row(p, plan->ring_head, plan->ring_ticks));
        add_block(p, stage, BLOCK_SPIKES, population, NULL)->position =
            first_word(p, population, plan->ring_head);
    }
    bool has_spikes = stage->inner.count > 0;
    Blocks blocks = {0};
    FOR_EACH (projection, p->net->projections) {
        if (projection->on_pre.count && !searches(p, projection) && keeps_calendar(projection))
            deliver_by_calendar(p, projection, &blocks);
        else if (projection->on_pre.count)
            PUSH(p->arena, blocks, on_pre(&events, projection));
        if (projection->on_post.count)
            PUSH(p->arena, blocks, on_post(&events, projection));
    }
    schedule(p, stage, blocks, has_spikes);
}
