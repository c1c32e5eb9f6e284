/* The loops in which spikes reach their synapses. */
#include "core/schedule/scheduler.h"

static void poll(Scheduler *s, Block *stage, const Clause *on_pre, Node *delay) {
    const Group *projection = on_pre->group;
    Node *source = at_source(s->g, projection, element_index(s->g, projection->from));
    Block *block = append_elements(s, stage, projection);
    block->guard = has_spiked(s, projection->from, source, delay);
    lower_assigns(s, block, on_pre);
}

/* The spikes that are due have one age; or with a delay for each synapse, every age in turn. */
static void push(Scheduler *s, Block *stage, const Clause *on_pre, Node *delay) {
    const Group *projection = on_pre->group;
    Node *age = delay->group ? builtin(s->g, &AGE) : delay;
    Block *block = append_block(s, stage, BLOCK_DELIVER, projection,
                                delay->group ? equal(s->g, delay, age) : NULL);
    block->ages = delay->group ? projection->max_delay + 1 : 0;
    block->position = word_of_age(s, projection->from, age);
    lower_assigns(s, block, on_pre);
    if (is_spread(s->p, projection))
        add_through_buffers(s, block);
}

static void book(Scheduler *s, Block *stage, const Clause *on_pre, Node *delay) {
    Block *booked = new_block(s, BLOCK_DELIVER, on_pre->group, NULL);
    lower_assigns(s, booked, on_pre);
    deliver_by_calendar(s, stage, booked, delay);
}

void append_delivery(Scheduler *s, Block *stage, const Clause *on_pre) {
    static void (*const deliveries[])(Scheduler *, Block *, const Clause *, Node *) = {
        [DELIVERY_POLL] = poll, [DELIVERY_PUSH] = push, [DELIVERY_CALENDAR] = book};
    Node *delay = lowered(s, on_pre->guard->operands[0]);
    deliveries[plan_of(s->p, on_pre->group)->delivery](s, stage, on_pre, delay);
}

void append_backward_delivery(Scheduler *s, Block *stage, const Clause *on_post) {
    Block *block = append_block(s, stage, BLOCK_BACKWARD, on_post->group, NULL);
    block->position = word_of_age(s, on_post->group->to, integer(s->g, 0));
    lower_assigns(s, block, on_post);
    add_through_buffers(s, block);
}

void finish_deliveries(Scheduler *s, Block *stage) {
    if (s->drains->inner.count)
        append_block(s, stage, BLOCK_BARRIER, NULL, NULL);
    FOR_EACH (drain, s->drains->inner)
        PUSH(s->arena, stage->inner, drain);
    s->drains->inner = (Blocks){0};
}
