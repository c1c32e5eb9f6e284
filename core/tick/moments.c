/* Readouts and correlations. The kernel writes a launch's samples, shifted by the window's first
 * and with a 1 behind; a matrix product then adds them to the window's moments. A sample that does
 * not count is a row of zeros. */
#include "core/backend.h"
#include "core/tick/builder.h"

/* Enough rows for the product to be efficient, but not many times the moments' own size. */
enum { FEWEST_ROWS = 32, MOST_ROWS = 256 };

static Variable *add_matrix(Builder *b, const char *name, const char *what, Kind kind,
                            int64_t size) {
    return add_variable(b->net, (Variable){formatted(b->arena, "%s:%s", name, what), kind,
                                           TYPE_DOUBLE, size, .per_simulation = true,
                                           .value = kind == KIND_CARRIED ? number(b->g, 0) : NULL});
}

static Node *sample_item(Builder *b, const Gather *gather, const Sampling *sampling, Node *column) {
    Graph *g = b->g;
    return add(g, times(g, sample_row(g, &sampling->window), (double)gather->width), column);
}

static void gather_column(Builder *b, const Gather *gather, const Sampling *sampling,
                          Clause *clause, Node *column, Sample sample, Node *is_first) {
    Graph *g = b->g;
    Node *value = as_double(g, sample.value);
    Node *origin = choose(g, is_first, value, load_item(b->net, gather->shift, column));
    add_assign(b, clause, (Assign){gather->shift, value, .index = column, .when = is_first});
    add_assign(b, clause,
               (Assign){gather->samples,
                        choose(g, sample.counts, subtract(g, value, origin), number(g, 0)),
                        .index = sample_item(b, gather, sampling, column)});
}

static Node *is_first_to_count(Builder *b, const Sampling *sampling, const Output *output,
                               Node *counts) {
    Graph *g = b->g;
    Variable *begun = add_carried(b, output->name, "begun", TYPE_INT, NULL, 0);
    Node *has_begun = convert(g, current(b, begun), TYPE_BOOL);
    assign(b, add_clause(b, sampling->stage, NULL, NULL), begun, either(g, has_begun, counts));
    return both(g, counts, opposite(g, has_begun));
}

static Gather *add_gather(Builder *b, const Output *output, const char *name, Window window) {
    Graph *g = b->g;
    int64_t features = shape_items(&output->elements);
    int64_t targets = output->target ? output->target->columns : 0, width = features + targets + 1;
    Gather *gather = NEW(b->arena, Gather);
    *gather = (Gather){window, width, .capacity = min64(max64(4 * width, FEWEST_ROWS), MOST_ROWS)};
    gather->samples = add_matrix(b, name, "samples", KIND_WORKSPACE, gather->capacity * width);
    gather->moments = add_matrix(b, name, "moments", KIND_CARRIED, size_mul(width, width));
    gather->shift = add_matrix(b, name, "shift", KIND_CARRIED, width - 1);
    PUSH(b->arena, b->tick->sinks.gathers, gather);

    Sampling *sampling = sampling_for(b, window, false);
    Sample sample = present_sample(b, output);
    Node *is_first = output->when ? is_first_to_count(b, sampling, output, sample.counts)
                                  : is_first_sample(b, window);
    Clause *clause = sampled_clause(b, sampling, output, &sample.value);
    gather_column(b, gather, sampling, clause, result_position(b, output), sample, is_first);
    clause = add_clause(b, sampling->stage, NULL, NULL);
    for (int64_t column = 0; column < targets; column++) {
        Node *target = read_input(b->net, output->target, NULL, number(g, (double)column));
        gather_column(b, gather, sampling, clause, number(g, (double)(features + column)),
                      sample_of(g, target, NULL), is_first);
    }
    Node *last = sample_item(b, gather, sampling, number(g, (double)width - 1));
    add_assign(b, clause, (Assign){gather->samples, sample.counts, .index = last});
    return gather;
}

static Node *moment(Builder *b, const Gather *gather, Node *x, Node *y) {
    return load_item(b->net, gather->moments, add(b->g, times(b->g, x, (double)gather->width), y));
}

/* Times the number of samples. */
static Node *covariance(Builder *b, const Gather *gather, Node *x, Node *y) {
    Graph *g = b->g;
    Node *one = number(g, (double)gather->width - 1);
    Node *means = multiply(g, moment(b, gather, x, one), moment(b, gather, y, one));
    return subtract(g, moment(b, gather, x, y), divide(g, means, moment(b, gather, one, one)));
}

static void note_moments(Builder *b, const Output *output, const Gather *gather) {
    Graph *g = b->g;
    Sample sample = present_sample(b, output);
    Measured *noted = note_measured(b, output, sample.value, sample.counts);
    Node *item = builtin(g, &ITEM), *one = number(g, (double)gather->width - 1);
    noted->mean = add(g, load_item(b->net, gather->shift, item),
                      divide(g, moment(b, gather, item, one), moment(b, gather, one, one)));
    noted->squares = covariance(b, gather, item, item);
}

void add_correlation(Builder *b, const Output *output) {
    Graph *g = b->g;
    const Gather *gather = add_gather(b, output, output->name, output->window);
    int64_t neurons = output->neurons.count;
    Node *item = builtin(g, &ITEM);
    Node *x = floored(g, over(g, item, (double)neurons)), *y = whole_modulo(g, item, neurons);
    Node *spread = multiply(g, apply1(g, OP_SQRT, covariance(b, gather, x, x)),
                            apply1(g, OP_SQRT, covariance(b, gather, y, y)));
    Node *value = divide(g, covariance(b, gather, x, y), spread);
    define_measure(b, output, minimum(g, maximum(g, value, number(g, -1)), number(g, 1)));
    if (b->net->gradient)
        note_moments(b, output, gather);
}

static Variable *add_readout_array(Builder *b, const Output *output, const char *what,
                                   Shape shape) {
    Variable *array =
        add_result(b, formatted(b->arena, "%s.%s", output->name, what), KIND_READOUT, shape);
    array->output = output;
    return array;
}

void add_readout(Builder *b, const Output *output) {
    const char *name = output->name;
    int64_t features = shape_items(&output->elements), targets = output->target->columns;
    Readout *readout = NEW(b->arena, Readout);
    readout->output = output;
    readout->train = add_gather(b, output, formatted(b->arena, "%s.train", name), output->window);
    if (output->test.every)
        readout->test = add_gather(b, output, formatted(b->arena, "%s.test", name), output->test);
    Shape shape = {0};
    add_dimension(&shape, dimension_name(b->net, name, "lambda"), output->lambda_count);
    readout->train_error = add_readout_array(b, output, "train_error", shape);
    readout->test_error = add_readout_array(b, output, "test_error", shape);
    add_dimension(&shape, dimension_name(b->net, name, "feature"), features + 1);
    add_dimension(&shape, dimension_name(b->net, name, "column"), targets);
    readout->weights = add_readout_array(b, output, "weights", shape);
    int64_t bytes = readout_workspace_bytes(b->net->held, features, targets);
    readout->workspace = add_matrix(b, name, "workspace", KIND_WORKSPACE,
                                    divide_up(divide_up(bytes, sizeof(double)), b->net->held));
    PUSH(b->arena, b->tick->sinks.readouts, readout);
}
