/* Finds states whose rates cancel in their sum, as in a kinetic scheme. exp_euler scales each
 * state's step by a factor of its own, and so does not keep that sum.
 *
 * The rates are worked out with random numbers in place of all that is not arithmetic. Rates that
 * cancel at many such points cancel identically, and elimination finds them. */
#include "core/expr/rewrite.h"
#include "core/model/doubts.h"

#include <math.h>

enum { SPARE_POINTS = 8, MOST_WORK = 1 << 27 };

typedef struct Trial {
    Network *net;
    int stamp;
    int *stamps; /* by the nodes' ids, as are the values */
    double *values;
    int64_t work;
} Trial;

static bool is_first_visit(Trial *trial, const Node *node) {
    trial->work++;
    if (trial->stamps[node->id] == trial->stamp)
        return false;
    trial->stamps[node->id] = trial->stamp;
    return true;
}

static bool reads(Trial *trial, const Node *node, const Node *state) {
    if (node == state || crosses_groups(node) || !is_first_visit(trial, node))
        return node == state;
    for (int k = 0; k < node->arity; k++)
        if (reads(trial, node->operands[k], state))
            return true;
    return false;
}

/* Between 1 and 2. What is fixed has one value at all points. */
static double random_value(const Trial *trial, const Node *node) {
    uint64_t point = is_dynamic(node) ? (uint64_t)trial->stamp : 0;
    return 1 + (double)hash_mix(hash_mix(point) ^ (uint64_t)node->id) * 0x1p-64;
}

static double value_of(Trial *trial, const Node *node) {
    if (node->op == OP_CONSTANT || node->op == OP_NOISE)
        return node->number;
    double *value = &trial->values[node->id];
    if (!is_first_visit(trial, node))
        return *value;
    Node *const *x = node->operands;
    if (node->op == OP_SELECT)
        return *value = value_of(trial, x[random_value(trial, x[0]) < 1.75 ? 1 : 2]);
    if (node->op == OP_CONVERT || node->op == OP_FROZEN)
        return *value = value_of(trial, x[0]);
    if (!has_class(node, CLASS_ARITHMETIC))
        return *value = random_value(trial, node);
    double first = value_of(trial, x[0]);
    return *value = op_info[node->op].fold(first, x[1] ? value_of(trial, x[1]) : 0);
}

/* A rate at each point, and then the weights of the rates that have been added up in it. */
typedef struct Row {
    const Symbol *state;
    bool reads_itself;
    double *items;
    int pivot; /* -1 if nothing is left of it */
} Row;

typedef LIST(Row) Rows;

/* Those that read themselves come first, so that a mere counter of a flux cannot hide their sum. */
static Rows rows_of(Trial *trial, const Group *group) {
    Arena *arena = trial->net->arena;
    Rows rows = {0}, others = {0};
    FOR_EACH (state, group->states) {
        if (!state->rate || !is_dynamic(state->rate))
            continue;
        trial->stamp++;
        Row *row = NEW(arena, Row);
        *row = (Row){state, .reads_itself = reads(trial, state->rate, state->node)};
        PUSH(arena, *(row->reads_itself ? &rows : &others), row);
    }
    FOR_EACH (row, others)
        PUSH(arena, rows, row);
    return rows;
}

static int largest_item(const double *items, int count) {
    int largest = 0;
    for (int k = 1; k < count; k++)
        largest = fabs(items[k]) > fabs(items[largest]) ? k : largest;
    return largest;
}

static void eliminate(Rows rows, int last, int points) {
    Row *row = rows.items[last];
    double size = fabs(row->items[largest_item(row->items, points)]);
    row->items[points + last] = 1;
    for (int k = 0; k < last; k++) {
        const Row *earlier = rows.items[k];
        if (earlier->pivot < 0)
            continue;
        double multiple = row->items[earlier->pivot] / earlier->items[earlier->pivot];
        for (int n = 0; n <= points + k; n++)
            row->items[n] -= multiple * earlier->items[n];
    }
    row->pivot = largest_item(row->items, points);
    if (!(fabs(row->items[row->pivot]) > 1e-9 * size))
        row->pivot = -1;
}

static void warn_if_plain_sum(Network *net, Rows rows, const double *weights) {
    Text names = {.arena = net->arena};
    const Row *first = NULL;
    int count = 0;
    for (int k = 0; k < rows.count; k++) {
        if (fabs(weights[k]) < 1e-6)
            continue;
        if (!(fabs(weights[k] - 1) < 1e-6))
            return;
        first = first ? first : rows.items[k];
        text_add(&names, "%s%s", count++ ? " + " : "", rows.items[k]->state->name);
    }
    if (count > 1 && first->reads_itself)
        warn(net, first->state->equation.place,
             "the rates keep %.600s constant, but '%s' advances each state by itself and lets that "
             "sum drift; give the group the method 'rosenbrock', or make one of them a helper term "
             "that "
             "takes up the rest",
             names.data, first->state->group->method);
}

static void doubt_group(Trial *trial, const Group *group) {
    Rows rows = rows_of(trial, group);
    if (rows.count < 2)
        return;
    int points = rows.count + SPARE_POINTS;
    FOR_EACH (row, rows)
        row->items = NEW_ARRAY(trial->net->arena, double, points + rows.count);
    for (int point = 0; point < points; point++) {
        trial->stamp++;
        FOR_EACH (row, rows)
            row->items[point] = value_of(trial, row->state->rate);
    }
    trial->work += (int64_t)rows.count * rows.count * points;
    for (int k = 0; k < rows.count; k++) {
        eliminate(rows, k, points);
        if (rows.items[k]->pivot < 0)
            warn_if_plain_sum(trial->net, rows, rows.items[k]->items + points);
    }
}

void doubt_conservation(Network *net, Groups groups) {
    Trial trial = {net, .stamps = NEW_ARRAY(net->arena, int, net->g->node_count),
                   .values = NEW_ARRAY(net->arena, double, net->g->node_count)};
    FOR_EACH (group, groups)
        if (trial.work < MOST_WORK &&
            (same_text(group->method, "exp_euler") || same_text(group->method, "staggered")))
            doubt_group(&trial, group);
}
