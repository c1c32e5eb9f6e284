#include "core/tick/tick.h"

Assign *push_assign(Graph *g, Assigns *assigns, Assign assign) {
    if (assign.when && is_constant(assign.when, 0))
        return NULL;
    Assign *added = NEW(g->arena, Assign);
    *added = assign;
    if (assign.update != UPDATE_CHECK)
        added->value = convert(g, assign.value, assign.to->type);
    if (assign.when && is_constant(assign.when, 1))
        added->when = NULL;
    PUSH(g->arena, *assigns, added);
    return added;
}

void rewrite_assigns(Rewrite *pass, Assigns assigns) {
    FOR_EACH (assign, assigns) {
        assign->value = rewrite(pass, assign->value);
        assign->index = rewrite(pass, assign->index);
        assign->when = rewrite(pass, assign->when);
    }
}

void rewrite_stage(Rewrite *pass, Stage *stage) {
    stage->guard = rewrite(pass, stage->guard);
    FOR_EACH (clause, stage->clauses) {
        clause->guard = rewrite(pass, clause->guard);
        rewrite_assigns(pass, clause->assigns);
    }
}

void collect_assigns(Map *seen, Nodes *found, Assigns assigns) {
    FOR_EACH (assign, assigns) {
        collect(seen, found, assign->value);
        collect(seen, found, assign->index);
        collect(seen, found, assign->when);
    }
}

Stages all_stages(const Tick *tick) {
    const Stages lists[] = {tick->checks, tick->initial, tick->opening, tick->stages};
    Stages all = {0};
    for (int k = 0; k < COUNT_OF(lists); k++)
        FOR_EACH (stage, lists[k])
            PUSH(tick->net->arena, all, stage);
    return all;
}

Node *count_samples(Graph *g, Window window, Node *tick) {
    Node *end = minimum(g, tick, number(g, (double)window.to));
    Node *span = maximum(g, plus(g, end, (double)-window.from), number(g, 0));
    return apply1(g, OP_CEIL, over(g, span, (double)window.every));
}

static Node *undelay(Rewrite *pass, Node *node) {
    if (node->op == OP_DELAYED)
        return at_source(pass->g, node->group, rewrite(pass, node->operands[0]));
    return rewrite_operands(pass, node);
}

Node *without_delays(Graph *g, Node *node) {
    Rewrite pass = rewrite_pass(g, undelay, NULL);
    return rewrite(&pass, node);
}
