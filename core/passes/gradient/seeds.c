/* Where the way back starts: from the weights, through the scores, to each sample of a measure.
 * A statistic's slope by a sample comes from its finished accumulators, by way of tables. */
#include "core/passes/gradient/parts.h"

const Builtin TICKS_RUN = {"((double)launch.items)", TYPE_DOUBLE, 0};

typedef struct Seeding {
    Differentiation *d;
    const Measured *measured;
    const Variable *result,
        *slopes; /* the second: of the loss by the result, in the ABI's layout */
} Seeding;

/* A formula of the result's ITEM, as the sampled element reads it. */
static Node *tabled(const Seeding *s, const char *what, int64_t size, Node *formula) {
    Differentiation *d = s->d;
    Graph *g = d->g;
    const Measured *m = s->measured;
    const Variable *table =
        add_formula(d, m->output->name, what, KIND_TABLE, s->result->group, size, formula);
    if (table->group || !m->position || m->output->across)
        return read_variable(d->net, table);
    return load_item(d->net, table,
                     choose(g, less(g, m->position, integer(g, 0)), integer(g, 0), m->position));
}

/* The loss's slope by the result, over a divisor. */
static Flow scaled(const Seeding *s, Node *divisor) {
    Graph *g = s->d->g;
    const Group *group = s->result->group;
    Node *slope =
        load_item(s->d->net, s->slopes, group ? element_index(g, group) : builtin(g, &ITEM));
    Node *is_flat = either(g, equal(g, slope, number(g, 0)), equal(g, divisor, number(g, 0)));
    Node *scale = choose(g, is_flat, number(g, 0), divide(g, slope, divisor));
    return unless_zero(g, (Context){0}, as_real(g, tabled(s, "scale", s->result->size, scale)));
}

static Node *deviation(const Seeding *s, int64_t size) {
    Graph *g = s->d->g;
    const Measured *m = s->measured;
    return as_real(g, subtract(g, as_double(g, m->sample), tabled(s, "mean", size, m->mean)));
}

static Flow of_spread(const Seeding *s) {
    Graph *g = s->d->g;
    Node *spread = load_item(s->d->net, s->result, builtin(g, &ITEM));
    Flow flow = scaled(s, multiply(g, s->measured->count, spread));
    flow.value = multiply(g, flow.value, deviation(s, s->result->size));
    return flow;
}

static Flow of_one_sample(const Seeding *s) {
    Graph *g = s->d->g;
    Flow flow = scaled(s, number(g, 1));
    Node *tick = tabled(s, "tick", s->result->size, s->measured->tick);
    flow.when = both(g, flow.when, equal(g, builtin(g, &TICK), tick));
    return flow;
}

static Flow of_spikes(const Seeding *s) {
    Graph *g = s->d->g;
    const Output *output = s->measured->output;
    Node *divisor = number(g, output->across == ACROSS_MEAN ? (double)output->neurons.count : 1);
    if (same_text(output->stat, "rate"))
        divisor =
            multiply(g, divisor,
                     times(g, count_samples(g, output->window, builtin(g, &TICK)), s->d->net->dt));
    return scaled(s, divisor);
}

/* Synapse i * count + j leads from the kept neuron j to the kept neuron i. */
static const Group *pairs_of(Differentiation *d, const Output *output) {
    int64_t count = output->neurons.count, size = count * count;
    int32_t *sources = NEW_ARRAY(d->arena, int32_t, size);
    int32_t *targets = NEW_ARRAY(d->arena, int32_t, size);
    const int64_t *kept = output->neurons.items;
    for (int64_t k = 0; k < size; k++) {
        sources[k] = (int32_t)(kept ? kept[k % count] : k % count);
        targets[k] = (int32_t)(kept ? kept[k / count] : k / count);
    }
    return add_own_pairs(d, output->name, output->group, sources, targets, size);
}

/* With y the deviations and S their summed squares, r_ij changes with a sample of i by
 * y_j / sqrt(S_i S_j) - r_ij y_i / S_i. */
static Flow of_correlation(const Seeding *s) {
    Differentiation *d = s->d;
    Graph *g = d->g;
    const Output *output = s->measured->output;
    int64_t count = output->neurons.count;
    const Variable *squares =
        add_formula(d, output->name, "squares", KIND_TABLE, NULL, count, s->measured->squares);
    Node *item = builtin(g, &ITEM), *zero = number(g, 0);
    Node *i = floored(g, over(g, item, (double)count)), *j = whole_modulo(g, item, count);
    Node *slope = add(g, load_item(d->net, s->slopes, item),
                      load_item(d->net, s->slopes, add(g, times(g, j, (double)count), i)));
    Node *own = load_item(d->net, squares, i), *other = load_item(d->net, squares, j);
    Node *factors[] = {divide(g, slope, apply1(g, OP_SQRT, multiply(g, own, other))),
                       divide(g, multiply(g, slope, load_item(d->net, s->result, item)), own)};
    const Group *pairs = pairs_of(d, output);
    for (int k = 0; k < COUNT_OF(factors); k++) {
        Node *factor =
            choose(g, either(g, equal(g, i, j), equal(g, slope, zero)), zero, factors[k]);
        const Variable *table = add_formula(d, output->name, k ? "by_own" : "by_other", KIND_TABLE,
                                            NULL, count * count, factor);
        factors[k] = as_real(g, load_item(d->net, table, element_index(g, pairs)));
    }
    Node *y = deviation(s, count);
    Node *term = subtract(g, multiply(g, factors[0], at_source(g, pairs, y)),
                          multiply(g, factors[1], at_target(g, pairs, y)));
    return unless_zero(g, (Context){0},
                       sum_over(g, pairs, choose(g, equal(g, factors[0], zero), zero, term)));
}

static Flow flow_of(const Seeding *s) {
    const Measured *m = s->measured;
    if (m->output->is_of_spikes)
        return of_spikes(s);
    if (m->squares)
        return of_correlation(s);
    if (m->mean)
        return of_spread(s);
    if (m->tick)
        return of_one_sample(s);
    return scaled(s, same_text(m->output->stat, "mean") ? m->count : number(s->d->g, 1));
}

static void seed_measure(Differentiation *d, const Measured *m, const Variable *slopes) {
    Graph *g = d->g;
    const Output *output = m->output;
    Seed *added = NEW(d->arena, Seed);
    *added =
        (Seed){output, m->sample, .flow = flow_of(&(Seeding){d, m, result_of(d, output), slopes})};
    Flow *flow = &added->flow;
    flow->context.group = output->across && m->sample ? NULL : output->group;
    if (flow->context.group && m->position->op != OP_ELEMENT)
        flow->when = and_also(g, flow->when, at_most(g, integer(g, 0), m->position));
    added->weight = *flow;
    added->counts = m->counts;
    flow->when = and_also(g, flow->when, m->counts);
    added->of = rewrite(&d->inlined, added->of);
    d->tape->samples_end |= same_text(output->stat, "final");
    PUSH(d->arena, d->seeds, added);
}

static const Measured *measured_for(const Differentiation *d, const Output *output) {
    FOR_EACH (measured, d->tick->measured)
        if (measured->output == output)
            return measured;
    refuse("/gradient/of",
           "the loss needs '%s', whose statistic '%s' has no gradient; of those of spikes, only "
           "'count' and 'rate' have one",
           output->name, output->stat);
}

/* NULL if the loss does not depend on the output. */
static const Variable *table_of_slopes(Differentiation *d, const Output *output) {
    const Variable *result = result_of(d, output), *weights = map_get(&d->weights, output);
    Node *slope =
        sparse_add(d->g, weights ? load_item(d->net, weights, builtin(d->g, &ITEM)) : NULL,
                   map_get(&d->slopes, result));
    return slope ? add_formula(d, output->name, "slope", KIND_TABLE, NULL, result->size, slope)
                 : NULL;
}

static void add_weights(Differentiation *d, const LossTerm *term) {
    const Variable *result = result_of(d, term->output);
    Variable weights = {formatted(d->arena, "grad.%s", result->name),
                        KIND_WEIGHT,
                        TYPE_DOUBLE,
                        result->size,
                        .per_simulation = true,
                        .shape = result->shape,
                        .value = stored_number(d->net, term->weight)};
    map_put(&d->weights, term->output, add_variable(d->net, weights));
}

void seed_measures(Differentiation *d) {
    FOR_EACH (term, d->net->gradient->of)
        add_weights(d, term);
    for (int k = d->net->scores.count - 1; k >= 0; k--) {
        const Output *score = d->net->scores.items[k];
        const Variable *slopes = table_of_slopes(d, score);
        if (slopes)
            follow_formula(d, result_of(d, score)->value,
                           unless_zero(d->g, (Context){0}, read_variable(d->net, slopes)));
    }
    FOR_EACH (output, d->net->outputs) {
        const Variable *slopes =
            output->section == SECTION_MEASURE ? table_of_slopes(d, output) : NULL;
        if (slopes)
            seed_measure(d, measured_for(d, output), slopes);
    }
}
