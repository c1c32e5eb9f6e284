#include "core/model/terms.h"

#include "core/expr/rewrite.h"

#include <math.h>

/* Keeps 0.3 / 0.1 from falling short of 3. */
static const double TIME_SLACK = 1e-6;

const Builtin TICK = {"tick", TYPE_DOUBLE, ON_TICK};
const Builtin FIRST_SIMULATION = {"FIRST_SIMULATION", TYPE_DOUBLE, 0};
const Builtin HELD = {"HELD", TYPE_DOUBLE, 0};
const Builtin ROW = {"ROW", TYPE_DOUBLE, ON_SIMULATION};
const Builtin ITEM = {"ITEM", TYPE_DOUBLE, 0};
const Builtin EPOCH_TICK = {"EPOCH_TICK", TYPE_INT, ON_TICK};
const Builtin RECORDING = {"RECORDING", TYPE_BOOL, 0};
const Builtin NTH = {"nth", TYPE_DOUBLE, 0};
const Builtin EXCESS = {"x", TYPE_DOUBLE, ON_STATE};

Node *builtin(Graph *g, const Builtin *which) {
    return intern(g,
                  (Node){OP_BUILTIN, which->type, .subject = which, .own_traits = which->traits});
}

Node *present_time(Graph *g) {
    return intern(g, (Node){OP_TIME, TYPE_DOUBLE, .own_traits = ON_TICK});
}

double ticks_in(double time, double dt) {
    return floor(time / dt + 0.5 + TIME_SLACK);
}

Node *ticks_of(Network *net, Node *time) {
    Graph *g = net->g;
    return floored(g, plus(g, times(g, widened(g, time), 1 / net->dt), 0.5 + TIME_SLACK));
}

Node *whole_modulo(Graph *g, Node *a, int64_t n) {
    return subtract(g, a, times(g, floored(g, over(g, a, (double)n)), (double)n));
}

Node *element_index(Graph *g, const Group *group) {
    return intern(g, (Node){OP_ELEMENT, TYPE_INT, .group = group});
}

static Node *at_end(Graph *g, Op end, const Group *projection, Node *value) {
    if (!value->group)
        return value;
    return intern(g, (Node){end, value->type, projection, projection, .operands = {value}});
}

Node *at_source(Graph *g, const Group *projection, Node *value) {
    return at_end(g, OP_PRE, projection, value);
}

Node *at_target(Graph *g, const Group *projection, Node *value) {
    return at_end(g, OP_POST, projection, value);
}

Node *sum_over(Graph *g, const Group *projection, Node *term) {
    bool wired_apart = is_wired_apart(projection);
    return intern(g, (Node){OP_SUM, numeric_type(g, term), projection->to, projection,
                            .operands = {term}, .own_traits = wired_apart ? ON_SIMULATION : 0});
}

Node *population_sum(Graph *g, Node *value) {
    return intern(g,
                  (Node){OP_POPULATION_SUM, g->real, .subject = value->group,
                         .operands = {as_real(g, value)}, .own_traits = ON_STATE | ON_SIMULATION});
}

Node *at_element(Graph *g, const Group *group, Node *value, Node *index) {
    return intern(g, (Node){OP_AT, value->type, .subject = group, .operands = {value, index}});
}

Node *reduce_over(Graph *g, Op op, int64_t count, Node *term) {
    return intern(g, (Node){OP_REDUCE, TYPE_DOUBLE, .subject = &op_info[op],
                            .number = (double)count, .operands = {as_double(g, term)}});
}

Node *time_of_stop(Network *net, Node *tick) {
    return times(net->g, over(net->g, tick, (double)net->stop.every), net->stop.period);
}

Node *axis_index(Network *net, const Axis *axis) {
    Graph *g = net->g;
    Node *strides = floored(g, over(g, net->simulation, (double)axis->stride));
    return whole_modulo(g, strides, axis->count);
}

Node *stored_number(Network *net, double value) {
    if (!net->numbers) {
        net->numbers = add_table(net, "numbers", TYPE_DOUBLE, NULL, 1);
        net->numbers->size = 0;
    }
    Variable *table = net->numbers;
    _Static_assert(sizeof(double) <= sizeof(void *), "the table grows as a list does");
    double *items = list_grow(net->arena, (void *)table->data, (int)table->size);
    items[table->size] = value;
    table->data = items;
    return load_item(net, table, integer(net->g, table->size++));
}

Node *random_draw(Network *net, Draw draw, const char *site, Node *stream, Node *element) {
    Draw *made = NEW(net->arena, Draw);
    *made = draw;
    made->key = hash_text(site);
    bool running = draw.redraw == DRAWN_EACH_TICK;
    Type type = draw.distribution == DRAW_BITS ? TYPE_INT : running ? net->g->real : TYPE_DOUBLE;
    return intern(net->g, (Node){OP_DRAW, type, element->group, made, .operands = {stream, element},
                                 .own_traits = running ? ON_DRAW | ON_STATE | ON_SIMULATION : 0});
}

/* A sample that is known not to be negative, or 0 where the input has none. */
static Node *sample_value(Network *net, const Input *input, Node *sample, Node *column, Node *ok,
                          After after) {
    Graph *g = net->g;
    Node *count = number(g, (double)input->samples);
    if (after == AFTER_HOLD)
        sample = minimum(g, sample, plus(g, count, -1));
    else if (after == AFTER_REPEAT)
        sample = modulo(g, sample, count);
    ok = both(g, ok, less(g, sample, count));
    Node *index = add(g, times(g, sample, (double)input->columns), column);
    Node *item = load_item(net, input->variable, choose(g, ok, index, number(g, 0)));
    return choose(g, ok, item, number(g, 0));
}

static Node *interpolated(Network *net, const Input *input, Node *column, Node *ok, Node **fault) {
    Graph *g = net->g;
    After after = input->after == AFTER_FAULT ? AFTER_HOLD : input->after;
    Node *position = over(g, present_time(g), input->dt);
    Node *sample = floored(g, plus(g, position, TIME_SLACK));
    Node *left = sample_value(net, input, sample, column, ok, after);
    Node *right = sample_value(net, input, plus(g, sample, 1), column, ok, after);
    /* The last stage of the last tick stands exactly on the end, which is no fault. */
    if (input->after == AFTER_FAULT)
        *fault =
            either(g, *fault, less(g, number(g, (double)input->samples + TIME_SLACK), position));
    return add(g, left, multiply(g, subtract(g, position, sample), subtract(g, right, left)));
}

static Node *nearest_whole(Graph *g, Node *index) {
    return floored(g, plus(g, widened(g, index), 0.5));
}

Node *read_input(Network *net, const Input *input, Node *sample, Node *column) {
    Graph *g = net->g;
    bool is_present = !sample;
    column = nearest_whole(g, column);
    Node *ok = within(g, column, 0, (double)input->columns);
    if (is_present) {
        sample = times(g, builtin(g, &TICK), net->dt / input->dt);
        if (input->dt != net->dt)
            sample = floored(g, plus(g, sample, TIME_SLACK));
    } else {
        sample = nearest_whole(g, sample);
        ok = both(g, ok, at_most(g, number(g, 0), sample));
    }
    Node *fault = opposite(g, ok);
    if (input->after == AFTER_FAULT)
        fault = opposite(g, both(g, ok, less(g, sample, number(g, (double)input->samples))));
    Node *value = is_present && input->is_linear
                      ? interpolated(net, input, column, ok, &fault)
                      : sample_value(net, input, sample, column, ok, input->after);
    if (is_present && input->is_linear)
        value = choose(g, fault, number(g, 0), value);
    return apply2(g, OP_CHECKED, value, fault);
}
