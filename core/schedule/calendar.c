/* With a delay for each synapse, looking for what is due would visit a spike's synapses once for
 * each tick of the longest delay. Where synapses only add fixed amounts, a spike instead visits
 * them once, and books each amount in a calendar of its target, under the tick of its arrival.
 *
 * The calendar is not saved. Whenever the host may have changed something, it is made anew from
 * the spike ring, in the same order. So a weight counts with the value that it has on arrival. */
#include "core/schedule/scheduler.h"

enum { LEAST_DELAY = 4, MOST_ITEMS = 1 << 20 };

typedef struct Calendar {
    Scheduler *s;
    const Group *projection;
    Assigns additions;
    int64_t ticks;
    Node *head, *delay;
    Variables pages; /* [tick, target] for each addition */
} Calendar;

bool adds_fixed_amounts(const Clause *on_pre) {
    FOR_EACH (assign, on_pre->assigns)
        if (assign->update != UPDATE_ADD || assign->to->group != on_pre->group->to ||
            adds_to_source(assign) || is_dynamic(assign->value) ||
            (assign->when && assign->when->op != OP_POST))
            return false;
    return true;
}

bool can_use_calendar(const Clause *on_pre) {
    const Group *projection = on_pre->group;
    return adds_fixed_amounts(on_pre) && on_pre->guard->operands[0]->group &&
           projection->longest_wait >= LEAST_DELAY &&
           (projection->longest_wait + 1) * projection->to->size <= MOST_ITEMS;
}

static Node *item_of(const Calendar *c, Node *row, Node *target) {
    Graph *g = c->s->g;
    return add(g, multiply(g, row, integer(g, c->projection->to->size)), target);
}

/* For the spikes that are `age` ticks old. */
static Block *book(const Calendar *c, Block *stage, Node *age) {
    Scheduler *s = c->s;
    Graph *g = s->g;
    const Group *projection = c->projection;
    Node *left = subtract(g, c->delay, age);
    Node *row = ring_row(g, c->head, c->ticks, subtract(g, integer(g, c->ticks), left));
    Node *item = item_of(c, row, at_target(g, projection, element_index(g, projection->to)));
    Block *block = append_block(s, stage, BLOCK_DELIVER, projection,
                                is_constant(age, 0) ? NULL : at_most(g, age, c->delay));
    block->position = word_of_age(s, projection->from, age);
    for (int k = 0; k < c->pages.count; k++) {
        Node *amount = rewrite(&s->tabulating, c->additions.items[k]->value);
        emit(s, block, (Assign){c->pages.items[k], amount, UPDATE_ADD, .index = item});
    }
    order_additions(s, block);
    return block;
}

static void make_anew(const Calendar *c) {
    Scheduler *s = c->s;
    Graph *g = s->g;
    const Group *targets = c->projection->to;
    Node *age = builtin(g, &AGE);
    Block *stage =
        append_stage(s, s->p->opening, "Book the spikes on their way", builtin(g, &FRESH));
    Block *clearing = append_elements(s, stage, targets);
    clearing->ages = c->ticks;
    clearing->is_cold = true;
    FOR_EACH (page, c->pages)
        emit(s, clearing,
             (Assign){page, number(g, 0), .index = item_of(c, age, element_index(g, targets))});
    append_block(s, stage, BLOCK_BARRIER, NULL, NULL);
    Node *oldest_first = subtract(g, integer(g, c->ticks - 1), age);
    book(c, stage, oldest_first)->ages = c->ticks - 1;
}

static void add_what_is_due(const Calendar *c, Block *stage) {
    Scheduler *s = c->s;
    const Group *targets = c->projection->to;
    Node *item = item_of(c, c->head, element_index(s->g, targets));
    Block *block = append_elements(s, stage, targets);
    for (int k = 0; k < c->pages.count; k++) {
        const Assign *addition = c->additions.items[k];
        Node *amount = load_item(s->net, c->pages.items[k], item);
        Node *accepts = addition->when ? addition->when->operands[0] : NULL;
        emit(s, block, (Assign){addition->to, amount, UPDATE_ADD, .when = accepts});
        emit(s, block,
             (Assign){c->pages.items[k], number(s->g, 0), .index = item,
                      .when = unequal(s->g, amount, number(s->g, 0))});
    }
}

void deliver_by_calendar(Scheduler *s, Block *stage, const Block *booked, Node *delay) {
    const Group *projection = booked->group;
    const char *name = formatted(s->arena, "%s:calendar", projection->name);
    Calendar c = {s, projection, booked->assigns, .ticks = projection->longest_wait + 1};
    c.head = ring_head(s, name, c.ticks);
    c.delay = rewrite(&s->tabulating, delay);
    FOR_EACH (addition, c.additions)
        PUSH(s->arena, c.pages,
             add_variable(s->net,
                          (Variable){name, KIND_WORKSPACE, addition->to->type,
                                     c.ticks * projection->to->size, .per_simulation = true}));
    make_anew(&c);
    book(&c, stage, integer(s->g, 0));
    add_what_is_due(&c, is_spread(s->p, projection) ? s->drains : stage);
}
