/* What raises the flags of `status`. */
#include "core/tick/builder.h"

#include <math.h>

void raise_flag(Builder *b, Clause *clause, int flag, Node *when) {
    Node *value = integer(b->g, flag);
    FOR_EACH (earlier, clause->assigns)
        if (earlier->to == b->net->status && earlier->value == value && earlier->when == when)
            return;
    add_assign(b, clause, (Assign){b->net->status, value, UPDATE_OR, .when = when});
}

/* Whether the node reads an input where it has no value; NULL if it never can. */
static Node *fault_of(Rewrite *pass, Node *node) {
    Graph *g = pass->g;
    if (!(node->traits & ON_INPUT) || node->op == OP_REDUCE) /* whose terms are NaN at a fault */
        return NULL;
    Node *faults[MAX_OPERANDS] = {NULL};
    for (int k = 0; k < node->arity; k++)
        faults[k] = rewrite(pass, node->operands[k]);
    if (node->op == OP_SUM)
        return faults[0] ? less(g, number(g, 0), sum_over(g, node->subject, faults[0])) : NULL;
    if (node->op == OP_AT) /* only its index can be at fault */
        return faults[1];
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

static Node *input_fault(Graph *g, Node *node) {
    Rewrite pass = rewrite_pass(g, fault_of, NULL);
    return rewrite(&pass, node);
}

Node *or_nan_at_fault(Graph *g, Node *node) {
    Node *fault = input_fault(g, node);
    return fault ? choose(g, fault, number(g, NAN), node) : node;
}

void flag_input_faults(Builder *b, Clause *clause, Node *node) {
    Node *fault = input_fault(b->g, node);
    if (fault)
        raise_flag(b, clause, FLAG_NO_INPUT, fault);
}

static void check_groups(Builder *b, Stage *stage, Groups groups) {
    FOR_EACH (group, groups) {
        Clause *clause = add_clause(b, stage, group, NULL);
        FOR_EACH (state, group->states)
            add_assign(b, clause, (Assign){b->net->status, state->node, .update = UPDATE_CHECK});
    }
}

void check_states(Builder *b) {
    Stage *stage = add_stage(b, &b->tick->stages, "Flag states that are not finite");
    stage->is_output = true;
    check_groups(b, stage, b->net->populations);
    check_groups(b, stage, b->net->projections);
}
