/* The steps of one tick. */
#include "core/tick/builder.h"

/* The result of the last test, which before tick 0 is a test of the initial state. */
static Variable *add_last_test(Builder *b, const Group *population) {
    Variable *last = add_carried(b, population->name, "onset", TYPE_INT, population, 0);
    last->domain = DOMAIN_BOOLEAN;
    Stage *stage = add_stage(b, &b->tick->initial, "Test the initial state");
    assign(b, clause_of(b, stage, population), last, without_delays(b->g, population->threshold));
    return last;
}

/* What parameters alone decide is checked once, and not in every tick. */
static void flag_undecided(Builder *b, Sequence *sequence, Node *undecided, int depth) {
    const Group *population = sequence->clause->group;
    if (undecided->op == OP_OR && depth) {
        flag_undecided(b, sequence, undecided->operands[0], depth - 1);
        flag_undecided(b, sequence, undecided->operands[1], depth - 1);
    } else if (is_dynamic(undecided) || undecided->nesting) {
        raise_flag(b, sequence->clause, FLAG_NOT_FINITE, evaluate(b, sequence, undecided, NULL));
    } else {
        Stage *stage = add_stage(b, &b->tick->checks, "Flag a spike test of a NaN");
        raise_flag(b, add_clause(b, stage, population, undecided), FLAG_NOT_FINITE, NULL);
    }
}

static void flag_negative_train(Builder *b, const Trains *trains) {
    Stage *stage = add_stage(b, &b->tick->checks, "Flag a train that is negative or NaN");
    Node *is_bad = opposite(b->g, at_most(b->g, number(b->g, 0), trains->chosen));
    raise_flag(b, add_clause(b, stage, NULL, NULL), FLAG_NO_INPUT, is_bad);
}

/* A neuron may fire in the very tick that arms it again. */
static Node *is_armed_now(Builder *b, Sequence *sequence, Node *fires) {
    Graph *g = b->g;
    const Group *population = sequence->clause->group;
    Variable *armed = add_carried(b, population->name, "armed", TYPE_INT, population, 1);
    armed->domain = DOMAIN_BOOLEAN;
    Node *is_armed = either(g, convert(g, current(b, armed), TYPE_BOOL),
                            evaluate(b, sequence, population->rearm, NULL));
    assign(b, sequence->clause, armed, both(g, is_armed, opposite(g, fires)));
    return is_armed;
}

/* The test is `a < b` or `a <= b`, as the parser turns the others round. */
static void note_surrogate(Builder *b, Sequence *sequence, Node *could_fire) {
    Graph *g = b->g;
    const Group *population = sequence->clause->group;
    Node *const *sides = population->threshold->operands;
    Node *excess = evaluate(b, sequence, subtract(g, sides[1], sides[0]), NULL);
    Rewrite at_excess = substitution(g);
    replace(&at_excess, builtin(g, &EXCESS), excess);
    Surrogate *noted = NEW(b->arena, Surrogate);
    *noted =
        (Surrogate){population, excess, rewrite(&at_excess, population->surrogate), could_fire};
    PUSH(b->arena, b->tick->surrogates, noted);
}

void test_for_spikes(Builder *b, Sequence *sequence) {
    Graph *g = b->g;
    const Group *population = sequence->clause->group;
    Node *fires = evaluate(b, sequence, population->threshold, NULL);
    Node *was_below = truth(g, true);
    if (population->body.onset.json) {
        Variable *last = add_last_test(b, population);
        assign(b, sequence->clause, last, fires);
        was_below = opposite(g, convert(g, current(b, last), TYPE_BOOL));
    }
    Node *is_ready = opposite(g, is_refractory(b, population));
    fires = both(g, both(g, fires, was_below), is_ready);
    Node *is_armed = population->rearm ? is_armed_now(b, sequence, fires) : truth(g, true);
    assign(b, sequence->clause, b->tick->fired[population->id], both(g, is_armed, fires));
    if (b->net->gradient && population->surrogate)
        note_surrogate(b, sequence, both(g, is_armed, both(g, was_below, is_ready)));
    if (population->undecided)
        flag_undecided(b, sequence, population->undecided, 3);
    if (population->trains)
        flag_negative_train(b, population->trains);
}

static void update_group(Builder *b, const Group *group, const Map *advanced) {
    Sequence sequence = start_sequence(b, clause_of(b, b->update, group), NULL);
    FOR_EACH (state, group->states)
        if (state->rate)
            set_state(b, &sequence, state, map_get(advanced, state));
    sequence.holds = true;
    run_statements(b, &sequence, group->on_tick);
    if (group->threshold)
        test_for_spikes(b, &sequence);
    store_states(b, &sequence);
}

static void update_and_test(Builder *b, const Map *advanced) {
    PUSH(b->arena, b->tick->stages, b->update);
    FOR_EACH (population, b->net->populations)
        update_group(b, population, advanced);
    FOR_EACH (projection, b->net->projections)
        update_group(b, projection, advanced);
}

static void reset_and_note_spikes(Builder *b) {
    Stage *before = add_stage(b, &b->tick->stages, "Follow the bursts of reference neurons");
    Stage *stage = add_stage(b, &b->tick->stages, "Reset, and note the spikes");
    FOR_EACH (population, b->net->populations) {
        if (!population->threshold)
            continue;
        Clause *on_spike = add_clause(b, stage, population, has_fired(b, population));
        Sequence sequence = start_sequence(b, on_spike, &b->keep_sums);
        if (!is_ordered(b->net))
            run_statements(b, &sequence, population->reset);
        store_states(b, &sequence);
        start_refractory(b, on_spike);
        note_spikes(b, before, stage, on_spike);
    }
}

/* Which values are read with a delay is known only when all readers have been built. */
static void put_histories_first(Builder *b) {
    FOR_EACH (stage, b->tick->stages)
        PUSH(b->arena, b->histories, stage);
    b->tick->stages = b->histories;
}

static void start_building(Builder *b, Network *net) {
    Map empty = {.arena = net->arena};
    *b = (Builder){NEW(net->arena, Tick),
                   net,
                   net->g,
                   net->arena,
                   .positions = empty,
                   .results = empty,
                   .extremes = empty,
                   .tested = empty,
                   .pasts = empty};
    b->tick->net = net;
    b->tick->fired = NEW_ARRAY(b->arena, Variable *, net->populations.count);
    b->ready_at = NEW_ARRAY(b->arena, Variable *, net->populations.count);
    b->update = new_stage(b, "Advance, run on_tick, and test for spikes");
    FOR_EACH (population, net->populations) {
        clause_of(b, b->update, population);
        if (population->threshold)
            b->tick->fired[population->id] =
                add_local(b, population->name, "fired", TYPE_BOOL, population);
        declare_refractory(b, population);
    }
    start_delays(b);
    start_keeping_sums(b);
    declare_measures(b);
}

Tick *build_tick(Network *net) {
    Builder *b = NEW(net->arena, Builder);
    start_building(b, net);
    check_delays(b);

    if (is_ordered(net)) {
        run_in_order(b);
    } else {
        sample_outputs(b);
        Map advanced = integrate(b);
        update_and_test(b, &advanced);
        run_on_pre_and_on_post(b);
    }
    reset_and_note_spikes(b);
    check_states(b);
    define_scores(b);

    put_histories_first(b);
    return b->tick;
}
