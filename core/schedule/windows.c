/* When a window has a sample, in 32-bit counts from the launch's first tick. */
#include "core/schedule/scheduler.h"

/* Counts from sample to sample, so that no tick has to divide. */
typedef struct SampleCounter {
    Variable *next, *count;
} SampleCounter;

static const SampleCounter *counter_of(Scheduler *s, const Window *window) {
    Graph *g = s->g;
    SampleCounter *counter = map_get(&s->counters, window);
    if (counter)
        return counter;
    counter = NEW(s->arena, SampleCounter);
    counter->next = add_counter(s, "next_sample");
    counter->count = add_counter(s, "samples");
    Node *before = count_samples(g, *window, builtin(g, &FIRST_TICK));
    Node *first = plus(g, times(g, before, (double)window->every), (double)window->from);
    emit_set(s, s->launch_start, counter->next, ticks_until(s, first));
    emit_set(s, s->launch_start, counter->count, integer(g, 0));
    map_put(&s->counters, window, counter);
    return counter;
}

static Node *start_of(Scheduler *s, const Window *window) {
    return window->from ? ticks_until(s, number(s->g, (double)window->from)) : integer(s->g, 0);
}

Node *is_sample_due(Scheduler *s, const Window *window) {
    Graph *g = s->g;
    Node *k = builtin(g, &K), *is_due = truth(g, true);
    if (window->every > 1)
        is_due = equal(g, k, value_of(s, counter_of(s, window)->next));
    else if (window->from)
        is_due = at_most(g, start_of(s, window), k);
    if (window->to == MAX_TICKS)
        return is_due;
    return both(g, is_due, less(g, k, ticks_until(s, number(g, (double)window->to))));
}

Node *sample_number(Scheduler *s, const Window *window) {
    if (window->every > 1)
        return value_of(s, counter_of(s, window)->count);
    return subtract(s->g, builtin(s->g, &K), start_of(s, window));
}

void move_to_next_sample(Scheduler *s, Block *stage, const Window *window) {
    Graph *g = s->g;
    if (window->every == 1)
        return;
    const SampleCounter *counter = counter_of(s, window);
    Block *block = append_block(s, stage, BLOCK_TEAM, NULL, NULL);
    emit_set(s, block, counter->count, add(g, value_of(s, counter->count), integer(g, 1)));
    emit_set(s, block, counter->next,
             add(g, value_of(s, counter->next), integer(g, min64(window->every, BEYOND_LAUNCH))));
}
