/* The lane that visits a spread synapse is not its target's. So it adds to a buffer, which the
 * target empties in the ticks that the delivery has marked.
 *
 * Floating-point amounts must be added in a fixed order. But where all of a target's synapses have
 * one amount, or one of two, the spikes can be counted instead, in any order. */
#include "core/passes/separable.h"
#include "core/schedule/scheduler.h"

enum { SECOND_COUNT = 1 << 16 }; /* two counts share an integer */

/* Amounts as the target sees them. Without a choice, there is only the first. */
typedef struct Amounts {
    Node *choice, *values[2];
} Amounts;

static Amounts amounts_of(Graph *g, const Assign *assign) {
    Node *value = assign->value;
    Node *inner = value->op == OP_CONVERT ? value->operands[0] : value;
    if (seen_from(g, OP_POST, value) || inner->op != OP_SELECT ||
        inner->group->in_degree >= SECOND_COUNT / 2)
        return (Amounts){.values = {seen_from(g, OP_POST, value)}};
    Amounts amounts = {
        inner->operands[0],
        {seen_from(g, OP_POST, inner->operands[1]), seen_from(g, OP_POST, inner->operands[2])}};
    return amounts.values[1] ? amounts : (Amounts){0};
}

/* An amount that changes could be read too late. */
bool can_count_spikes(Graph *g, const Clause *on_pre) {
    if (!adds_fixed_amounts(on_pre))
        return false;
    FOR_EACH (assign, on_pre->assigns)
        if (!amounts_of(g, assign).values[0])
            return false;
    return !can_use_calendar(on_pre);
}

static Variable *add_shared(Scheduler *s, const char *owner, const char *what, Type type,
                            const Group *group) {
    Variable *variable =
        add_variable(s->net, (Variable){formatted(s->arena, "%s:%s", owner, what), KIND_SHARED,
                                        type, .per_simulation = true, .group = group});
    place(s, variable, HOME_TEAM);
    return variable;
}

/* A stage that runs in the ticks that the block marks. */
static Block *append_drain(Scheduler *s, Block *block) {
    Graph *g = s->g;
    block->variable = add_shared(s, block->group->name, "last_delivery", TYPE_INT, NULL);
    Node *is_first = equal(g, builtin(g, &LANE), integer(g, 0));
    emit_set(s, append_block(s, s->p->opening, BLOCK_TEAM, NULL, is_first), block->variable,
             integer(g, -1));
    Node *is_marked = equal(g, value_of(s, block->variable), builtin(g, &K));
    return append_stage(s, s->drains, NULL, is_marked);
}

static Block *loop_over(Scheduler *s, Block *drain, const Group *population) {
    FOR_EACH (block, drain->inner)
        if (block->group == population)
            return block;
    return append_elements(s, drain, population);
}

/* An amount that is not finite must do no harm while no spike brings it. */
static void add_counted(Scheduler *s, Block *drain, Assign addition, Node *count, Node *amount) {
    Graph *g = s->g;
    Node *is_any = unequal(g, count, integer(g, 0));
    addition.value = multiply(g, as_real(g, count), as_real(g, amount));
    addition.when = addition.when ? both(g, addition.when, is_any) : is_any;
    emit(s, drain, addition);
}

/* Gives what a spike adds to the counts. */
static Node *drain_counts(Scheduler *s, Block *drain, Assign addition, Amounts amounts,
                          Node *counts) {
    Graph *g = s->g;
    if (!amounts.choice) {
        add_counted(s, drain, addition, counts, amounts.values[0]);
        return integer(g, 1);
    }
    Node *second = divide(g, counts, integer(g, SECOND_COUNT));
    add_counted(s, drain, addition,
                subtract(g, counts, multiply(g, second, integer(g, SECOND_COUNT))),
                amounts.values[0]);
    add_counted(s, drain, addition, second, amounts.values[1]);
    return choose(g, amounts.choice, integer(g, 1), integer(g, SECOND_COUNT));
}

static void redirect(Scheduler *s, Block *drain, Assign *assign, const Group *projection,
                     bool counts) {
    Graph *g = s->g;
    const Group *end = assign->to->group;
    Op side = adds_to_source(assign) ? OP_PRE : OP_POST;
    Variable *buffer =
        add_shared(s, assign->to->name, "arrived", counts ? TYPE_INT : assign->to->type, end);
    Node *accepts = assign->when ? seen_from(g, side, assign->when) : NULL;
    Assign addition = {assign->to, value_of(s, buffer), assign->update, .when = accepts};
    emit_set(s, append_elements(s, s->p->opening, end), buffer, number(g, 0));
    if (counts)
        assign->value = drain_counts(s, drain, addition, amounts_of(g, assign), addition.value);
    else
        emit(s, drain, addition);
    emit_set(s, drain, buffer, number(g, 0));
    assign->to = buffer;
    if (side == OP_POST)
        assign->index = at_target(g, projection, element_index(g, end));
    assign->when = accepts ? NULL : assign->when;
}

void add_through_buffers(Scheduler *s, Block *block) {
    bool counts = block->kind == BLOCK_DELIVER && plan_of(s->p, block->group)->counts_spikes;
    Block *drain = NULL;
    FOR_EACH (assign, block->assigns)
        if (assign->to->group == block->group->to || adds_to_source(assign)) {
            drain = drain ? drain : append_drain(s, block);
            redirect(s, loop_over(s, drain, assign->to->group), assign, block->group, counts);
        }
    order_additions(s, block);
}
