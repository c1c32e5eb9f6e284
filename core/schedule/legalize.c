/* Leaves only operations that a kernel has, and spells out the conversions of their operands. From
 * here on nodes are rebuilt as they are, without new inference or simplification. */
#include "core/schedule/scheduler.h"

typedef struct Legalizer {
    Scheduler *s;
    bool is_step; /* otherwise all values are scalars, and all variables are in memory */
} Legalizer;

static Node *converted_operand(Graph *g, const Node *node, int k) {
    return convert(g, node->operands[k], operand_type(g, node, k));
}

/* The compilers may not contract, so this is where a sum of products gets its multiply-adds. */
static Node *legal_sum(Rewrite *pass, const Node *sum) {
    const Legalizer *l = pass->context;
    Node *term = converted_operand(pass->g, sum, 0), *legal = rewrite(pass, term);
    bool is_vector = l->is_step && l->s->p->layout.width > 1;
    bool is_fused = term->op == OP_MULTIPLY && is_dynamic(term) &&
                    !(is_vector && (term->traits ^ sum->traits) & ON_LANES);
    return with_operands(pass->g, sum, is_fused ? legal->operands : (Node *[MAX_OPERANDS]){legal});
}

/* In memory, such a variable has items for some neurons only. */
static Node *position_in_memory(const Scheduler *s, const Variable *variable) {
    return home_of(s->p, variable) == HOME_MEMORY ? variable->position : NULL;
}

static Node *slope_written_out(Graph *g, const Node *slope) {
    Op op = slope->op == OP_EXPREL_SLOPE ? OP_EXPREL : OP_BERNOULLI;
    Node *function = apply1(g, op, slope->operands[0]);
    return convert(g, op_info[op].partials(g, function, (Node *[MAX_OPERANDS]){number(g, 1)}),
                   slope->type);
}

static Node *legalize(Rewrite *pass, Node *node) {
    const Legalizer *l = pass->context;
    Graph *g = pass->g;
    Node *const *x = node->operands;
    if (node->op == OP_FROZEN || node->op == OP_CHECKED)
        return rewrite(pass, converted_operand(g, node, 0));
    if (node->op == OP_EXPREL_SLOPE || node->op == OP_BERNOULLI_SLOPE)
        return rewrite(pass, slope_written_out(g, node));
    if (node->op == OP_RELAXATION)
        return rewrite(pass, apply1(g, OP_EXPREL, x[0]));
    Node *narrower = l->is_step ? narrowed(l->s, node) : NULL;
    if (narrower)
        return rewrite(pass, labelled(narrower, node->label));
    if (node->op == OP_TIME)
        return labelled(times(g, builtin(g, &TICK), l->s->net->dt), "t");
    if (node->op == OP_LAZY_SELECT && l->s->p->layout.avoids_branches &&
        x[1]->nesting == x[1]->lazy_nesting) /* but a sum is always worth a branch */
        return rewrite(pass, choose(g, x[0], x[1], x[2]));
    if (node->op == OP_SUM)
        return legal_sum(pass, node);
    if (node->op == OP_READ && l->is_step && position_in_memory(l->s, node->subject))
        return load_item(l->s->net, node->subject, position_in_memory(l->s, node->subject));
    Node *operands[MAX_OPERANDS] = {NULL};
    for (int k = 0; k < node->arity; k++)
        operands[k] = rewrite(pass, converted_operand(g, node, k));
    return with_operands(g, node, operands);
}

static Rewrite legalizer(Scheduler *s, bool is_step) {
    Legalizer *l = NEW(s->arena, Legalizer);
    *l = (Legalizer){s, is_step};
    return rewrite_pass(s->g, legalize, l);
}

Rewrite value_legalizer(Scheduler *s) {
    return legalizer(s, false);
}

static void address_by_position(const Scheduler *s, const Block *block) {
    FOR_EACH (assign, block->assigns)
        if (!assign->index)
            assign->index = position_in_memory(s, assign->to);
    FOR_EACH (inner, block->inner)
        address_by_position(s, inner);
}

void legalize_step(Scheduler *s) {
    Rewrite pass = legalizer(s, true);
    Block *parts[] = {s->p->opening, s->p->loop, s->p->closing};
    for (int k = 0; k < COUNT_OF(parts); k++) {
        address_by_position(s, parts[k]);
        rewrite_block(&pass, parts[k]);
    }
    FOR_EACH (projection, s->net->projections) {
        Storage *storage = &plan_of(s->p, projection)->storage;
        storage->step_row = storage->row = rewrite(&pass, storage->row);
    }
}
