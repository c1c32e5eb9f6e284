/* Each delay line becomes a ring of its source's values, which the whole team reads. */
#include "core/schedule/scheduler.h"

typedef struct History {
    Variable *ring;
    int64_t ticks;
    Node *head;
} History;

/* The ring has a spare row, so that a lane may write the next tick's while another still reads,
 * and an odd length, which spreads the neurons over the banks of shared memory. */
static const History *history_of(Scheduler *s, const Variable *line) {
    History *history = map_get(&s->histories, line);
    if (history)
        return history;
    history = NEW(s->arena, History);
    history->ticks = (line->size / line->group->size + 1) | 1;
    history->ring = add_variable(
        s->net, (Variable){line->name, KIND_CARRIED, line->type, history->ticks * line->group->size,
                           .per_simulation = true, .value = number(s->g, 0),
                           .may_be_unsaved = line->may_be_unsaved});
    place(s, history->ring, HOME_TEAM);
    history->head = ring_head(s, line->name, history->ticks);
    map_put(&s->histories, line, history);
    return history;
}

/* A neuron's values lie side by side, so reads of it with different delays do not collide. */
static Node *item_of(Graph *g, const History *history, Node *neuron, Node *row) {
    return add(g, multiply(g, neuron, integer(g, history->ticks)), row);
}

Assign write_history(Scheduler *s, Assign assign) {
    const History *history = history_of(s, assign.to);
    assign.index = item_of(s->g, history, element_index(s->g, assign.to->group), history->head);
    assign.to = history->ring;
    return assign;
}

/* Before time 0 the value was the initial one, so tick 0 copies it into all rows. A past that a
 * checkpoint did not hold is filled in the same way. */
void finish_history(Scheduler *s, Block *stage, const Variable *line) {
    Graph *g = s->g;
    const History *history = history_of(s, line);
    Node *neuron = element_index(g, line->group);
    Node *is_start = equal(g, builtin(g, &FIRST_TICK), number(g, 0));
    Node *is_first =
        both(g, equal(g, builtin(g, &K), integer(g, 0)),
             line->may_be_unsaved ? either(g, is_start, builtin(g, &FRESH)) : is_start);
    Block *block = append_elements(s, append_stage(s, stage, NULL, is_first), line->group);
    block->ages = history->ticks;
    block->is_cold = true;
    Node *value = load_item(s->net, history->ring, item_of(g, history, neuron, history->head));
    Node *item = item_of(g, history, neuron, builtin(g, &AGE));
    Node *old = load_item(s->net, history->ring, item);
    if (line->may_be_unsaved)
        value = choose(g, either(g, is_start, unequal(g, old, old)), value, old);
    emit(s, block, (Assign){history->ring, value, .index = item});
    append_block(s, stage, BLOCK_BARRIER, NULL, NULL);
}

Node *read_history(Scheduler *s, const Node *past, Node *age) {
    Graph *g = s->g;
    const History *history = history_of(s, past->subject);
    const Group *reader = past->group;
    Node *neuron = is_projection(reader) ? at_source(g, reader, element_index(g, reader->from))
                                         : element_index(g, reader);
    Node *row = ring_row(g, history->head, history->ticks, age);
    return load_item(s->net, history->ring, item_of(g, history, neuron, row));
}
