/* The loops in which spikes reach their synapses. */
#include "core/schedule/scheduler.h"

static void poll(Scheduler *s, Block *stage, const Clause *on_pre, Node *delay) {
    const Group *projection = on_pre->group;
    Node *source = at_source(s->g, projection, element_index(s->g, projection->from));
    Block *block = append_elements(s, stage, projection);
    if (!visits_every_source(on_pre->guard))
        block->guard = has_spiked(s, projection->from, source, delay);
    lower_assigns(s, block, on_pre);
}

/* A row of spikes in which all sources have fired. */
static const Variable *every_source(Scheduler *s, const Group *projection) {
    int64_t words = spike_words(projection->from);
    uint32_t *bits = NEW_ARRAY(s->arena, uint32_t, words);
    for (int64_t i = 0; i < projection->from->size; i++)
        bits[i / WARP] |= 1U << i % WARP;
    const char *name = formatted(s->arena, "%s:every_source", projection->name);
    return add_table(s->net, name, TYPE_INT, bits, words);
}

/* The spikes that are due have one age; or with a delay for each synapse, every age in turn. */
static void push(Scheduler *s, Block *stage, const Clause *on_pre, Node *delay) {
    const Group *projection = on_pre->group;
    Node *age = delay->group ? builtin(s->g, &AGE) : delay;
    if (delay->group && on_pre->is_in_turn)
        age = subtract(s->g, integer(s->g, projection->longest_wait), age);
    Block *block = append_block(s, stage, BLOCK_DELIVER, projection,
                                delay->group ? equal(s->g, delay, age) : NULL);
    block->ages = delay->group ? projection->longest_wait + 1 : 0;
    block->is_in_turn = on_pre->is_in_turn;
    block->sources = visits_every_source(on_pre->guard) ? every_source(s, projection) : NULL;
    block->position = block->sources ? integer(s->g, 0) : word_of_age(s, projection->from, age);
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
    deliveries[delivery_of(plan_of(s->p, on_pre->group), on_pre)](s, stage, on_pre, delay);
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
