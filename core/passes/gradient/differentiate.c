/* The steps of differentiation, in order. */
#include "core/passes/gradient/parts.h"

static void add_step(Differentiation *d, int place, Clause *clause, Assign assign) {
    assign.value = rewrite(&d->inlined, assign.value);
    assign.when = rewrite(&d->inlined, assign.when);
    if (assign.to->kind == KIND_TEMPORARY) {
        replace(&d->inlined, read_variable(d->net, assign.to), assign.value);
    } else if (assign.to != d->net->status && assign.to->kind != KIND_RECORD) {
        Step *step = NEW(d->arena, Step);
        *step = (Step){place, clause->group, clause->guard, assign, clause};
        PUSH(d->arena, d->steps, step);
    }
}

static void list_steps(Differentiation *d) {
    for (int place = 0; place < d->tick->stages.count; place++) {
        const Stage *stage = d->tick->stages.items[place];
        for (int k = 0; !stage->is_output && k < stage->clauses.count; k++)
            FOR_EACH (assign, stage->clauses.items[k]->assigns)
                add_step(d, place, stage->clauses.items[k], *assign);
    }
}

/* The form of a quotient that is smooth at its 0/0 holds only while the two zeros meet. Where `wrt`
 * could part them, the slopes must be those of the quotient as it is written. */
static void part_meeting_zeros(Differentiation *d) {
    Activity any;
    find_varied(d, &any, true);
    FOR_EACH (test, d->net->meetings)
        if (rewrite(&any.varies, test))
            replace(&d->inlined, test, truth(d->g, false));
}

static Variable *add_hidden(Network *net, Variable variable) {
    variable.name = formatted(net->arena, "gradient:%s", variable.name);
    return add_variable(net, variable);
}

static void keep_starts(Differentiation *d) {
    FOR_EACH (array, d->net->arrays)
        if (array->kind == KIND_STATE) {
            Start *start = NEW(d->arena, Start);
            *start =
                (Start){array, add_hidden(d->net, (Variable){array->name, KIND_CARRIED, array->type,
                                                             .per_simulation = true,
                                                             .group = array->group})};
            PUSH(d->arena, d->tape->starts, start);
        }
    d->tape->snapshots = add_hidden(
        d->net, (Variable){"snapshots", KIND_WORKSPACE, TYPE_INT, .per_simulation = true});
    d->tape->is_disturbed = add_hidden(
        d->net, (Variable){"is_disturbed", KIND_CARRIED, TYPE_INT, .value = integer(d->g, 0)});
}

static Differentiation *start_differentiating(Tick *tick, Tape *tape) {
    Network *net = tick->net;
    Arena *arena = net->arena;
    Map empty = {.arena = arena};
    Differentiation *d = NEW(arena, Differentiation);
    *d = (Differentiation){tick,
                           net,
                           net->g,
                           arena,
                           tape,
                           .inlined = substitution(net->g),
                           .draft = NEW(arena, Network)};
    tape->rows = 1;
    d->adjoints = d->rings = d->mirrors = d->owned = d->weights = d->slopes = empty;
    *d->draft = (Network){arena, net->g, .populations = net->populations};
    FOR_EACH (projection, net->projections)
        PUSH(arena, d->draft->projections, projection);
    d->taping = NEW_ARRAY(arena, Stage *, tick->stages.count);
    d->taped = NEW_ARRAY(arena, Map, tick->stages.count);
    for (int k = 0; k < tick->stages.count; k++)
        d->taped[k] = empty;
    return d;
}

Differentiation *differentiate(Tick *tick, Tape *tape, bool is_for_gpu) {
    Differentiation *d = start_differentiating(tick, tape);
    d->is_for_gpu = is_for_gpu;
    part_meeting_zeros(d);
    list_steps(d);
    find_varied(d, &d->activity, false);
    seed_measures(d);
    find_needed(&d->activity);
    warn_of_fixed_spikes(d);
    tape->is_needed = !carry_tangents(d);
    if (tape->is_needed) {
        reverse_stages(d);
        fetch_tape_ahead(d);
        write_tape(d);
    }
    define_gradients(d);
    keep_starts(d);
    return d;
}
