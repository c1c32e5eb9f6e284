/* Forward mode, for neurons that stand alone and have few parameters. Each state carries its slope
 * by each fixed term along, and each measure sums those up. That needs no tape and no way back
 * through the ticks: only the formulas are followed afterwards. */
#include "core/passes/gradient/parts.h"

enum { MOST_TANGENTS = 48, MOST_PRODUCTS = 128 }; /* of a neuron; beyond, the way back is faster */

/* The slope of a step or a sample by a state or a fixed term. */
typedef struct Partial {
    Node *leaf, *value;
} Partial;

typedef struct Row {
    Reverse reverse;
    const Group *group;
    const Step *step; /* or */
    const Seed *seed;
    LIST(Partial) partials;
    bool is_unsuited;
} Row;

typedef LIST(Row) Rows;

/* By a fixed term, or by a state's initial value. */
typedef struct Direction {
    Node *leaf;
    Map tangents; /* by the states */
} Direction;

typedef LIST(Direction) Directions;

static void note_partial(Reverse *reverse, Node *leaf, Flow flow) {
    Row *row = (Row *)reverse;
    Partial *partial = NEW(reverse->d->arena, Partial);
    *partial = (Partial){leaf, settled(reverse->d->g, flow)};
    PUSH(reverse->d->arena, row->partials, partial);
    row->is_unsuited |=
        flow.context.group != row->group || (is_dynamic(leaf) && leaf->op != OP_READ);
}

static void add_row(Differentiation *d, Rows *rows, Row row, Node *value, Flow flow) {
    Row *added = NEW(d->arena, Row);
    *added = row;
    added->reverse = start_reverse(d, note_partial);
    added->reverse.opens = hides_shared_weight;
    added->is_unsuited |= !row.group || !value;
    flow.value = number(d->g, 1);
    if (!added->is_unsuited) {
        seed(&added->reverse, value, flow);
        run_reverse(&added->reverse);
    }
    PUSH(d->arena, *rows, added);
}

/* Only a sum or a mean weighs its samples in a way that is known while they are taken. */
static Rows find_rows(Differentiation *d) {
    Rows rows = {0};
    FOR_EACH (step, d->steps)
        if (is_active(d, step->assign.to))
            add_row(d, &rows, (Row){.group = step->group, .step = step}, step->assign.value,
                    (Flow){.context = {.group = step->group}});
    FOR_EACH (sown, d->seeds) {
        const Output *output = sown->output;
        bool is_linear = same_text(output->stat, "sum") || same_text(output->stat, "mean");
        add_row(d, &rows, (Row){.group = output->group, .seed = sown, .is_unsuited = !is_linear},
                sown->of, (Flow){sown->flow.context, .when = sown->counts});
    }
    return rows;
}

static bool starts_varied(Differentiation *d, const Variable *state, Map *seen) {
    FOR_EACH (array, d->net->gradient->wrt)
        if (array == state)
            return true;
    map_put(seen, state, state);
    Nodes nodes = nodes_under(d->g, state->value);
    FOR_EACH (node, nodes) {
        const Variable *read = node->op == OP_READ || node->op == OP_LOAD ? node->subject : NULL;
        if (read && read->kind == KIND_STATE ? !map_get(seen, read) && starts_varied(d, read, seen)
                                             : read && is_varied(d, node))
            return true;
    }
    return false;
}

static void add_direction(Differentiation *d, Directions *directions, Node *leaf) {
    FOR_EACH (known, *directions)
        if (known->leaf == leaf)
            return;
    Direction *direction = NEW(d->arena, Direction);
    *direction = (Direction){leaf, {.arena = d->arena}};
    PUSH(d->arena, *directions, direction);
}

static Variables active_states(Differentiation *d, const Group *population) {
    Variables states = {0};
    FOR_EACH (state, population->states)
        if (is_active(d, state->variable))
            PUSH(d->arena, states, state->variable);
    return states;
}

static Directions directions_of(Differentiation *d, Rows rows, const Group *population) {
    Directions directions = {0};
    Variables states = active_states(d, population);
    FOR_EACH (state, states)
        if (starts_varied(d, state, &(Map){.arena = d->arena}))
            add_direction(d, &directions, read_variable(d->net, state));
    FOR_EACH (row, rows)
        for (int k = 0; row->group == population && k < row->partials.count; k++)
            if (!is_dynamic(row->partials.items[k]->leaf))
                add_direction(d, &directions, row->partials.items[k]->leaf);
    return directions;
}

static bool is_cheaper(Differentiation *d, Rows rows, const Group *population) {
    int directions = directions_of(d, rows, population).count, products = 0;
    int tangents = active_states(d, population).count;
    FOR_EACH (row, rows) {
        tangents += row->group == population && row->seed;
        for (int k = 0; row->group == population && k < row->partials.count; k++)
            products += is_dynamic(row->partials.items[k]->leaf);
    }
    return directions * tangents <= MOST_TANGENTS && directions * products <= MOST_PRODUCTS;
}

/* A checkpoint finds it by its name, so that must be its own. */
static Variable *add_carried(Differentiation *d, const char *owner, Type type, const Group *group,
                             double start) {
    return add_variable(d->net,
                        (Variable){formatted(d->arena, "%s:tangent%d", owner, d->tangent_count++),
                                   KIND_CARRIED, type, .per_simulation = true, .group = group,
                                   .value = number(d->g, start), .is_tangent = true});
}

static Node *change_along(Differentiation *d, const Row *row, const Direction *direction) {
    Node *change = NULL;
    FOR_EACH (partial, row->partials)
        if (partial->leaf == direction->leaf && !is_dynamic(partial->leaf))
            change = partial->value;
    FOR_EACH (partial, row->partials)
        if (is_dynamic(partial->leaf)) {
            const Variable *tangent = map_get(&direction->tangents, partial->leaf->subject);
            change = sparse_add(d->g, change,
                                multiply(d->g, partial->value, read_variable(d->net, tangent)));
        }
    return or_zero(d->g, change);
}

/* As a temporary, a slope is worked out once; the optimizer would hand its factor to each reader.
 */
static void name_partials(Differentiation *d, const Row *row, Stage *stage) {
    Clause *clause = clause_for(d->net, stage, row->group, false);
    FOR_EACH (partial, row->partials)
        if (is_dynamic(partial->leaf) && is_dynamic(partial->value)) {
            const Variable *slope = add_variable(
                d->net, (Variable){"tangent.slope", KIND_TEMPORARY, partial->value->type,
                                   .per_simulation = true, .group = row->group});
            push_assign(d->g, &clause->assigns,
                        (Assign){slope, partial->value, .is_approximate = true});
            partial->value = read_variable(d->net, slope);
        }
}

static void carry_through_step(Differentiation *d, const Row *row, const Direction *direction) {
    Assign assign = row->step->assign;
    assign.to = map_get(&direction->tangents, assign.to);
    assign.value = change_along(d, row, direction);
    assign.is_approximate = true;
    push_assign(d->g, &row->step->clause->assigns, assign);
}

/* Gives the measure's share of the loss's slope, as a formula. */
static Node *sum_over_samples(Differentiation *d, const Row *row, const Direction *direction,
                              Stage *sampling, Stage *moving) {
    Graph *g = d->g;
    const char *name = row->seed->output->name;
    const Variable *sum = add_carried(d, name, g->real, row->group, 0);
    Node *value = read_variable(d->net, sum);
    push_assign(
        g, &clause_for(d->net, sampling, row->group, false)->assigns,
        (Assign){sum, add(g, value, change_along(d, row, direction)), .is_approximate = true});
    if (g->real == TYPE_FLOAT) {
        Variable *total = add_carried(d, name, TYPE_DOUBLE, row->group, 0);
        Assigns *assigns = &clause_for(d->net, moving, row->group, false)->assigns;
        total->is_tangent = false; /* it stays in memory */
        push_assign(g, assigns,
                    (Assign){total, value, UPDATE_ADD, .index = element_index(g, row->group)});
        push_assign(g, assigns, (Assign){sum, .value = number(g, 0)});
        value = add(g, read_variable(d->net, total), as_double(g, value));
    }
    Flow weight = row->seed->weight;
    weight.value = multiply(g, as_double(g, weight.value), value);
    return settled(g, weight);
}

static void give_slope(Differentiation *d, const Group *population, Node *leaf, Node *slope) {
    if (is_dynamic(leaf)) {
        map_put(&d->slopes, leaf->subject, slope);
        return;
    }
    Accumulator *sum = NEW(d->arena, Accumulator);
    *sum = (Accumulator){leaf, {.group = population}, .formula = slope};
    PUSH(d->arena, d->accumulators, sum);
}

/* `samplings` has a stage for each row of a measure. */
static void follow(Differentiation *d, Rows rows, const Group *population, Direction *direction,
                   Stage *const *samplings, Stage *moving) {
    Variables states = active_states(d, population);
    FOR_EACH (state, states)
        map_put(&direction->tangents, state,
                add_carried(d, state->name, state->type, population,
                            direction->leaf == read_variable(d->net, state)));
    Node *slope = NULL;
    for (int k = 0; k < rows.count; k++) {
        const Row *row = rows.items[k];
        if (row->group == population && row->step)
            carry_through_step(d, row, direction);
        else if (row->group == population)
            slope =
                sparse_add(d->g, slope, sum_over_samples(d, row, direction, samplings[k], moving));
    }
    give_slope(d, population, direction->leaf, or_zero(d->g, slope));
}

static bool stands_alone(const Differentiation *d) {
    FOR_EACH (population, d->net->populations)
        if (population->cable || population->surrogate)
            return false;
    return !d->net->projections.count;
}

static bool suits_tangents(Differentiation *d, Rows rows) {
    FOR_EACH (row, rows)
        if (row->is_unsuited)
            return false;
    FOR_EACH (population, d->net->populations)
        if (!is_cheaper(d, rows, population))
            return false;
    return true;
}

/* The slopes come in a stage before the one that uses them. Gives the samplings by their rows. */
static Stage **add_stages(Differentiation *d, Rows rows) {
    Stages stages = {0};
    Stage **samplings = NEW_ARRAY(d->arena, Stage *, rows.count);
    for (int place = -1; place < d->tick->stages.count; place++) {
        Stage *slopes = new_titled_stage(d->net, "Work out slopes", NULL);
        PUSH(d->arena, stages, slopes);
        for (int k = 0; k < rows.count; k++) {
            const Row *row = rows.items[k];
            if (place != (row->step ? row->step->stage : -1))
                continue;
            name_partials(d, row, slopes);
            if (row->seed) {
                samplings[k] = new_titled_stage(d->net, "Sum a measure's tangents",
                                                is_sampled(d->g, row->seed->output, NULL));
                PUSH(d->arena, stages, samplings[k]);
            }
        }
        if (place >= 0)
            PUSH(d->arena, stages, d->tick->stages.items[place]);
    }
    d->tick->stages = stages;
    return samplings;
}

bool carry_tangents(Differentiation *d) {
    Rows rows = d->net->optimize && stands_alone(d) ? find_rows(d) : (Rows){0};
    if (!rows.count || !suits_tangents(d, rows))
        return false;
    Stage **samplings = add_stages(d, rows);
    Stage *moving =
        new_titled_stage(d->net, "Move the tangents' sums to float64", is_time_to_move_sums(d->g));
    PUSH(d->arena, d->tick->stages, moving);
    FOR_EACH (population, d->net->populations) {
        Directions directions = directions_of(d, rows, population);
        FOR_EACH (direction, directions)
            follow(d, rows, population, direction, samplings, moving);
    }
    return true;
}
