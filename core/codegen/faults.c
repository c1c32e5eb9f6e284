/* The flags of `status`. Each lane gathers its own, and adds them at the end of a launch. */
#include "core/codegen/lower.h"

#include <math.h>

/* Without a branch, which a GPU's compiler would copy the rest of the tick into. */
void raise_flag(Program *p, Block *block, int flag, Node *when) {
    Node *value = choose(p->g, when, integer(p->g, flag), integer(p->g, 0));
    FOR_EACH (earlier, block->assigns)
        if (earlier->to == p->flags && earlier->value == value)
            return;
    if (!is_constant(when, 0))
        add_assign(p, block, (Assign){p->flags, value, .mode = MODE_OR});
}

static Node *sparse_either(Graph *g, Node *a, Node *b) {
    return a && b ? either(g, a, b) : a ? a : b;
}

static Node *fault_of(Rewrite *pass, Node *node) {
    const Program *p = pass->context;
    Graph *g = pass->g;
    if (!(node->traits & ON_INPUT) || map_get(&p->staged, node))
        return NULL;
    Node *faults[MAX_OPERANDS] = {NULL};
    for (int k = 0; k < node->arity; k++)
        faults[k] = rewrite(pass, node->operands[k]);
    if (node->op == OP_SUM)
        return faults[0] ? less(g, number(g, 0), sum_over(g, node->subject, faults[0])) : NULL;
    if (crosses_groups(node))
        return faults[0] ? remake(g, node, faults) : NULL;
    if (node->op == OP_CHECKED)
        return sparse_either(g, faults[0], node->operands[1]);
    if (node->op == OP_SELECT && (faults[1] || faults[2])) {
        Node *chosen = choose(g, node->operands[0], faults[1] ? faults[1] : truth(g, false),
                              faults[2] ? faults[2] : truth(g, false));
        return sparse_either(g, faults[0], chosen);
    }
    return sparse_either(g, faults[0], sparse_either(g, faults[1], faults[2]));
}

static Node *input_fault(Program *p, Node *node) {
    Rewrite pass = rewrite_pass(p->g, fault_of, p);
    return rewrite(&pass, node);
}

Node *with_faults_of(Program *p, Node *value, Node *other) {
    Node *fault = input_fault(p, other);
    return fault ? apply2(p->g, OP_CHECKED, value, fault) : value;
}

Node *or_nan_at_fault(Program *p, Node *node) {
    Node *fault = input_fault(p, node);
    return fault ? choose(p->g, fault, number(p->g, NAN), node) : node;
}

void flag_input_faults(Program *p, Block *block, Node *node) {
    Node *fault = input_fault(p, node);
    if (fault)
        raise_flag(p, block, FLAG_NO_INPUT, fault);
}

static void probe_states(Program *p, Block *block) {
    FOR_EACH (state, block->group->states)
        add_assign(p, block, (Assign){p->probe, state->node, .mode = MODE_PROBE});
}

/* A neuron's NaN stays one unless a statement overwrites it, and those states are probed in every
 * tick; a synapse's states are probed whenever they are written. That leaves the launch's end,
 * and what the host has put there. */
void check_states(Program *p) {
    Graph *g = p->g;
    assign(p, p->counters_start, p->probe, number(g, 0));
    assign(p, p->counters_start, p->flags, integer(g, 0));
    Block *stage = add_stage(p, p->closing, "Flag states that are not finite.", NULL);
    FOR_EACH (population, p->net->populations)
        probe_states(p, add_block(p, stage, BLOCK_NEURONS, population, NULL));
    FOR_EACH (projection, p->net->projections)
        if (projection->states.count) {
            Block *targets =
                add_block(p, stage, BLOCK_NEURONS, projection->to, named(g, NAMED_FRESH));
            probe_states(p, add_block(p, targets, BLOCK_INCOMING, projection, NULL));
        }
    Node *failed = unequal(g, current(p, p->probe), number(g, 0));
    raise_flag(p, add_block(p, stage, BLOCK_TEAM, NULL, NULL), FLAG_NOT_FINITE, failed);
    Node *flags = current(p, p->flags);
    add_assign(p, add_block(p, stage, BLOCK_TEAM, NULL, NULL),
               (Assign){p->net->status, flags, MODE_OR, .when = unequal(g, flags, integer(g, 0))});
}
