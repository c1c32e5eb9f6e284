/* With a delay for each synapse, looking for what is due would visit a spike's synapses once for
 * each tick of the longest delay. Where synapses only add fixed amounts, a spike instead visits
 * them once, and books each amount in a calendar of its target, under the tick of its arrival.
 *
 * The spike ring stays the truth. Whenever the host may have changed something, the calendar is
 * made anew from it, in the same order; so it is not saved, and a weight counts as on arrival. */
#include "core/codegen/lower.h"

enum { LEAST_DELAY = 4, MOST_ITEMS = 1 << 20 };

typedef struct Calendar {
    Program *p;
    const Group *projection;
    int64_t ticks;
    Node *head, *delay;
    Variables pages; /* [tick, target] for each statement */
} Calendar;

bool keeps_calendar(const Group *projection) {
    FOR_EACH (statement, projection->on_pre)
        if (statement->target->group == projection || is_dynamic(statement->value) ||
            statement->value->traits & ON_INPUT)
            return false;
    return projection->delay->variable->group && projection->max_delay >= LEAST_DELAY &&
           (projection->max_delay + 1) * projection->to->size <= MOST_ITEMS;
}

static Node *item_of(const Calendar *c, Node *row, Node *target) {
    Graph *g = c->p->g;
    return add(g, multiply(g, row, integer(g, c->projection->to->size)), target);
}

/* For the spikes that are `age` ticks old. */
static Block *booking(const Calendar *c, Node *age) {
    Program *p = c->p;
    Graph *g = p->g;
    const Group *projection = c->projection;
    Node *left = subtract(g, c->delay, age);
    Node *row = ring_row(p, c->head, c->ticks, subtract(g, integer(g, c->ticks), left));
    Node *item = item_of(c, row, at_target(g, projection, element_index(g, projection->to)));
    Block *block = new_block(p, BLOCK_DELIVER, projection,
                             is_constant(age, 0) ? NULL : at_most(g, age, c->delay));
    block->position = word_of_age(p, projection->from, age);
    for (int k = 0; k < c->pages.count; k++) {
        Node *amount = lightened(p, as_real(g, projection->on_pre.items[k]->value));
        add_assign(p, block, (Assign){c->pages.items[k], amount, MODE_ADD, .index = item});
    }
    return block;
}

static void make_anew(const Calendar *c) {
    Program *p = c->p;
    Graph *g = p->g;
    const Group *targets = c->projection->to;
    Node *age = named(g, NAMED_DELAY);
    Block *stage = add_stage(p, p->opening, "Book the spikes on their way.", named(g, NAMED_FRESH));
    Block *clearing = add_block(p, stage, BLOCK_NEURONS, targets, NULL);
    clearing->ages = c->ticks;
    clearing->is_cold = true;
    FOR_EACH (page, c->pages)
        add_assign(
            p, clearing,
            (Assign){page, number(g, 0), .index = item_of(c, age, element_index(g, targets))});
    Block *oldest_first = booking(c, subtract(g, integer(g, c->ticks - 1), age));
    oldest_first->ages = c->ticks - 1;
    PUSH(p->arena, stage->inner, oldest_first);
}

static Block *arriving(const Calendar *c) {
    Program *p = c->p;
    const Group *targets = c->projection->to;
    Node *item = item_of(c, c->head, element_index(p->g, targets));
    Block *block = new_block(p, BLOCK_NEURONS, targets, NULL);
    for (int k = 0; k < c->pages.count; k++) {
        const Symbol *state = c->projection->on_pre.items[k]->target;
        Node *amount = load_item(p->net, c->pages.items[k], item);
        add_assign(
            p, block,
            (Assign){state->variable, amount, MODE_ADD, .when = accepts_additions(p, state)});
        add_assign(p, block,
                   (Assign){c->pages.items[k], number(p->g, 0), .index = item,
                            .when = unequal(p->g, amount, number(p->g, 0))});
    }
    return block;
}

void deliver_by_calendar(Program *p, const Group *projection, Blocks *blocks) {
    const char *name = formatted(p->arena, "%s:calendar", projection->name);
    Calendar c = {p, projection, .ticks = projection->max_delay + 1};
    c.head = ring_head(p, name, c.ticks);
    c.delay = lightened(p, delay_ticks(p, projection));
    for (int k = 0; k < projection->on_pre.count; k++)
        PUSH(p->arena, c.pages,
             add_variable(p->net,
                          (Variable){name, KIND_WORKSPACE, p->g->real,
                                     c.ticks * projection->to->size, .per_simulation = true}));
    make_anew(&c);
    PUSH(p->arena, *blocks, booking(&c, integer(p->g, 0)));
    PUSH(p->arena, *blocks, arriving(&c));
}
