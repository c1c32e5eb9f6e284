#include "core/passes/separable.h"

#include <math.h>

enum { MOST_TERMS = 8, MOST_ANGLES = 8 };

static const Terms inseparable;

/* With one delay for all synapses, a past value is the source's own. */
static Node *seen_from_end(Rewrite *pass, Node *node) {
    Op end = *(const Op *)pass->context;
    if (!node->group)
        return node;
    if (node->op == end)
        return node->operands[0];
    if (node->op == OP_PAST && end == OP_PRE && !node->operands[0]->group) {
        Node past = *node;
        past.group = node->group->from;
        return intern(pass->g, past);
    }
    if (has_class(node, CLASS_ATOM) && node->op != OP_LOAD)
        return NULL;
    Node *operands[MAX_OPERANDS] = {NULL};
    for (int k = 0; k < node->arity; k++)
        if (!(operands[k] = rewrite(pass, node->operands[k])))
            return NULL;
    return labelled(remake(pass->g, node, operands), node->label);
}

void start_separating(Separator *s) {
    static const Op ends[] = {OP_PRE, OP_POST};
    s->at_source = rewrite_pass(s->g, seen_from_end, (void *)&ends[0]);
    s->at_target = rewrite_pass(s->g, seen_from_end, (void *)&ends[1]);
    s->done = (Map){.arena = s->g->arena};
}

Node *seen_from(Graph *g, Op end, Node *node) {
    Rewrite pass = rewrite_pass(g, seen_from_end, &end);
    return rewrite(&pass, node);
}

Node *seen_from_target(Separator *s, Node *node) {
    return rewrite(&s->at_target, node);
}

static Node *seen_from_source(Separator *s, Node *node) {
    return rewrite(&s->at_source, node);
}

static Node *as_number(Graph *g, Node *node) {
    return is_floating(node->type)
               ? node
               : convert(g, node, node->traits & ON_STATE ? g->real : TYPE_DOUBLE);
}

Node *product_of(Graph *g, Node *a, Node *b) {
    return a && b ? multiply(g, as_number(g, a), as_number(g, b)) : a ? a : b;
}

static Node *or_one(Graph *g, Node *factor) {
    return factor ? as_number(g, factor) : number(g, 1);
}

Node *scaled_sum_over(Graph *g, const Group *projection, Node *factor, Node *sum) {
    Node *product = product_of(g, factor, sum);
    if (!factor || factor->op == OP_CONSTANT || projection->connect == CONNECT_ALL)
        return product;
    return choose(g, equal(g, sum, number(g, 0)), sum, product);
}

static void add_term(Graph *g, Terms *terms, Term term) {
    FOR_EACH (known, *terms)
        if (known->weight == term.weight && known->source == term.source) {
            known->target = add(g, or_one(g, known->target), or_one(g, term.target));
            return;
        }
    Term *added = NEW(g->arena, Term);
    *added = term;
    PUSH(g->arena, *terms, added);
}

static Terms single(Graph *g, Term term) {
    Terms terms = {0};
    add_term(g, &terms, term);
    return terms;
}

static Terms sum_of(Graph *g, Terms a, Terms b) {
    Terms sum = {0};
    FOR_EACH (term, a)
        add_term(g, &sum, *term);
    FOR_EACH (term, b)
        add_term(g, &sum, *term);
    return a.count && b.count && sum.count <= MOST_TERMS ? sum : inseparable;
}

/* Two sums are not multiplied out, as the parts of (pre.x - post.x)^2 would cancel. */
static Terms product_of_terms(Graph *g, Terms a, Terms b) {
    Terms product = {0};
    if (a.count > 1 && b.count > 1)
        return inseparable;
    FOR_EACH (x, a)
        FOR_EACH (y, b)
            add_term(g, &product,
                     (Term){product_of(g, x->weight, y->weight),
                            product_of(g, x->source, y->source),
                            product_of(g, x->target, y->target)});
    return product;
}

static Terms negated(Graph *g, Terms terms) {
    return product_of_terms(g, terms, single(g, (Term){.target = number(g, -1)}));
}

static Node *inverse_factor(Graph *g, Node *factor) {
    return factor ? divide(g, number(g, 1), as_number(g, factor)) : NULL;
}

static Terms inverse_of(Graph *g, Terms terms) {
    if (terms.count != 1)
        return inseparable;
    const Term *term = terms.items[0];
    return single(g, (Term){inverse_factor(g, term->weight), inverse_factor(g, term->source),
                            inverse_factor(g, term->target)});
}

/* Both ends are measured from the sources' mean, so that little cancels near synchrony. */
static Terms difference_of_ends(Separator *s, Node *pre, Node *post) {
    Graph *g = s->g;
    Node *source = seen_from_source(s, pre), *target = seen_from_target(s, post);
    if (!source || !target || !source->group || !target->group || !(source->traits & ON_STATE) ||
        source->type != g->real)
        return inseparable;
    s->has_differences = true;
    Node *mean = times(g, population_sum(g, source), 1 / (double)source->group->size);
    return sum_of(g, single(g, (Term){.source = subtract(g, source, mean)}),
                  single(g, (Term){.target = subtract(g, mean, target)}));
}

static Terms difference_of(Separator *s, Node *a, Node *b) {
    Terms terms = difference_of_ends(s, a, b);
    if (!terms.count)
        terms = negated(s->g, difference_of_ends(s, b, a));
    return terms.count ? terms : sum_of(s->g, separate(s, a), negated(s->g, separate(s, b)));
}

/* A point on the unit circle; NULL in both for the angle 0. */
typedef struct Phasor {
    Node *cosine, *sine;
} Phasor;

/* An angle's parts are never added, as a large one would round the others away. */
typedef struct Angle {
    Phasor weight, source, target;
    int parts;
} Angle;

/* The rounding error of scale * x is taken along, for the same reason. */
static Phasor phasor_of(Graph *g, Node *x, Node *scale) {
    x = as_number(g, x);
    if (is_constant(scale, 1) || is_constant(scale, -1))
        return (Phasor){apply1(g, OP_COS, x), multiply(g, apply1(g, OP_SIN, x), scale)};
    Node *rounded = apply3(g, OP_FMA, scale, x, number(g, 0));
    Node *error = apply3(g, OP_FMA, scale, x, negate(g, rounded));
    Node *cosine = apply1(g, OP_COS, rounded), *sine = apply1(g, OP_SIN, rounded);
    return (Phasor){apply3(g, OP_FMA, negate(g, error), sine, cosine),
                    apply3(g, OP_FMA, error, cosine, sine)};
}

static void turn(Graph *g, Phasor *a, Phasor b) {
    *a = !a->cosine
             ? b
             : (Phasor){subtract(g, multiply(g, a->cosine, b.cosine), multiply(g, a->sine, b.sine)),
                        add(g, multiply(g, a->sine, b.cosine), multiply(g, a->cosine, b.sine))};
}

static bool add_to_angle(Separator *s, Angle *angle, Node *node, Node *scale) {
    Graph *g = s->g;
    Node *const *x = node->operands;
    if (++angle->parts > MOST_ANGLES)
        return false;
    if (seen_from_target(s, node))
        turn(g, &angle->target, phasor_of(g, seen_from_target(s, node), scale));
    else if (seen_from_source(s, node))
        turn(g, &angle->source, phasor_of(g, seen_from_source(s, node), scale));
    else if (s->is_weight(s, multiply(g, node, scale)))
        turn(g, &angle->weight, phasor_of(g, node, scale));
    else if (node->op == OP_ADD || node->op == OP_SUBTRACT)
        return add_to_angle(s, angle, x[0], scale) &&
               add_to_angle(s, angle, x[1], node->op == OP_ADD ? scale : negate(g, scale));
    else if (node->op == OP_MULTIPLY && (!x[0]->group || !x[1]->group))
        return add_to_angle(s, angle, x[!x[0]->group], multiply(g, scale, x[!!x[0]->group]));
    else
        return node->op == OP_NEGATE && add_to_angle(s, angle, x[0], negate(g, scale));
    return true;
}

/* The imaginary or the real part of the product of the three phasors. */
static Terms sine_or_cosine(Separator *s, const Node *node) {
    Graph *g = s->g;
    Angle angle = {0};
    Terms terms = {0};
    if (!add_to_angle(s, &angle, node->operands[0], number(g, 1)))
        return inseparable;
    for (unsigned sines = 0; sines < 8; sines++) {
        int power = __builtin_popcount(sines);
        Term term = {sines & 1 ? angle.weight.sine : angle.weight.cosine,
                     sines & 2 ? angle.source.sine : angle.source.cosine,
                     sines & 4 ? angle.target.sine : angle.target.cosine};
        if (power % 2 != (node->op == OP_SIN) || (sines & 1 && !term.weight) ||
            (sines & 2 && !term.source) || (sines & 4 && !term.target))
            continue;
        term.target = power > 1 ? negate(g, or_one(g, term.target)) : term.target;
        add_term(g, &terms, term);
    }
    s->has_angles = true;
    return terms;
}

static Terms masked(Separator *s, Node *condition, Terms terms) {
    Graph *g = s->g;
    Node *of_target = s->masks_ends ? seen_from_target(s, condition) : NULL;
    Node *of_source = s->masks_ends && !of_target ? seen_from_source(s, condition) : NULL;
    if (!of_target && !of_source && !s->is_weight(s, condition))
        return s->masks_ends && condition->op == OP_AND
                   ? masked(s, condition->operands[0], masked(s, condition->operands[1], terms))
                   : inseparable;
    Terms kept = {0};
    FOR_EACH (whole, terms) {
        Term term = *whole;
        Node **factor = of_target ? &term.target : of_source ? &term.source : &term.weight;
        Node *test = of_target ? of_target : of_source ? of_source : condition;
        *factor = choose(g, test, or_one(g, *factor), number(g, 0));
        add_term(g, &kept, term);
    }
    return kept;
}

/* The whole of a lone term but its weight, if that is the source's; otherwise NULL. */
static Node *as_source_factor(Graph *g, Terms terms) {
    const Term *term = terms.count == 1 ? terms.items[0] : NULL;
    if (!term || (term->target && term->target->group))
        return NULL;
    return or_one(g, product_of(g, term->source, term->target));
}

static Terms choice_of(Separator *s, Node *const *x) {
    Graph *g = s->g;
    if (is_constant(x[2], 0))
        return masked(s, x[0], separate(s, x[1]));
    if (is_constant(x[1], 0))
        return masked(s, opposite(g, x[0]), separate(s, x[2]));
    Terms a = separate(s, x[1]), b = separate(s, x[2]);
    if (s->masks_ends)
        return sum_of(g, masked(s, x[0], a), masked(s, opposite(g, x[0]), b));
    Node *condition = seen_from_source(s, x[0]);
    Node *first = as_source_factor(g, a), *second = as_source_factor(g, b);
    if (!condition || !first || !second || a.items[0]->weight != b.items[0]->weight)
        return inseparable;
    return single(g, (Term){a.items[0]->weight, .source = choose(g, condition, first, second)});
}

static Terms by_operation(Separator *s, const Node *node) {
    Graph *g = s->g;
    Node *const *x = node->operands;
    switch (node->op) {
    case OP_CONVERT: return is_floating(node->type) ? separate(s, x[0]) : inseparable;
    case OP_FROZEN: return separate(s, x[0]);
    case OP_NEGATE: return negated(g, separate(s, x[0]));
    case OP_ADD: return sum_of(g, separate(s, x[0]), separate(s, x[1]));
    case OP_SUBTRACT: return difference_of(s, x[0], x[1]);
    case OP_MULTIPLY: return product_of_terms(g, separate(s, x[0]), separate(s, x[1]));
    case OP_DIVIDE:
        return is_floating(node->type)
                   ? product_of_terms(g, separate(s, x[0]), inverse_of(g, separate(s, x[1])))
                   : inseparable;
    case OP_SIN:
    case OP_COS: return sine_or_cosine(s, node);
    case OP_SELECT: return choice_of(s, x);
    default: return inseparable;
    }
}

static bool is_multiple(const Node *node) {
    return node->op == OP_MULTIPLY || node->op == OP_DIVIDE || node->op == OP_NEGATE ||
           (node->op == OP_CONVERT && is_floating(node->type));
}

static Terms find_terms(Separator *s, Node *node) {
    Graph *g = s->g;
    if (seen_from_target(s, node))
        return single(g, (Term){.target = seen_from_target(s, node)});
    if (s->is_weight(s, node) && !(s->pulls_out_constants && is_multiple(node)))
        return single(g, (Term){.weight = node});
    if (seen_from_source(s, node) && !s->is_weight(s, node))
        return single(g, (Term){.source = seen_from_source(s, node)});
    Terms terms = by_operation(s, node);
    Node *equal = terms.count || !s->restate ? NULL : s->restate(s, node);
    return equal && equal != node ? separate(s, equal) : terms;
}

Terms separate(Separator *s, Node *node) {
    Terms *terms = map_get(&s->done, node);
    if (!terms) {
        terms = NEW(s->g->arena, Terms);
        *terms = find_terms(s, node);
        map_put(&s->done, node, terms);
    }
    return *terms;
}
