/* The last choices of loops and branches, once it is known where everything lives. */
#include "core/schedule/scheduler.h"

static bool is_empty(const Block *block) {
    switch (block->kind) {
    case BLOCK_SPIKES:
    case BLOCK_NO_SPIKES:
    case BLOCK_TOTAL:
    case BLOCK_PRODUCT:
    case BLOCK_TILE_BARRIER:
    case BLOCK_BARRIER: return false;
    default: return !block->assigns.count && !block->inner.count;
    }
}

static void visit_only_kept_slots(const Program *p, Block *block) {
    block->first_slot = block->stop_slot;
    block->stop_slot = 0;
    for (int64_t k = 0; k < block->neurons->count; k++) {
        int64_t slot = block->neurons->items[k] / p->layout.team;
        block->first_slot = (int)min64(block->first_slot, slot);
        block->stop_slot = (int)max64(block->stop_slot, slot + 1);
    }
}

/* Where a team samples a few neurons into registers, the other lanes may as well join in: a branch
 * would cost as much, and keep the compiler from sharing their terms with the dynamics. */
static bool can_drop_guard(const Program *p, const Block *block) {
    if (p->layout.team == 1 || block->inner.count || (block->guard && is_dynamic(block->guard)) ||
        (block->neurons->count > 1 && plan_of(p, block->group)->slots > 1))
        return false;
    FOR_EACH (assign, block->assigns)
        if (home_of(p, assign->to) != HOME_LANE || !assign->to->group)
            return false;
    return true;
}

static void narrow_loop(Scheduler *s, Block *block) {
    const Plan *plan = plan_of(s->p, block->group);
    if (plan->firing != FIRING_FLAGS && block->guard == value_of(s, plan->fired))
        block->kind = BLOCK_FIRED;
    if (!block->neurons)
        return;
    visit_only_kept_slots(s->p, block);
    if (can_drop_guard(s->p, block))
        block->guard = NULL;
}

static bool can_share(const Node *a, const Node *b) {
    bool are_independent =
        a->op == OP_SUM ? a->nesting == b->nesting : a->lazy_nesting == b->lazy_nesting;
    return a->op == b->op && a->subject == b->subject && are_independent;
}

typedef LIST(Nodes) Batches;

static void join_batch(Block *block, Batches *batches, Node *node) {
    Arena *arena = block->batches.arena;
    Nodes *joined = NULL;
    FOR_EACH (batch, *batches)
        joined = can_share(batch->items[0], node) ? batch : joined;
    if (!joined) {
        joined = NEW(arena, Nodes);
        PUSH(arena, *batches, joined);
    }
    PUSH(arena, *joined, node);
    map_put(&block->batches, node, joined);
}

/* Sums over one projection share a loop, and lazy selects a branch, unless one needs another. */
static void find_batches(Block *block, Batches *batches, Map *seen, Node *node) {
    if (!node->nesting || map_get(seen, node))
        return;
    map_put(seen, node, node);
    if ((node->op == OP_SUM || node->op == OP_LAZY_SELECT) && node->group == block->group)
        join_batch(block, batches, node);
    for (int k = 0; k < node->arity && !crosses_groups(node); k++)
        if (node->op != OP_LAZY_SELECT || k != 1)
            find_batches(block, batches, seen, node->operands[k]);
}

static void settle_block(Scheduler *s, Block *block) {
    Blocks all = block->inner;
    block->inner = (Blocks){0};
    FOR_EACH (inner, all) {
        settle_block(s, inner);
        if (!is_empty(inner))
            PUSH(s->arena, block->inner, inner);
    }
    if (block->kind == BLOCK_NEURONS)
        narrow_loop(s, block);
    Batches batches = {0};
    Map seen = {.arena = s->arena};
    FOR_EACH (assign, block->assigns)
        find_batches(block, &batches, &seen, assign->value);
}

void settle_branches(Scheduler *s) {
    Block *parts[] = {s->p->invariants, s->p->opening, s->p->loop, s->p->closing};
    for (int k = 0; k < COUNT_OF(parts); k++)
        settle_block(s, parts[k]);
}
