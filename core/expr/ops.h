/* The operations of the expression graph. One table, in ops.c, says all that is known of each. */
#ifndef NB_CORE_EXPR_OPS_H
#define NB_CORE_EXPR_OPS_H

#include <stdbool.h>

typedef struct Graph Graph;
typedef struct Node Node;

/* Comments give the operands in brackets, and what the node's `subject` points to. */
typedef enum Op {
    OP_CONSTANT,
    OP_BUILTIN, /* a Builtin */
    OP_TIME,    /* t, which a method moves to each stage's own time */
    OP_ELEMENT, /* the index of the group's element */
    OP_READ,    /* the element's own item of a Variable */
    OP_LOAD,    /* (index, [row]): any item of a Variable */
    OP_DRAW,    /* (stream, element): a Draw */
    OP_NOISE,   /* (draw): white noise, until a method takes it out of its equation */
    OP_PRE,     /* (value) at a synapse's source; the projection */
    OP_POST,    /* (value) at its target; the projection */
    OP_SUM,     /* (term), or (factor, factor), over the synapses onto a neuron; the projection */
    OP_DELAYED, /* (value) at the source, as late as the projection's delay makes it; its Symbol */
    OP_GIVEN,   /* whether a neuron's train of given spikes has one in this tick */
    OP_SAMPLED, /* (is allowed, draw): whether the pair is among its neuron's fixed number */
    OP_DEGREE,  /* a neuron's bits in the projection's wiring; `number` is 1 for the outgoing */

    /* Only in the formulas of results. */
    OP_MEASURE, /* (index): an item of the result of an Output, until the Tick has an array for it
                 */
    OP_AT,      /* (value, index) at one element; the Group */
    OP_REDUCE,  /* (term), joined for `number` values of NTH; the OpInfo that joins two */

    /* Only in a Tick. The scheduler replaces them. */
    OP_PAST,    /* (ticks): what the source put into a delay line that long ago; the Variable */
    OP_ARRIVES, /* (ticks): whether the source fired that long ago */
    OP_EXISTS,  /* whether the synapse does */
    OP_DUE,     /* whether a Window has a sample in this tick */
    OP_SAMPLE,  /* that sample's row among those that the host collects next */
    OP_TOTAL,   /* (value, is kept) summed over all elements of an Output's group */
    OP_PRODUCT, /* (value at the source, weight): a sum with shared weights; the projection */
    OP_POPULATION_SUM, /* (value) over all neurons; the population */
    OP_CABLE,  /* (voltage, shunt, current): the voltage's change; see core/schedule/cables.c */
    OP_IS_SET, /* whether the host has set a Variable */

    /* Only in a Program. */
    OP_PUBLISHED, /* (value) of a neuron, as other lanes see it */
    OP_TEAM_SUM,  /* (term): a sum over synapses in which all lanes join; the projection */
    OP_SLOT,      /* of the lane's neuron */
    OP_PICK,      /* (tick): that tick's item of the four in a Variable */
    OP_BROADCAST, /* (value) of the warp's lane that holds this tick's */
    /* Arithmetic on float64's bits that a GPU may use otherwise; see gpu/kernel/wide.h. */
    OP_WIDEN,   /* (float32) */
    OP_TO_WIDE, /* (float64) */
    OP_FROM_WIDE,
    OP_WIDE_ADD,
    OP_WIDE_SUBTRACT,
    OP_WIDE_MULTIPLY,
    OP_WIDE_DIVIDE,
    OP_WIDE_MIN,
    OP_WIDE_MAX,
    OP_IN_REGISTER, /* (constant) that the assembler must not fold into instructions */

    OP_CONVERT,
    OP_CHECKED, /* (value, fault): a read of an input */
    OP_SELECT,
    OP_LAZY_SELECT, /* a select whose condition is seldom true, so its first value gets a branch */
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
    OP_SATURATE,        /* clipped to 0 to 1; on a GPU only */
    OP_BERNOULLI,       /* x / (exp(x) - 1) */
    OP_BERNOULLI_SLOPE, /* these three are never differentiated, and kernels lack them */
    OP_EXPREL_SLOPE,
    OP_RELAXATION, /* exprel, of an argument that is usually small */
    OP_POISSON,    /* (mean, random bits) */
    OP_BINOMIAL,   /* (trials, chance, random bits) */
    OP_EXP,
    OP_EXPM1,
    OP_EXPREL,
    OP_LOG,
    OP_LOG1P,
    OP_LOG2,
    OP_LOG10,
    OP_SQRT,
    OP_SIN,
    OP_COS,
    OP_TAN,
    OP_SINH,
    OP_COSH,
    OP_TANH,
    OP_ASIN,
    OP_ACOS,
    OP_ATAN,
    OP_ASINH,
    OP_ACOSH,
    OP_ATANH,
    OP_ERF,
    OP_SIGMOID,
    OP_SOFTPLUS,
    OP_ABS,
    OP_SIGN,
    OP_FLOOR,
    OP_CEIL,
    OP_FROZEN, /* its operand, which a method's derivatives treat as constant */
    OP_ATAN2,
    OP_MIN,
    OP_MAX,
    OP_COUNT
} Op;

/* Each operation has one class. They are bits, so that one test can ask for several. */
typedef enum OpClass {
    CLASS_LEAF = 1 << 0,
    CLASS_LOOKUP = 1 << 1,   /* its operands only say which value it is */
    CLASS_CROSSING = 1 << 2, /* its operand belongs to other elements */
    CLASS_CAST = 1 << 3,
    CLASS_SELECT = 1 << 4,
    CLASS_LOGIC = 1 << 5,
    CLASS_COMPARISON = 1 << 6,
    CLASS_ARITHMETIC = 1 << 7,
    CLASS_FUNCTION = 1 << 8,
    CLASS_SENSITIVE = 1 << 9,  /* a function that may magnify a change in its operands' rounding */
    CLASS_INTRINSIC = 1 << 10, /* an instruction that the compiler has chosen */

    /* Algebra treats these as unknowns, and does not look inside. */
    CLASS_ATOM = CLASS_LEAF | CLASS_LOOKUP | CLASS_CROSSING,
} OpClass;

/* The sum of f's partial derivatives, each times the change `dx` of its operand. NULL is an exact
 * zero, here and in the result. One change alone gives that operand's share, as going back needs.
 */
typedef Node *Partials(Graph *g, Node *f, Node *const *dx);

typedef struct OpInfo {
    const char *name; /* in dumps, in the language, and after the type in a kernel's function */
    int arity;
    OpClass class;
    double cost;        /* in float32 multiplications on a GPU, roughly */
    Partials *partials; /* NULL if it cannot be differentiated within one element */
    double (*fold)(double x, double y);
    const char *symbol; /* C's operator, if there is one */
    bool is_callable;   /* users may call it by its name */
} OpInfo;

extern const OpInfo op_info[OP_COUNT];

#endif
