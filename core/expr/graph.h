/* The interned graph of scalar expressions: equal expressions are one node.
 *
 * Types are inferred. Literals, parameters and time are float64, and stay so among themselves; an
 * operation with a float32 operand is float32, and its other operands are rounded on the way in. */
#ifndef NB_CORE_EXPR_GRAPH_H
#define NB_CORE_EXPR_GRAPH_H

#include "core/base/arena.h"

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

typedef enum Op {
    /* Leaves, and nodes whose `subject` says more. */
    OP_CONSTANT,
    OP_NAMED,   /* a name in the kernel's frame; subject: its text */
    OP_TIME,    /* t, which a method moves to each stage's own time */
    OP_ELEMENT, /* the index of the group's element */
    OP_READ,    /* the element's own item; subject: a Variable */
    OP_LOAD,    /* (index, [row]); subject: a Variable */
    OP_DRAW,    /* (stream, element); subject: a Draw */
    OP_NOISE,   /* (draw): white noise, until a method takes it out of its equation */
    /* Between groups; subject: the projection. */
    OP_PRE,
    OP_POST,
    OP_DELAYED, /* the source's value, as the projection's delay makes it */
    OP_SUM,     /* over the synapses that end on a neuron */
    /* Operations. */
    OP_CONVERT,
    OP_CHECKED, /* (value, fault): a read of an input */
    OP_SELECT,
    OP_RARE, /* (condition, value, usual value): a select whose first value is worked out lazily */
    OP_NOT,
    OP_AND,
    OP_OR,
    OP_BIT, /* (word, index modulo 32) */
    OP_LESS,
    OP_LESS_EQUAL,
    OP_EQUAL,
    OP_NOT_EQUAL,
    OP_NEGATE,
    OP_ADD,
    OP_SUBTRACT,
    OP_MULTIPLY,
    OP_DIVIDE, /* of two TYPE_INT, neither negative: the whole part */
    OP_MODULO,
    OP_POWER,
    OP_FMA,
    OP_RECIPROCAL, /* approximate in float32 */
    OP_EXP2,
    OP_SATURATE,  /* clipped to 0 to 1; on a GPU only */
    OP_BERNOULLI, /* x / (exp(x) - 1) */
    OP_POISSON,   /* (mean, random bits) */
    /* The language's functions that are single nodes. */
    OP_EXP,
    OP_EXPM1,
    OP_EXPREL,
    OP_LOG,
    OP_LOG1P,
    OP_LOG10,
    OP_SQRT,
    OP_SIN,
    OP_COS,
    OP_TAN,
    OP_SINH,
    OP_COSH,
    OP_TANH,
    OP_SIGMOID,
    OP_ABS,
    OP_SIGN,
    OP_FLOOR,
    OP_CEIL,
    OP_FROZEN, /* its operand, but constant to a derivative */
    OP_ATAN2,
    OP_MIN,
    OP_MAX,
    OP_COUNT
} Op;

typedef struct OpInfo {
    const char *name;  /* in the language, and after the type in a kernel's function */
    const char *infix; /* C's operator, if there is one */
    int arity;
    double (*fold1)(double);
    double (*fold2)(double, double);
} OpInfo;

extern const OpInfo op_info[OP_COUNT];

enum { MAX_OPERANDS = 3 };

typedef struct Node {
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
    int rank;   /* how deeply sums and rare values nest in it; equal ranks are independent */
    int rarity; /* the same for rare values alone */
    int level;  /* how deeply reads of a source's changing values nest in it */
    struct Node *next_in_bucket;
} Node;

typedef LIST(Node) Nodes;

typedef struct Graph {
    Arena *arena;
    Type real; /* the type of states */
    Node **buckets;
    int bucket_count, node_count;
} Graph;

/* Interns a node that is given up to `own_traits`. */
Node *intern(Graph *g, Node node);

/* Operations infer their type and group, and fold float64 constants. */
Node *apply1(Graph *g, Op op, Node *a);
Node *apply2(Graph *g, Op op, Node *a, Node *b);
Node *apply3(Graph *g, Op op, Node *a, Node *b, Node *c);

/* The same node over other operands. */
Node *remake(Graph *g, const Node *node, Node *const *operands);

Node *typed_constant(Graph *g, Type type, double value);
Node *convert(Graph *g, Node *node, Type type);

/* The type in which a node takes part in arithmetic. */
Type numeric_type(const Graph *g, const Node *node);

/* The type to which the node's operand is converted before the operation. */
Type operand_type(const Graph *g, const Node *node, int operand);

static inline bool is_constant(const Node *node, double value) {
    return node->op == OP_CONSTANT && node->number == value;
}

/* Whether a node can change between the ticks of a launch. */
static inline bool is_dynamic(const Node *node) {
    return node->traits & (ON_TICK | ON_STATE);
}

#endif
