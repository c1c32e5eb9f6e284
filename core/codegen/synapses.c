/* Takes work out of the loops over synapses: to their ends, out of their sums, and into tables. */
#include "core/codegen/lower.h"

/* f(pre.v) is pre.f(v): worked out once for the neuron, not for each of its synapses. */
static Node *moved_to_end(Graph *g, Node *node) {
    const Node *end = NULL;
    Node *inner[MAX_OPERANDS] = {NULL};
    for (int k = 0; k < node->arity && node->op >= OP_CONVERT; k++)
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
    Node *moved[MAX_OPERANDS] = {remake(g, node, inner)};
    return remake(g, end, moved);
}

/* A product's factors that differ between a neuron's synapses, and those that do not. */
typedef struct Factors {
    Node *inside[2], *outside[2]; /* fixed, and dynamic */
    int count;
} Factors;

static void sort_factors(Graph *g, Factors *factors, Node *node) {
    enum { MOST_FACTORS = 16 };
    if (node->op == OP_MULTIPLY && node->group && node->type >= TYPE_FLOAT &&
        ++factors->count < MOST_FACTORS) {
        sort_factors(g, factors, node->operands[0]);
        sort_factors(g, factors, node->operands[1]);
        return;
    }
    bool is_common = !node->group || node->op == OP_POST;
    Node **product = &(is_common ? factors->outside : factors->inside)[is_dynamic(node)];
    node = node->op == OP_POST ? node->operands[0] : node;
    node = node->type < TYPE_FLOAT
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

static Node *lighten(Rewrite *pass, Node *node) {
    const Program *p = pass->context;
    node = moved_to_end(p->g, rewrite_operands(pass, node));
    bool may_factor = node->op == OP_SUM && p->optimizer && node->type == p->g->real &&
                      plan_of(p, node->subject)->degree >= WARP / 4;
    return may_factor ? factored_sum(p->g, node) : node;
}

/* A table is kept up as a parameter is, so it may depend on nothing else. It is never wider than
 * the parameters of the synapses that it is made from. */
static bool is_worth_a_table(Program *p, Node *root) {
    bool is_wide = false, has_work = false;
    Nodes nodes = nodes_under(p->g, root);
    FOR_EACH (node, nodes) {
        if (node->op == OP_NAMED || node->op == OP_LOAD || node->op == OP_SUM)
            return false;
        is_wide |=
            node->op == OP_READ && node->group == root->group && node->traits & ON_SIMULATION;
        has_work |= node->op == OP_READ && node->group == root->group;
    }
    return has_work && root->op != OP_READ && (is_wide || !(root->traits & ON_SIMULATION));
}

static Node *from_table(Program *p, Node *value) {
    Type type = value->type == TYPE_BOOL ? TYPE_INT : value->type;
    Variable *table = add_variable(
        p->net, (Variable){formatted(p->arena, "%s:terms", value->group->name), KIND_TABLE, type,
                           .per_simulation = value->traits & ON_SIMULATION, .group = value->group,
                           .value = convert(p->g, value, type)});
    return convert(p->g, current(p, table), value->type);
}

static bool is_in_memory(const Program *p, const Node *node) {
    return node->group && is_projection(node->group) && !plan_of(p, node->group)->in_lanes;
}

/* Synapses that stay in memory would work their fixed terms out in every tick, in float64. */
static Node *tabulate(Rewrite *pass, Node *node) {
    Program *p = pass->context;
    if (is_in_memory(p, node) && !is_dynamic(node) && is_worth_a_table(p, node))
        return from_table(p, node);
    Node *operands[MAX_OPERANDS] = {NULL};
    bool is_changed = false;
    for (int k = 0; k < node->arity; k++) {
        Node *operand = node->operands[k];
        if (is_dynamic(node) && !is_dynamic(operand) && is_in_memory(p, operand))
            operand = convert(p->g, operand, operand_type(p->g, node, k));
        operands[k] = rewrite(pass, operand);
        is_changed |= operands[k] != operand;
        operands[k] = operands[k] == operand ? node->operands[k] : operands[k];
    }
    return is_changed ? remake(p->g, node, operands) : node;
}

void start_lightening(Program *p) {
    p->lightening = rewrite_pass(p->g, lighten, p);
    p->tabulating = rewrite_pass(p->g, tabulate, p);
}

Node *lightened(Program *p, Node *node) {
    return rewrite(&p->tabulating, rewrite(&p->lightening, node));
}
