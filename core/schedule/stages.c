/* Turns each stage of the Tick into blocks. */
#include "core/schedule/scheduler.h"

static void append_neurons(Scheduler *s, Block *stage, const Clause *clause) {
    Block *block = append_block(s, stage, clause->group ? BLOCK_NEURONS : BLOCK_TEAM, clause->group,
                                lowered(s, clause->guard));
    block->neurons = clause->neurons;
    lower_assigns(s, block, clause);
}

static Block *loop_over_all(const Block *stage, const Group *population) {
    FOR_EACH (block, stage->inner)
        if (block->kind == BLOCK_NEURONS && block->group == population && !block->guard)
            return block;
    return NULL;
}

/* Synapses join their targets' loop where there is one, and so share its sums and terms. A guard
 * that is the same for all of a neuron's synapses is tested once. */
static void append_synapses(Scheduler *s, Block *stage, const Clause *clause) {
    const Group *projection = clause->group;
    Node *guard = lowered(s, clause->guard);
    bool has_two_parts = guard && guard->op == OP_AND && guard->operands[0]->op == OP_POST;
    Node *first = has_two_parts ? guard->operands[0] : guard;
    Node *outer = !first || !first->group ? first
                  : first->op == OP_POST  ? first->operands[0]
                                          : NULL;
    Node *inner = has_two_parts ? guard->operands[1] : outer ? NULL : guard;
    Block *targets = guard ? NULL : loop_over_all(stage, projection->to);
    if (!targets)
        targets = append_block(s, stage, BLOCK_NEURONS, projection->to, outer);
    lower_assigns(s, append_block(s, targets, BLOCK_INCOMING, projection, inner), clause);
}

static void append_spread_synapses(Scheduler *s, Block *stage, const Clause *clause) {
    Node *guard = lowered(s, clause->guard);
    if (guard && !guard->group)
        stage = append_block(s, stage, BLOCK_TEAM, NULL, guard);
    Block *block =
        append_block(s, stage, BLOCK_SYNAPSES, clause->group, guard && guard->group ? guard : NULL);
    block->synapses = clause->synapses;
    lower_assigns(s, block, clause);
}

static void append_projection(Scheduler *s, Block *stage, const Clause *clause) {
    const Plan *plan = plan_of(s->p, clause->group);
    if (clause->guard && clause->guard->op == OP_ARRIVES)
        append_delivery(s, stage, clause);
    else if (!plan->is_spread)
        append_synapses(s, stage, clause);
    else if (runs_on_post(s, clause))
        append_backward_delivery(s, stage, clause);
    else
        append_spread_synapses(s, stage, clause);
}

/* One lane of the team at a time runs the clause for its own neurons, or for their synapses. */
static void append_turns(Scheduler *s, Block *stage, const Clause *clause) {
    Graph *g = s->g;
    const Group *group = clause->group, *population = is_projection(group) ? group->to : group;
    Node *neuron = element_index(g, population), *team = integer(g, s->p->layout.team);
    Node *lane = subtract(g, neuron, multiply(g, divide(g, neuron, team), team));
    Block *turn = append_stage(s, stage, NULL, NULL);
    turn->ages = s->p->layout.team;
    Block *block =
        append_block(s, turn, BLOCK_NEURONS, population, equal(g, lane, builtin(g, &AGE)));
    lower_assigns(s,
                  group == population ? block : append_block(s, block, BLOCK_INCOMING, group, NULL),
                  clause);
    append_block(s, turn, BLOCK_BARRIER, NULL, NULL);
}

static void append_clauses(Scheduler *s, Block *block, const Stage *stage) {
    FOR_EACH (clause, stage->clauses)
        if (clause->takes_turns)
            append_turns(s, block, clause);
        else if (!clause->group || !is_projection(clause->group))
            append_neurons(s, block, clause);
    FOR_EACH (clause, stage->clauses)
        if (clause->group && is_projection(clause->group) && !clause->takes_turns)
            append_projection(s, block, clause);
    finish_deliveries(s, block);
}

typedef struct Totals {
    Scheduler *s;
    Block *blocks;
} Totals;

/* Each lane adds up its own elements, and then the team its lanes. */
static Node *add_up_first(Rewrite *pass, Node *node) {
    Scheduler *s = ((const Totals *)pass->context)->s;
    Block *totals = ((const Totals *)pass->context)->blocks;
    if (node->op != OP_TOTAL)
        return node->group ? node : rewrite_operands(pass, node);
    const Output *output = node->subject;
    const Group *group = output->group;
    Variable *total = add_lane_variable(s, output->name, "total", TYPE_DOUBLE, NULL);
    emit_set(s, append_elements(s, totals, NULL), total, number(s->g, 0));
    bool by_target = is_projection(group) && !is_spread(s->p, group);
    Block *block = append_elements(s, totals, by_target ? group->to : group);
    Node *kept = node->operands[1];
    block->guard = is_constant(kept, 1) ? NULL : by_target ? kept->operands[0] : kept;
    block->synapses = output->synapses;
    block->neurons = output->neurons.items ? &output->neurons : NULL;
    Node *part = node->operands[0];
    add_to_total(s, block, total, by_target ? sum_over(s->g, group, part) : part);
    append_block(s, totals, BLOCK_TOTAL, NULL, NULL)->variable = total;
    return total_as_double(s, value_of(s, total));
}

static void take_totals_first(Scheduler *s, Block *stage) {
    Block *totals = new_block(s, BLOCK_STAGE, NULL, NULL);
    Rewrite pass = rewrite_pass(s->g, add_up_first, &(Totals){s, totals});
    rewrite_block(&pass, stage);
    FOR_EACH (block, stage->inner)
        PUSH(s->arena, totals->inner, block);
    stage->inner = totals->inner;
}

/* Lets the whole team see what the stage has written for it, and moves its counters on. */
static void finish_stage(Scheduler *s, Block *block, const Stage *stage) {
    FOR_EACH (clause, stage->clauses)
        FOR_EACH (assign, clause->assigns)
            if (assign->to->kind == KIND_DELAY_LINE)
                finish_history(s, block, assign->to);
            else if (clause->group && assign->to == plan_of(s->p, clause->group)->fired)
                write_spikes(s, block, clause->group);
    Nodes guards = nodes_under(s->g, stage->guard);
    FOR_EACH (node, guards)
        if (node->op == OP_DUE)
            move_to_next_sample(s, block, node->subject);
}

/* Up to the point where lanes exchange values. */
static Block *lower_stage(Scheduler *s, const Stage *stage) {
    Block *block = new_block(s, BLOCK_STAGE, NULL, lowered(s, stage->guard));
    block->title = stage->title;
    append_clauses(s, block, stage);
    spread_reads(s, block);
    read_before_writes(s, block);
    take_totals_first(s, block);
    if (stage->is_output)
        widen_measures(s, block);
    rewrite_block(&s->tabulating, block);
    return block;
}

static Block *schedule_stage(Scheduler *s, Block *parent, const Stage *stage) {
    Block *block = lower_stage(s, stage);
    PUSH(s->arena, parent->inner, block);
    publish_sources(s, block);
    finish_stage(s, block, stage);
    return block;
}

/* Outputs sample the state that the next stage starts from. Those that need only sums which the
 * team works out for that stage anyway move into it, ahead of its own assignments. */
static void schedule_with_outputs(Scheduler *s, Stage *const *outputs, int count,
                                  const Stage *next) {
    Block **samplings = NEW_ARRAY(s->arena, Block *, count + 1);
    for (int k = 0; k < count; k++)
        samplings[k] = lower_stage(s, outputs[k]);
    Block *block = lower_stage(s, next), *merged = new_block(s, BLOCK_STAGE, NULL, NULL);
    for (int k = 0; k < count; k++) {
        bool shares = !block->guard && shares_exchanges(s, samplings[k], block);
        PUSH(s->arena, (shares ? merged : s->p->loop)->inner, samplings[k]);
        if (!shares)
            publish_sources(s, samplings[k]);
        finish_stage(s, samplings[k], outputs[k]);
    }
    FOR_EACH (own, block->inner)
        PUSH(s->arena, merged->inner, own);
    block->inner = merged->inner;
    PUSH(s->arena, s->p->loop->inner, block);
    publish_sources(s, block);
    finish_stage(s, block, next);
}

static void schedule_loop(Scheduler *s) {
    Stages stages = s->tick->stages;
    for (int first = 0, next = 0; first < stages.count; first = ++next) {
        while (stages.items[next]->is_output && next + 1 < stages.count)
            next++;
        schedule_with_outputs(s, stages.items + first, next - first, stages.items[next]);
    }
}

static bool draws(const Scheduler *s, const Stage *stage) {
    Map seen = {.arena = s->arena};
    Nodes nodes = {0};
    FOR_EACH (clause, stage->clauses)
        collect_assigns(&seen, &nodes, clause->assigns);
    FOR_EACH (node, nodes)
        if (node->traits & ON_DRAW)
            return true;
    return false;
}

static void schedule_opening(Scheduler *s) {
    Graph *g = s->g;
    Block *if_fresh = append_stage(s, s->p->opening, NULL, builtin(g, &FRESH));
    FOR_EACH (stage, s->tick->checks) {
        const Block *checks = schedule_stage(s, if_fresh, stage);
        FOR_EACH (block, checks->inner)
            block->is_cold = true;
    }
    Node *is_first = equal(g, builtin(g, &FIRST_TICK), number(g, 0));
    Block *if_first = append_stage(s, s->p->opening, NULL, is_first);
    FOR_EACH (stage, s->tick->initial) {
        if (draws(s, stage))
            append_draws(s, if_first);
        schedule_stage(s, if_first, stage);
    }
    FOR_EACH (stage, s->tick->opening)
        schedule_stage(s, s->p->opening, stage);
}

void schedule_stages(Scheduler *s) {
    Block *loop = s->p->loop;
    schedule_opening(s);
    s->publishes = false;
    append_draws(s, append_stage(s, loop, "Draw", NULL));
    schedule_loop(s);
    move_to_next_spikes(s, append_stage(s, loop, NULL, NULL));
    if (s->publishes) /* no lane may publish anew while another still reads */
        append_block(s, loop, BLOCK_BARRIER, NULL, NULL);
    PUSH(s->arena, loop->inner, s->tick_end);
    s->needs_barrier = false;
    publish_sources(s, s->setup);
}
