/* Going back through what the value kernel works out: scores, initial values and the parameters
 * that follow others. Each array's adjoint is a formula for one item in one simulation. */
#include "core/passes/gradient/parts.h"

#include <math.h>

static Node *summed_over(Graph *g, Context context, Node *amount) {
    const Group *group = context.group;
    if (group && is_projection(group))
        return summed_over(g, (Context){.group = group->to}, sum_over(g, group, amount));
    if (group)
        return reduce_over(g, OP_ADD, group->size, at_element(g, group, amount, builtin(g, &NTH)));
    return context.count ? reduce_over(g, OP_ADD, context.count, amount) : amount;
}

/* A reduction has an NTH of its own. */
static Node *outside_reductions(Rewrite *pass, Node *node) {
    return node->op == OP_REDUCE ? node : rewrite_operands(pass, node);
}

/* What reaches an ITEM of an array that is read at this index. */
static Node *gathered(Graph *g, const Variable *array, Node *index, Flow flow) {
    Node *item = builtin(g, &ITEM), *nth = builtin(g, &NTH);
    if (index == nth && flow.context.count == array->size) {
        Rewrite at_item = rewrite_pass(g, outside_reductions, NULL);
        replace(&at_item, nth, item);
        return rewrite(&at_item, settled(g, flow));
    }
    flow.when = and_also(g, flow.when, equal(g, as_double(g, index), item));
    return summed_over(g, flow.context, settled(g, flow));
}

static void add_to_slope(Reverse *r, Node *leaf, Flow flow) {
    Differentiation *d = r->d;
    const Variable *array = leaf->op == OP_AT ? leaf->operands[0]->subject : leaf->subject;
    flow.value = as_double(d->g, flow.value);
    Node *amount = leaf->op != OP_READ
                       ? gathered(d->g, array, leaf->operands[leaf->op == OP_AT], flow)
                   : array->group ? settled(d->g, flow)
                                  : summed_over(d->g, flow.context, settled(d->g, flow));
    map_put(&d->slopes, array, sparse_add(d->g, map_get(&d->slopes, array), amount));
}

void follow_formula(Differentiation *d, Node *formula, Flow flow) {
    Reverse r = start_reverse(d, add_to_slope);
    seed(&r, formula, flow);
    run_reverse(&r);
}

static void follow_accumulators(Differentiation *d) {
    Reverse r = start_reverse(d, add_to_slope);
    FOR_EACH (a, d->accumulators) {
        Node *sum = a->formula
                        ? a->formula
                        : as_double(d->g, read_variable(d->net, a->total ? a->total : a->sum));
        seed(&r, a->term, unless_zero(d->g, a->context, sum));
    }
    run_reverse(&r);
}

static void follow_shared_slopes(Differentiation *d) {
    Reverse r = start_reverse(d, add_to_slope);
    FOR_EACH (s, d->shared_slopes)
        seed(&r, s->term, unless_zero(d->g, (Context){.group = s->projection}, s->sum));
    run_reverse(&r);
}

static Node *formula_of(Differentiation *d, const Variable *array) {
    Graph *g = d->g;
    if (array->kind == KIND_INPUT)
        return NULL;
    Rewrite at_start = substitution(g);
    replace(&at_start, present_time(g), number(g, 0));
    replace(&at_start, builtin(g, &TICK), number(g, 0));
    Node *formula = rewrite(&d->inlined, without_delays(g, array->value));
    return widened(g, rewrite(&at_start, formula));
}

/* Puts an array after all that its formula names. */
static void sort_by_formulas(Differentiation *d, Map *seen, Variables *sorted, Variable *array) {
    if (!is_settable(array) || !map_get(&d->activity.varied, array) || map_get(seen, array))
        return;
    map_put(seen, array, array);
    Nodes nodes = nodes_under(d->g, formula_of(d, array));
    FOR_EACH (node, nodes)
        if (node->op == OP_READ || node->op == OP_LOAD)
            sort_by_formulas(d, seen, sorted, (Variable *)node->subject);
    PUSH(d->arena, *sorted, array);
}

static Node *own_item(Differentiation *d, const Variable *array) {
    return array->group || array->size == 1 ? read_variable(d->net, array)
                                            : load_item(d->net, array, builtin(d->g, &ITEM));
}

/* An array follows its formula unless the host has set it. */
static void follow_array(Differentiation *d, const Variable *array) {
    Graph *g = d->g;
    const Variable *adjoint = d->follows_shared ? NULL : map_get(&d->adjoints, array);
    Node *slope = sparse_add(g, adjoint ? as_double(g, own_item(d, adjoint)) : NULL,
                             map_get(&d->slopes, array));
    Node *formula = formula_of(d, array);
    if (slope && is_varied(d, formula)) {
        Variable *kept =
            add_formula(d, array->name, "slope", KIND_WORKSPACE, array->group, 1, slope);
        kept->per_simulation = !d->follows_shared;
        slope = own_item(d, kept);
        Flow flow = unless_zero(g, (Context){.group = array->group}, slope);
        Node *is_set = intern(g, (Node){OP_IS_SET, TYPE_BOOL, .subject = array});
        flow.when = both(g, flow.when, opposite(g, is_set));
        follow_formula(d, formula, flow);
    }
    map_put(&d->slopes, array, slope);
}

/* Gives the slopes, and starts anew. */
static Map follow_arrays(Differentiation *d, Variables sorted) {
    for (int k = sorted.count - 1; k >= 0; k--)
        follow_array(d, sorted.items[k]);
    Map slopes = d->slopes;
    d->slopes = (Map){.arena = d->arena};
    return slopes;
}

/* What a failed simulation adds: NaN, unless all its weights are 0. */
static Node *share_of_failure(Differentiation *d) {
    Graph *g = d->g;
    Node *any = number(g, 0);
    FOR_EACH (term, d->net->gradient->of) {
        const Variable *weights = map_get(&d->weights, term->output);
        Node *weight = load_item(d->net, weights, builtin(g, &NTH));
        any = add(g, any, reduce_over(g, OP_ADD, weights->size, unequal(g, weight, number(g, 0))));
    }
    Node *share = choose(g, equal(g, any, number(g, 0)), number(g, 0), number(g, NAN));
    return own_item(d, add_formula(d, "gradient", "failure", KIND_TABLE, NULL, 1, share));
}

/* Simulations that are wired apart have their synapses in different places. */
static Node *summed_over_simulations(Differentiation *d, const Variable *array, Node *slope) {
    Graph *g = d->g;
    const Group *group = array->group;
    if (group && is_wired_apart(group)) {
        slope = at_element(g, group, slope, builtin(g, &ITEM));
        group = NULL;
    }
    const Variable *each =
        add_formula(d, array->name, "by_simulation", KIND_WORKSPACE, group, array->size, slope);
    return sum_of_rows(d, each, d->net->held);
}

/* The slopes for each simulation, and those that outer products have summed over all. */
typedef struct Slopes {
    Map own, shared;
    Node *is_sound, *failure;
    Node *all_failures; /* made when it is first needed */
} Slopes;

static Node *where_it_exists(Graph *g, const Group *group, Node *slope) {
    if (!has_absent_elements(group))
        return slope;
    return choose(g, intern(g, (Node){OP_EXISTS, TYPE_BOOL, .group = group}), slope, number(g, 0));
}

static Node *all_failures(Differentiation *d, Slopes *slopes) {
    if (!slopes->all_failures) {
        Node *share = choose(d->g, slopes->is_sound, number(d->g, 0), slopes->failure);
        Node *sum = summed_over_simulations(d, &(Variable){"failure", .size = 1}, share);
        slopes->all_failures = own_item(d, add_shared_formula(d, "failure", "sum", NULL, 1, sum));
    }
    return slopes->all_failures;
}

static Node *gradient_of(Differentiation *d, const Variable *array, Slopes *slopes) {
    Graph *g = d->g;
    Node *own = map_get(&slopes->own, array), *shared = map_get(&slopes->shared, array);
    if (shared && !own)
        return where_it_exists(g, array->group, add(g, shared, all_failures(d, slopes)));
    own = where_it_exists(g, array->group,
                          choose(g, slopes->is_sound, or_zero(g, own), slopes->failure));
    if (array->per_simulation)
        return own;
    return sparse_add(g, summed_over_simulations(d, array, own),
                      shared ? where_it_exists(g, array->group, shared) : NULL);
}

static void define_gradient(Differentiation *d, const Variable *array, Slopes *slopes) {
    Variable gradient = {formatted(d->arena, "grad.%s", array->name),
                         KIND_GRADIENT,
                         TYPE_DOUBLE,
                         array->size,
                         array->per_simulation,
                         .group = array->group,
                         .shape = array->shape};
    gradient.lender = add_variable(d->net, gradient);
    gradient.kind = KIND_WORKSPACE;
    gradient.value = gradient_of(d, array, slopes);
    add_own(d, gradient);
}

void define_gradients(Differentiation *d) {
    Map seen = {.arena = d->arena};
    Variables sorted = {0};
    FOR_EACH (array, d->net->arrays)
        sort_by_formulas(d, &seen, &sorted, array);
    follow_accumulators(d);
    Slopes slopes = {.own = follow_arrays(d, sorted), .failure = share_of_failure(d)};
    slopes.is_sound = equal(d->g, read_variable(d->net, d->net->status), integer(d->g, 0));
    d->follows_shared = true;
    follow_shared_slopes(d);
    slopes.shared = follow_arrays(d, sorted);
    FOR_EACH (array, d->net->gradient->wrt)
        define_gradient(d, array, &slopes);
}
