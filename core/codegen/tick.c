/* The order of one tick. */
#include "core/codegen/lower.h"

enum { RANLUX_LAGS = 24, RANLUX_WORDS = 26 };

typedef struct Tick {
    Program *p;
    Blocks advancing; /* by the population's id */
    Rewrite keep_sums;
    Variable *late_probe;
} Tick;

static const char *hidden_name(const Program *p, const Group *group, const char *what) {
    return formatted(p->arena, "%s:%s", group->name, what);
}

static Node *is_resting(Program *p, const Group *population) {
    const Variable *ready = plan_of(p, population)->ready;
    return ready ? less(p->g, named(p->g, NAMED_K), current(p, ready)) : truth(p->g, false);
}

Node *is_held(Program *p, const Symbol *state) {
    return is_resting(p, state->group);
}

/* A row for each of 24 lagged numbers, then the borrow, then how many numbers are used up. */
static void seed_ranlux(Program *p, const Group *population) {
    Graph *g = p->g;
    const char *name = hidden_name(p, population, "ranlux");
    Variable *generator = add_carried(p, name, TYPE_INT, NULL, 0);
    Node *item = named(g, NAMED_ITEM), *row = floored(g, over(g, item, (double)population->size));
    Node *random =
        random_draw(p->net, (Draw){.distribution = DRAW_UNIFORM, .redraw = DRAWN_EACH_RUN}, name,
                    p->net->noise_stream, as_int(g, item));
    Node *rest = times(g, equal(g, row, number(g, RANLUX_WORDS - 1)), RANLUX_LAGS);
    generator->value =
        choose(g, less(g, row, number(g, RANLUX_LAGS)), floored(g, times(g, random, 0x1p24)), rest);
    generator->size = RANLUX_WORDS * population->size;
    generator->in_place = true;
    plan_of(p, population)->generator = generator;
}

/* The end of the rest is kept as a tick, and compared as a count from the launch's start. */
static void declare_population(Program *p, const Group *population) {
    Plan *plan = plan_of(p, population);
    if (population->draws.count && p->net->uses_ranlux)
        seed_ranlux(p, population);
    if (population->threshold)
        plan->fired = add_local(p, hidden_name(p, population, "fired"), TYPE_BOOL, population);
    if (plan->fired && p->layout.team > 1 && plan->slots <= WARP)
        plan->firing = FIRING_BITS;
    else if (plan->fired && p->target.vector_bytes && plan->slots > 1)
        plan->firing = FIRING_LIST;
    if (!population->refractory)
        return;
    plan->ready = add_local(p, hidden_name(p, population, "ready"), TYPE_INT, population);
    plan->ready_at =
        add_carried(p, hidden_name(p, population, "ready_at"), TYPE_DOUBLE, population, 0);
    plan->ready_at->in_place = true;
    assign(p, add_block(p, p->opening, BLOCK_NEURONS, population, NULL), plan->ready,
           ticks_until(p, current(p, plan->ready_at)));
}

/* Outside a d/dt, a sum keeps its value from the tick's start. */
static Node *keep_sum(Rewrite *pass, Node *node) {
    Tick *tick = pass->context;
    if (node->op != OP_SUM || !is_dynamic(node))
        return rewrite_operands(pass, node);
    Block *block = tick->advancing.items[node->group->id];
    Variable *kept =
        add_local(tick->p, hidden_name(tick->p, node->group, "sum"), node->type, node->group);
    assign(tick->p, block, kept, node);
    flag_input_faults(tick->p, block, node);
    return current(tick->p, kept);
}

/* The result of the last test, which before tick 0 is a test of the initial state. */
static Variable *last_test(Program *p, const Group *population) {
    Graph *g = p->g;
    Variable *above = add_local(p, hidden_name(p, population, "above"), TYPE_BOOL, population);
    Variable *stored = add_carried(p, hidden_name(p, population, "onset"), TYPE_INT, population, 0);
    stored->in_place = true;
    assign(p, add_block(p, p->opening, BLOCK_NEURONS, population, NULL), above, current(p, stored));
    assign(p, add_block(p, p->closing, BLOCK_NEURONS, population, NULL), stored, current(p, above));

    Block *stage = add_stage(p, p->opening, "Test the initial state.",
                             equal(g, named(g, NAMED_FIRST_TICK), number(g, 0)));
    if (population->threshold->traits & ON_DRAW)
        FOR_EACH (drawing, p->net->populations)
            add_block(p, stage, BLOCK_DRAWS, drawing, NULL);
    Blocks blocks = {0};
    PUSH(p->arena, blocks, new_block(p, BLOCK_NEURONS, population, NULL));
    assign(p, blocks.items[0], above, lowered(p, without_delays(p, population->threshold)));
    schedule(p, stage, blocks, false);
    return above;
}

static void test_for_spikes(Program *p, Sequence *sequence) {
    Graph *g = p->g;
    const Group *population = sequence->block->group;
    Node *fires = evaluate(p, sequence, population->threshold);
    if (population->body.onset.json) {
        Variable *above = last_test(p, population);
        assign(p, sequence->block, above, fires);
        fires = both(g, fires, opposite(g, current(p, above)));
    }
    assign(p, sequence->block, plan_of(p, population)->fired,
           both(g, fires, opposite(g, is_resting(p, population))));
}

static bool overwrites(Statements statements, const Symbol *state) {
    FOR_EACH (statement, statements)
        if (statement->target == state && statement->overwrites)
            return true;
    return false;
}

/* A launch's first tick probes what no tick of it has ended with, so that is forgotten. */
static Variable *late_probe(Tick *tick) {
    Program *p = tick->p;
    Graph *g = p->g;
    if (tick->late_probe)
        return tick->late_probe;
    Variable *probe = tick->late_probe = add_local(p, "late_probe", g->real, NULL);
    assign(p, p->counters_start, probe, number(g, 0));
    assign(p, p->tick_end, probe,
           choose(g, less(g, integer(g, 0), named(g, NAMED_K)), current(p, probe), number(g, 0)));
    add_assign(p, add_block(p, p->closing, BLOCK_TEAM, NULL, NULL),
               (Assign){p->probe, current(p, probe), .mode = MODE_PROBE});
    return probe;
}

/* Probes what the last tick ended with, where a statement could wipe a NaN out. */
static void probe_overwritten(Tick *tick, Block *block) {
    const Group *population = block->group;
    FOR_EACH (state, population->states)
        if (overwrites(population->on_tick, state) || overwrites(population->reset, state))
            add_assign(tick->p, block, (Assign){late_probe(tick), state->node, .mode = MODE_PROBE});
}

static void advance(Tick *tick) {
    Program *p = tick->p;
    Rewrite advanced = advanced_states(p);
    FOR_EACH (block, tick->advancing) {
        probe_overwritten(tick, block);
        Sequence sequence = start_sequence(p, block, NULL, &advanced);
        sequence.holds = true;
        run_statements(p, &sequence, block->group->on_tick);
        if (block->group->threshold)
            test_for_spikes(p, &sequence);
        store_states(p, &sequence);
    }
    FOR_EACH (projection, p->net->projections) {
        Block *targets = tick->advancing.items[projection->to->id];
        Block *block = add_block(p, targets, BLOCK_INCOMING, projection, NULL);
        Sequence sequence = start_sequence(p, block, NULL, &advanced);
        store_states(p, &sequence);
    }
}

static void start_rest(Program *p, Block *block) {
    Graph *g = p->g;
    const Plan *plan = plan_of(p, block->group);
    Node *ticks = block->group->refractory;
    ticks = choose(g, less(g, number(g, 0), ticks), ticks, number(g, 0));
    assign(p, block, plan->ready_at, add(g, named(g, NAMED_TICK), ticks));
    assign(p, block, plan->ready,
           add(g, named(g, NAMED_K), as_int(g, minimum(g, ticks, number(g, BEYOND_LAUNCH)))));
}

static void reset(Tick *tick, Block *stage, const Group *population) {
    Program *p = tick->p;
    Block *block =
        new_block(p, BLOCK_NEURONS, population, current(p, plan_of(p, population)->fired));
    Sequence sequence = start_sequence(p, block, &tick->keep_sums, NULL);
    run_statements(p, &sequence, population->reset);
    store_states(p, &sequence);
    if (population->refractory)
        start_rest(p, block);
    lower_spike_outputs(p, population, stage, block);
    PUSH(p->arena, stage->inner, block);
}

static void start_program(Program *p) {
    p->opening = new_block(p, BLOCK_STAGE, NULL, NULL);
    p->tick = new_block(p, BLOCK_STAGE, NULL, NULL);
    p->closing = new_block(p, BLOCK_STAGE, NULL, NULL);
    p->counters_start = add_block(p, p->opening, BLOCK_TEAM, NULL, NULL);
    p->tick_end = new_block(p, BLOCK_TEAM, NULL, NULL);
    p->probe = add_local(p, "probe", p->g->real, NULL);
    p->flags = add_local(p, "flags", TYPE_INT, NULL);
    FOR_EACH (population, p->net->populations)
        declare_population(p, population);
    plan_spike_rings(p);
    check_delays(p);
}

void lower_tick(Program *p) {
    Tick tick = {.p = p};
    tick.keep_sums = rewrite_pass(p->g, keep_sum, &tick);
    start_program(p);
    Block *drawing = add_stage(p, p->tick, "Draw.", NULL);
    p->history = add_stage(p, p->tick, "Remember what is read with a delay.", NULL);
    p->sampling = add_stage(p, p->tick, "Sample the outputs.", NULL);
    Block *advancing = add_stage(p, p->tick, "Advance, run on_tick, and test for spikes.", NULL);
    Block *events = add_stage(p, p->tick, "Run on_pre and on_post.", NULL);
    Block *resetting = add_stage(p, p->tick, "Reset, and note the spikes.", NULL);

    FOR_EACH (population, p->net->populations) {
        add_block(p, drawing, BLOCK_DRAWS, population, NULL);
        PUSH(p->arena, tick.advancing, new_block(p, BLOCK_NEURONS, population, NULL));
    }
    advance(&tick);
    lower_events(p, events, &tick.keep_sums);
    FOR_EACH (population, p->net->populations)
        if (population->threshold)
            reset(&tick, resetting, population);
    schedule(p, advancing, tick.advancing, false);
    /* Last, so that the dynamics and their hidden arrays are the same whatever is sampled. */
    lower_samples(p);

    if (p->publishes) /* no lane may publish anew while another still reads */
        add_block(p, p->tick, BLOCK_BARRIER, NULL, NULL);
    PUSH(p->arena, p->tick->inner, p->tick_end);
    check_states(p);
}
