/* An affine map applied n times: in closed form if the states are independent, and otherwise as a
 * product of the map's repeated squares, which are worked out beforehand in float64. */
#include "core/passes/lazy.h"

#include <math.h>

enum { MOST_COUPLED_STATES = 6 };

static bool is_diagonal(const AffineMap *map) {
    for (int k = 0; k < map->states.count; k++)
        for (int l = 0; l < map->states.count; l++)
            if (l != k && map->rows[k][l])
                return false;
    return true;
}

/* A synapse has no room for squares of its own, and only an offset may be one of its states. */
bool has_cheap_powers(const AffineMap *map) {
    int count = map->states.count;
    bool is_uniform = count <= MOST_COUPLED_STATES, is_fixed = true;
    for (int k = 0; k < count; k++)
        for (int l = 0; l <= count; l++) {
            const Node *item = map->rows[k][l];
            is_uniform &= !item || !item->group;
            is_fixed &= !item || l == count || !is_dynamic(item);
        }
    return is_uniform || (is_fixed && is_diagonal(map));
}

/* x a^n + b (1 - a^n) / (1 - a). A long tick can make a zero or negative. */
static Node *geometric(Graph *g, Node *x, Node *a, Node *b, Node *ticks) {
    Node *n = as_real(g, ticks), *alternates = less(g, a, number(g, 0));
    Node *rate = maximum(g, apply1(g, OP_LOG, apply1(g, OP_ABS, a)), number(g, -750));
    Node *exponent = multiply(g, n, rate), *size = apply1(g, OP_EXP, exponent);
    Node *is_negative = both(g, alternates, apply2(g, OP_BIT, ticks, integer(g, 0)));
    Node *power = choose(g, is_negative, negate(g, size), size);
    Node *is_zero = both(g, less(g, number(g, 0), rate), equal(g, x, number(g, 0)));
    Node *scaled = choose(g, is_zero, x, multiply(g, x, power)); /* even if the power overflows */
    if (!b)
        return scaled;
    Node *one = number(g, 1);
    Node *series = choose(g, alternates, subtract(g, one, power),
                          multiply(g, n, apply1(g, OP_EXPREL, exponent)));
    Node *divisor = choose(g, alternates, subtract(g, one, a), apply1(g, OP_EXPREL, rate));
    return apply3(g, OP_FMA, series, multiply(g, b, divide(g, one, divisor)), scaled);
}

/* `x` has an item for each state, and a last one that multiplies the offset. */
static Node *row_times(Graph *g, Node *const *row, Node *const *x, int count) {
    Node *sum = sparse_multiply(g, row[count], x[count]);
    for (int l = 0; l < count; l++)
        if (row[l] && x[l])
            sum = sum ? apply3(g, OP_FMA, row[l], x[l], sum) : multiply(g, row[l], x[l]);
    return sum;
}

static AffineMap squared(Graph *g, const AffineMap *map) {
    int count = map->states.count;
    AffineMap square = {map->states, NEW_ARRAY(g->arena, Node **, count)};
    Node **column = NEW_ARRAY(g->arena, Node *, count + 1);
    for (int k = 0; k < count; k++)
        square.rows[k] = NEW_ARRAY(g->arena, Node *, count + 1);
    for (int l = 0; l <= count; l++) {
        for (int k = 0; k < count; k++)
            column[k] = map->rows[k][l];
        column[count] = l == count ? number(g, 1) : NULL;
        for (int k = 0; k < count; k++)
            square.rows[k][l] = row_times(g, map->rows[k], column, count);
    }
    return square;
}

static void apply_by_bits(Graph *g, AffineMap map, Node **x, Node *ticks) {
    int count = map.states.count;
    Node **next = NEW_ARRAY(g->arena, Node *, count);
    for (int bit = 0; 1 << bit <= EPOCH_TICKS; bit++, map = squared(g, &map)) {
        for (int k = 0; k < count; k++)
            next[k] = as_real(g, or_zero(g, row_times(g, map.rows[k], x, count)));
        for (int k = 0; k < count; k++)
            x[k] = choose(g, apply2(g, OP_BIT, ticks, integer(g, bit)), next[k], x[k]);
    }
}

Node **after_ticks(Graph *g, const AffineMap *map, Node *ticks) {
    int count = map->states.count;
    Node **x = NEW_ARRAY(g->arena, Node *, count + 1);
    memcpy(x, map->states.items, (size_t)count * sizeof(Node *));
    x[count] = number(g, 1);
    if (!is_diagonal(map))
        apply_by_bits(g, *map, x, ticks);
    else
        for (int k = 0; k < count; k++)
            x[k] = geometric(g, x[k], or_zero(g, map->rows[k][k]), map->rows[k][count], ticks);
    return x;
}

/* Coefficients that differ between synapses are not looked at. */
Node *may_grow(Graph *g, const AffineMap *map) {
    int count = map->states.count;
    AffineMap epoch = *map;
    for (int ticks = 1; ticks < EPOCH_TICKS; ticks *= 2)
        epoch = squared(g, &epoch);
    Node *is_tame = truth(g, true);
    for (int k = 0; k < count; k++)
        for (int l = 0; l <= count; l++) {
            Node *item = or_zero(g, epoch.rows[k][l]);
            if (item->group)
                return truth(g, true);
            is_tame =
                both(g, is_tame, less(g, apply1(g, OP_ABS, item), number(g, l < count ? 2 : 1e30)));
        }
    return opposite(g, is_tame);
}
