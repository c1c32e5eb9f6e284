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

static const Builtin WHOLE_TICK = {"(int)launch.tick + k", TYPE_INT, ON_TICK};

static Node *picked(Graph *g, const Variable *four, Node *tick) {
    return intern(g, (Node){OP_PICK, four->type, four->group, four, .operands = {tick},
                            .own_traits = ON_STATE | ON_SIMULATION});
}

static Variable *add_four(Scheduler *s, const Group *population, const char *what, Type type,
                          const Group *group) {
    Variable *four = add_lane_variable(s, population->name, what, type, group);
    place(s, four, HOME_LANE)->depth = PHILOX_WORDS;
    return four;
}

static Node *kept_draw(Scheduler *s, const Node *draw) {
    if (s->net->uses_ranlux)
        return value_of(s,
                        add_lane_variable(s, draw->group->name, "draw", draw->type, draw->group));
    return picked(s->g, add_four(s, draw->group, "draw", draw->type, draw->group),
                  builtin(s->g, &WHOLE_TICK));
}

/* Notes a use of `node` by something that depends on more than the draw and fixed values. */
static void note_use(Nodes *uses, const Map *of_draw, Node *node) {
    if (node && map_get(of_draw, node) && !(uses->count && uses->items[0] == node))
        PUSH(of_draw->arena, *uses, node);
}

Node *only_test_of(const Tick *tick, Node *draw) {
    Map seen = {.arena = tick->net->arena}, of_draw = seen;
    Nodes nodes = {0}, uses = {0};
    Assigns assigns = {0};
    Stages stages = all_stages(tick);
    FOR_EACH (stage, stages)
        FOR_EACH (clause, stage->clauses)
            FOR_EACH (assign, clause->assigns)
                PUSH(seen.arena, assigns, assign);
    collect_assigns(&seen, &nodes, assigns);
    map_put(&of_draw, draw, draw);
    FOR_EACH (node, nodes) {
        bool is_of_draw = node->traits & ON_DRAW && !has_class(node, CLASS_ATOM);
        for (int k = 0; k < node->arity; k++)
            is_of_draw &= map_get(&of_draw, node->operands[k]) || !is_dynamic(node->operands[k]);
        if (is_of_draw)
            map_put(&of_draw, node, node);
        for (int k = 0; k < node->arity && !is_of_draw; k++)
            note_use(&uses, &of_draw, node->operands[k]);
    }
    FOR_EACH (assign, assigns) {
        note_use(&uses, &of_draw, assign->value);
        note_use(&uses, &of_draw, assign->when);
    }
    return uses.count == 1 && uses.items[0]->type == TYPE_BOOL ? uses.items[0] : NULL;
}

bool has_bit_for_each_slot(const Network *net, int team, int slots) {
    return team > 1 && slots <= WARP && !net->uses_ranlux;
}

/* A draw that is only tested against fixed values is tested at once, and kept as a bit. */
static Block *test_at_once(Scheduler *s, Node *draw, Node *test) {
    Graph *g = s->g;
    const Node *kept = map_get(&s->draws, draw->subject);
    Variable *words = add_four(s, draw->group, "tests", TYPE_INT, NULL);
    Node *slot = intern(g, (Node){OP_SLOT, TYPE_INT, .group = draw->group});
    Block *tests = new_block(s, BLOCK_TEAM, NULL, NULL);
    tests->variable = words;
    for (int64_t tick = 0; tick < PHILOX_WORDS; tick++) {
        Rewrite of_tick = substitution(g);
        replace(&of_tick, draw, picked(g, kept->subject, integer(g, tick)));
        emit(s, tests,
             (Assign){words, lowered(s, rewrite(&of_tick, test)), UPDATE_SET_BIT,
                      .index = add(g, slot, integer(g, tick * WARP))});
    }
    replace(&s->lowering, test, apply2(g, OP_BIT, picked(g, words, builtin(g, &WHOLE_TICK)), slot));
    return tests;
}

void plan_draws(Scheduler *s) {
    FOR_EACH (population, s->net->populations) {
        Plan *plan = plan_of(s->p, population);
        if (population->draws.count && s->net->uses_ranlux)
            plan->generator = seeded_ranlux(s, population);
        FOR_EACH (draw, population->draws) {
            map_put(&s->draws, draw->subject, kept_draw(s, draw));
            bool has_bits =
                plan->is_unrolled && has_bit_for_each_slot(s->net, s->p->layout.team, plan->slots);
            Node *test = has_bits ? only_test_of(s->tick, draw) : NULL;
            if (test)
                map_put(&s->draws, draw, test_at_once(s, draw, test));
        }
    }
}

/* The loop and the opening each get blocks of their own, as only the former is hoisted from. */
void append_draws(Scheduler *s, Block *stage) {
    FOR_EACH (population, s->net->populations) {
        Block *block = append_block(s, stage, BLOCK_DRAWS, population, NULL);
        FOR_EACH (draw, population->draws) {
            const Node *kept = map_get(&s->draws, draw->subject);
            const Block *tests = map_get(&s->draws, draw);
            emit_set(s, block, kept->subject, draw);
            Block *copy = tests ? append_block(s, block, BLOCK_TEAM, NULL, NULL) : NULL;
            for (int k = 0; tests && k < tests->assigns.count; k++) {
                copy->variable = tests->variable;
                emit(s, copy, *tests->assigns.items[k]);
            }
        }
    }
}
