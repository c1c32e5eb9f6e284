/* Outputs that sample an expression at the start of a tick. */
#include "core/codegen/lower.h"

#include <math.h>

/* As samples_before(), for the launch's first tick. */
static Node *samples_so_far(Program *p, Window window) {
    Graph *g = p->g;
    Node *end = minimum(g, named(g, NAMED_FIRST_TICK), number(g, (double)window.to));
    Node *span = maximum(g, plus(g, end, (double)-window.from), number(g, 0));
    return apply1(g, OP_CEIL, over(g, span, (double)window.every));
}

/* Counts from sample to sample, so that no tick has to divide. */
static Node *start_counting(Program *p, Sampling *sampling) {
    Graph *g = p->g;
    Window window = sampling->window;
    Variable *next = add_counter(p, "next_sample"), *count = add_counter(p, "samples");
    Node *first =
        plus(g, times(g, samples_so_far(p, window), (double)window.every), (double)window.from);
    assign(p, p->counters_start, next, ticks_until(p, first));
    assign(p, p->counters_start, count, integer(g, 0));
    sampling->number = current(p, count);
    sampling->moving_on = new_block(p, BLOCK_TEAM, NULL, NULL);
    assign(p, sampling->moving_on, count, add(g, sampling->number, integer(g, 1)));
    assign(p, sampling->moving_on, next,
           add(g, current(p, next), integer(g, min64(window.every, BEYOND_LAUNCH))));
    Node *k = named(g, NAMED_K), *is_due = equal(g, k, current(p, next));
    if (window.to == MAX_TICKS)
        return is_due;
    return both(g, is_due, less(g, k, ticks_until(p, number(g, (double)window.to))));
}

Sampling *sampling_for(Program *p, Window window, bool is_record) {
    FOR_EACH (known, p->samplings)
        if (known->is_record == is_record && !memcmp(&known->window, &window, sizeof window))
            return known;
    Graph *g = p->g;
    Sampling *sampling = NEW(p->arena, Sampling);
    *sampling = (Sampling){window, is_record, .number = named(g, NAMED_K)};
    bool is_every_tick = window.from == 0 && window.to == MAX_TICKS && window.every == 1;
    Node *is_due = is_every_tick ? truth(g, true) : start_counting(p, sampling);
    sampling->stage = add_stage(p, p->sampling, NULL,
                                is_record ? both(g, is_due, named(g, NAMED_RECORDING)) : is_due);
    PUSH(p->arena, p->samplings, sampling);
    return sampling;
}

static Block *neuron_block(Program *p, Sampling *sampling, const Output *output) {
    const Group *group = output->group;
    Block *block = is_projection(group)
                       ? new_block(p, BLOCK_NEURONS, group->to, NULL)
                       : new_block(p, BLOCK_NEURONS, group,
                                   is_kept(p, neuron_position(p, output, output->neurons)));
    block->neurons = output->neurons.items ? &output->neurons : NULL;
    PUSH(p->arena, sampling->early, block);
    return block;
}

static Node *total_across(Program *p, Sampling *sampling, const Output *output, Node *value) {
    Variable *total =
        add_local(p, formatted(p->arena, "%s:total", output->name), TYPE_DOUBLE, NULL);
    assign(p, add_block(p, sampling->stage, BLOCK_TEAM, NULL, NULL), total, number(p->g, 0));
    value = as_double(p->g, value);
    if (is_projection(output->group))
        value = sum_over(p->g, output->group, value);
    add_assign(p, neuron_block(p, sampling, output), (Assign){total, value, .mode = MODE_ADD});
    PUSH(p->arena, sampling->totals, total);
    return current(p, total);
}

static Node *reduced(Program *p, Sampling *sampling, const Output *output, Node *value) {
    Graph *g = p->g;
    Node *total = total_across(p, sampling, output, value);
    if (output->across == ACROSS_SUM)
        return total;
    return divide(g, total,
                  output->group->connect == CONNECT_WHEN
                      ? total_across(p, sampling, output, number(g, 1))
                      : number(g, (double)output->neurons.count));
}

/* Gives the block that runs for each element of the result, and the value that it samples. */
Block *sampled_block(Program *p, Sampling *sampling, const Output *output, Node **value) {
    *value = or_nan_at_fault(p, lowered(p, output->of));
    if (output->group && output->across)
        *value = reduced(p, sampling, output, *value);
    if (!output->group || output->across) {
        PUSH(p->arena, sampling->late, new_block(p, BLOCK_TEAM, NULL, NULL));
        return sampling->late.items[sampling->late.count - 1];
    }
    Block *block = neuron_block(p, sampling, output);
    return is_projection(output->group) ? add_block(p, block, BLOCK_INCOMING, output->group, NULL)
                                        : block;
}

/* The place of the block's element among the result's. */
Node *result_position(Program *p, const Output *output) {
    if (!output->group || output->across)
        return number(p->g, 0);
    return as_double(p->g, neuron_position(p, output, output->neurons));
}

Node *is_first_sample(Program *p, Window window) {
    return equal(p->g, named(p->g, NAMED_TICK), number(p->g, (double)window.from));
}

static void lower_record(Program *p, const Output *output) {
    Graph *g = p->g;
    Sampling *sampling = sampling_for(p, output->window, true);
    int64_t elements = shape_items(&output->elements);
    Record *record = add_record(p, output, g->real, size_mul(output->simulations.count, elements));
    record->needs_zeros = output->group && output->group->connect == CONNECT_WHEN;
    Node *value = NULL, *row = simulation_row(p, output, output->simulations);
    Block *block = sampled_block(p, sampling, output, &value);
    Node *rows = simulation_count(p, output);
    Node *in_sample = add(g, times(g, row, (double)elements), result_position(p, output));
    Node *before = multiply(g, as_double(g, sampling->number), times(g, rows, (double)elements));
    add_assign(p, block,
               (Assign){record->samples, value, .index = add(g, before, in_sample),
                        .when = is_kept(p, row)});
}

typedef struct Measure {
    Program *p;
    const Output *output;
    Block *block;
    Node *count; /* of the samples so far, when the result is asked for */
} Measure;

static Node *summed(const Measure *m, const char *what, Node *value) {
    Variable *sum = add_accumulator(m->p, m->output, what, 0);
    assign(m->p, m->block, sum, add(m->p->g, current(m->p, sum), value));
    return result_item(m->p, sum);
}

/* Sums are taken about the first sample, so that a small spread about -65 survives. */
static Node *deviation(const Measure *m, Node *value) {
    Program *p = m->p;
    Graph *g = p->g;
    Variable *shift = add_accumulator(p, m->output, "shift", 0);
    Node *origin = choose(g, is_first_sample(p, m->output->window), value, current(p, shift));
    assign(p, m->block, shift, origin);
    Node *off = subtract(g, value, origin);
    Node *mean = divide(g, summed(m, "sum", off), m->count);
    Node *mean_square = divide(g, summed(m, "squares", multiply(g, off, off)), m->count);
    return apply1(g, OP_SQRT,
                  maximum(g, subtract(g, mean_square, multiply(g, mean, mean)), number(g, 0)));
}

static Node *extreme(const Measure *m, Node *value, Op op) {
    Graph *g = m->p->g;
    Variable *best =
        add_accumulator(m->p, m->output, op_info[op].name, op == OP_MIN ? INFINITY : -INFINITY);
    assign(m->p, m->block, best, apply2(g, op, current(m->p, best), value));
    return choose(g, less(g, number(g, 0), m->count), result_item(m->p, best), number(g, NAN));
}

static Node *statistic(const Measure *m, Node *value) {
    switch (m->output->stat) {
    case STAT_SUM: return summed(m, "sum", value);
    case STAT_MEAN: return divide(m->p->g, summed(m, "sum", value), m->count);
    case STAT_STD: return deviation(m, value);
    case STAT_MIN: return extreme(m, value, OP_MIN);
    case STAT_MAX: return extreme(m, value, OP_MAX);
    default: break;
    }
    Variable *last = add_accumulator(m->p, m->output, "last", NAN);
    assign(m->p, m->block, last, value);
    return result_item(m->p, last);
}

static void lower_measure(Program *p, const Output *output) {
    Node *value = NULL;
    Block *block = sampled_block(p, sampling_for(p, output->window, false), output, &value);
    Measure measure = {p, output, block, samples_so_far(p, output->window)};
    add_measure(p, output, output->elements, statistic(&measure, as_double(p->g, value)));
}

static void finish_sampling(Program *p, Sampling *sampling) {
    schedule(p, sampling->stage, sampling->early, false);
    FOR_EACH (total, sampling->totals)
        add_block(p, sampling->stage, BLOCK_TOTAL, NULL, NULL)->variable = total;
    FOR_EACH (block, sampling->late)
        PUSH(p->arena, sampling->stage->inner, block);
    if (sampling->moving_on)
        PUSH(p->arena, sampling->stage->inner, sampling->moving_on);
}

void lower_samples(Program *p) {
    FOR_EACH (output, p->net->outputs) {
        if (!output->of)
            continue;
        if (output->section == SECTION_RECORD)
            lower_record(p, output);
        else if (output->section == SECTION_READOUT)
            lower_readout(p, output);
        else if (output->stat == STAT_CORR)
            lower_correlation(p, output);
        else
            lower_measure(p, output);
    }
    FOR_EACH (sampling, p->samplings)
        finish_sampling(p, sampling);
}
