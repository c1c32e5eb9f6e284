/* `final`, which is worked out from the arrays when it is read, and costs a tick nothing. */
#include "core/tick/builder.h"

#include <math.h>

static Node *over_neurons(Graph *g, const Group *population, int64_t count, Node *neuron,
                          Node *value) {
    return reduce_over(g, OP_ADD, count, at_element(g, population, value, neuron));
}

static Node *over_synapses(Graph *g, const Group *projection, Node *value) {
    return over_neurons(g, projection->to, projection->to->size, builtin(g, &NTH),
                        sum_over(g, projection, value));
}

/* The neuron at a place among those kept. */
static Node *kept_neuron(Builder *b, const Output *output, Node *place) {
    Selection kept = output->neurons;
    if (!kept.items)
        return place;
    int32_t *neurons = NEW_ARRAY(b->arena, int32_t, kept.count);
    for (int64_t k = 0; k < kept.count; k++)
        neurons[k] = (int32_t)kept.items[k];
    const char *name = formatted(b->arena, "%s:kept", output->name);
    return load_item(b->net, add_table(b->net, name, TYPE_INT, neurons, kept.count), place);
}

static Node *over_kept_synapses(Builder *b, const Output *output, Node *value) {
    Graph *g = b->g;
    if (!output->synapses)
        return over_synapses(g, output->group, value);
    return reduce_over(g, OP_ADD, output->pairs.count,
                       at_chosen_synapse(b, output, value, builtin(g, &NTH)));
}

static Node *across_elements(Builder *b, const Output *output, Node *value) {
    Graph *g = b->g;
    const Group *group = output->group;
    int64_t count = output->neurons.count;
    Node *total =
        is_projection(group)
            ? over_kept_synapses(b, output, value)
            : over_neurons(g, group, count, kept_neuron(b, output, builtin(g, &NTH)), value);
    if (output->across == ACROSS_SUM)
        return total;
    return has_absent_elements(group) || output->synapses
               ? divide(g, total, over_kept_synapses(b, output, number(g, 1)))
               : over(g, total, (double)count);
}

void measure_final(Builder *b, const Output *output) {
    Graph *g = b->g;
    Sample sample = sample_of(g, between_ticks(b, output->of), between_ticks(b, output->when));
    Node *value = choose(g, sample.counts, widened(g, sample.value), number(g, NAN));
    if (output->across)
        value = across_elements(b, output, value);
    else if (output->synapses)
        value = at_chosen_synapse(b, output, value, builtin(g, &ITEM));
    else if (output->group && !is_projection(output->group))
        value = at_element(g, output->group, value, kept_neuron(b, output, builtin(g, &ITEM)));
    if (b->net->gradient) {
        sample = present_sample(b, output);
        note_measured(b, output, sample_across(b, output, sample.value), sample.counts);
    }
    define_measure(b, output, value);
}
