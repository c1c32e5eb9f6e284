/* Measures are taken in float64, which most GPUs run slowly. So in a float32 program their
 * arithmetic becomes that of wide numbers, which gpu/kernel/wide.h defines to suit the card. The
 * lanes hold the accumulators in that form for the length of a launch. */
#include "core/schedule/scheduler.h"

static Node *wide_operation(Graph *g, Op op, Node *a, Node *b) {
    const Group *group = a->group || !b ? a->group : b->group;
    return intern(g, (Node){op, TYPE_DOUBLE, group, .operands = {a, b}});
}

/* The context holds the accumulators. */
static Node *as_wide(Rewrite *pass, Node *node) {
    static const Op wide_ops[OP_COUNT] = {
        [OP_ADD] = OP_WIDE_ADD,           [OP_SUBTRACT] = OP_WIDE_SUBTRACT,
        [OP_MULTIPLY] = OP_WIDE_MULTIPLY, [OP_DIVIDE] = OP_WIDE_DIVIDE,
        [OP_MIN] = OP_WIDE_MIN,           [OP_MAX] = OP_WIDE_MAX};
    Graph *g = pass->g;
    Node *const *x = node->operands;
    if (node->op == OP_FROM_WIDE)
        return x[0];
    if (node->op == OP_READ && map_get(pass->context, node->subject))
        return node;
    if (node->op == OP_CONVERT && node->type == TYPE_DOUBLE)
        return rewrite(pass, x[0]);
    if (node->type == TYPE_FLOAT || node->type == TYPE_BOOL)
        return wide_operation(g, OP_WIDEN, as_real(g, node), NULL);
    if (node->type == TYPE_DOUBLE && node->traits & ON_STATE && node->op == OP_SELECT)
        return choose(g, x[0], rewrite(pass, x[1]), rewrite(pass, x[2]));
    if (node->type == TYPE_DOUBLE && node->traits & ON_STATE && wide_ops[node->op])
        return wide_operation(g, wide_ops[node->op], rewrite(pass, x[0]), rewrite(pass, x[1]));
    return wide_operation(g, OP_TO_WIDE, as_double(g, node), NULL);
}

static bool only_accumulates(const Program *p, const Block *block) {
    FOR_EACH (assign, block->assigns)
        if (assign->to->kind != KIND_CARRIED || assign->to->type != TYPE_DOUBLE ||
            assign->update != UPDATE_SET || home_of(p, assign->to) != HOME_LANE ||
            assign->to->steers)
            return false;
    return true;
}

static void convert_in(Scheduler *s, Block *stage, const Variable *accumulator, Op conversion) {
    emit_set(s, append_elements(s, stage, accumulator->group), accumulator,
             wide_operation(s->g, conversion, value_of(s, accumulator), NULL));
}

/* A block has the accumulators of one measure, which nothing else reads. */
void widen_measures(Scheduler *s, Block *block) {
    FOR_EACH (inner, block->inner)
        widen_measures(s, inner);
    if (!shuns_float64(s->p) || !only_accumulates(s->p, block))
        return;
    Map accumulators = {.arena = s->arena};
    FOR_EACH (assign, block->assigns)
        map_put(&accumulators, assign->to, assign);
    Rewrite pass = rewrite_pass(s->g, as_wide, &accumulators);
    FOR_EACH (assign, block->assigns) {
        assign->value = rewrite(&pass, assign->value);
        convert_in(s, s->p->opening, assign->to, OP_TO_WIDE);
        convert_in(s, s->p->closing, assign->to, OP_FROM_WIDE);
    }
}

void add_to_total(Scheduler *s, Block *block, const Variable *total, Node *term) {
    Rewrite pass = rewrite_pass(s->g, as_wide, &(Map){.arena = s->arena});
    emit(s, block,
         shuns_float64(s->p) ? (Assign){total, rewrite(&pass, term), .update = UPDATE_WIDE_ADD}
                             : (Assign){total, term, .update = UPDATE_ADD});
}

Node *total_as_double(Scheduler *s, Node *total) {
    return shuns_float64(s->p) ? wide_operation(s->g, OP_FROM_WIDE, total, NULL) : total;
}
