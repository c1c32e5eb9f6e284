/* Lazy synapses. Where a method's tick is a linear map of a synapse's states, they stay as the last
 * event left them, beside that event's tick, and a reader applies the map's power. That is the same
 * recurrence, so results agree to rounding. Reading never writes back, which keeps the bits
 * independent of outputs and of the split into steps.
 *
 * Ticks are counted within an epoch, at whose end all synapses are brought up to date. */
#include "core/passes/lazy.h"

#include "core/expr/derivative.h"
#include "core/passes/passes.h"

enum { FEWEST_SYNAPSES = 32 };

/* The projection's temporaries are inlined, which leaves one expression for each state. */
static bool find_updates(Lazy *lazy) {
    Network *net = lazy->tick->net;
    FOR_EACH (stage, lazy->tick->stages)
        FOR_EACH (clause, stage->clauses) {
            if (clause->group != lazy->projection || clause->guard || stage->is_output)
                continue;
            FOR_EACH (assign, clause->assigns) {
                Node *read = read_variable(net, assign->to);
                Node *value = rewrite(&lazy->inlined, assign->value);
                if (assign->to->kind == KIND_TEMPORARY) {
                    replace(&lazy->inlined, read, value);
                    continue;
                }
                if (assign->to->kind != KIND_STATE || assign->to->type != net->g->real ||
                    assign->when || (lazy->update && lazy->update != stage))
                    return false;
                lazy->update = stage;
                PUSH(net->arena, lazy->map.states, read);
                PUSH(net->arena, lazy->next, value);
            }
        }
    return lazy->update;
}

bool changes_only_at_events(Graph *g, const Group *projection, Node *node) {
    Nodes nodes = nodes_under(g, node);
    FOR_EACH (part, nodes)
        if (is_dynamic(part) && has_class(part, CLASS_ATOM) &&
            !(part->op == OP_READ && part->group == projection))
            return false;
    return true;
}

static bool find_map(Lazy *lazy) {
    Graph *g = lazy->tick->net->g;
    AffineMap *map = &lazy->map;
    int count = map->states.count;
    map->rows = NEW_ARRAY(g->arena, Node **, count);
    for (int k = 0; k < count; k++) {
        Node *next = lazy->next.items[k];
        if (!changes_only_at_events(g, lazy->projection, next))
            return false;
        map->rows[k] = linear_coefficients(g, next, map->states);
        if (!map->rows[k])
            return false;
    }
    return has_cheap_powers(map);
}

/* A pass that reads the states as they are after `ticks` ticks of the epoch. */
static Rewrite brought_up_to(const Lazy *lazy, Node *ticks) {
    Network *net = lazy->tick->net;
    Node *elapsed = subtract(net->g, ticks, read_variable(net, lazy->stamp));
    Node **present = after_ticks(net->g, &lazy->map, labelled(elapsed, "elapsed"));
    Rewrite pass = substitution(net->g);
    for (int k = 0; k < lazy->map.states.count; k++)
        replace(&pass, lazy->map.states.items[k], present[k]);
    return pass;
}

static bool is_assigned(const Assigns *assigns, const Variable *variable) {
    FOR_EACH (assign, *assigns)
        if (assign->to == variable)
            return true;
    return false;
}

/* Stores the states that the assignments do not set anyway, and the tick. */
static void store_present(const Lazy *lazy, Assigns *assigns, Rewrite *present, Node *ticks) {
    Graph *g = lazy->tick->net->g;
    FOR_EACH (state, lazy->map.states)
        if (!is_assigned(assigns, state->subject))
            push_assign(g, assigns, (Assign){state->subject, .value = rewrite(present, state)});
    push_assign(g, assigns, (Assign){lazy->stamp, .value = ticks});
}

static bool sets_own_state(const Clause *clause) {
    FOR_EACH (assign, clause->assigns)
        if (assign->to->group == clause->group)
            return true;
    return false;
}

static void rewrite_event(Lazy *lazy, Clause *event, Rewrite *present, Node *ticks) {
    pass_changes_to_totals(lazy, event);
    rewrite_assigns(present, event->assigns);
    if (sets_own_state(event))
        store_present(lazy, &event->assigns, present, ticks);
}

/* A check stays on the stored value; the scheduler sees to states that grow between events. */
static void rewrite_reads(Rewrite *present, Clause *clause) {
    FOR_EACH (assign, clause->assigns)
        if (assign->update != UPDATE_CHECK)
            rewrite_assigns(present, (Assigns){&assign, 1});
}

static void rewrite_stages(Lazy *lazy, Rewrite *before, Rewrite *after, Node *ticks_after) {
    Rewrite *present = before;
    FOR_EACH (stage, lazy->tick->stages) {
        rewrite_stage(&lazy->inlined, stage);
        rewrite_stage(&lazy->from_totals, stage);
        FOR_EACH (clause, stage->clauses)
            if (clause->group != lazy->projection || stage->is_output)
                rewrite_reads(present, clause);
            else if (clause->guard)
                rewrite_event(lazy, clause, present, ticks_after);
            else
                clause->assigns.count = 0;
        present = stage == lazy->update ? after : present;
    }
}

static Assigns *add_clause_for(Arena *arena, Stage *stage, const Group *group) {
    Clause *clause = NEW(arena, Clause);
    clause->group = group;
    PUSH(arena, stage->clauses, clause);
    return &clause->assigns;
}

/* Summing the totals anew keeps their rounding errors from piling up. */
static void end_epochs(const Lazy *lazy, Rewrite *after) {
    Graph *g = lazy->tick->net->g;
    Stage *stage = NEW(g->arena, Stage);
    stage->title = "End the epoch: bring lazy synapses up to date";
    stage->guard = equal(g, builtin(g, &EPOCH_TICK), integer(g, EPOCH_TICKS - 1));
    store_present(lazy, add_clause_for(g->arena, stage, lazy->projection), after, integer(g, 0));
    sum_totals_anew(lazy, add_clause_for(g->arena, stage, lazy->projection->to), after);
    PUSH(g->arena, lazy->tick->stages, stage);
}

static void note_for_hosts(const Lazy *lazy, Rewrite *before) {
    Graph *g = lazy->tick->net->g;
    LazySynapses *noted = NEW(g->arena, LazySynapses);
    *noted = (LazySynapses){lazy->projection, lazy->stamp, .may_grow = may_grow(g, &lazy->map)};
    store_present(lazy, &noted->catch_up, before, builtin(g, &EPOCH_TICK));
    sum_totals_anew(lazy, &noted->totals, before);
    PUSH(g->arena, lazy->tick->lazy, noted);
}

static void make_lazy(Lazy *lazy) {
    Network *net = lazy->tick->net;
    Graph *g = net->g;
    Node *ticks = builtin(g, &EPOCH_TICK), *ticks_after = add(g, ticks, integer(g, 1));
    lazy->stamp =
        add_variable(net, (Variable){formatted(g->arena, "%s:updated", lazy->projection->name),
                                     KIND_CARRIED, TYPE_INT, .per_simulation = true,
                                     .group = lazy->projection, .value = ticks});
    keep_totals(lazy);
    Rewrite before = brought_up_to(lazy, ticks), after = brought_up_to(lazy, ticks_after);
    rewrite_stages(lazy, &before, &after, ticks_after);
    end_epochs(lazy, &after);
    note_for_hosts(lazy, &before);
}

/* With one synapse for each neuron, or very few, a tick costs less than the bookkeeping. */
void make_synapses_lazy(Tick *tick) {
    Graph *g = tick->net->g;
    /* In an order, synapses advance apart from their targets; a tape may read them at any point. */
    if (is_ordered(tick->net) || tick->net->gradient)
        return;
    FOR_EACH (projection, tick->net->projections) {
        Lazy lazy = {tick, projection, .inlined = substitution(g), .from_totals = substitution(g)};
        if (projection->synapses >= FEWEST_SYNAPSES && projection->connect != CONNECT_ONE_TO_ONE &&
            find_updates(&lazy) && find_map(&lazy) && can_keep_totals(&lazy))
            make_lazy(&lazy);
    }
}
