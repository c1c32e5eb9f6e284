/* The stages that sample expressions at the start of a tick: one for each window. */
#include "core/tick/builder.h"

#include <math.h>

Sampling *sampling_for(Builder *b, Window window, bool is_record) {
    FOR_EACH (known, b->samplings)
        if (known->is_record == is_record && !memcmp(&known->window, &window, sizeof window))
            return known;
    Sampling *sampling = add_sampling(b, window, is_record);
    PUSH(b->arena, b->samplings, sampling);
    return sampling;
}

Sampling *add_sampling(Builder *b, Window window, bool is_record) {
    Graph *g = b->g;
    Sampling *sampling = NEW(b->arena, Sampling);
    Stage *stage = add_stage(b, &b->tick->stages, is_record ? "Record" : "Sample for measures");
    *sampling = (Sampling){window, is_record, stage};
    Node *guard = is_due(g, &sampling->window);
    guard = is_record ? both(g, guard, builtin(g, &RECORDING)) : guard;
    stage->guard = is_constant(guard, 1) ? NULL : guard;
    stage->is_output = true;
    return sampling;
}

static Node *is_kept_element(Builder *b, const Output *output) {
    return is_kept(b, neuron_position(b, output, output->neurons));
}

/* A projection's total may skip only whole targets. */
static Node *total_across(Builder *b, const Output *output, Node *value) {
    Node *kept = is_kept_element(b, output);
    if (output->synapses) {
        value = choose(b->g, kept, value, number(b->g, 0));
        kept = has_chosen_target(b, output);
    }
    return intern(b->g, (Node){OP_TOTAL, TYPE_DOUBLE, .subject = output,
                               .operands = {as_double(b->g, value), kept},
                               .own_traits = ON_STATE | ON_SIMULATION});
}

Node *sample_across(Builder *b, const Output *output, Node *value) {
    Graph *g = b->g;
    if (!output->across)
        return value;
    Node *total = total_across(b, output, value);
    if (output->across == ACROSS_SUM)
        return total;
    return divide(g, total,
                  has_absent_elements(output->group) || output->synapses
                      ? total_across(b, output, number(g, 1))
                      : number(g, (double)output->neurons.count));
}

/* A test that reads an input where it has no value lets a NaN in. */
Sample sample_of(Graph *g, Node *of, Node *when) {
    Sample sample = {or_nan_at_fault(g, of), truth(g, true)};
    if (!when)
        return sample;
    sample.counts = convert(g, when, TYPE_BOOL);
    if (when->traits & ON_INPUT) {
        Node *test = or_nan_at_fault(g, as_double(g, sample.counts));
        sample.counts = convert(g, test, TYPE_BOOL);
        sample.value = choose(g, equal(g, test, test), sample.value, number(g, NAN));
    }
    return sample;
}

Sample present_sample(Builder *b, const Output *output) {
    return sample_of(b->g, with_delay_lines(b, output->of), with_delay_lines(b, output->when));
}

Clause *sampled_clause(Builder *b, Sampling *sampling, const Output *output, Node **value) {
    *value = sample_across(b, output, *value);
    if (!output->group || output->across)
        return add_clause(b, sampling->stage, NULL, NULL);
    Node *kept = is_kept_element(b, output);
    kept = output->synapses ? both(b->g, has_chosen_target(b, output), kept) : kept;
    Clause *clause = add_clause(b, sampling->stage, output->group, kept);
    clause->synapses = output->synapses;
    clause->neurons = output->neurons.items ? &output->neurons : NULL;
    return clause;
}

/* The place of the clause's element among the result's. */
Node *result_position(Builder *b, const Output *output) {
    if (!output->group || output->across)
        return number(b->g, 0);
    return as_double(b->g, neuron_position(b, output, output->neurons));
}

Node *is_first_sample(Builder *b, Window window) {
    return equal(b->g, builtin(b->g, &TICK), number(b->g, (double)window.from));
}
