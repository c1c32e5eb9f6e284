/* Turns sums over synapses into matrix products where simulations share the weights, so that a
 * weight is read once for many of them. Equal weights between all pairs need no matrix at all.
 *
 * A parameter that each simulation has its own of may still be alike in many, by its formula. That
 * holds until the host sets it, so such a product keeps the plain sum beside it. */
#include "core/model/formulas.h"
#include "core/passes/passes.h"
#include "core/passes/separable.h"

enum {
    FEWEST_NEURONS = 16, /* at each end of a matrix */
    FEWEST_PAIRS = 1024,
    FEWEST_SHARING = 4,         /* simulations for each of several matrices */
    MOST_SIMULATIONS = 1 << 24, /* that are sorted by their matrices */
    MOST_PRODUCTS = 4,          /* for one sum */
    MOST_PAIRS_IN_LANES = 4096, /* whose weights cost less in registers than as several matrices */
    FEWEST_SINES = 4,           /* onto a neuron, for taking them apart to pay */
};

/* The weights of one attempt at a sum. */
typedef struct Sharing {
    Network *net;
    bool allows_axes;
    Per axes;          /* along which they differ */
    Variables assumed; /* to be as the configuration has them */
} Sharing;

typedef struct Products {
    Tick *tick;
    bool are_cheap;
    bool is_for_outputs;
} Products;

/* Adds the formula's axes to the others, if enough simulations still have each matrix. */
static bool differs_by_few_axes(Sharing *sharing, Node *formula) {
    Network *net = sharing->net;
    Per axes = {0};
    FOR_EACH (axis, sharing->axes.axes)
        PUSH(net->arena, axes.axes, axis);
    if (!find_axes(net, formula, &axes) || net->total > MOST_SIMULATIONS ||
        places_on(&axes) * FEWEST_SHARING > net->total)
        return false;
    sharing->axes = axes;
    return true;
}

static bool is_shared_weight(Separator *s, Node *node) {
    Sharing *sharing = s->context;
    if (is_dynamic(node) || node->nesting)
        return false;
    return !(node->traits & ON_SIMULATION) ||
           (sharing->allows_axes && differs_by_few_axes(sharing, node));
}

static Node *by_formula(Separator *s, Node *node) {
    Sharing *sharing = s->context;
    Variable *parameter = node->op == OP_READ ? (Variable *)node->subject : NULL;
    if (is_dynamic(node))
        return NULL;
    if (sharing->allows_axes)
        return without_own_parameters(s->g, node, &sharing->assumed);
    if (!parameter || parameter->kind != KIND_PARAMETER)
        return NULL;
    Node *formula = as_double(s->g, parameter->value);
    if (s->projection->size <= MOST_PAIRS_IN_LANES && separate(s, formula).count > 1)
        return NULL;
    PUSH(s->g->arena, sharing->assumed, parameter);
    return formula;
}

static bool is_any_weight(Separator *s, Node *node) {
    (void)s;
    return !is_dynamic(node);
}

/* Terms of one weight whose targets' factors are the same for all neurons need one product. */
static Terms merge_sources(Graph *g, Terms terms) {
    Terms merged = {0};
    FOR_EACH (term, terms) {
        Term *like = NULL;
        bool is_plain = term->source && (!term->target || !term->target->group);
        FOR_EACH (known, merged)
            if (is_plain && known->weight == term->weight && known->source &&
                (!known->target || !known->target->group))
                like = known;
        if (like)
            *like = (Term){like->weight, .source = add(g, product_of(g, like->source, like->target),
                                                       product_of(g, term->source, term->target))};
        else
            PUSH(g->arena, merged, term);
    }
    return merged;
}

static double density_of(const Group *projection) {
    return (double)projection->synapses / (double)(projection->from->size * projection->to->size);
}

/* Such lists are sorted by target, and serve all simulations. */
bool is_multiplied_as_lists(const Group *projection, const Node *weight) {
    return density_of(projection) < 0.1 && projection->size > FEW_PAIRS &&
           !projection->is_walked_by_source && projection->connect != CONNECT_ONE_TO_ONE &&
           !(weight->traits & ON_SIMULATION) && !is_wired_apart(projection);
}

static bool suits_a_product(const Products *products, const Group *projection, const Node *weight) {
    if (projection->from->size < FEWEST_NEURONS || projection->to->size < FEWEST_NEURONS ||
        projection->from->size * projection->to->size < FEWEST_PAIRS ||
        projection->connect == CONNECT_ONE_TO_ONE)
        return false;
    if (products->are_cheap && is_multiplied_as_lists(projection, weight))
        return true;
    return !projection->repeats_pairs &&
           density_of(projection) >= (products->are_cheap ? 0.02 : 0.2);
}

static bool is_mean_field(const Group *projection, const Term *term) {
    return !term->weight && projection->connect == CONNECT_ALL &&
           projection->from->size >= 2 * FEWEST_NEURONS && (!term->source || term->source->group);
}

/* A wiring that differs between simulations is part of the matrix. NULL if it differs too much. */
static Node *matrix_of(Sharing *sharing, const Group *projection, Node *weight) {
    Graph *g = sharing->net->g;
    weight = weight ? as_double(g, weight) : number(g, 1);
    if (!is_wired_apart(projection))
        return weight;
    if (projection->degree.place) /* no formula gives such a wiring pair by pair */
        return NULL;
    Node *exists = as_configured(g, projection->wiring);
    if (exists->traits & ON_SIMULATION && !differs_by_few_axes(sharing, exists))
        return NULL;
    return choose(g, exists, weight, number(g, 0));
}

/* The sum of a term's weight times its source's factor, or NULL. */
static Node *product_for(const Products *products, Sharing *sharing, const Group *projection,
                         const Term *term) {
    Graph *g = sharing->net->g;
    Node *source = as_real(g, term->source ? term->source : number(g, 1));
    if (is_mean_field(projection, term))
        return term->source ? population_sum(g, source) : number(g, (double)projection->from->size);
    Node *matrix = matrix_of(sharing, projection, term->weight);
    if (!matrix || !suits_a_product(products, projection, matrix))
        return NULL;
    return intern(g, (Node){OP_PRODUCT, g->real, projection->to, projection,
                            .operands = {source, matrix}, .own_traits = ON_STATE | ON_SIMULATION});
}

/* What is trained will be set. */
static bool assumes_trained(const Sharing *sharing) {
    const Gradient *gradient = sharing->net->gradient;
    for (int k = 0; gradient && k < gradient->wrt.count; k++)
        FOR_EACH (parameter, sharing->assumed)
            if (parameter == gradient->wrt.items[k])
                return true;
    return false;
}

static Node *unless_set(Graph *g, Variables assumed, Node *products, Node *sum) {
    Node *is_set = truth(g, false);
    FOR_EACH (parameter, assumed)
        is_set = either(g, is_set, intern(g, (Node){OP_IS_SET, TYPE_BOOL, .subject = parameter}));
    return apply3(g, OP_LAZY_SELECT, is_set, sum, products);
}

static Node *as_products(const Products *products, Node *sum, bool allows_axes) {
    Tick *tick = products->tick;
    Graph *g = tick->net->g;
    const Group *projection = sum->subject;
    Sharing sharing = {tick->net, allows_axes, .axes = tick->matrix_axes};
    Separator separator = {g, projection, is_shared_weight, by_formula, .context = &sharing};
    start_separating(&separator);
    Terms terms = merge_sources(g, separate(&separator, sum->operands[0]));
    Node *total = NULL;
    int count = 0;
    FOR_EACH (term, terms) {
        Node *product = product_for(products, &sharing, projection, term);
        count += term->source != NULL;
        if (!product || count > MOST_PRODUCTS)
            return NULL;
        total = sparse_add(g, total, scaled_sum_over(g, projection, term->target, product));
    }
    if (!total || assumes_trained(&sharing))
        return NULL;
    tick->matrix_axes = sharing.axes;
    return unless_set(g, sharing.assumed, as_real(g, total), sum);
}

/* Even with weights of its own, a simulation takes a sine for each neuron, not for each synapse. */
static Node *with_angles_apart(Graph *g, const Node *sum) {
    const Group *projection = sum->subject;
    Separator separator = {g, projection, .is_weight = is_any_weight};
    start_separating(&separator);
    Terms terms = separate(&separator, sum->operands[0]);
    if (!separator.has_angles || separator.has_differences || terms.count > MOST_PRODUCTS ||
        projection->synapses < FEWEST_SINES * projection->to->size)
        return NULL;
    Node *total = NULL;
    FOR_EACH (term, terms) {
        Node *source = at_source(g, projection, term->source ? term->source : number(g, 1));
        Node *part = sum_over(g, projection, as_real(g, product_of(g, term->weight, source)));
        total = sparse_add(g, total, scaled_sum_over(g, projection, term->target, part));
    }
    return total ? as_real(g, total) : NULL;
}

/* Outputs use the products that the dynamics have, and add none: they must not change a layout. */
static Node *separate_sum(Rewrite *pass, Node *node) {
    const Products *products = pass->context;
    node = rewrite_operands(pass, node);
    if (node->op != OP_SUM || products->is_for_outputs || !(node->traits & ON_STATE) ||
        node->type != pass->g->real)
        return node;
    Node *other = as_products(products, node, false);
    other = other ? other : as_products(products, node, true);
    other = other ? other : with_angles_apart(pass->g, node);
    return other ? labelled(other, node->label) : node;
}

static void separate_sums(Tick *tick, bool are_cheap) {
    Products products = {tick, .are_cheap = are_cheap};
    Rewrite pass = rewrite_pass(tick->net->g, separate_sum, &products);
    for (int round = 0; round < 2; round++, products.is_for_outputs = true)
        FOR_EACH (stage, tick->stages)
            if (stage->is_output == products.is_for_outputs)
                rewrite_stage(&pass, stage);
}

void form_products(Tick *tick) {
    separate_sums(tick, false);
}

void form_cheap_products(Tick *tick) {
    separate_sums(tick, true);
}
