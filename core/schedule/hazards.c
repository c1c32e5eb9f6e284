/* Keeps a stage's promise that every read sees the values from before it.
 *
 * A lane runs the stage's blocks one after the other, so a later one could read what an earlier one
 * has written. This follows the blocks in that order, with the set of variables written so far. A
 * read of one of those, or a sum that holds such a read, is done before the first block instead.
 * What lanes exchange is safe already: it is worked out before the first block. */
#include "core/schedule/scheduler.h"

typedef struct Hazards {
    Scheduler *s;
    Map written;
    Block *copies;
    Rewrite copied;
} Hazards;

static bool is_read_in_advance(const Node *node) {
    return node->op == OP_PRE || node->op == OP_PUBLISHED || node->op == OP_TEAM_SUM ||
           node->op == OP_PRODUCT || node->op == OP_POPULATION_SUM || node->op == OP_CABLE;
}

/* Gives the node if it reads a variable that has been written; otherwise NULL. */
static Node *reads_written(Rewrite *pass, Node *node) {
    const Hazards *h = pass->context;
    if (!(node->traits & ON_STATE) || is_read_in_advance(node))
        return NULL;
    bool reads = node->op == OP_READ && map_get(&h->written, node->subject) &&
                 ((const Variable *)node->subject)->id < h->s->tick_variables;
    for (int k = 0; k < node->arity && !reads; k++)
        reads = rewrite(pass, node->operands[k]);
    return reads ? node : NULL;
}

static void copy_first(Hazards *h, Node *node) {
    Scheduler *s = h->s;
    const Group *group = node->group;
    const char *owner = node->op == OP_READ ? ((const Variable *)node->subject)->name : group->name;
    Kind kind = group && is_projection(group) ? KIND_WORKSPACE : KIND_LOCAL;
    Variable *copy =
        add_variable(s->net, (Variable){formatted(s->arena, "%s:before", owner), kind, node->type,
                                        .per_simulation = true, .group = group});
    emit_set(s, append_elements(s, h->copies, group), copy, node);
    replace(&h->copied, node, value_of(s, copy));
}

static void find_late_reads(Hazards *h, Rewrite *is_late, Map *seen, Node *node) {
    if (!rewrite(is_late, node) || map_get(seen, node) || map_get(&h->copied.done, node))
        return;
    map_put(seen, node, node);
    if (node->op == OP_READ || node->op == OP_SUM)
        copy_first(h, node);
    else
        for (int k = 0; k < node->arity; k++)
            find_late_reads(h, is_late, seen, node->operands[k]);
}

static void check_reads(Hazards *h, const Block *block) {
    Rewrite is_late = rewrite_pass(h->s->g, reads_written, h);
    Map seen = {.arena = h->s->arena};
    find_late_reads(h, &is_late, &seen, block->guard);
    FOR_EACH (assign, block->assigns) {
        find_late_reads(h, &is_late, &seen, assign->value);
        find_late_reads(h, &is_late, &seen, assign->index);
        find_late_reads(h, &is_late, &seen, assign->when);
    }
}

/* A variable that the block's elements share is written before all but the first have read. */
static void follow_block(Hazards *h, const Block *block) {
    if (block->is_in_turn)
        return;
    FOR_EACH (assign, block->assigns)
        if (assign->to->group != block->group)
            map_put(&h->written, assign->to, assign);
    check_reads(h, block);
    FOR_EACH (inner, block->inner)
        follow_block(h, inner);
    FOR_EACH (assign, block->assigns)
        map_put(&h->written, assign->to, assign);
}

static Node *outside_sources(Rewrite *pass, Node *node) {
    return is_read_in_advance(node) ? node : rewrite_operands(pass, node);
}

void read_before_writes(Scheduler *s, Block *stage) {
    Hazards h = {s,
                 {.arena = s->arena},
                 new_block(s, BLOCK_STAGE, NULL, NULL),
                 rewrite_pass(s->g, outside_sources, NULL)};
    FOR_EACH (block, stage->inner)
        follow_block(&h, block);
    if (!h.copies->inner.count)
        return;
    FOR_EACH (block, stage->inner) {
        rewrite_block(&h.copied, block);
        PUSH(s->arena, h.copies->inner, block);
    }
    stage->inner = h.copies->inner;
}
