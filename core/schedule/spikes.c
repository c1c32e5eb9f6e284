/* Which neurons have fired. A lane knows that of its own; the team shares a ring of bits, with a
 * row for each tick of the longest delay. */
#include "core/schedule/scheduler.h"

static Firing firing_of(const Program *p, const Plan *plan) {
    if (p->layout.team > 1 && plan->slots <= WARP)
        return FIRING_BITS;
    if (!is_on_cpu(p) || plan->slots == 1)
        return FIRING_FLAGS;
    return p->layout.width > 1 ? FIRING_LIST : FIRING_BYTES;
}

/* For how many ticks other lanes look at the population's spikes; -1 if they never do. */
static int64_t spike_memory(const Scheduler *s, Nodes guards, const Group *population) {
    int64_t ticks = -1;
    FOR_EACH (node, guards)
        if (node->op == OP_ARRIVES && node->group->from == population && !visits_every_source(node))
            ticks = max64(ticks, node->group->longest_wait);
        else if (node->op == OP_LOAD && node->subject == s->tick->fired[population->id])
            ticks = max64(ticks, 0);
    FOR_EACH (projection, s->net->projections)
        if (projection->to == population && is_spread(s->p, projection) &&
            plan_of(s->p, projection)->on_post)
            ticks = max64(ticks, 0);
    return ticks;
}

static Node *first_word(Graph *g, const Group *population, Node *row) {
    return multiply(g, row, integer(g, spike_words(population)));
}

Node *word_of_age(Scheduler *s, const Group *population, Node *age) {
    const Plan *plan = plan_of(s->p, population);
    return first_word(s->g, population, ring_row(s->g, plan->ring_head, plan->ring_ticks, age));
}

static void clear_row(Scheduler *s, Block *stage, const Group *population, Node *row) {
    if (!plan_of(s->p, population)->writes_whole_words)
        append_block(s, stage, BLOCK_NO_SPIKES, population, NULL)->position =
            first_word(s->g, population, row);
}

/* With two spare rows, a lane may write this tick's spikes and clear the next tick's while another
 * still reads. */
static void add_ring(Scheduler *s, const Group *population, int64_t memory) {
    Plan *plan = plan_of(s->p, population);
    const char *name = formatted(s->arena, "%s:spikes", population->name);
    plan->writes_whole_words = s->p->layout.team == 1 && plan->firing == FIRING_FLAGS;
    plan->is_scanned_by_warps = s->p->layout.team >= WARP && spike_words(population) > 1;
    plan->ring_ticks = memory || !plan->writes_whole_words ? memory + 3 : 1;
    plan->spike_ring = add_variable(
        s->net, (Variable){name, memory ? KIND_CARRIED : KIND_SHARED, TYPE_INT,
                           plan->ring_ticks * spike_words(population), .per_simulation = true,
                           .value = memory ? number(s->g, 0) : NULL});
    place(s, plan->spike_ring, HOME_TEAM);
    plan->ring_head = ring_head(s, name, plan->ring_ticks);
    clear_row(s, s->p->opening, population, plan->ring_head);
}

void plan_spikes(Scheduler *s) {
    Map seen = {.arena = s->arena};
    Nodes guards = {0};
    FOR_EACH (stage, s->tick->stages)
        FOR_EACH (clause, stage->clauses)
            collect(&seen, &guards, clause->guard);
    FOR_EACH (population, s->net->populations) {
        Plan *plan = plan_of(s->p, population);
        plan->fired = s->tick->fired[population->id];
        plan->firing = plan->fired ? firing_of(s->p, plan) : FIRING_FLAGS;
        int64_t memory = spike_memory(s, guards, population);
        if (memory >= 0)
            add_ring(s, population, memory);
    }
    append_block(s, s->p->opening, BLOCK_BARRIER, NULL, NULL);
}

void write_spikes(Scheduler *s, Block *stage, const Group *population) {
    const Plan *plan = plan_of(s->p, population);
    if (!plan->spike_ring)
        return;
    clear_row(s, stage, population, next_row(s->g, plan->ring_head, plan->ring_ticks));
    append_block(s, stage, BLOCK_SPIKES, population, NULL)->position =
        first_word(s->g, population, plan->ring_head);
    s->needs_barrier = true;
}

Node *has_spiked(Scheduler *s, const Group *population, Node *neuron, Node *age) {
    Graph *g = s->g;
    Node *word = word_of_age(s, population, age);
    if (population->size > WARP)
        word = add(g, word, divide(g, neuron, integer(g, WARP)));
    return apply2(g, OP_BIT, load_item(s->net, plan_of(s->p, population)->spike_ring, word),
                  neuron);
}
