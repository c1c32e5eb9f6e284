/* Measures of the shape of spikes, which look at every sample. Times are in ticks. */
#include "core/tick/builder.h"

#include <math.h>

/* The samples since the last spike; note_spikes() takes their extreme and starts anew. */
static void follow_extreme(Builder *b, const Output *output, Clause *clause, Node *value) {
    bool is_peak = same_text(output->stat, "peak");
    Variable *extreme =
        add_memory(b, output, "extreme", value->type, is_peak ? -INFINITY : INFINITY);
    assign(b, clause, extreme, apply2(b->g, is_peak ? OP_MAX : OP_MIN, current(b, extreme), value));
    map_put(&b->extremes, output, extreme);
}

/* The sample before the window's first is NaN, and so is the start of a stay that is under way. */
static void time_stays(Builder *b, const Output *output, Stage *stage, Clause *clause,
                       Node *value) {
    Graph *g = b->g;
    Variable *previous = add_memory(b, output, "previous", value->type, NAN);
    Variable *start = add_accumulator(b, output, "start", NAN);
    Variable *sum = add_accumulator(b, output, "sum", 0);
    Variable *count = add_accumulator(b, output, "count", 0);
    Node *level = number(g, output->level), *before = current(b, previous);
    Node *was_above = less(g, level, before), *is_above = less(g, level, value);
    Node *crosses = choose(g, is_above, opposite(g, was_above), was_above);
    Clause *crossing = add_clause(b, stage, output->group,
                                  clause->guard ? both(g, clause->guard, crosses) : crosses);
    crossing->neurons = clause->neurons;
    Node *now = as_double(g, value);
    Node *ago = divide(g, subtract(g, now, level), subtract(g, now, as_double(g, before)));
    Node *time = subtract(g, builtin(g, &TICK), ago), *began = current(b, start);
    Node *ends = both(g, was_above, equal(g, began, began));
    add_assign(b, crossing, (Assign){sum, subtract(g, time, began), UPDATE_ADD, .when = ends});
    add_assign(b, crossing, (Assign){count, number(g, 1), UPDATE_ADD, .when = ends});
    add_assign(b, crossing, (Assign){start, time, .when = is_above});
    assign(b, clause, previous, value);
    define_measure(b, output,
                   times(g, divide(g, result_item(b, sum), result_item(b, count)), b->net->dt));
}

void sample_spike_shape(Builder *b, const Output *output) {
    Sampling *sampling = sampling_for(b, output->window, false);
    Node *value = present_sample(b, output).value;
    value = is_floating(value->type) ? value : as_real(b->g, value);
    Clause *clause = sampled_clause(b, sampling, output, &value);
    if (same_text(output->stat, "half_width"))
        time_stays(b, output, sampling->stage, clause, value);
    else
        follow_extreme(b, output, clause, value);
}
