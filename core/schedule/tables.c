/* Synapses that stay in memory would work their fixed terms out in every tick, in float64. Such
 * terms go into tables, which the value kernel fills. */
#include "core/schedule/scheduler.h"

/* A table is kept up as a parameter is, so it may depend on nothing else. It is never wider than
 * the parameters of the synapses that it is made from. */
static bool is_worth_a_table(Graph *g, Node *root) {
    bool is_wide = false, has_work = false;
    Nodes nodes = nodes_under(g, root);
    FOR_EACH (node, nodes) {
        if (node->op == OP_BUILTIN || node->op == OP_LOAD || node->op == OP_SUM)
            return false;
        is_wide |=
            node->op == OP_READ && node->group == root->group && node->traits & ON_SIMULATION;
        has_work |= node->op == OP_READ && node->group == root->group;
    }
    return has_work && root->op != OP_READ && (is_wide || !(root->traits & ON_SIMULATION));
}

static Node *from_table(Scheduler *s, Node *value) {
    Type type = value->type == TYPE_BOOL ? TYPE_INT : value->type;
    Variable *table = add_variable(
        s->net, (Variable){formatted(s->arena, "%s:terms", value->group->name), KIND_TABLE, type,
                           .per_simulation = value->traits & ON_SIMULATION, .group = value->group,
                           .value = convert(s->g, value, type)});
    return convert(s->g, value_of(s, table), value->type);
}

static bool is_in_memory(const Program *p, const Node *node) {
    return node->group && is_projection(node->group) && !plan_of(p, node->group)->in_lanes;
}

/* A term is stored in the type in which its reader wants it. */
static Node *tabulate(Rewrite *pass, Node *node) {
    Scheduler *s = pass->context;
    if (is_in_memory(s->p, node) && !is_dynamic(node) && is_worth_a_table(s->g, node))
        return from_table(s, node);
    Node *operands[MAX_OPERANDS] = {NULL};
    bool is_changed = false;
    for (int k = 0; k < node->arity; k++) {
        Node *operand = node->operands[k];
        if (is_dynamic(node) && !is_dynamic(operand) && is_in_memory(s->p, operand))
            operand = convert(s->g, operand, operand_type(s->g, node, k));
        operands[k] = rewrite(pass, operand);
        is_changed |= operands[k] != operand;
        operands[k] = operands[k] == operand ? node->operands[k] : operands[k];
    }
    return is_changed ? labelled(remake(s->g, node, operands), node->label) : node;
}

void start_tables(Scheduler *s) {
    s->tabulating = rewrite_pass(s->g, tabulate, s);
}
