/* What outputs share: picking neurons and simulations, accumulators, and the arrays of results. */
#include "core/base/convert.h"
#include "core/kernel/launch.h"
#include "core/tick/builder.h"

#include <math.h>
#include <stdlib.h>

/* A neuron's place among those kept, or -1. */
Node *neuron_position(Builder *b, const Output *output, Selection neurons) {
    const Group *group = output->group;
    Node *element = element_index(b->g, group);
    if (!neurons.items)
        return output->synapses ? synapse_position(b, output) : element;
    Node *known = map_get(&b->positions, neurons.items);
    if (known)
        return known;
    int32_t *positions = NEW_ARRAY(b->arena, int32_t, group->size);
    for (int64_t n = 0; n < group->size; n++)
        positions[n] = -1;
    for (int64_t k = 0; k < neurons.count; k++)
        positions[neurons.items[k]] = (int32_t)k;
    const char *name = formatted(b->arena, "%s:neurons", output->name);
    known = load_item(b->net, add_table(b->net, name, TYPE_INT, positions, group->size), element);
    map_put(&b->positions, neurons.items, known);
    return known;
}

static int compare_pairs(const void *a, const void *b) {
    double x = *(const double *)a, y = *(const double *)b;
    return (x > y) - (x < y);
}

/* The simulation's place among those listed, or -1: a binary search, once in a launch. The table
 * has room for those that are not held, so that all slices share one kernel. */
Node *simulation_row(Builder *b, const Output *output, Selection simulations) {
    Graph *g = b->g;
    if (!simulations.items)
        return builtin(g, &ROW);
    int64_t count = output->listed_simulations;
    double *pairs = NEW_ARRAY(b->arena, double, 2 * count);
    for (int64_t k = 0; k < count; k++) {
        pairs[2 * k] = k < simulations.count ? (double)simulations.items[k] : INFINITY;
        pairs[2 * k + 1] = (double)k;
    }
    qsort(pairs, (size_t)count, 2 * sizeof(double), compare_pairs);
    const char *name = formatted(b->arena, "%s:simulations", output->name);
    const Variable *table = add_table(b->net, name, TYPE_DOUBLE, pairs, 2 * count);
    Node *at = number(g, 0), *own = b->net->simulation;
    for (int64_t left = count; left > 1; left -= left / 2) {
        int64_t half = left / 2;
        Node *middle = plus(g, at, 2 * (double)half);
        at = choose(g, at_most(g, load_item(b->net, table, middle), own), middle, at);
    }
    return choose(g, equal(g, load_item(b->net, table, at), own),
                  load_item(b->net, table, plus(g, at, 1)), number(g, -1));
}

Node *simulation_count(Builder *b, const Output *output) {
    return output->simulations.items ? stored_number(b->net, (double)output->simulations.count)
                                     : builtin(b->g, &HELD);
}

Node *is_kept(Builder *b, Node *position) {
    if (position->op == OP_ELEMENT || position->op == OP_BUILTIN)
        return truth(b->g, true);
    return at_most(b->g, typed_constant(b->g, position->type, 0), position);
}

/* Has an item for each element of the result. */
Variable *add_accumulator(Builder *b, const Output *output, const char *what, double initial) {
    const Group *group = output->across ? NULL : output->group;
    Variable *accumulator = add_carried(b, output->name, what, TYPE_DOUBLE, group, initial);
    if (group && (output->neurons.items || output->synapses)) {
        accumulator->position = neuron_position(b, output, output->neurons);
        accumulator->size = output->neurons.count;
    }
    return accumulator;
}

/* One that holds earlier samples as they are, for a test or another stage to read. */
Variable *add_memory(Builder *b, const Output *output, const char *what, Type type,
                     double initial) {
    Variable *memory = add_accumulator(b, output, what, initial);
    memory->type = type;
    memory->steers = true;
    return memory;
}

Node *result_item(Builder *b, const Variable *accumulator) {
    return load_item(b->net, accumulator, builtin(b->g, &ITEM));
}

Variable *add_result(Builder *b, const char *name, Kind kind, Shape elements) {
    Variable *result =
        add_variable(b->net, (Variable){name, kind, TYPE_DOUBLE, .per_simulation = true});
    result->size = shape_items(&elements);
    add_dimension(&result->shape, "simulation", b->net->held);
    for (int d = 0; d < elements.ndim; d++)
        add_dimension(&result->shape, elements.dims[d], elements.extents[d]);
    return result;
}

static void declare_measure(Builder *b, const Output *output) {
    Variable *result = add_result(b, output->name, KIND_MEASURE, measure_shape(b->net, output));
    result->output = output;
    if (output->group && is_projection(output->group) && !output->across && !output->synapses)
        result->group = output->group;
    map_put(&b->results, output, result);
}

/* Hosts list measures in this order, as in a table's columns: each population's spikes first. */
void declare_measures(Builder *b) {
    FOR_EACH (population, b->net->populations)
        FOR_EACH (output, b->net->outputs)
            if (output->section == SECTION_MEASURE && output->is_of_spikes &&
                output->group == population)
                declare_measure(b, output);
    FOR_EACH (output, b->net->outputs)
        if (output->section == SECTION_MEASURE && !output->is_of_spikes)
            declare_measure(b, output);
    FOR_EACH (score, b->net->scores)
        declare_measure(b, score);
}

void define_measure(Builder *b, const Output *output, Node *value) {
    Graph *g = b->g;
    Variable *result = map_get(&b->results, output);
    if (has_absent_elements(result->group)) {
        Node *exists = intern(g, (Node){OP_EXISTS, TYPE_BOOL, .group = result->group});
        value = choose(g, exists, value, number(g, 0));
    } else if (output->synapses && !output->across) {
        Node *exists = at_chosen_synapse(b, output, number(g, 1), builtin(g, &ITEM));
        value = choose(g, convert(g, exists, TYPE_BOOL), value, number(g, 0));
    }
    Node *is_sound = equal(g, current(b, b->net->status), integer(g, 0));
    result->value = choose(g, is_sound, value, number(g, NAN));
}

Measured *note_measured(Builder *b, const Output *output, Node *sample, Node *counts) {
    Measured *measured = NEW(b->arena, Measured);
    *measured = (Measured){output, sample, .counts = counts};
    if (output->group)
        measured->position = neuron_position(b, output, output->neurons);
    PUSH(b->arena, b->tick->measured, measured);
    return measured;
}

Node *is_due(Graph *g, const Window *window) {
    if (window->from == 0 && window->to == MAX_TICKS && window->every == 1)
        return truth(g, true);
    return intern(g, (Node){OP_DUE, TYPE_BOOL, .subject = window, .own_traits = ON_TICK});
}

Node *sample_row(Graph *g, const Window *window) {
    return as_double(
        g, intern(g, (Node){OP_SAMPLE, TYPE_INT, .subject = window, .own_traits = ON_TICK}));
}

Record *add_record(Builder *b, const Output *output, Type type, int64_t sample_items) {
    if (b->tick->sinks.records.count == MAX_RECORDS)
        refuse(output->entry.place, "this is record %d; the limit is %d", MAX_RECORDS + 1,
               MAX_RECORDS);
    Record *record = NEW(b->arena, Record);
    *record =
        (Record){.output = output,
                 .samples = add_variable(
                     b->net, (Variable){.name = output->name, .kind = KIND_RECORD, .type = type}),
                 .sample_bytes = size_mul(sample_items, dtype_size(dtype_of(type)))};
    record->samples->slot = b->tick->sinks.records.count;
    PUSH(b->arena, b->tick->sinks.records, record);
    return record;
}
