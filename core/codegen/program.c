#include "core/codegen/lower.h"

Node *optimized(Program *p, Node *node) {
    return node && p->optimizer ? optimize(p->optimizer, node) : node;
}

static Node *lower_node(Rewrite *pass, Node *node) {
    Program *p = pass->context;
    if (node->op == OP_DELAYED)
        return delayed_value(p, node->subject, rewrite(pass, node->operands[0]));
    if (node->op != OP_SUM)
        return rewrite_operands(pass, node);
    Node *term = rewrite(pass, node->operands[0]);
    if (p->net->method < RK2) /* a sum is only ever taken at the tick's start */
        term = rewrite(&p->pasts, term);
    return sum_over(p->g, node->subject, optimized(p, term));
}

Node *lowered(Program *p, Node *node) {
    return rewrite(&p->lowering, node);
}

Program *lower_network(Network *net, const Target *target) {
    Program *p = NEW(net->arena, Program);
    *p = (Program){.net = net, .g = net->g, .arena = net->arena, .target = *target};
    p->plans = NEW_ARRAY(p->arena, Plan, net->populations.count + net->projections.count);
    p->positions.arena = p->staged.arena = p->arena;
    p->optimizer = net->optimize ? new_optimizer(p->g) : NULL;
    p->lowering = rewrite_pass(p->g, lower_node, p);
    p->pasts = substitution(p->g);
    start_lightening(p);
    choose_layout(p);
    FOR_EACH (projection, net->projections)
        lower_wiring(p, projection);
    lower_tick(p);
    lower_jobs(p);
    choose_homes(p);
    return p;
}
