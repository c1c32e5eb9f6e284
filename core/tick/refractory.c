/* The time after a spike in which a neuron cannot fire, and its held states do not change. */
#include "core/tick/builder.h"

void declare_refractory(Builder *b, const Group *population) {
    if (!population->refractory)
        return;
    Variable *ready_at = add_carried(b, population->name, "ready_at", TYPE_DOUBLE, population, 0);
    ready_at->domain = DOMAIN_DEADLINE;
    b->ready_at[population->id] = ready_at;
}

static Node *starts_refractory(Builder *b, const Group *population) {
    Graph *g = b->g;
    return both(g, has_fired(b, population), less(g, number(g, 0), population->refractory));
}

Node *is_refractory(Builder *b, const Group *population) {
    Graph *g = b->g;
    const Variable *ready_at = b->ready_at[population->id];
    if (!ready_at)
        return truth(g, false);
    Node *waits = labelled(less(g, builtin(g, &TICK), current(b, ready_at)), "is_refractory");
    return map_get(&b->tested, population) ? either(g, waits, starts_refractory(b, population))
                                           : waits;
}

Node *unless_held(Builder *b, const Symbol *state, Node *old, Node *next) {
    return state->is_held ? choose(b->g, is_refractory(b, state->group), old, next) : next;
}

/* Additions arrive before `ready_at` has moved, so a spike in this very tick counts too. */
Node *accepts_additions(Builder *b, const Symbol *state) {
    Graph *g = b->g;
    const Group *target = state->group;
    if (!state->is_held)
        return truth(g, true);
    if (is_ordered(b->net))
        return opposite(g, is_refractory(b, target));
    Node *starts = starts_refractory(b, target);
    return opposite(g, either(g, is_refractory(b, target), starts));
}

void start_refractory(Builder *b, Clause *on_spike) {
    Graph *g = b->g;
    Node *ticks = on_spike->group->refractory;
    if (!ticks)
        return;
    ticks = choose(g, less(g, number(g, 0), ticks), ticks, number(g, 0));
    assign(b, on_spike, b->ready_at[on_spike->group->id], add(g, builtin(g, &TICK), ticks));
}
