/* Takes work out of the loops over synapses: to their ends, and out of their sums. */
#include "core/passes/passes.h"

/* f(pre.v) is pre.f(v): worked out once for the neuron, not for each of its synapses. */
static Node *moved_to_end(Graph *g, Node *node) {
    const Node *end = NULL;
    Node *inner[MAX_OPERANDS] = {NULL};
    for (int k = 0; k < node->arity && !has_class(node, CLASS_ATOM); k++)
        if (is_dynamic(node->operands[k]) && node->operands[k]->group)
            end = node->operands[k];
    if (!end || (end->op != OP_PRE && end->op != OP_POST))
        return node;
    for (int k = 0; k < node->arity; k++) {
        Node *operand = node->operands[k];
        if (operand->group && operand->op != end->op)
            return node;
        inner[k] = operand->group ? operand->operands[0] : operand;
    }
    Node *moved[MAX_OPERANDS] = {labelled(remake(g, node, inner), node->label)};
    return remake(g, end, moved);
}

/* A product's factors that differ between a neuron's synapses, and those that do not. */
typedef struct Factors {
    Node *inside[2], *outside[2]; /* fixed, and dynamic */
    int count;
} Factors;

static void sort_factors(Graph *g, Factors *factors, Node *node) {
    enum { MOST_FACTORS = 16 };
    /* Taken apart, a power such as (post.ca / kd)^6 could leave float32's range. */
    bool is_square = node->operands[0] == node->operands[1];
    if (node->op == OP_MULTIPLY && !is_square && node->group && is_floating(node->type) &&
        ++factors->count < MOST_FACTORS) {
        sort_factors(g, factors, node->operands[0]);
        sort_factors(g, factors, node->operands[1]);
        return;
    }
    bool is_common = !node->group || node->op == OP_POST;
    Node **product = &(is_common ? factors->outside : factors->inside)[is_dynamic(node)];
    node = node->op == OP_POST ? node->operands[0] : node;
    node = !is_floating(node->type)
               ? convert(g, node, node->traits & ON_STATE ? g->real : TYPE_DOUBLE)
               : node;
    *product = *product ? multiply(g, *product, node) : node;
}

static Node *whole_product(Graph *g, Node *const *parts) {
    return parts[0] && parts[1] ? multiply(g, parts[0], parts[1]) : parts[0] ? parts[0] : parts[1];
}

/* Worth it for a factor that changes, or that would make shared weights a simulation's own. The
 * factor may be infinite where a neuron has no synapse, as in w / in_degree. */
static Node *factored_sum(Graph *g, Node *sum) {
    const Group *projection = sum->subject;
    Factors factors = {0};
    sort_factors(g, &factors, sum->operands[0]);
    Node *common = whole_product(g, factors.outside);
    if (!common || !factors.inside[1] || !(factors.inside[1]->traits & ON_STATE) ||
        !(is_dynamic(common) || common->traits & ON_SIMULATION))
        return sum;
    Node *rest = sum_over(g, projection, convert(g, whole_product(g, factors.inside), sum->type));
    Node *product = multiply(g, convert(g, common, sum->type), rest);
    return projection->connect == CONNECT_ALL
               ? product
               : choose(g, equal(g, rest, number(g, 0)), rest, product);
}

static Node *move_to_end(Rewrite *pass, Node *node) {
    return moved_to_end(pass->g, rewrite_operands(pass, node));
}

static Node *factor_sum(Rewrite *pass, Node *node) {
    enum { FEWEST_TERMS = 8 };
    node = rewrite_operands(pass, node);
    const Group *projection = node->subject;
    if (node->op != OP_SUM || node->type != pass->g->real || projection->in_degree < FEWEST_TERMS)
        return node;
    return labelled(factored_sum(pass->g, node), node->label);
}

static void rewrite_tick(Tick *tick, Rule *rule) {
    Rewrite pass = rewrite_pass(tick->net->g, rule, NULL);
    Stages stages = all_stages(tick);
    FOR_EACH (stage, stages)
        rewrite_stage(&pass, stage);
}

void move_terms_to_neurons(Tick *tick) {
    rewrite_tick(tick, move_to_end);
}

void factor_sums(Tick *tick) {
    rewrite_tick(tick, factor_sum);
}
