/* What outputs share: picking neurons and simulations, accumulators, and the arrays of results. */
#include "core/base/convert.h"
#include "core/codegen/lower.h"
#include "core/kernel/launch.h"

#include <math.h>
#include <stdlib.h>

/* A neuron's place among those kept, or -1. */
Node *neuron_position(Program *p, const Output *output, Selection neurons) {
    const Group *group = output->group;
    Node *element = element_index(p->g, group);
    if (!neurons.items)
        return element;
    Node *known = map_get(&p->positions, neurons.items);
    if (known)
        return known;
    int32_t *positions = NEW_ARRAY(p->arena, int32_t, group->size);
    for (int64_t n = 0; n < group->size; n++)
        positions[n] = -1;
    for (int64_t k = 0; k < neurons.count; k++)
        positions[neurons.items[k]] = (int32_t)k;
    const char *name = formatted(p->arena, "%s:neurons", output->name);
    known = load_item(p->net, add_table(p->net, name, TYPE_INT, positions, group->size), element);
    map_put(&p->positions, neurons.items, known);
    return known;
}

static int compare_pairs(const void *a, const void *b) {
    double x = *(const double *)a, y = *(const double *)b;
    return (x > y) - (x < y);
}

/* The simulation's place among those listed, or -1: a binary search, once in a launch. The table
 * has room for those that are not held, so that all slices share one kernel. */
Node *simulation_row(Program *p, const Output *output, Selection simulations) {
    Graph *g = p->g;
    if (!simulations.items)
        return named(g, NAMED_OWN);
    int64_t count = output->listed_simulations;
    double *pairs = NEW_ARRAY(p->arena, double, 2 * count);
    for (int64_t k = 0; k < count; k++) {
        pairs[2 * k] = k < simulations.count ? (double)simulations.items[k] : INFINITY;
        pairs[2 * k + 1] = (double)k;
    }
    qsort(pairs, (size_t)count, 2 * sizeof(double), compare_pairs);
    const char *name = formatted(p->arena, "%s:simulations", output->name);
    const Variable *table = add_table(p->net, name, TYPE_DOUBLE, pairs, 2 * count);
    Node *at = number(g, 0), *own = p->net->simulation;
    for (int64_t left = count; left > 1; left -= left / 2) {
        int64_t half = left / 2;
        Node *middle = plus(g, at, 2 * (double)half);
        at = choose(g, at_most(g, load_item(p->net, table, middle), own), middle, at);
    }
    return choose(g, equal(g, load_item(p->net, table, at), own),
                  load_item(p->net, table, plus(g, at, 1)), number(g, -1));
}

Node *simulation_count(Program *p, const Output *output) {
    return output->simulations.items ? stored_number(p->net, (double)output->simulations.count)
                                     : named(p->g, NAMED_HELD);
}

Node *is_kept(Program *p, Node *position) {
    if (position->op == OP_ELEMENT || position->op == OP_NAMED)
        return truth(p->g, true);
    return at_most(p->g, typed_constant(p->g, position->type, 0), position);
}

/* Has an item for each element of the result. */
Variable *add_accumulator(Program *p, const Output *output, const char *what, double initial) {
    const Group *group = output->across ? NULL : output->group;
    const char *name = formatted(p->arena, "%s:%s", output->name, what);
    Variable *accumulator = add_carried(p, name, TYPE_DOUBLE, group, initial);
    if (group && output->neurons.items) {
        accumulator->position = neuron_position(p, output, output->neurons);
        accumulator->size = output->neurons.count;
    }
    return accumulator;
}

Node *result_item(Program *p, const Variable *accumulator) {
    return load_item(p->net, accumulator, named(p->g, NAMED_ITEM));
}

Variable *add_result(Program *p, const char *name, Kind kind, Shape elements) {
    Variable *result =
        add_variable(p->net, (Variable){name, kind, TYPE_DOUBLE, .per_simulation = true});
    result->size = shape_items(&elements);
    add_dimension(&result->shape, "simulation", p->net->held);
    for (int d = 0; d < elements.ndim; d++)
        add_dimension(&result->shape, elements.dims[d], elements.extents[d]);
    return result;
}

void add_measure(Program *p, const Output *output, Shape elements, Node *value) {
    Graph *g = p->g;
    Variable *result = add_result(p, output->name, KIND_MEASURE, elements);
    if (output->group && is_projection(output->group) && !output->across) {
        result->group = output->group;
        value = choose(g, synapse_exists(p, output->group), value, number(g, 0));
    }
    Node *is_sound = equal(g, current(p, p->net->status), integer(g, 0));
    result->value = choose(g, is_sound, value, number(g, NAN));
    result->output = output;
}

Record *add_record(Program *p, const Output *output, Type type, int64_t sample_items) {
    if (p->records.count == MAX_RECORDS)
        refuse(output->entry.place, "this is record %d; the limit is %d", MAX_RECORDS + 1,
               MAX_RECORDS);
    Record *record = NEW(p->arena, Record);
    *record =
        (Record){.output = output,
                 .samples = add_variable(
                     p->net, (Variable){.name = output->name, .kind = KIND_RECORD, .type = type}),
                 .sample_bytes = size_mul(sample_items, dtype_size(dtype_of(type)))};
    record->samples->slot = p->records.count;
    PUSH(p->arena, p->records, record);
    return record;
}
