/* A product or quotient as a list of its factors. */
#ifndef NB_CORE_EXPR_PRODUCT_H
#define NB_CORE_EXPR_PRODUCT_H

#include "core/expr/graph.h"

enum { MAX_FACTORS = 24 };

typedef struct Product {
    int count;
    Node *factors[MAX_FACTORS];
    int powers[MAX_FACTORS]; /* 1 or -1 */
    bool negative;
} Product;

/* Add the node, whole or factor by factor. They give false if there is no room. */
bool push_factor(Product *product, Node *factor, int power);
bool flatten(Product *product, Node *node, int power);

/* Equal factors above and below the bar cancel. */
Node *multiplied_out(Graph *g, Product *product);

/* The node that was flattened, with each factor's replacement in its place; a divisor may
 * have been raised. Its terms stay near
 * the sizes that they had, where multiplied_out() might leave the range of float32. */
Node *with_factors(Graph *g, Node *node, const Product *product);

#endif
