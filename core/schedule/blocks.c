/* What the scheduler builds with: blocks, and variables with their places. */
#include "core/schedule/scheduler.h"

const Builtin FIRST_TICK = {"FIRST_TICK", TYPE_DOUBLE, 0};
const Builtin K = {"k", TYPE_INT, ON_TICK};
const Builtin FRESH = {"FRESH", TYPE_BOOL, 0};
const Builtin STAGED = {"(int)at", TYPE_INT, 0};
const Builtin LANE = {"lane", TYPE_INT, 0};
const Builtin AGE = {"age", TYPE_INT, ON_TICK};

Block *new_block(Scheduler *s, BlockKind kind, const Group *group, Node *guard) {
    Block *block = NEW(s->arena, Block);
    *block = (Block){kind, group, .guard = guard && is_constant(guard, 1) ? NULL : guard,
                     .stop_slot = group ? plan_of(s->p, group)->slots : 0,
                     .batches = {.arena = s->arena}};
    return block;
}

Block *append_block(Scheduler *s, Block *parent, BlockKind kind, const Group *group, Node *guard) {
    Block *block = new_block(s, kind, group, guard);
    PUSH(s->arena, parent->inner, block);
    return block;
}

Block *append_stage(Scheduler *s, Block *parent, const char *title, Node *guard) {
    Block *stage = append_block(s, parent, BLOCK_STAGE, NULL, guard);
    stage->title = title;
    return stage;
}

Block *append_elements(Scheduler *s, Block *parent, const Group *group) {
    if (!group || !is_projection(group))
        return append_block(s, parent, group ? BLOCK_NEURONS : BLOCK_TEAM, group, NULL);
    if (is_spread(s->p, group))
        return append_block(s, parent, BLOCK_SYNAPSES, group, NULL);
    return append_block(s, append_elements(s, parent, group->to), BLOCK_INCOMING, group, NULL);
}

void emit(Scheduler *s, Block *block, Assign assign) {
    push_assign(s->g, &block->assigns, assign);
}

void emit_set(Scheduler *s, Block *block, const Variable *to, Node *value) {
    emit(s, block, (Assign){.to = to, .value = value});
}

void rewrite_block(Rewrite *pass, Block *block) {
    block->guard = rewrite(pass, block->guard);
    block->position = rewrite(pass, block->position);
    rewrite_assigns(pass, block->assigns);
    FOR_EACH (inner, block->inner)
        rewrite_block(pass, inner);
}

void collect_block(Map *seen, Nodes *found, const Block *block) {
    collect(seen, found, block->guard);
    collect(seen, found, block->position);
    collect_assigns(seen, found, block->assigns);
    FOR_EACH (inner, block->inner)
        collect_block(seen, found, inner);
}

Node *value_of(Scheduler *s, const Variable *variable) {
    return read_variable(s->net, variable);
}

Variable *add_lane_variable(Scheduler *s, const char *owner, const char *what, Type type,
                            const Group *group) {
    return add_variable(s->net, (Variable){formatted(s->arena, "%s:%s", owner, what), KIND_LOCAL,
                                           type, .per_simulation = true, .group = group});
}

Variable *add_counter(Scheduler *s, const char *name) {
    return add_variable(s->net, (Variable){.name = name, .kind = KIND_LOCAL, .type = TYPE_INT});
}

Placement *place(Scheduler *s, const Variable *variable, Home home) {
    Placement *placement = NEW(s->arena, Placement);
    *placement = (Placement){.home = home, .depth = 1};
    map_put(&s->p->placements, variable, placement);
    return placement;
}

Placement placement_of(const Program *p, const Variable *variable) {
    const Placement *placement = map_get(&p->placements, variable);
    bool is_own = variable->kind == KIND_LOCAL || variable->kind == KIND_INVARIANT;
    return placement ? *placement : (Placement){is_own ? HOME_LANE : HOME_MEMORY, .depth = 1};
}

int64_t lane_items(const Program *p, const Group *group) {
    if (!is_projection(group))
        return plan_of(p, group)->slots;
    if (p->layout.team == 1)
        return max64(
            plan_of(p, group)->storage.format == FORMAT_LIST ? group->capacity : group->size, 1);
    return (int64_t)plan_of(p, group->to)->slots * group->in_degree;
}

Node *ticks_until(Scheduler *s, Node *tick) {
    Graph *g = s->g;
    Node *ahead = subtract(g, tick, builtin(g, &FIRST_TICK));
    return as_int(g, minimum(g, maximum(g, ahead, number(g, 0)), number(g, BEYOND_LAUNCH)));
}

Job *add_job(Scheduler *s, JobList *list, const Variable *space, Assign assign) {
    Job *job = NEW(s->arena, Job);
    *job = (Job){assign.to, space, .body = NEW(s->arena, JobBody)};
    push_assign(s->g, &job->body->assigns, assign);
    if (space->size)
        PUSH(s->arena, *list, job);
    return job;
}

Node *is_set_by_host(Scheduler *s, const Variable *array) {
    return convert(s->g, load_item(s->net, s->p->jobs.pinned, integer(s->g, array->slot)),
                   TYPE_BOOL);
}
