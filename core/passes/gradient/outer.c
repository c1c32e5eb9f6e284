/* The slope by weights that all simulations share. A synapse's amount is then a factor of its
 * source times one of its target, summed over ticks and simulations: a matrix product. So the way
 * back only writes the neurons' factors down, and every so many ticks a job multiplies them. */
#include "core/passes/gradient/parts.h"
#include "core/passes/separable.h"

enum {
    FEWEST_SHARED_PAIRS = 256,
    MOST_PAIRS_A_SYNAPSE = 32,
    MOST_TICKS = 256,
    MOST_FACTOR_ITEMS = 1 << 26,
    FACTOR_MULTIPLE = 16, /* which any tile divides */
};

static bool suits_outer_products(const Differentiation *d, const Group *group) {
    if (!d->net->optimize || !group || !is_projection(group) || is_wired_apart(group))
        return false;
    int64_t pairs = group->from->size * group->to->size;
    return pairs >= FEWEST_SHARED_PAIRS && pairs <= MOST_PAIRS_A_SYNAPSE * group->synapses &&
           group->connect != CONNECT_ONE_TO_ONE;
}

static bool has_shared_factor(Differentiation *d, Node *node) {
    if (!node->group || node->op == OP_PRE || node->op == OP_POST || !is_varied(d, node))
        return false;
    if (!(node->traits & ON_SIMULATION))
        return true;
    for (int k = 0; k < node->arity && has_class(node, CLASS_ARITHMETIC | CLASS_CAST); k++)
        if (has_shared_factor(d, node->operands[k]))
            return true;
    return false;
}

bool hides_shared_weight(Differentiation *d, Node *term) {
    return term->traits & ON_SIMULATION && suits_outer_products(d, term->group) &&
           has_shared_factor(d, term);
}

static int64_t padded(const Group *population) {
    return divide_up(population->size, FACTOR_MULTIPLE) * FACTOR_MULTIPLE;
}

/* The factors take about as much memory as a sum in each simulation's synapses would. It must not
 * depend on the memory that is free, because it decides the order of the additions. */
static int64_t ticks_for_a_product(const Differentiation *d) {
    int64_t synapses = 0, items = 0, ticks = 1;
    FOR_EACH (projection, d->net->projections)
        if (suits_outer_products(d, projection)) {
            synapses += projection->synapses;
            items += padded(projection->from) + padded(projection->to);
        }
    int64_t most = min64(3 * synapses, MOST_FACTOR_ITEMS / d->net->held) / max64(items, 1);
    while (2 * ticks <= min64(most, MOST_TICKS))
        ticks *= 2;
    return d->net->duration < 0 ? ticks : min64(ticks, d->net->duration + 1);
}

/* An odd number, so that the simulations' rows fall on different lines of a CPU's cache. */
static int64_t rows_in_a_factor(const Differentiation *d) {
    return d->tape->product_ticks | 1;
}

static Node *is_sound(Differentiation *d) {
    if (!d->is_sound)
        d->is_sound =
            add_formula(d, "gradient", "is_sound", KIND_TABLE, NULL, 1,
                        equal(d->g, read_variable(d->net, d->net->status), integer(d->g, 0)));
    return unequal(d->g, read_variable(d->net, d->is_sound), number(d->g, 0));
}

static void write_factor(Differentiation *d, Stage *stage, const Group *population,
                         const Variable *rows, Node *value) {
    Graph *g = d->g;
    Node *row = as_int(g, whole_modulo(g, builtin(g, &TICK), d->tape->product_ticks));
    Node *item =
        add(g, multiply(g, row, integer(g, padded(population))), element_index(g, population));
    push_assign(g, &clause_for(d->net, stage, population, false)->assigns,
                (Assign){rows, value, .index = item, .is_approximate = true});
}

/* A failed simulation writes zeros, and so does a tick that the stage leaves out. */
static const Variable *rows_of(Differentiation *d, Stage *stage, const Group *population,
                               Node *factor) {
    Graph *g = d->g;
    Node *zero = typed_constant(g, g->real, 0);
    factor = choose(g, is_sound(d), as_real(g, factor ? factor : number(g, 1)), zero);
    FOR_EACH (known, d->factors)
        if (known->stage == stage && known->population == population && known->value == factor)
            return known->rows;
    Factor *added = NEW(d->arena, Factor);
    *added = (Factor){
        stage, population, factor,
        add_own(d, (Variable){formatted(d->arena, "%s:factor", population->name), KIND_WORKSPACE,
                              g->real, rows_in_a_factor(d) * padded(population),
                              .per_simulation = true})};
    PUSH(d->arena, d->factors, added);
    write_factor(d, stage, population, added->rows, factor);
    if (stage->guard) {
        Stage *otherwise = new_titled_stage(d->net, "Clear a factor", opposite(g, stage->guard));
        write_factor(d, otherwise, population, added->rows, zero);
        read_from_tape(d, otherwise, 0);
        PUSH(d->arena, d->stages, otherwise);
    }
    return added->rows;
}

/* The simulations are cut into parts, so that there are tasks for all of a device. */
static OuterProduct *new_outer_product(Differentiation *d, const Group *projection) {
    OuterProduct *p = NEW(d->arena, OuterProduct);
    *p = (OuterProduct){.sources = (int)padded(projection->from),
                        .targets = (int)padded(projection->to),
                        .ticks = rows_in_a_factor(d)};
    int64_t pairs = (int64_t)p->sources * p->targets;
    int64_t parts = divide_up(d->is_for_gpu ? 1 << 20 : 1 << 14, pairs);
    p->part_simulations = divide_up(d->net->held, parts);
    p->sums = add_own(d, (Variable){formatted(d->arena, "%s:sums", projection->name),
                                    KIND_WORKSPACE, TYPE_DOUBLE, pairs,
                                    .rows = divide_up(d->net->held, p->part_simulations)});
    PUSH(d->arena, d->outer_products, p);
    return p;
}

static void add_product(Differentiation *d, Stage *stage, const Group *projection, Node *fixed,
                        const Term *term) {
    Graph *g = d->g;
    OuterProduct *p = new_outer_product(d, projection);
    p->of_sources = rows_of(d, stage, projection->from, term->source);
    p->of_targets = rows_of(d, stage, projection->to, term->target);
    const Variable *total = add_shared_formula(d, projection->name, "total", NULL, p->sums->size,
                                               sum_of_rows(d, p->sums, p->sums->rows));
    Node *i = at_source(g, projection, element_index(g, projection->from));
    Node *j = at_target(g, projection, element_index(g, projection->to));
    Node *sum = load_item(d->net, total, add(g, multiply(g, i, integer(g, p->targets)), j));
    SharedSlope *slope = NEW(d->arena, SharedSlope);
    *slope = (SharedSlope){fixed, projection,
                           product_of(g, term->weight ? as_double(g, term->weight) : NULL, sum)};
    PUSH(d->arena, d->shared_slopes, slope);
}

static bool is_shared_weight(Separator *separator, Node *node) {
    (void)separator;
    return !is_dynamic(node) && !node->nesting && !(node->traits & ON_SIMULATION);
}

bool sum_by_products(Differentiation *d, Stage *stage, int place, Node *fixed, Flow flow) {
    const Group *projection = flow.context.group;
    if (fixed->traits & ON_SIMULATION || !suits_outer_products(d, projection))
        return false;
    Separator separator = {d->g, projection, is_shared_weight, .masks_ends = true};
    start_separating(&separator);
    Terms terms = separate(&separator, with_tape(d, settled(d->g, flow), place));
    if (terms.count && !d->tape->product_ticks)
        d->tape->product_ticks = ticks_for_a_product(d);
    FOR_EACH (term, terms)
        add_product(d, stage, projection, fixed, term);
    return terms.count;
}
