/* Synapses that stay in memory would work their fixed terms out in every tick, in float64. Such
 * terms go into tables, which the value kernel fills. */
#include "core/passes/separable.h"
#include "core/schedule/scheduler.h"

/* A table is kept up as a parameter is, so it may depend on nothing else. */
static bool follows_parameters_only(Nodes nodes) {
    FOR_EACH (node, nodes)
        if (node->op == OP_BUILTIN || node->op == OP_LOAD || node->op == OP_SUM)
            return false;
    return true;
}

/* A table is never wider than the parameters of the synapses that it is made from. */
static bool is_worth_a_table(Nodes nodes, const Node *root) {
    bool is_wide = false, has_work = false;
    FOR_EACH (node, nodes) {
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

/* A product needs the registers that the neurons' terms would take. */
static bool is_in_memory(const Program *p, const Node *node) {
    enum { FEW_SLOTS = 4 };
    if (!node->group || is_projection(node->group))
        return node->group && !plan_of(p, node->group)->in_lanes;
    return p->layout.has_tiles && is_floating(node->type) && !(node->traits & ON_SIMULATION) &&
           plan_of(p, node->group)->slots > FEW_SLOTS;
}

/* A term of one end has a table of that population. A target's own lane needs none. */
static Node *from_table_of_end(Scheduler *s, Node *node, Op end) {
    const Group *projection = node->group;
    Node *value = seen_from(s->g, end, node);
    if (!value || has_class(value, CLASS_LEAF) || (end == OP_POST && !is_spread(s->p, projection)))
        return NULL;
    return (end == OP_PRE ? at_source : at_target)(s->g, projection, from_table(s, value));
}

static Node *from_any_table(Scheduler *s, Node *node) {
    Nodes nodes = nodes_under(s->g, node);
    if (!follows_parameters_only(nodes))
        return NULL;
    if (!is_projection(node->group)) {
        Node *reloaded = from_table(s, node);
        place(s, reloaded->subject, HOME_MEMORY)->is_reloaded = true;
        return reloaded;
    }
    if (is_worth_a_table(nodes, node))
        return from_table(s, node);
    Node *of_source = from_table_of_end(s, node, OP_PRE);
    return of_source ? of_source : from_table_of_end(s, node, OP_POST);
}

/* A term that is too wide for a table, such as gain * w, may have parts that are not. */
static Node *rounded_in_parts(Scheduler *s, const Node *node) {
    Graph *g = s->g;
    if (!shuns_float64(s->p) || !s->net->optimize || node->op != OP_CONVERT ||
        node->type != TYPE_FLOAT || node->operands[0]->type != TYPE_DOUBLE)
        return NULL;
    Node *const *x = node->operands[0]->operands;
    switch (node->operands[0]->op) {
    case OP_NEGATE: return negate(g, as_real(g, x[0]));
    case OP_MULTIPLY: return multiply(g, as_real(g, x[0]), as_real(g, x[1]));
    case OP_SELECT: return choose(g, x[0], as_real(g, x[1]), as_real(g, x[2]));
    default: return NULL;
    }
}

/* A term is stored in the type in which its reader wants it. */
static Node *tabulate(Rewrite *pass, Node *node) {
    Scheduler *s = pass->context;
    if (is_in_memory(s->p, node) && !is_dynamic(node)) {
        Node *stored = from_any_table(s, node);
        stored = stored ? stored : rewrite(pass, rounded_in_parts(s, node));
        if (stored)
            return stored;
    }
    Node *narrower = narrowed(s, node); /* now, so that its fixed parts are stored in float32 */
    if (narrower)
        return rewrite(pass, narrower);
    Node *operands[MAX_OPERANDS] = {NULL};
    bool is_changed = false;
    for (int k = 0; k < node->arity; k++) {
        Node *operand = node->operands[k];
        if (is_dynamic(node) &&
            (is_dynamic(operand) ? operand->type == TYPE_DOUBLE && shuns_float64(s->p)
                                 : is_in_memory(s->p, operand)))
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
