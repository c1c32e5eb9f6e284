#include "core/model/survey.h"

#include "core/model/terms.h"

#include <math.h>

/* The kernels' own text gives the same draws here. */
#define FLOAT64 1
#define LANES 1
#define FUNCTION static inline
#define SUBROUTINE static inline
#define UNROLL_ROUNDS
#define NOT_A_NUMBER NAN
#define PICK4(four, apart, tick) (four)[((tick)&3) * (apart)]
#include "core/kernel/scalar.h"

static u32 multiply_wide(u32 a, unsigned b, u32 *low) {
    *low = a * b;
    return (u32)((u64)a * b >> 32);
}

#include "core/kernel/draws.h"

/* In operations: for all surveys, for one, and for one after the first is spent. */
enum { TOTAL_WORK = 1 << 24, MOST_WORK = 1 << 22, LEAST_WORK = 1 << 10 };
enum { FEWEST_ROWS = 16, MOST_TICKS = 64 };

/* A node's latest value, and the point as far as the node depends on it. */
typedef struct Known {
    bool is_set;
    Point point;
    double value;
} Known;

struct Surveyor {
    Network *net;
    Known *known; /* by the nodes' ids */
    int room;
    int64_t work;
};

Surveyor *new_surveyor(Network *net) {
    Surveyor *s = NEW(net->arena, Surveyor);
    s->net = net;
    return s;
}

static double evaluate(Surveyor *s, const Node *node, Point point);

int64_t end_of_synapse(const Group *projection, int64_t synapse, bool is_source) {
    if (projection->connect == CONNECT_PAIRS)
        return (is_source ? projection->sources : projection->targets)[synapse];
    if (projection->connect == CONNECT_ONE_TO_ONE)
        return synapse;
    return is_source ? synapse / projection->to->size : synapse % projection->to->size;
}

static double item_of(const Network *net, const Variable *table, double index) {
    if (!is_read_only(table) || table->type != TYPE_DOUBLE ||
        !(index >= 0 && index < (double)variable_items(table, net->held)))
        return NAN;
    return table->data ? ((const double *)table->data)[(int64_t)index] : 0;
}

static double drawn(Surveyor *s, const Node *node, Point point) {
    const Draw *draw = node->subject;
    if (draw->redraw != DRAWN_ONCE)
        return NAN;
    uint64_t key = draw->key ^ hash_mix(s->net->seed);
    double stream = evaluate(s, node->operands[0], point);
    int element = (int)evaluate(s, node->operands[1], point);
    s->work += (int64_t)op_info[OP_DRAW].cost;
    return draw->distribution == DRAW_UNIFORM  ? value_uniform(key, stream, element)
           : draw->distribution == DRAW_NORMAL ? value_normal(key, stream, element)
                                               : value_bits(key, stream, element);
}

/* Where the degree is fixed, the mean stands for a neuron's own. */
static double degree_value(Surveyor *s, const Node *node, Point point) {
    const Group *projection = node->subject;
    bool is_outgoing = node->number != 0;
    Degree fixed = projection->degree;
    if (fixed.place)
        return ceil((double)(fixed.count * end_of_degree(projection, fixed.is_outgoing)->size) /
                    (double)end_of_degree(projection, is_outgoing)->size);
    int64_t neuron = point.element, targets = projection->to->size;
    double count = 0;
    for (int64_t n = 0; n < end_of_degree(projection, !is_outgoing)->size; n++) {
        point.element = is_outgoing ? neuron * targets + n : n * targets + neuron;
        count += evaluate(s, projection->wiring, point) != 0;
    }
    return count;
}

static double atom_value(Surveyor *s, const Node *node, Point point) {
    const Variable *variable = node->subject;
    switch (node->op) {
    case OP_TIME: return (double)point.tick * s->net->dt;
    case OP_ELEMENT: return (double)point.element;
    case OP_BUILTIN:
        return (double)(node->subject == &TICK  ? point.tick
                        : node->subject == &ROW ? point.row
                                                : s->net->first);
    case OP_READ:
        return is_read_only(variable) && variable->value
                   ? evaluate(s, variable->value, point)
                   : item_of(s->net, variable, (double)point.row);
    case OP_LOAD: return item_of(s->net, variable, evaluate(s, node->operands[0], point));
    case OP_SAMPLED: return evaluate(s, node->operands[0], point);
    case OP_DEGREE: return degree_value(s, node, point);
    case OP_DRAW: return drawn(s, node, point);
    case OP_PRE:
    case OP_POST:
    case OP_DELAYED:
        point.element =
            node->group ? end_of_synapse(node->group, point.element, node->op != OP_POST) : 0;
        return evaluate(s, node->operands[0], point);
    default: return NAN;
    }
}

static double operation_value(Surveyor *s, const Node *node, Point point) {
    double x[MAX_OPERANDS] = {evaluate(s, node->operands[0], point)};
    if (has_class(node, CLASS_CAST))
        return x[0];
    if (has_class(node, CLASS_SELECT))
        return evaluate(s, node->operands[x[0] != 0 ? 1 : 2], point);
    for (int k = 1; k < node->arity; k++)
        x[k] = evaluate(s, node->operands[k], point);
    if (node->op == OP_POISSON && !isnan(x[1]))
        return double_poisson(x[0], (int)x[1]);
    if (node->op == OP_BINOMIAL && !isnan(x[2]))
        return double_binomial(x[0], x[1], (int)x[2]);
    return op_info[node->op].fold ? op_info[node->op].fold(x[0], x[1]) : NAN;
}

static double evaluate(Surveyor *s, const Node *node, Point point) {
    s->work++;
    if (node->op == OP_CONSTANT)
        return node->number;
    point = (Point){node->traits & ON_SIMULATION ? point.row : 0, node->group ? point.element : 0,
                    node->traits & ON_TICK ? point.tick : 0};
    Known *known = &s->known[node->id];
    if (!known->is_set || memcmp(&known->point, &point, sizeof point) != 0) {
        double value = has_class(node, CLASS_ATOM) ? atom_value(s, node, point)
                                                   : operation_value(s, node, point);
        *known = (Known){true, point, value};
    }
    return known->value;
}

double value_at(Surveyor *s, const Node *formula, Point point) {
    if (s->room < s->net->g->node_count) {
        s->room = 2 * s->net->g->node_count;
        s->known = NEW_ARRAY(s->net->arena, Known, s->room);
    }
    return evaluate(s, formula, point);
}

/* Visits the numbers below a count: the last, the first, and the others in a scattered order, so
 * that any beginning of the tour is a fair sample. */
typedef struct Tour {
    int64_t count, stride;
    int64_t visited, at;
} Tour;

static int64_t common_divisor(int64_t a, int64_t b) {
    return b ? common_divisor(b, a % b) : a;
}

static Tour tour_of(int64_t count) {
    int64_t inner = max64(count - 2, 1), stride = (int64_t)(0.6180339887 * (double)inner);
    while (common_divisor(stride, inner) != 1)
        stride++;
    return (Tour){.count = count, .stride = stride};
}

static int64_t next_stop(Tour *tour) {
    if (++tour->visited <= 2)
        return tour->visited == 1 ? tour->count - 1 : 0;
    tour->at = (tour->at + tour->stride) % (tour->count - 2);
    return 1 + tour->at;
}

static bool holds_in_row(Surveyor *s, const Node *test, Window window, Tour elements, Tour samples,
                         int64_t most_work, Point *point) {
    int64_t stop = s->work + most_work;
    while (elements.visited < elements.count && s->work <= stop) {
        point->element = next_stop(&elements);
        for (Tour ticks = samples; ticks.visited < min64(ticks.count, MOST_TICKS);) {
            point->tick = window.from + next_stop(&ticks) * window.every;
            if (value_at(s, test, *point) != 0)
                return true;
        }
    }
    return false;
}

Finding survey(Surveyor *s, Node *test, Window ticks) {
    const Network *net = s->net;
    if (has_absent_elements(test->group))
        test = both(net->g, test, test->group->wiring);
    int64_t allowed = max64(min64(MOST_WORK, TOTAL_WORK - s->work), LEAST_WORK);
    int64_t stop = s->work + allowed, samples = samples_before(ticks, ticks.to), ends = 0,
            inner = 0;
    Tour rows = tour_of(test->traits & ON_SIMULATION ? net->held : min64(net->held, 1));
    Tour elements = tour_of(test->group ? test->group->size : 1);
    Tour times = tour_of(test->traits & ON_TICK ? samples : min64(samples, 1));
    Finding finding = {0};
    while (rows.visited < rows.count && s->work <= stop) {
        Point point = {.row = next_stop(&rows)};
        int64_t share = allowed / min64(rows.count, FEWEST_ROWS);
        if (!holds_in_row(s, test, ticks, elements, times, share, &point))
            continue;
        if (!(ends + inner) || point.row < finding.example.row)
            finding.example = point;
        *(rows.visited <= 2 ? &ends : &inner) += 1;
    }
    finding.is_estimate = rows.visited < rows.count;
    if (inner) /* the ends are no fair sample */
        inner = llround((double)inner * (double)(rows.count - 2) / (double)(rows.visited - 2));
    finding.simulations = test->traits & ON_SIMULATION ? ends + inner : ends * net->held;
    return finding;
}
