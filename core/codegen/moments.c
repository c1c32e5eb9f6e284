/* Readouts and correlations. The kernel writes a launch's samples, shifted by the window's first
 * and with a 1 behind; a matrix product then adds them to the window's moments. */
#include "core/codegen/lower.h"

/* Enough rows for the product to be efficient, but not many times the moments' own size. */
enum { FEWEST_ROWS = 32, MOST_ROWS = 256 };

static Variable *add_matrix(Program *p, const char *name, const char *what, Kind kind,
                            int64_t size) {
    return add_variable(p->net,
                        (Variable){formatted(p->arena, "%s:%s", name, what), kind, TYPE_DOUBLE,
                                   size, .per_simulation = true, .in_place = true,
                                   .value = kind == KIND_CARRIED ? number(p->g, 0) : NULL});
}

static Node *sample_item(Program *p, const Gather *gather, const Sampling *sampling, Node *column) {
    Graph *g = p->g;
    return add(g, times(g, as_double(g, sampling->number), (double)gather->width), column);
}

static void gather_column(Program *p, const Gather *gather, const Sampling *sampling, Block *block,
                          Node *column, Node *value) {
    Graph *g = p->g;
    Node *is_first = is_first_sample(p, gather->window);
    value = as_double(g, value);
    Node *origin = choose(g, is_first, value, load_item(p->net, gather->shift, column));
    add_assign(p, block, (Assign){gather->shift, value, .index = column, .when = is_first});
    add_assign(p, block,
               (Assign){gather->samples, subtract(g, value, origin),
                        .index = sample_item(p, gather, sampling, column)});
}

static Gather *add_gather(Program *p, const Output *output, const char *name, Window window) {
    Graph *g = p->g;
    int64_t features = shape_items(&output->elements);
    int64_t targets = output->target ? output->target->columns : 0, width = features + targets + 1;
    Gather *gather = NEW(p->arena, Gather);
    *gather = (Gather){window, width, .capacity = min64(max64(4 * width, FEWEST_ROWS), MOST_ROWS)};
    gather->samples = add_matrix(p, name, "samples", KIND_WORKSPACE, gather->capacity * width);
    gather->moments = add_matrix(p, name, "moments", KIND_CARRIED, size_mul(width, width));
    gather->shift = add_matrix(p, name, "shift", KIND_CARRIED, width - 1);
    PUSH(p->arena, p->gathers, gather);

    Sampling *sampling = sampling_for(p, window, false);
    Node *value = NULL;
    Block *block = sampled_block(p, sampling, output, &value);
    gather_column(p, gather, sampling, block, result_position(p, output), value);
    block = new_block(p, BLOCK_TEAM, NULL, NULL);
    PUSH(p->arena, sampling->late, block);
    for (int64_t column = 0; column < targets; column++) {
        Node *target = read_input(p->net, output->target, NULL, number(g, (double)column));
        gather_column(p, gather, sampling, block, number(g, (double)(features + column)),
                      or_nan_at_fault(p, target));
    }
    Node *last = sample_item(p, gather, sampling, number(g, (double)width - 1));
    add_assign(p, block, (Assign){gather->samples, number(g, 1), .index = last});
    return gather;
}

static Node *moment(Program *p, const Gather *gather, Node *a, Node *b) {
    return load_item(p->net, gather->moments, add(p->g, times(p->g, a, (double)gather->width), b));
}

/* Times the number of samples. */
static Node *covariance(Program *p, const Gather *gather, Node *a, Node *b) {
    Graph *g = p->g;
    Node *one = number(g, (double)gather->width - 1);
    Node *means = multiply(g, moment(p, gather, a, one), moment(p, gather, b, one));
    return subtract(g, moment(p, gather, a, b), divide(g, means, moment(p, gather, one, one)));
}

void lower_correlation(Program *p, const Output *output) {
    Graph *g = p->g;
    const Gather *gather = add_gather(p, output, output->name, output->window);
    int64_t neurons = output->neurons.count;
    Node *item = named(g, NAMED_ITEM);
    Node *a = floored(g, over(g, item, (double)neurons)), *b = whole_modulo(g, item, neurons);
    Node *spread = multiply(g, apply1(g, OP_SQRT, covariance(p, gather, a, a)),
                            apply1(g, OP_SQRT, covariance(p, gather, b, b)));
    Node *value = divide(g, covariance(p, gather, a, b), spread);
    Shape shape = output->elements;
    add_dimension(&shape, dimension_name(p->net, output->name, "other"), neurons);
    add_measure(p, output, shape, minimum(g, maximum(g, value, number(g, -1)), number(g, 1)));
}

static Variable *add_readout_array(Program *p, const Output *output, const char *what,
                                   Shape shape) {
    Variable *array =
        add_result(p, formatted(p->arena, "%s.%s", output->name, what), KIND_READOUT, shape);
    array->output = output;
    return array;
}

void lower_readout(Program *p, const Output *output) {
    const char *name = output->name;
    int64_t features = shape_items(&output->elements), targets = output->target->columns;
    Readout *readout = NEW(p->arena, Readout);
    readout->output = output;
    readout->train = add_gather(p, output, formatted(p->arena, "%s.train", name), output->window);
    if (output->test.every)
        readout->test = add_gather(p, output, formatted(p->arena, "%s.test", name), output->test);
    Shape shape = {0};
    add_dimension(&shape, dimension_name(p->net, name, "lambda"), output->lambda_count);
    readout->train_error = add_readout_array(p, output, "train_error", shape);
    readout->test_error = add_readout_array(p, output, "test_error", shape);
    add_dimension(&shape, dimension_name(p->net, name, "feature"), features + 1);
    add_dimension(&shape, dimension_name(p->net, name, "column"), targets);
    readout->weights = add_readout_array(p, output, "weights", shape);
    int64_t bytes = readout_workspace_bytes(p->net->held, features, targets);
    readout->workspace = add_matrix(p, name, "workspace", KIND_WORKSPACE,
                                    divide_up(divide_up(bytes, sizeof(double)), p->net->held));
    PUSH(p->arena, p->readouts, readout);
}
