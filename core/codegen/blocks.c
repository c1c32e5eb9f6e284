#include "core/codegen/lower.h"

Block *new_block(Program *p, BlockKind kind, const Group *group, Node *guard) {
    Block *block = NEW(p->arena, Block);
    *block = (Block){kind, group, .guard = guard && is_constant(guard, 1) ? NULL : guard};
    return block;
}

Block *add_block(Program *p, Block *parent, BlockKind kind, const Group *group, Node *guard) {
    Block *block = new_block(p, kind, group, guard);
    PUSH(p->arena, parent->inner, block);
    return block;
}

Block *add_stage(Program *p, Block *parent, const char *title, Node *guard) {
    Block *stage = add_block(p, parent, BLOCK_STAGE, NULL, guard);
    stage->title = title;
    return stage;
}

void add_assign(Program *p, Block *block, Assign assign) {
    if (assign.when && is_constant(assign.when, 0))
        return;
    Assign *added = NEW(p->arena, Assign);
    *added = assign;
    added->value = convert(p->g, assign.value, assign.to->type);
    if (assign.when && is_constant(assign.when, 1))
        added->when = NULL;
    PUSH(p->arena, block->assigns, added);
}

void assign(Program *p, Block *block, const Variable *to, Node *value) {
    add_assign(p, block, (Assign){.to = to, .value = value});
}

Node *current(Program *p, const Variable *variable) {
    return read_variable(p->net, variable);
}

Variable *add_carried(Program *p, const char *name, Type type, const Group *group, double initial) {
    return add_variable(p->net, (Variable){name, KIND_CARRIED, type, .per_simulation = true,
                                           .group = group, .value = number(p->g, initial)});
}

Variable *add_local(Program *p, const char *name, Type type, const Group *group) {
    return add_variable(p->net,
                        (Variable){name, KIND_LOCAL, type, .per_simulation = true, .group = group});
}

Variable *add_counter(Program *p, const char *name) {
    return add_variable(p->net, (Variable){.name = name, .kind = KIND_LOCAL, .type = TYPE_INT});
}

Node *ticks_until(Program *p, Node *tick) {
    Graph *g = p->g;
    Node *ahead = subtract(g, tick, named(g, NAMED_FIRST_TICK));
    return as_int(g, minimum(g, maximum(g, ahead, number(g, 0)), number(g, BEYOND_LAUNCH)));
}
