#include "core/passes/limits.h"

#include "core/expr/algebra.h"
#include "core/expr/polynomial.h"
#include "core/passes/range.h"
#include "core/passes/secants.h"

#include <math.h>

/* The bounds keep the work in step with the model's length. */
enum {
    MOST_NODES = 160,
    DEEPEST = 14,
    SHALLOW = 6,
    MOST_PIVOTS = 8,
    MOST_FORKS = 4,
    HIGHEST_ORDER = 3
};

struct Limits {
    Graph *g;
    Map ranges;
    Map meetings; /* by the quotient */
    Nodes *tests;
};

/* The upper part of an expression, operands first. What lies below it is taken as it is. */
typedef struct Crown {
    Node *nodes[2 * MOST_NODES];
    int count, limit;
} Crown;

static bool is_in(const Crown *crown, const Node *node) {
    for (int k = 0; k < crown->count; k++)
        if (crown->nodes[k] == node)
            return true;
    return false;
}

static void gather(Crown *crown, Node *node, int depth) {
    if (node->op == OP_CONSTANT || crown->count >= crown->limit || is_in(crown, node))
        return;
    for (int k = 0; k < node->arity && depth && !has_class(node, CLASS_ATOM); k++)
        gather(crown, node->operands[k], depth - 1);
    if (crown->count < crown->limit)
        crown->nodes[crown->count++] = node;
}

static void add_crown(Crown *crown, Node *node) {
    crown->limit = crown->count + MOST_NODES;
    gather(crown, node, DEEPEST);
}

static bool is_never_zero(Limits *limits, const Node *node, int depth) {
    Range range = range_of(&limits->ranges, node);
    Op op = node->op;
    if (range.low > 0 || range.high < 0 || op == OP_EXP || op == OP_SIGMOID || op == OP_EXPREL ||
        op == OP_BERNOULLI)
        return true;
    if (!depth || (op != OP_ADD && op != OP_MULTIPLY && op != OP_DIVIDE))
        return false;
    bool first = is_never_zero(limits, node->operands[0], depth - 1);
    bool second = op == OP_DIVIDE || is_never_zero(limits, node->operands[1], depth - 1);
    return op == OP_ADD ? range.low >= 0 && (first || second) : first && second;
}

/* Functions that are 0 at 0. */
static bool keeps_zero(const Node *f) {
    return f->arity == 1 &&
           (f->op == OP_CONVERT ||
            (has_class(f, CLASS_ARITHMETIC | CLASS_FUNCTION) && op_info[f->op].fold(0, 0) == 0));
}

static Node *solved(Secants *s, Node *f, Node *target, int forks);

/* Both operands vary: a line, or else a zero of either. */
static Node *solved_twice_varying(Secants *s, Node *f, Node *target, int forks) {
    Graph *g = s->g;
    Node *const *x = f->operands;
    start_at(s, number(g, 0));
    Node *slope = secant_slope(s, f);
    if (slope && !s->has_failed && !is_dynamic(slope))
        return divide(g, subtract(g, target, value_at_start(s, f)), slope);
    if (!is_constant(target, 0) || !forks)
        return NULL;
    Node *root = solved(s, x[0], target, forks - 1);
    return root || f->op == OP_DIVIDE ? root : solved(s, x[1], target, forks - 1);
}

/* The one varying operand's value at which the arithmetic gives the target. */
static Node *undone(Graph *g, const Node *f, int unknown, Node *target) {
    Node *other = f->operands[1 - unknown];
    switch (f->op) {
    case OP_NEGATE: return negate(g, target);
    case OP_ADD: return subtract(g, target, other);
    case OP_SUBTRACT: return unknown ? subtract(g, other, target) : add(g, target, other);
    case OP_MULTIPLY: return is_constant(target, 0) ? target : divide(g, target, other);
    default: break;
    }
    if (is_constant(target, 0))
        return unknown ? NULL : target;
    return unknown ? divide(g, other, target) : multiply(g, target, other);
}

static Node *inverse_at(Graph *g, const Node *f, Node *target) {
    switch (f->op) {
    case OP_CONVERT: return target;
    case OP_EXP: return apply1(g, OP_LOG, target);
    case OP_LOG: return apply1(g, OP_EXP, target);
    case OP_COS:
    case OP_COSH: return is_constant(target, 1) ? number(g, 0) : NULL;
    case OP_LOG2:
    case OP_LOG10: return is_constant(target, 0) ? number(g, 1) : NULL;
    default: return keeps_zero(f) && is_constant(target, 0) ? target : NULL;
    }
}

/* A guess at the x for which f is the target, or NULL. The caller checks it. */
static Node *solved(Secants *s, Node *f, Node *target, int forks) {
    Node *const *x = f->operands;
    if (!target || (target->op == OP_CONSTANT && !isfinite(target->number)) || !varies(s, f))
        return NULL;
    if (f == s->x)
        return target;
    if (f->op == OP_POWER && is_constant(target, 1)) /* of a base of 1, or an exponent of 0 */
        return solved(s, x[!varies(s, x[0])], number(s->g, varies(s, x[0])), forks);
    if (!has_class(f, CLASS_ARITHMETIC))
        return solved(s, x[0], inverse_at(s->g, f, target), forks);
    if (f->arity == 2 && varies(s, x[0]) && varies(s, x[1]))
        return solved_twice_varying(s, f, target, forks);
    int unknown = !varies(s, x[0]);
    return solved(s, x[unknown], undone(s->g, f, unknown, target), forks);
}

/* Gives the monomial's fixed factors, and leaves the others in it. */
static Node *take_fixed_part(Graph *g, Monomial *m) {
    Node *part = number(g, m->coefficient);
    int kept = 0;
    for (int k = 0; k < m->count; k++) {
        if (is_dynamic(m->atoms[k])) {
            m->atoms[kept] = m->atoms[k];
            m->powers[kept++] = m->powers[k];
        } else {
            Node *atom = as_double(g, m->atoms[k]);
            part = multiply(g, part, apply2(g, OP_POWER, atom, number(g, m->powers[k])));
        }
    }
    m->count = kept;
    return part;
}

/* What was found among the terms that are to cancel. */
typedef struct Terms {
    bool has_states;
    bool has_lone_term; /* which has none to cancel with, and must be 0 by itself */
} Terms;

/* A test of parameters for whether a value is 0, to the rounding of its terms, whatever the states.
 */
static Node *cancels(Graph *g, Node *value, Terms *terms) {
    double tolerance = g->real == TYPE_FLOAT ? 0x1p-24 : 0x1p-48;
    Polynomial p = expand(value, USUAL_DEPTH);
    Node *parts[MAX_TERMS], *all = truth(g, true);
    for (int k = 0; k < p.count; k++)
        parts[k] = take_fixed_part(g, &p.terms[k]);
    for (int k = 0; k < p.count; k++) {
        Node *sum = NULL, *size = NULL;
        for (int m = k; m < p.count && (parts[k] || sum); m++)
            if (parts[m] && same_atoms(&p.terms[k], &p.terms[m])) {
                sum = sparse_add(g, sum, parts[m]);
                size = sparse_add(g, size, apply1(g, OP_ABS, parts[m]));
                parts[m] = NULL;
            }
        if (!sum)
            continue;
        terms->has_states |= p.terms[k].count > 0;
        terms->has_lone_term |= size->op == OP_ABS;
        if (p.terms[k].count && size->op != OP_ADD)
            return truth(g, false);
        Node *is_small = at_most(g, apply1(g, OP_ABS, sum), times(g, size, tolerance));
        all = both(g, all, both(g, is_small, less(g, size, number(g, INFINITY))));
    }
    return all;
}

/* Whether f(x0) is 0, as a test of parameters. */
static Node *vanishes(Limits *limits, Secants *s, Node *f, Terms *terms, int depth) {
    Graph *g = s->g;
    Node *const *x = f->operands;
    if (!varies(s, f) || is_never_zero(limits, f, SHALLOW))
        return truth(g, false);
    if (f != s->x && depth && (keeps_zero(f) || f->op == OP_DIVIDE || f->op == OP_MULTIPLY)) {
        Node *first = vanishes(limits, s, x[0], terms, depth - 1);
        return f->op == OP_MULTIPLY && x[1] != x[0]
                   ? either(g, first, vanishes(limits, s, x[1], terms, depth - 1))
                   : first;
    }
    Node *value = value_at_start(s, f);
    return cancels(g, value->op == OP_LOG ? plus(g, value->operands[0], -1) : value, terms);
}

/* Where the test holds, the quotient is above / below. */
typedef struct Meeting {
    enum { APART, BY_VALUES_OF_MANY_TERMS, BY_VALUES, ALWAYS } kind;
    Node *test, *above, *below;
} Meeting;

/* Values are trusted to bring zeros together only where a state passes a fixed point. A divisor
 * whose zero is not known gets no second form just because a parameter in it could be 0. */
static Meeting meeting_at(Limits *limits, Secants *s, Node *above, Node *below, Node *root) {
    Graph *g = limits->g;
    Terms terms = {0};
    start_at(s, root);
    Node *test = vanishes(limits, s, above, &terms, SHALLOW);
    terms.has_lone_term = false;
    if (!is_constant(test, 0))
        test = both(g, test, vanishes(limits, s, below, &terms, SHALLOW));
    bool may_meet =
        !is_constant(test, 0) && !is_dynamic(root) && is_dynamic(below) && !terms.has_lone_term;
    if (!is_constant(test, 1) && !may_meet)
        return (Meeting){.kind = APART};
    value_at_start(s, above); /* a zero times a pole is no zero */
    value_at_start(s, below);
    FOR_EACH (divisor, s->divisors)
        if (!is_constant(test, 1))
            test = both(g, test, opposite(g, cancels(g, divisor, &(Terms){0})));
    above = secant_slope(s, above);
    below = secant_slope(s, below);
    if (s->has_failed || !above || !below)
        return (Meeting){.kind = APART};
    return (Meeting){is_constant(test, 1) ? ALWAYS
                     : terms.has_states   ? BY_VALUES_OF_MANY_TERMS
                                          : BY_VALUES,
                     test, above, below};
}

/* Tries the nodes that both sides share as x, from the outside in. */
static Meeting find_meeting(Limits *limits, Node *above, Node *below) {
    Crown upper = {0}, all = {0};
    add_crown(&upper, above);
    add_crown(&all, below);
    int lower_count = all.count, tried = 0;
    add_crown(&all, above);
    Meeting best = {.kind = APART};
    for (int k = lower_count - 1; k >= 0 && tried < MOST_PIVOTS && best.kind != ALWAYS; k--) {
        Node *x = all.nodes[k];
        if (!is_in(&upper, x) || !is_floating(x->type) || is_dynamic(x) != is_dynamic(below))
            continue;
        tried++;
        Secants *s = new_secants(limits->g, x, all.nodes, all.count);
        Node *sides[] = {below, above};
        for (int side = 0; side < COUNT_OF(sides); side++) {
            Node *root = solved(s, sides[side], number(limits->g, 0), MOST_FORKS);
            Meeting found =
                root ? meeting_at(limits, s, above, below, root) : (Meeting){.kind = APART};
            best = found.kind > best.kind ? found : best;
        }
    }
    return best;
}

static Meeting meeting_of(Limits *limits, Node *above, Node *below) {
    Node *quotient = divide(limits->g, above, below);
    Meeting *meeting = map_get(&limits->meetings, quotient);
    if (!meeting) {
        meeting = NEW(limits->g->arena, Meeting);
        *meeting = find_meeting(limits, above, below);
        map_put(&limits->meetings, quotient, meeting);
    }
    return *meeting;
}

static bool may_vanish(Limits *limits, const Node *factor) {
    return factor->op != OP_CONSTANT && !(factor->traits & ON_NOISE) &&
           !is_never_zero(limits, factor, SHALLOW);
}

/* A parameter that is 0 by itself is no 0/0 worth moving factors for, but it may divide one. */
static bool is_candidate(Limits *limits, const Node *factor) {
    return may_vanish(limits, factor) && (is_dynamic(factor) || factor->arity);
}

static bool shares_a_node(const Crown *lower, Node *factor, bool is_dynamic_one) {
    Crown upper = {0};
    add_crown(&upper, factor);
    for (int k = 0; k < upper.count; k++)
        if (is_dynamic(upper.nodes[k]) == is_dynamic_one && is_in(lower, upper.nodes[k]))
            return true;
    return false;
}

/* Moves the factors on one side of the bar that may vanish with a divisor out of the product, and
 * gives theirs; or NULL. */
static Node *take_relatives(Limits *limits, Product *product, int power, Node *below) {
    Crown lower = {0};
    add_crown(&lower, below);
    Node *taken = NULL;
    for (int k = 0; k < product->count; k++) {
        Node *factor = product->factors[k];
        if (product->powers[k] != power || !is_candidate(limits, factor) ||
            !shares_a_node(&lower, factor, is_dynamic(below)))
            continue;
        taken = taken ? multiply(limits->g, taken, factor) : factor;
        product->factors[k] = number(limits->g, 1);
    }
    return taken;
}

/* 1 / exprel(u) has a function of its own, which does not overflow. */
static bool push_quotient(Graph *g, Product *product, Node *above, Node *below) {
    if (!flatten(product, above, 1) || !flatten(product, below, -1))
        return false;
    for (int k = 0; k < product->count; k++)
        if (product->factors[k]->op == OP_EXPREL && product->powers[k] < 0) {
            product->factors[k] = apply1(g, OP_BERNOULLI, product->factors[k]->operands[0]);
            product->powers[k] = 1;
        }
    return true;
}

static bool take_limits_up_to(Limits *limits, Product *product, int first, int order);

/* Each form may have further zeros, which it shares with the other divisors. */
static Node *with_limit(Limits *limits, Meeting meeting, Node *above, Node *below, Node *others,
                        int order) {
    Graph *g = limits->g;
    Product smooth = {0}, plain = {0};
    if (!push_quotient(g, &smooth, meeting.above, meeting.below) || !flatten(&smooth, others, -1) ||
        !push_factor(&plain, below, -1) || !flatten(&plain, above, 1) ||
        !flatten(&plain, others, -1))
        return NULL;
    take_limits_up_to(limits, &smooth, 0, order - 1);
    Node *met = multiplied_out(g, &smooth);
    if (meeting.kind == ALWAYS)
        return met;
    take_limits_up_to(limits, &plain, 1, order - 1);
    Node *apart = multiplied_out(g, &plain);
    PUSH(g->arena, *limits->tests, meeting.test);
    return apply3(g, is_dynamic(met) ? OP_LAZY_SELECT : OP_SELECT, meeting.test,
                  convert(g, met, apart->type), apart);
}

/* As take_relatives() above the bar, but only one factor if that is sure to vanish. */
static Node *take_partners(Limits *limits, Product *product, Node *below) {
    Product rest = *product;
    Node *all = take_relatives(limits, &rest, 1, below);
    for (int k = product->count - 1; all && k >= 0; k--) {
        Node *factor = product->factors[k];
        if (factor != rest.factors[k] && meeting_of(limits, factor, below).kind == ALWAYS) {
            product->factors[k] = rest.factors[k];
            return factor;
        }
    }
    *product = rest;
    return all;
}

static bool take_limit(Limits *limits, Product *product, int divisor, int order) {
    Product rest = *product;
    Node *below = rest.factors[divisor], *one = number(limits->g, 1);
    Node *above = take_partners(limits, &rest, below);
    Meeting meeting = above ? meeting_of(limits, above, below) : (Meeting){.kind = APART};
    if (meeting.kind == APART)
        return false;
    rest.factors[divisor] = one;
    bool is_spent = meeting.kind == ALWAYS && meeting.above->op == OP_CONSTANT;
    Node *others = is_spent ? NULL : take_relatives(limits, &rest, -1, below);
    rest.factors[divisor] = with_limit(limits, meeting, above, below, others ? others : one, order);
    rest.powers[divisor] = 1;
    if (rest.factors[divisor])
        *product = rest;
    return rest.factors[divisor];
}

static bool take_limits_up_to(Limits *limits, Product *product, int first, int order) {
    bool is_changed = false;
    for (int k = first; order && k < product->count; k++)
        if (product->powers[k] < 0 && may_vanish(limits, product->factors[k]))
            is_changed |= take_limit(limits, product, k, order);
    return is_changed;
}

Limits *new_limits(Graph *g, Nodes *tests) {
    Limits *limits = NEW(g->arena, Limits);
    *limits = (Limits){g, {.arena = g->arena}, {.arena = g->arena}, tests};
    return limits;
}

bool take_limits(Limits *limits, Product *product) {
    return take_limits_up_to(limits, product, 0, HIGHEST_ORDER);
}
