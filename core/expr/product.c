#include "core/expr/product.h"

#include "core/expr/algebra.h"

bool push_factor(Product *product, Node *factor, int power) {
    if (product->count == MAX_FACTORS)
        return false;
    product->factors[product->count] = factor;
    product->powers[product->count++] = power;
    return true;
}

static bool has_ratio(const Node *base) {
    for (int depth = 0; depth < MAX_FACTORS && base->op == OP_MULTIPLY; depth++)
        base = base->operands[0];
    return base->op == OP_DIVIDE;
}

/* Taken apart, (x / k)^6 could underflow above and below the bar. */
static bool is_factor(const Node *node) {
    Node *const *x = node->operands;
    if (node->op == OP_MULTIPLY)
        return x[0] == x[1] && has_ratio(x[0]);
    return node->op != OP_DIVIDE && node->op != OP_NEGATE;
}

static bool flatten_from(Product *product, Node *node, int power, int depth) {
    Node *const *x = node->operands;
    if (depth == MAX_FACTORS)
        return false;
    if (node->op == OP_NEGATE) {
        product->negative = !product->negative;
        return flatten_from(product, x[0], power, depth + 1);
    }
    if (is_factor(node))
        return push_factor(product, node, power);
    return flatten_from(product, x[0], power, depth + 1) &&
           flatten_from(product, x[1], node->op == OP_DIVIDE ? -power : power, depth + 1);
}

bool flatten(Product *product, Node *node, int power) {
    return flatten_from(product, node, power, 0);
}

Node *multiplied_out(Graph *g, Product *product) {
    Node *above = number(g, product->negative ? -1 : 1), *below = number(g, 1);
    for (int k = 0; k < product->count; k++) {
        for (int m = k + 1; m < product->count && product->powers[k]; m++)
            if (product->factors[m] == product->factors[k] &&
                product->powers[m] == -product->powers[k])
                product->powers[m] = product->powers[k] = 0;
        if (product->powers[k] > 0)
            above = multiply(g, above, product->factors[k]);
        else if (product->powers[k] < 0)
            below = multiply(g, below, product->factors[k]);
    }
    return divide(g, above, below);
}

typedef struct Refill {
    Graph *g;
    const Product *product;
    int next;
    Node *lifted; /* what has left the present divisor for the other side of its bar */
} Refill;

static Node *refill(Refill *r, Node *node, int power) {
    Graph *g = r->g;
    if (is_factor(node)) {
        Node *factor = r->product->factors[r->next];
        if (r->product->powers[r->next++] == power)
            return factor;
        r->lifted = r->lifted ? multiply(g, r->lifted, factor) : factor;
        return number(g, 1);
    }
    Node *a = refill(r, node->operands[0], power);
    if (node->op == OP_NEGATE)
        return negate(g, a);
    Node *b = refill(r, node->operands[1], node->op == OP_DIVIDE ? -power : power);
    if (power > 0 && r->lifted) {
        a = multiply(g, a, r->lifted);
        r->lifted = NULL;
    }
    return apply2(g, node->op, a, b);
}

Node *with_factors(Graph *g, Node *node, const Product *product) {
    return refill(&(Refill){.g = g, .product = product}, node, 1);
}
