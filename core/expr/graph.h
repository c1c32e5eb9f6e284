/* The interned graph of scalar expressions: equal expressions are one node.
 *
 * Types are inferred. Literals, parameters and time are float64, and stay so among themselves; an
 * operation with a float32 operand is float32, and its other operands are rounded on the way in. */
#ifndef NB_CORE_EXPR_GRAPH_H
#define NB_CORE_EXPR_GRAPH_H

#include "core/base/arena.h"
#include "core/expr/ops.h"

typedef struct Group Group;

typedef enum Type { TYPE_BOOL, TYPE_INT, TYPE_FLOAT, TYPE_DOUBLE } Type;

/* What a node depends on. This decides how far it is hoisted. */
typedef enum Trait {
    ON_SIMULATION = 1 << 0,
    ON_TICK = 1 << 1,
    ON_STATE = 1 << 2, /* on anything that the step kernel writes or draws */
    ON_NOISE = 1 << 3, /* on an OP_NOISE */
    ON_DRAW = 1 << 4,  /* on a draw made while running */
    ON_INPUT = 1 << 5, /* on an OP_CHECKED */
    ON_LANES = 1 << 6, /* the CPU holds it as a vector across simulations */
} Trait;

enum { MAX_OPERANDS = 3 };

struct Node {
    Op op;
    Type type;
    const Group *group; /* on whose elements it is worked out; NULL if it is one for all */
    const void *subject;
    double number;
    struct Node *operands[MAX_OPERANDS];
    unsigned own_traits;
    /* Derived when the node is interned. */
    unsigned traits;
    int arity, id;
    int nesting;      /* of sums and lazy selects in it; where it is equal, they are independent */
    int lazy_nesting; /* of lazy selects alone */
    int exchanges;    /* how deeply reads of other neurons' changing values nest in it */
    struct Node *next_in_bucket;
    const char *label; /* the user's name for it, or NULL; only dumps and source show it */
};

typedef LIST(Node) Nodes;

struct Graph {
    Arena *arena;
    Type real; /* the type of states */
    Node **buckets;
    int bucket_count, node_count;
};

/* Interns a node that is given up to `own_traits`. */
Node *intern(Graph *g, Node node);

/* Operations infer their type and group, and fold float64 constants. */
Node *apply1(Graph *g, Op op, Node *a);
Node *apply2(Graph *g, Op op, Node *a, Node *b);
Node *apply3(Graph *g, Op op, Node *a, Node *b, Node *c);

/* The same operation over other operands, with its type inferred and simplified anew; or exactly
 * as it was. */
Node *remake(Graph *g, const Node *node, Node *const *operands);
Node *with_operands(Graph *g, const Node *node, Node *const *operands);

/* Gives the node a label, unless it has one or is a leaf. Returns the node. */
Node *labelled(Node *node, const char *label);

/* A float32 constant keeps all its digits until it is printed, so that widened() can use them. */
Node *typed_constant(Graph *g, Type type, double value);
Node *convert(Graph *g, Node *node, Type type);

/* The type in which a node takes part in arithmetic. */
Type numeric_type(const Graph *g, const Node *node);

/* The type to which the node's operand is converted before the operation. */
Type operand_type(const Graph *g, const Node *node, int operand);

static inline bool is_floating(Type type) {
    return type == TYPE_FLOAT || type == TYPE_DOUBLE;
}

/* `classes` is one OpClass, or several joined by |. */
static inline bool has_class(const Node *node, unsigned classes) {
    return op_info[node->op].class & classes;
}

static inline bool is_constant(const Node *node, double value) {
    return node->op == OP_CONSTANT && node->number == value;
}

/* Whether a node can change between the ticks of a launch. */
static inline bool is_dynamic(const Node *node) {
    return node->traits & (ON_TICK | ON_STATE);
}

#endif
