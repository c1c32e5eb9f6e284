/* The chain rule backwards through expressions. A flow carries the test under which its node
 * counts, so that a branch that was not chosen is left out, and never multiplied by 0. */
#include "core/passes/gradient/parts.h"

typedef LIST(Flow) Flows;

Reverse start_reverse(Differentiation *d, void (*arrive)(Reverse *r, Node *leaf, Flow flow)) {
    return (Reverse){d, arrive, .flows = {.arena = d->arena}, .seen = {.arena = d->arena}};
}

Node *settled(Graph *g, Flow flow) {
    return flow.when ? choose(g, flow.when, flow.value, typed_constant(g, flow.value->type, 0))
                     : flow.value;
}

Node *and_also(Graph *g, Node *a, Node *b) {
    Node *all = a && b ? both(g, a, b) : a ? a : b;
    return all && is_constant(all, 1) ? NULL : all;
}

Flow unless_zero(Graph *g, Context context, Node *value) {
    return (Flow){context, value, unequal(g, value, typed_constant(g, value->type, 0))};
}

/* The two branches of one choice meet again under the test that held before it. */
static Node *or_else(Graph *g, Node *a, Node *b) {
    if (!a || !b || a == opposite(g, b))
        return NULL;
    if (a->op == OP_AND && b->op == OP_AND && a->operands[0] == b->operands[0])
        return and_also(g, a->operands[0], or_else(g, a->operands[1], b->operands[1]));
    if (b->op == OP_AND && b->operands[0] == a)
        return a;
    return a->op == OP_AND && a->operands[0] == b ? b : either(g, a, b);
}

/* The adjoint of a precise state keeps its digits. */
static Node *joined(Graph *g, const Node *node, Node *a, Node *b) {
    bool is_precise = node->type == TYPE_DOUBLE && node->traits & ON_STATE;
    return is_precise ? add(g, as_double(g, a), as_double(g, b)) : add(g, a, b);
}

static void pass_to(Reverse *r, Node *node, Flow flow) {
    Graph *g = r->d->g;
    if (!is_varied(r->d, node) || (flow.when && is_constant(flow.when, 0)))
        return;
    Flows *flows = map_get(&r->flows, node);
    if (!flows)
        map_put(&r->flows, node, flows = NEW(g->arena, Flows));
    FOR_EACH (known, *flows) {
        if (known->context.group != flow.context.group ||
            known->context.count != flow.context.count)
            continue;
        known->value = known->when == flow.when
                           ? joined(g, node, known->value, flow.value)
                           : joined(g, node, settled(g, *known), settled(g, flow));
        known->when = known->when == flow.when ? flow.when : or_else(g, known->when, flow.when);
        return;
    }
    Flow *first = NEW(g->arena, Flow);
    *first = flow;
    PUSH(g->arena, *flows, first);
}

void seed(Reverse *r, Node *node, Flow flow) {
    collect(&r->seen, &r->nodes, node);
    pass_to(r, node, flow);
}

/* Many flows that meet in one sum lose their tests, and the sum stands in for them. */
static Flow summed(Graph *g, Context context, Node *sum, const Node *when) {
    return when ? unless_zero(g, context, sum) : (Flow){context, .value = sum};
}

static Flow at_end(Differentiation *d, Op end, Flow flow) {
    const Group *projection = flow.context.group;
    Node *term = settled(d->g, flow);
    if (end == OP_PRE)
        return summed(d->g, (Context){.group = projection->from}, sum_outgoing(d, projection, term),
                      flow.when);
    return summed(d->g, (Context){.group = projection->to}, sum_over(d->g, projection, term),
                  flow.when);
}

static void through_sum(Reverse *r, const Node *sum, Flow flow) {
    Graph *g = r->d->g;
    const Group *projection = sum->subject;
    pass_to(r, sum->operands[0],
            (Flow){{.group = projection},
                   at_target(g, projection, flow.value),
                   flow.when ? at_target(g, projection, flow.when) : NULL});
}

/* The least or the greatest term is the first that equals the result. */
static void through_reduction(Reverse *r, Node *reduction, Flow flow) {
    Graph *g = r->d->g;
    Node *term = reduction->operands[0], *nth = builtin(g, &NTH);
    int64_t count = (int64_t)reduction->number;
    if (flow.context.count)
        flow = summed(g, flow.context, reduce_over(g, OP_ADD, flow.context.count, settled(g, flow)),
                      flow.when);
    if (reduction->subject != &op_info[OP_ADD]) {
        Node *place = choose(g, equal(g, term, reduction), nth, number(g, reduction->number));
        flow.when = and_also(g, flow.when, equal(g, nth, reduce_over(g, OP_MIN, count, place)));
    }
    pass_to(r, term, (Flow){{.count = count}, flow.value, flow.when});
}

static void through_choice(Reverse *r, const Node *choice, Flow flow) {
    Graph *g = r->d->g;
    Node *test = convert(g, choice->operands[0], TYPE_BOOL);
    pass_to(r, choice->operands[1], (Flow){flow.context, flow.value, and_also(g, flow.when, test)});
    pass_to(r, choice->operands[2],
            (Flow){flow.context, flow.value, and_also(g, flow.when, opposite(g, test))});
}

/* From each compartment's parent to it. NULL if all are roots. */
static const Group *links_of(Differentiation *d, const Group *population) {
    int32_t *parents = NEW_ARRAY(d->arena, int32_t, population->size);
    int32_t *children = NEW_ARRAY(d->arena, int32_t, population->size), count = 0;
    for (int32_t n = 0; n < population->size; n++)
        if (population->cable->parents[n] >= 0) {
            parents[count] = population->cable->parents[n];
            children[count++] = n;
        }
    return count ? add_own_pairs(d, population->name, population, parents, children, count) : NULL;
}

static Node *drop_along(Graph *g, const Group *links, Node *value) {
    return subtract(g, at_source(g, links, value), at_target(g, links, value));
}

/* A link's slope is minus the drop of the adjoint along it times that of the new voltage. */
static void to_conductance(Reverse *r, Node *change, Node *adjoint) {
    Graph *g = r->d->g;
    const Group *population = change->group;
    Node *conductance = population->cable->conductance;
    const Group *links = is_varied(r->d, conductance) ? links_of(r->d, population) : NULL;
    if (!links)
        return;
    Node *drop = add(g, drop_along(g, links, change->operands[0]), drop_along(g, links, change));
    Node *slope = sum_over(g, links, multiply(g, drop_along(g, links, adjoint), drop));
    r->arrive(r, conductance, (Flow){{.group = population}, .value = negate(g, slope)});
}

/* The change x solves (S + L) x = I - L v, with the shunts S and the tree's Laplacian L. That
 * matrix is symmetric, so the adjoint of the currents I solves the same system. */
static void through_cable(Reverse *r, Node *change, Flow flow) {
    Graph *g = r->d->g;
    Node *voltage = change->operands[0], *shunt = change->operands[1];
    Node *incoming = convert(g, settled(g, flow), change->type);
    Node *adjoint =
        intern(g, (Node){OP_CABLE, change->type, change->group,
                         .operands = {typed_constant(g, change->type, 0), shunt, incoming}});
    pass_to(r, voltage,
            (Flow){flow.context, .value = subtract(g, multiply(g, shunt, adjoint), incoming)});
    pass_to(r, shunt, (Flow){flow.context, .value = negate(g, multiply(g, adjoint, change))});
    pass_to(r, change->operands[2], (Flow){flow.context, .value = adjoint});
    to_conductance(r, change, adjoint);
}

/* A slope such as that of `max` is itself a choice of 0, and that becomes part of the test. */
static Flow with_choices_as_tests(Graph *g, Flow flow, const Node *incoming) {
    while (flow.value != incoming && flow.value->op == OP_SELECT) {
        Node *const *x = flow.value->operands;
        bool is_first = is_constant(x[2], 0);
        if (!is_first && !is_constant(x[1], 0))
            break;
        flow.when = and_also(g, flow.when, is_first ? x[0] : opposite(g, x[0]));
        flow.value = x[is_first ? 1 : 2];
    }
    return flow;
}

/* The optimizer has cheap forms for these slopes, which every gate's tick needs. */
static Node *share_of(const Reverse *r, Node *node, Node *const *changes) {
    Graph *g = r->d->g;
    if (r->opens && node->op == OP_MULTIPLY && node->operands[1]->op == OP_EXPREL && changes[0] &&
        !is_dynamic(changes[0]))
        return multiply(g, changes[0], apply1(g, OP_RELAXATION, node->operands[1]->operands[0]));
    if (!r->opens || (node->op != OP_EXPREL && node->op != OP_BERNOULLI))
        return op_info[node->op].partials(g, node, changes);
    Op slope = node->op == OP_EXPREL ? OP_EXPREL_SLOPE : OP_BERNOULLI_SLOPE;
    return multiply(g, apply1(g, slope, node->operands[0]), changes[0]);
}

static void through_operation(Reverse *r, Node *node, Flow flow) {
    Graph *g = r->d->g;
    const OpInfo *info = &op_info[node->op];
    if (!info->partials)
        refuse("/gradient", "'%s' has no gradient yet; remove it, or 'gradient'", info->name);
    for (int k = 0; k < node->arity; k++) {
        Node *changes[MAX_OPERANDS] = {NULL}, *operand = node->operands[k];
        changes[k] = flow.value;
        Node *share = is_floating(operand->type) && is_varied(r->d, operand)
                          ? share_of(r, node, changes)
                          : NULL;
        if (share)
            pass_to(r, operand,
                    with_choices_as_tests(g, (Flow){flow.context, share, flow.when}, flow.value));
    }
}

static bool is_leaf(const Node *node) {
    return node->op == OP_READ || node->op == OP_LOAD || node->op == OP_PAST || node->op == OP_AT;
}

static void go_through(Reverse *r, Node *node, Flow flow) {
    const Group *group = flow.context.group;
    bool is_fixed = r->opens && !is_dynamic(node) && !r->opens(r->d, node);
    if (node->op == OP_PRE || node->op == OP_POST)
        pass_to(r, node->operands[0], at_end(r->d, node->op, flow));
    else if (is_fixed && !node->group && group && is_projection(group))
        r->arrive(r, node, at_end(r->d, OP_POST, flow)); /* spares each synapse a sum of its own */
    else if (is_fixed || is_leaf(node))
        r->arrive(r, node, flow);
    else if (node->op == OP_SUM)
        through_sum(r, node, flow);
    else if (node->op == OP_REDUCE)
        through_reduction(r, node, flow);
    else if (node->op == OP_CABLE)
        through_cable(r, node, flow);
    else if (node->op == OP_TOTAL)
        pass_to(r, node->operands[0],
                (Flow){{.group = ((const Output *)node->subject)->group},
                       flow.value,
                       and_also(r->d->g, flow.when, node->operands[1])});
    else if (has_class(node, CLASS_SELECT))
        through_choice(r, node, flow);
    else
        through_operation(r, node, flow);
}

void run_reverse(Reverse *r) {
    for (int k = r->nodes.count - 1; k >= 0; k--) {
        const Flows *flows = map_get(&r->flows, r->nodes.items[k]);
        for (int n = 0; flows && n < flows->count; n++)
            go_through(r, r->nodes.items[k], *flows->items[n]);
    }
}
