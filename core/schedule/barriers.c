/* A spread projection's synapse is visited by one lane in on_pre and by another in on_post or a
 * sum. This puts a barrier between two such visits if one of them writes and none is there yet. */
#include "core/schedule/scheduler.h"

/* What has happened to one projection's synapses since the last barrier. */
typedef enum Visit {
    VISITED = 1 << 0,
    WRITTEN = 1 << 1,
    OUT_OF_TURN = 1 << 2, /* by other lanes than in a loop over all synapses */
} Visit;

static size_t group_count(const Scheduler *s) {
    return (size_t)s->net->populations.count + (size_t)s->net->projections.count;
}

static unsigned visit_of(const Scheduler *s, const Block *block) {
    if (!is_spread(s->p, block->group))
        return 0;
    Map seen = {.arena = s->arena};
    Nodes nodes = {0};
    collect_block(&seen, &nodes, block);
    unsigned visit = 0;
    FOR_EACH (node, nodes)
        visit |=
            node->op == OP_READ && node->group == block->group && is_dynamic(node) ? VISITED : 0;
    FOR_EACH (assign, block->assigns)
        visit |= assign->to->group == block->group ? VISITED | WRITTEN : 0;
    return visit && (block->kind != BLOCK_SYNAPSES || block->synapses) ? visit | OUT_OF_TURN
                                                                       : visit;
}

static bool collide(unsigned earlier, unsigned later) {
    unsigned both = earlier | later;
    return earlier && later && both & WRITTEN && both & OUT_OF_TURN;
}

static void add_barrier(Scheduler *s, Block *stage, unsigned *pending) {
    append_block(s, stage, BLOCK_BARRIER, NULL, NULL);
    memset(pending, 0, group_count(s) * sizeof *pending);
}

static void follow_stage(Scheduler *s, Block *stage, unsigned *pending);

/* A stage that may be skipped settles its own visits, so that the other ticks pay nothing. */
static void follow_guarded(Scheduler *s, Block *stage, const unsigned *outside) {
    unsigned *pending = NEW_ARRAY(s->arena, unsigned, group_count(s));
    memcpy(pending, outside, group_count(s) * sizeof *pending);
    follow_stage(s, stage, pending);
    for (size_t id = 0; id < group_count(s); id++)
        if (pending[id] & ~outside[id])
            add_barrier(s, stage, pending);
}

static void follow_stage(Scheduler *s, Block *stage, unsigned *pending) {
    Blocks blocks = stage->inner;
    stage->inner = (Blocks){0};
    FOR_EACH (block, blocks) {
        const Block *loop =
            block->kind == BLOCK_TEAM && block->inner.count ? block->inner.items[0] : block;
        unsigned visit = visit_of(s, loop);
        if (visit && collide(pending[loop->group->id], visit))
            add_barrier(s, stage, pending);
        PUSH(s->arena, stage->inner, block);
        if (visit)
            pending[loop->group->id] |= visit;
        else if (block->kind == BLOCK_BARRIER || block->kind == BLOCK_TILE_BARRIER)
            memset(pending, 0, group_count(s) * sizeof *pending);
        else if (block->kind == BLOCK_STAGE && block->guard)
            follow_guarded(s, block, pending);
        else if (block->kind == BLOCK_STAGE)
            follow_stage(s, block, pending);
    }
}

/* The loop is followed twice, because a tick's end meets the next one's start. */
void separate_visits(Scheduler *s) {
    Program *p = s->p;
    bool is_any_spread = false;
    FOR_EACH (projection, s->net->projections)
        is_any_spread |= is_spread(p, projection);
    if (!is_any_spread)
        return;
    unsigned *pending = NEW_ARRAY(s->arena, unsigned, group_count(s));
    follow_stage(s, p->opening, pending);
    add_barrier(s, p->opening, pending);
    follow_stage(s, p->loop, pending);
    follow_stage(s, p->loop, pending);
    follow_stage(s, p->closing, pending);
}
