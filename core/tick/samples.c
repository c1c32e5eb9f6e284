/* Records and measures of an expression. */
#include "core/tick/builder.h"

#include <math.h>

void record_samples(Builder *b, const Output *output, Sampling *sampling, Node *value) {
    Graph *g = b->g;
    int64_t elements = shape_items(&output->elements);
    Record *record = add_record(b, output, g->real, size_mul(output->simulations.count, elements));
    record->needs_zeros = has_absent_elements(output->group) || output->synapses;
    Node *row = simulation_row(b, output, output->simulations);
    Clause *clause = sampled_clause(b, sampling, output, &value);
    Node *sample_items = times(g, simulation_count(b, output), (double)elements);
    Node *before = multiply(g, sample_row(g, &sampling->window), sample_items);
    Node *in_sample = add(g, times(g, row, (double)elements), result_position(b, output));
    add_assign(b, clause,
               (Assign){record->samples, value, .index = add(g, before, in_sample),
                        .when = is_kept(b, row)});
}

/* A statistic adds its accumulators' assignments to `clause`, and gives the result's formula. */
typedef struct Measure {
    Builder *b;
    const Output *output;
    Clause *clause;
    Node *value, *counts; /* the sample, and whether it passes `when` */
    Variable *passed;     /* how many have, if there is a `when` */
    Node *count;          /* of the samples so far, when the result is asked for */
    Measured *noted;      /* for a gradient, or NULL */
} Measure;

static Node *updated(const Measure *m, const Variable *accumulator, Node *next) {
    assign(m->b, m->clause, accumulator,
           choose(m->b->g, m->counts, next, current(m->b, accumulator)));
    return result_item(m->b, accumulator);
}

static Node *summed(const Measure *m, const char *what, Node *value) {
    Variable *sum = add_accumulator(m->b, m->output, what, 0);
    return updated(m, sum, add(m->b->g, current(m->b, sum), value));
}

static Node *is_first(const Measure *m) {
    if (!m->passed)
        return is_first_sample(m->b, m->output->window);
    m->passed->steers = true;
    return equal(m->b->g, current(m->b, m->passed), number(m->b->g, 0));
}

static Node *sum(const Measure *m) {
    return summed(m, "sum", m->value);
}

static Node *mean(const Measure *m) {
    return divide(m->b->g, sum(m), m->count);
}

/* Sums are taken about the first sample, so that a small spread about -65 survives. */
static Node *deviation(const Measure *m) {
    Builder *b = m->b;
    Graph *g = b->g;
    Variable *shift = add_accumulator(b, m->output, "shift", 0);
    Node *origin = choose(g, is_first(m), m->value, current(b, shift));
    updated(m, shift, origin);
    Node *off = subtract(g, m->value, origin);
    Node *offset = divide(g, summed(m, "sum", off), m->count);
    Node *mean_square = divide(g, summed(m, "squares", multiply(g, off, off)), m->count);
    if (m->noted)
        m->noted->mean = add(g, result_item(b, shift), offset);
    return apply1(g, OP_SQRT,
                  maximum(g, subtract(g, mean_square, multiply(g, offset, offset)), number(g, 0)));
}

/* A gradient goes back through the one sample that is the result. */
static void note_tick(const Measure *m, Node *is_taken) {
    Graph *g = m->b->g;
    Variable *tick = add_accumulator(m->b, m->output, "tick", NAN);
    m->noted->tick = updated(m, tick, choose(g, is_taken, builtin(g, &TICK), current(m->b, tick)));
}

static Node *extreme(const Measure *m, Op op, double initial) {
    Graph *g = m->b->g;
    Variable *best = add_accumulator(m->b, m->output, op_info[op].name, initial);
    Node *result = updated(m, best, apply2(g, op, current(m->b, best), m->value));
    if (m->noted) {
        Node *so_far = current(m->b, best);
        best->steers = true;
        note_tick(m, op == OP_MIN ? less(g, m->value, so_far) : less(g, so_far, m->value));
    }
    return choose(g, less(g, number(g, 0), m->count), result, number(g, NAN));
}

static Node *least(const Measure *m) {
    return extreme(m, OP_MIN, INFINITY);
}

static Node *greatest(const Measure *m) {
    return extreme(m, OP_MAX, -INFINITY);
}

static Node *last(const Measure *m) {
    if (m->noted)
        note_tick(m, truth(m->b->g, true));
    return updated(m, add_accumulator(m->b, m->output, "last", NAN), m->value);
}

static const struct {
    const char *name;
    Node *(*build)(const Measure *m);
} statistics[] = {{"sum", sum},   {"mean", mean},    {"std", deviation},
                  {"min", least}, {"max", greatest}, {"last", last}};

static void measure_samples(Builder *b, const Output *output) {
    Sample sample = present_sample(b, output);
    Measure m = {b, output, .value = sample.value, .counts = sample.counts,
                 .count = count_samples(b->g, output->window, builtin(b->g, &TICK))};
    m.clause = sampled_clause(b, sampling_for(b, output->window, false), output, &m.value);
    m.value = as_double(b->g, m.value);
    if (output->when) {
        m.passed = add_accumulator(b, output, "passed", 0);
        m.count = updated(&m, m.passed, plus(b->g, current(b, m.passed), 1));
    }
    if (b->net->gradient) {
        m.noted = note_measured(b, output, m.value, m.counts);
        m.noted->count = m.count;
    }
    for (int k = 0; k < COUNT_OF(statistics); k++)
        if (same_text(statistics[k].name, output->stat)) {
            define_measure(b, output, statistics[k].build(&m));
            return;
        }
    fail(NB_COMPILER, "the schema's statistic '%s' is not in the table", output->stat);
}

void sample_output(Builder *b, const Output *output) {
    if (!output->of)
        return;
    if (output->section == SECTION_RECORD)
        record_samples(b, output, sampling_for(b, output->window, true),
                       present_sample(b, output).value);
    else if (output->section == SECTION_READOUT)
        add_readout(b, output);
    else if (output->is_of_spikes)
        sample_spike_shape(b, output);
    else if (same_text(output->stat, "final"))
        measure_final(b, output);
    else if (same_text(output->stat, "corr"))
        add_correlation(b, output);
    else
        measure_samples(b, output);
}

void sample_outputs(Builder *b) {
    FOR_EACH (output, b->net->outputs)
        sample_output(b, output);
}
