/* Each lane gathers its own flags, and adds them to `status` at the end of a launch.
 *
 * The Tick checks every state after every tick. But a neuron's state that is not finite mostly
 * stays so, and is then checked only at the launch's end. A synapse's is checked when written. */
#include "core/schedule/scheduler.h"

/* A C compiler makes vectors of a loop that gathers bits, but not of one that sums floats. */
static Variable *add_probe(Scheduler *s, const char *name) {
    bool is_integer = s->p->target.vector_bytes && s->p->layout.width == 1;
    Variable *probe =
        add_lane_variable(s, "status", name, is_integer ? TYPE_INT : s->g->real, NULL);
    emit_set(s, s->launch_start, probe, typed_constant(s->g, probe->type, 0));
    return probe;
}

void start_status(Scheduler *s) {
    s->probe = add_probe(s, "probe");
    s->flags = add_lane_variable(s, "status", "flags", TYPE_INT, NULL);
    emit_set(s, s->launch_start, s->flags, integer(s->g, 0));
    FOR_EACH (stage, s->tick->stages)
        FOR_EACH (clause, stage->clauses)
            FOR_EACH (assign, clause->assigns)
                if (assign->update == UPDATE_CHECK)
                    map_put(&s->checked, assign->value->subject, assign);
}

/* Without a branch, which a GPU's compiler would copy the rest of the tick into. */
void gather_flag(Scheduler *s, Block *block, Assign assign) {
    Graph *g = s->g;
    Node *flag = assign.when ? choose(g, assign.when, assign.value, integer(g, 0)) : assign.value;
    emit(s, block, (Assign){s->flags, flag, .update = UPDATE_OR});
}

static Node *is_not_zero(Graph *g, Node *value) {
    return unequal(g, value, typed_constant(g, value->type, 0));
}

/* A probe stays 0 until it meets a value that is not finite, and is NaN or 1 from then on. */
static void probe(Scheduler *s, Block *block, const Variable *probe, Node *value) {
    if (probe->type == TYPE_INT) {
        Node *found = is_not_zero(s->g, value->type == TYPE_INT ? value : times(s->g, value, 0));
        emit(s, block, (Assign){probe, convert(s->g, found, TYPE_INT), .update = UPDATE_OR});
        return;
    }
    if (value->type != s->g->real) /* a precise state may be too large for float32 */
        value = times(s->g, value, 0);
    emit(s, block, (Assign){probe, as_real(s->g, value), .update = UPDATE_CHECK});
}

void probe_if_synapse(Scheduler *s, Block *block, Assign assign) {
    if (map_get(&s->checked, assign.to) && is_projection(assign.to->group))
        probe(s, block, s->probe, assign.value);
}

/* Gives the node if it cannot be finite unless the state, which is the context, is; else NULL. */
static Node *passes_on(Rewrite *pass, Node *node) {
    Node *const *x = node->operands;
    bool passes = node == pass->context;
    if (has_class(node, CLASS_SELECT))
        passes = rewrite(pass, x[1]) && rewrite(pass, x[2]);
    else if (node->op == OP_DIVIDE || (node->op == OP_CONVERT && is_floating(node->type)))
        passes = rewrite(pass, x[0]);
    else if (has_class(node, CLASS_ARITHMETIC) || node->op == OP_FMA)
        for (int k = node->arity - 1; k >= 0 && !passes; k--)
            passes = x[k] == pass->context || rewrite(pass, x[k]);
    return passes ? node : NULL;
}

/* The states that an assignment could make finite again, as a reset does. */
static Map overwritten_states(Scheduler *s) {
    Map overwritten = {.arena = s->arena};
    FOR_EACH (stage, s->tick->stages)
        FOR_EACH (clause, stage->clauses)
            FOR_EACH (assign, clause->assigns) {
                if (assign->update != UPDATE_SET || !map_get(&s->checked, assign->to))
                    continue;
                Rewrite pass = rewrite_pass(s->g, passes_on, value_of(s, assign->to));
                if (!rewrite(&pass, assign->value))
                    map_put(&overwritten, assign->to, assign);
            }
    return overwritten;
}

/* The loop over the population in which each tick first changes its states, or an earlier one. */
static Block *first_loop_over(const Scheduler *s, const Group *population) {
    FOR_EACH (stage, s->p->loop->inner)
        FOR_EACH (block, stage->inner)
            if (!stage->guard && !block->guard && block->kind == BLOCK_NEURONS &&
                block->group == population)
                return block;
    fail(NB_COMPILER, "no loop of the tick visits all neurons of '%s'", population->name);
}

/* Under `order` no such loop need exist, so the tick ends with one for the probes. */
static Block *last_loop_over(Scheduler *s, const Group *population) {
    Blocks blocks = s->p->loop->inner;
    Block *last = blocks.items[blocks.count - 1];
    return last->group == population ? last : append_elements(s, s->p->loop, population);
}

/* To save a loop, a tick probes the states that it starts with: those that the last one ended with.
 * The first tick of a launch starts with what the host may have set, which is not to be flagged
 * unless it lasts. So these findings go to a probe of their own, which that tick clears again. */
static Variable *add_entry_probe(Scheduler *s) {
    Graph *g = s->g;
    Variable *entry = add_probe(s, "entry_probe");
    Node *is_later_tick = less(g, integer(g, 0), builtin(g, &K));
    emit_set(s, s->tick_end, entry,
             choose(g, is_later_tick, value_of(s, entry), typed_constant(g, entry->type, 0)));
    probe(s, append_elements(s, s->p->closing, NULL), s->probe, value_of(s, entry));
    return entry;
}

static void probe_overwritten_states(Scheduler *s) {
    Map overwritten = overwritten_states(s);
    Variable *entry = NULL;
    FOR_EACH (population, s->net->populations)
        FOR_EACH (state, population->states)
            if (map_get(&overwritten, state->variable) && is_ordered(s->net)) {
                probe(s, last_loop_over(s, population), s->probe, state->node);
            } else if (map_get(&overwritten, state->variable)) {
                entry = entry ? entry : add_entry_probe(s);
                probe(s, first_loop_over(s, population), entry, state->node);
            }
}

static void probe_groups(Scheduler *s, Block *stage, Groups groups) {
    FOR_EACH (group, groups) {
        Block *block = append_elements(s, stage, group);
        FOR_EACH (state, group->states)
            if (map_get(&s->checked, state->variable))
                probe(s, block, s->probe, state->node);
    }
}

/* No event need come to notice that a lazy state has overflowed. */
static void probe_lazy_states(Scheduler *s, Block *stage) {
    FOR_EACH (lazy, s->tick->lazy) {
        Block *if_growing = append_block(s, stage, BLOCK_TEAM, NULL, lazy->may_grow);
        Block *block = append_elements(s, if_growing, lazy->projection);
        FOR_EACH (assign, lazy->catch_up)
            if (map_get(&s->checked, assign->to))
                probe(s, block, s->probe, rewrite(&s->tabulating, assign->value));
    }
}

void finish_status(Scheduler *s) {
    Graph *g = s->g;
    probe_overwritten_states(s);
    Block *stage = append_stage(s, s->p->closing, "Flag states that are not finite", NULL);
    probe_groups(s, stage, s->net->populations);
    /* A synapse that no tick has written holds what the host has put there. */
    probe_groups(s, append_stage(s, stage, NULL, builtin(g, &FRESH)), s->net->projections);
    probe_lazy_states(s, stage);
    gather_flag(s, append_elements(s, stage, NULL),
                (Assign){.value = integer(g, FLAG_NOT_FINITE),
                         .when = is_not_zero(g, value_of(s, s->probe))});
    Node *flags = value_of(s, s->flags);
    emit(s, append_elements(s, stage, NULL),
         (Assign){s->net->status, flags, UPDATE_OR, .when = is_not_zero(g, flags)});
}
