/* Ring buffers, in which a tick's row is the tick modulo the length. */
#include "core/schedule/scheduler.h"

Node *next_row(Graph *g, Node *row, int64_t ticks) {
    Node *next = add(g, row, integer(g, 1));
    return choose(g, less(g, next, integer(g, ticks)), next, integer(g, 0));
}

/* The present tick's row. */
Node *ring_head(Scheduler *s, const char *name, int64_t ticks) {
    Graph *g = s->g;
    if (ticks == 1)
        return integer(g, 0);
    Variable *head = add_counter(s, formatted(s->arena, "%s:head", name));
    emit_set(s, s->launch_start, head, whole_modulo(g, builtin(g, &FIRST_TICK), ticks));
    emit_set(s, s->tick_end, head, next_row(g, value_of(s, head), ticks));
    replace(&s->heads, value_of(s, head), as_int(g, whole_modulo(g, builtin(g, &TICK), ticks)));
    return value_of(s, head);
}

Node *ring_row(Graph *g, Node *head, int64_t ticks, Node *age) {
    if (is_constant(age, 0))
        return head;
    Node *row = subtract(g, head, age);
    return choose(g, less(g, row, integer(g, 0)), add(g, row, integer(g, ticks)), row);
}
