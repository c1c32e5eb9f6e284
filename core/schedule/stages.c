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
    Node *outer = !guard || !guard->group ? guard
                  : guard->op == OP_POST  ? guard->operands[0]
                                          : NULL;
    Block *targets = guard ? NULL : loop_over_all(stage, projection->to);
    if (!targets)
        targets = append_block(s, stage, BLOCK_NEURONS, projection->to, outer);
    lower_assigns(s, append_block(s, targets, BLOCK_INCOMING, projection, outer ? NULL : guard),
                  clause);
}

static void append_clauses(Scheduler *s, Block *block, const Stage *stage) {
    FOR_EACH (clause, stage->clauses)
        if (!clause->group || !is_projection(clause->group))
            append_neurons(s, block, clause);
    FOR_EACH (clause, stage->clauses)
        if (clause->guard && clause->guard->op == OP_ARRIVES)
            append_delivery(s, block, clause);
        else if (clause->group && is_projection(clause->group))
            append_synapses(s, block, clause);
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
    Block *block = append_block(s, totals, BLOCK_NEURONS, is_projection(group) ? group->to : group,
                                node->operands[1]);
    block->neurons = output->neurons.items ? &output->neurons : NULL;
    Node *part = node->operands[0];
    emit(s, block,
         (Assign){total, is_projection(group) ? sum_over(s->g, group, part) : part,
                  .update = UPDATE_ADD});
    append_block(s, totals, BLOCK_TOTAL, NULL, NULL)->variable = total;
    return value_of(s, total);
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

static Block *schedule_stage(Scheduler *s, Block *parent, const Stage *stage) {
    Block *block = append_stage(s, parent, stage->title, lowered(s, stage->guard));
    append_clauses(s, block, stage);
    read_before_writes(s, block);
    take_totals_first(s, block);
    rewrite_block(&s->tabulating, block);
    publish_sources(s, block);
    finish_stage(s, block, stage);
    return block;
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
}

void schedule_stages(Scheduler *s) {
    Block *loop = s->p->loop;
    schedule_opening(s);
    s->publishes = false;
    append_draws(s, append_stage(s, loop, "Draw", NULL));
    FOR_EACH (stage, s->tick->stages)
        schedule_stage(s, loop, stage);
    move_to_next_spikes(s, append_stage(s, loop, NULL, NULL));
    if (s->publishes) /* no lane may publish anew while another still reads */
        append_block(s, loop, BLOCK_BARRIER, NULL, NULL);
    PUSH(s->arena, loop->inner, s->tick_end);
}
