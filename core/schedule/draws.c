/* A neuron's draws are made at the tick's start: from Philox for four ticks at a time, or from its
 * own RANLUX generator. A synapse has no room to keep any, and draws where it needs to. */
#include "core/schedule/scheduler.h"

enum { RANLUX_LAGS = 24, RANLUX_WORDS = 26, PHILOX_WORDS = 4 };

/* A row for each of 24 lagged numbers, then the borrow, then how many numbers are used up. */
static Variable *seeded_ranlux(Scheduler *s, const Group *population) {
    Graph *g = s->g;
    const char *name = formatted(s->arena, "%s:ranlux", population->name);
    Node *item = builtin(g, &ITEM), *row = floored(g, over(g, item, (double)population->size));
    Node *random =
        random_draw(s->net, (Draw){.distribution = DRAW_UNIFORM, .redraw = DRAWN_EACH_RUN}, name,
                    s->net->noise_stream, as_int(g, item));
    Node *rest = times(g, equal(g, row, number(g, RANLUX_WORDS - 1)), RANLUX_LAGS);
    Node *seed =
        choose(g, less(g, row, number(g, RANLUX_LAGS)), floored(g, times(g, random, 0x1p24)), rest);
    return add_variable(s->net,
                        (Variable){name, KIND_CARRIED, TYPE_INT, RANLUX_WORDS * population->size,
                                   .per_simulation = true, .value = seed});
}

static Node *kept_draw(Scheduler *s, const Node *draw) {
    Variable *kept = add_lane_variable(s, draw->group->name, "draw", draw->type, draw->group);
    if (s->net->uses_ranlux)
        return value_of(s, kept);
    place(s, kept, HOME_LANE)->depth = PHILOX_WORDS;
    return intern(s->g, (Node){OP_PICK, draw->type, draw->group, kept,
                               .own_traits = ON_STATE | ON_SIMULATION});
}

void plan_draws(Scheduler *s) {
    FOR_EACH (population, s->net->populations) {
        if (population->draws.count && s->net->uses_ranlux)
            plan_of(s->p, population)->generator = seeded_ranlux(s, population);
        FOR_EACH (draw, population->draws)
            map_put(&s->draws, draw->subject, kept_draw(s, draw));
    }
}

void append_draws(Scheduler *s, Block *stage) {
    FOR_EACH (population, s->net->populations) {
        Block *block = append_block(s, stage, BLOCK_DRAWS, population, NULL);
        FOR_EACH (draw, population->draws) {
            const Node *kept = map_get(&s->draws, draw->subject);
            emit_set(s, block, kept->subject, draw);
        }
    }
}
