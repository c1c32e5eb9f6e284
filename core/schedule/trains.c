/* Plays given spikes. A neuron keeps the row of its next spike and the tick at which that is due,
 * so a tick without one costs a comparison. Both follow from the clock and the chosen train, and
 * are looked up at each launch's start; a checkpoint needs neither. */
#include "core/schedule/scheduler.h"

typedef struct Player {
    const Group *population;
    Variable *row, *due;         /* `due` counts from the launch's first tick */
    Variable *successors, *gaps; /* by row: that of the neuron's next spike, and the ticks to it */
} Player;

/* Under a period, a neuron's last spike leads to its first. */
static void link_spikes(Scheduler *s, Player *player) {
    const Trains *trains = player->population->trains;
    const double *keys = trains->keys->data, *ticks = trains->ticks->data;
    int64_t rows = trains->keys->size;
    int32_t *successors = NEW_ARRAY(s->arena, int32_t, rows);
    int32_t *gaps = NEW_ARRAY(s->arena, int32_t, rows);
    for (int32_t row = 0, first = 0; row < rows - 1; row++) {
        bool is_last = keys[row + 1] != keys[row];
        successors[row] = is_last ? first : row + 1;
        int64_t gap = (int64_t)ticks[successors[row]] - (int64_t)ticks[row];
        gap = !is_last ? gap : trains->period ? gap + trains->period : BEYOND_LAUNCH;
        gaps[row] = (int32_t)min64(gap, BEYOND_LAUNCH);
        first = is_last ? row + 1 : first;
    }
    const char *name = player->population->name;
    player->successors = add_table(s->net, formatted(s->arena, "%s:given_successors", name),
                                   TYPE_INT, successors, rows);
    player->gaps =
        add_table(s->net, formatted(s->arena, "%s:given_gaps", name), TYPE_INT, gaps, rows);
}

/* Leaves in `row` the first row that is not before the key and the tick. `due` is the upper end
 * of the bisection meanwhile. */
static void bisect(Scheduler *s, Block *stage, const Player *player, Node *key, Node *tick) {
    Graph *g = s->g;
    const Trains *trains = player->population->trains;
    int64_t count = trains->keys->size - 1;
    Block *start = append_elements(s, stage, player->population);
    emit_set(s, start, player->row, integer(g, 0));
    emit_set(s, start, player->due, integer(g, count));

    Node *low = value_of(s, player->row), *high = value_of(s, player->due);
    Node *middle = add(g, low, divide(g, subtract(g, high, low), integer(g, 2)));
    Node *found = load_item(s->net, trains->keys, middle);
    Node *is_earlier = less(g, load_item(s->net, trains->ticks, middle), tick);
    Node *is_before =
        both(g, less(g, low, high),
             either(g, less(g, found, key), both(g, equal(g, found, key), is_earlier)));
    Block *halving = append_elements(s, stage, player->population);
    for (halving->ages = 1; count >> halving->ages;)
        halving->ages++;
    emit_set(s, halving, player->row, choose(g, is_before, add(g, middle, integer(g, 1)), low));
    emit_set(s, halving, player->due, choose(g, is_before, high, middle));
}

static void find_next_spikes(Scheduler *s, const Player *player) {
    Graph *g = s->g;
    const Group *population = player->population;
    const Trains *trains = population->trains;
    Node *period = number(g, (double)trains->period), *now = builtin(g, &FIRST_TICK);
    now = trains->period ? modulo(g, now, period) : now;
    Node *key = add(g, times(g, trains->chosen, (double)population->size),
                    as_double(g, element_index(g, population)));
    key = choose(g, at_most(g, number(g, 0), key), key, number(g, -2)); /* which no row has */
    Block *stage = append_stage(s, s->p->opening, "Find each neuron's next given spike", NULL);
    bisect(s, stage, player, key, now);

    Node *row = value_of(s, player->row);
    if (trains->period) { /* the row before may be the neuron's last in this period */
        Node *is_past_last = unequal(g, load_item(s->net, trains->keys, row), key);
        Node *before = choose(g, less(g, integer(g, 0), row), subtract(g, row, integer(g, 1)), row);
        row = choose(g, is_past_last, load_item(s->net, player->successors, before), row);
        now = choose(g, is_past_last, subtract(g, now, period), now);
    }
    Node *never = number(g, BEYOND_LAUNCH);
    Node *wait = minimum(g, subtract(g, load_item(s->net, trains->ticks, row), now), never);
    Node *has_spike = equal(g, load_item(s->net, trains->keys, row), key);
    Block *block = append_elements(s, stage, population);
    emit_set(s, block, player->row, row);
    emit_set(s, block, player->due, choose(g, has_spike, wait, never));
}

static Variable *add_cursor(Scheduler *s, const Group *population, const char *what) {
    Variable *cursor = add_lane_variable(s, population->name, what, TYPE_INT, population);
    cursor->per_simulation = population->trains->chosen->traits & ON_SIMULATION;
    return cursor;
}

void plan_trains(Scheduler *s) {
    FOR_EACH (population, s->net->populations) {
        if (!population->trains)
            continue;
        Player *player = NEW(s->arena, Player);
        *player = (Player){population, .row = add_cursor(s, population, "next_row")};
        player->due = add_cursor(s, population, "next_spike");
        map_put(&s->counters, population->trains, player);
        link_spikes(s, player);
        find_next_spikes(s, player);
    }
}

Node *is_spike_given(Scheduler *s, const Group *population) {
    const Player *player = map_get(&s->counters, population->trains);
    return equal(s->g, builtin(s->g, &K), value_of(s, player->due));
}

void move_to_next_spikes(Scheduler *s, Block *stage) {
    FOR_EACH (population, s->net->populations) {
        if (!population->trains)
            continue;
        const Player *player = map_get(&s->counters, population->trains);
        Node *row = value_of(s, player->row);
        Block *block =
            append_block(s, stage, BLOCK_NEURONS, population, is_spike_given(s, population));
        emit_set(s, block, player->row, load_item(s->net, player->successors, row));
        emit_set(s, block, player->due,
                 add(s->g, value_of(s, player->due), load_item(s->net, player->gaps, row)));
    }
}
