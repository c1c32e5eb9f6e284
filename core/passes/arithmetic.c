/* The passes that change how a method's arithmetic and the terms of sums are rounded. Statements
 * and tests are left as they are written. Each stage is rewritten by itself, so that what is
 * sampled cannot change the bits of a state. */
#include "core/expr/derivative.h"
#include "core/passes/optimize.h"
#include "core/passes/passes.h"
#include "core/passes/reciprocals.h"

/* A gate's alpha (1 - m) - beta m is alpha + slope m, and the method has the slope at hand. */
void reuse_slopes(Tick *tick) {
    Graph *g = tick->net->g;
    FOR_EACH (line, tick->linearizations) {
        Nodes own = {0};
        PUSH(g->arena, own, line->state);
        if (!(line->slope->traits & ON_STATE) || linear_uses(g, line->rate, own) < 2)
            continue;
        Rewrite by_slope = local_substitution(g);
        replace(&by_slope, line->rate,
                sparse_add(g, multiply(g, line->slope, line->state), at_zero(g, line->rate, own)));
        line->step->value = rewrite(&by_slope, line->step->value);
    }
}

static Node *optimize_sum(Rewrite *pass, Node *node) {
    node = rewrite_operands(pass, node);
    if (node->op == OP_PRODUCT || node->op == OP_POPULATION_SUM) {
        Node *value = optimize(pass->context, node->operands[0]);
        return with_operands(pass->g, node, (Node *[MAX_OPERANDS]){value, node->operands[1]});
    }
    if (node->op != OP_SUM)
        return node;
    Node *term = optimize(pass->context, node->operands[0]);
    return labelled(sum_over(pass->g, node->subject, term), node->label);
}

void optimize_arithmetic(Tick *tick) {
    Graph *g = tick->net->g;
    Stages stages = all_stages(tick);
    FOR_EACH (stage, stages) {
        Optimizer *optimizer = new_optimizer(g);
        Rewrite sums = rewrite_pass(g, optimize_sum, optimizer);
        rewrite_stage(&sums, stage);
        FOR_EACH (clause, stage->clauses)
            FOR_EACH (assign, clause->assigns)
                if (assign->is_approximate)
                    assign->value = optimize(optimizer, assign->value);
    }
}

static void push_values(Arena *arena, Nodes *values, const Stage *stage, bool of_states) {
    FOR_EACH (clause, stage->clauses)
        FOR_EACH (assign, clause->assigns)
            if ((assign->to->kind == KIND_STATE) == of_states)
                PUSH(arena, *values, assign->value);
}

/* Only in stages that assign states: an output's bits must not depend on its neighbours either. */
void pair_reciprocals(Tick *tick) {
    Graph *g = tick->net->g;
    FOR_EACH (stage, tick->stages) {
        Nodes roots = {0};
        push_values(g->arena, &roots, stage, true);
        if (!roots.count)
            continue;
        push_values(g->arena, &roots, stage, false);
        Rewrite sharing = share_reciprocals(g, roots);
        rewrite_stage(&sharing, stage);
    }
}
