#include "core/passes/scaled.h"

#include "core/expr/algebra.h"

#include <math.h>

bool is_moderate(double factor) {
    return fabs(factor) >= 0x1p-24 && fabs(factor) <= 0x1p24;
}

static Node *product_of(Graph *g, Node *a, Node *b) {
    return a && b ? multiply(g, a, b) : a ? a : b;
}

Scaled scaled(Node *node) {
    if (node->op == OP_CONSTANT)
        return (Scaled){node->number, NULL, NULL};
    return is_dynamic(node) ? (Scaled){1, NULL, node} : (Scaled){1, node, NULL};
}

static bool has_coefficient(Scaled a) {
    return a.core && (a.scale || fabs(a.factor) != 1);
}

/* a = *left * *right. A sign costs nothing, so that x and -x share their coefficient's register. */
static void split(Graph *g, Scaled a, Node **left, Node **right) {
    bool flips = a.factor < 0 && (a.scale || a.factor == -1);
    if (has_coefficient(a)) {
        *left = product_of(g, number(g, flips ? -a.factor : a.factor), a.scale);
        *right = a.core;
    } else {
        *left = a.core->operands[0];
        *right = a.core->operands[1];
    }
    if (flips)
        *right = negate(g, *right);
}

Node *unscaled(Graph *g, Scaled a) {
    if (!a.core)
        return product_of(g, number(g, a.factor), a.scale);
    if (!has_coefficient(a))
        return a.factor < 0 ? negate(g, a.core) : a.core;
    Node *left = NULL, *right = NULL;
    split(g, a, &left, &right);
    return multiply(g, left, right);
}

Scaled scaled_by(Graph *g, Scaled a, double factor) {
    return scaled_product(g, a, (Scaled){factor, NULL, NULL});
}

static Scaled applied(Graph *g, Scaled a) {
    return a.core ? scaled(unscaled(g, a)) : a;
}

/* A parameter may have any size, so a scale waits only for constants. Then no core or coefficient
 * differs from a term that the user wrote by more than a moderate factor. */
Scaled scaled_product(Graph *g, Scaled a, Scaled b) {
    bool is_extreme = !is_moderate(a.factor * b.factor);
    if (a.scale ? b.scale || b.core || is_extreme : is_extreme && b.core)
        a = applied(g, a);
    if (b.scale ? a.scale || a.core || is_extreme : is_extreme && a.core)
        b = applied(g, b);
    Scaled product = {a.factor * b.factor, product_of(g, a.scale, b.scale),
                      product_of(g, a.core, b.core)};
    return is_moderate(product.factor) ? product : applied(g, product);
}

static bool is_product(Scaled a) {
    return a.core && a.core->op == OP_MULTIPLY && (a.core->traits & ON_STATE);
}

static Node *fused_sum(Graph *g, Scaled a, Scaled b) {
    if (!has_coefficient(a) && (has_coefficient(b) || !is_product(a))) {
        if (has_coefficient(b) || is_product(b))
            return fused_sum(g, b, a);
        return b.core && b.factor < 0 ? subtract(g, unscaled(g, a), b.core)
                                      : add(g, unscaled(g, a), unscaled(g, b));
    }
    Node *left = NULL, *right = NULL;
    split(g, a, &left, &right);
    return apply3(g, OP_FMA, left, right, unscaled(g, b));
}

/* Whether taking a's coefficient out of the sum saves a multiplication. */
static bool shares_coefficient(Scaled a, Scaled b) {
    if (!has_coefficient(a) || !has_coefficient(b) || a.scale != b.scale)
        return false;
    return fabs(a.factor) == fabs(b.factor) || (!a.scale && is_moderate(b.factor / a.factor));
}

Scaled scaled_sum(Graph *g, Scaled a, Scaled b) {
    if (!a.core && !b.core)
        return scaled(add(g, unscaled(g, a), unscaled(g, b)));
    if (!shares_coefficient(a, b))
        return scaled(fused_sum(g, a, b));
    if (fabs(a.factor) < fabs(b.factor)) /* with the larger outside, the core overflows later */
        return scaled_sum(g, b, a);
    Node *core =
        fused_sum(g, (Scaled){1, NULL, a.core}, (Scaled){b.factor / a.factor, NULL, b.core});
    return (Scaled){a.factor, a.scale, core};
}
