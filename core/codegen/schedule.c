/* Cuts a graph that spans neurons into phases with barriers between.
 *
 * What a synapse reads of its source is worked out by the source's lane and published. A node's
 * level is the number of such exchanges that it waits for. A neuron's value that a later phase
 * needs again is kept in a variable; a synapse's is worked out again, as there is no room. */
#include "core/codegen/lower.h"

typedef struct Phase {
    struct Scheduler *scheduler;
    Nodes wanted; /* by synapses in the next phase */
    Rewrite cut;
    Block **blocks; /* by the population's id */
} Phase;

typedef struct Scheduler {
    Program *p;
    Phase *phases;
    Map owners;    /* the phase that first works a neuron's node out */
    Map kept;      /* and what later ones read in its place */
    Map published; /* what synapses read in place of a source's node */
} Scheduler;

static bool is_exchange(const Node *node) {
    return node->op == OP_PRE && is_dynamic(node);
}

static Node *lighten(Rewrite *pass, Node *node) {
    return lightened(pass->context, node);
}

static void rewrite_block(Rewrite *pass, Block *block) {
    FOR_EACH (assign, block->assigns) {
        assign->value = rewrite(pass, assign->value);
        assign->when = rewrite(pass, assign->when);
    }
    FOR_EACH (inner, block->inner)
        rewrite_block(pass, inner);
}

static void collect_block(Map *seen, Nodes *nodes, const Block *block) {
    FOR_EACH (assign, block->assigns) {
        collect(seen, nodes, assign->value);
        collect(seen, nodes, assign->when);
    }
    FOR_EACH (inner, block->inner)
        collect_block(seen, nodes, inner);
}

static Block *phase_block(Phase *phase, const Group *population) {
    Block **block = &phase->blocks[population->id];
    if (!*block)
        *block = new_block(phase->scheduler->p, BLOCK_NEURONS, population, NULL);
    return *block;
}

static Node *stored_by(Phase *phase, Node *node, Kind kind) {
    Program *p = phase->scheduler->p;
    bool is_shared = kind == KIND_SHARED;
    Variable *variable = add_variable(
        p->net,
        (Variable){
            formatted(p->arena, "%s:%s", node->group->name, is_shared ? "published" : "kept"), kind,
            is_shared && node->type == TYPE_BOOL ? TYPE_INT : node->type, .per_simulation = true,
            .group = node->group, .home = is_shared ? HOME_TEAM : HOME_LANE});
    assign(p, phase_block(phase, node->group), variable, rewrite(&phase->cut, node));
    return current(p, variable);
}

static Node *cut(Rewrite *pass, Node *node) {
    Phase *phase = pass->context;
    Scheduler *s = phase->scheduler;
    if (!is_dynamic(node) || node->op == OP_READ || node->op == OP_DRAW)
        return node;
    if (is_exchange(node)) {
        Node *published = map_get(&s->published, node->operands[0]);
        return convert(pass->g, at_source(pass->g, node->subject, published), node->type);
    }
    if (!node->group || is_projection(node->group))
        return rewrite_operands(pass, node);
    Phase *owner = map_get(&s->owners, node);
    if (!owner) {
        map_put(&s->owners, node, phase);
        return rewrite_operands(pass, node);
    }
    if (!map_get(&s->kept, node))
        map_put(&s->kept, node, stored_by(owner, node, KIND_LOCAL));
    return map_get(&s->kept, node);
}

static void publish(Phase *phase) {
    Scheduler *s = phase->scheduler;
    FOR_EACH (value, phase->wanted)
        if (!map_get(&s->published, value))
            map_put(&s->published, value, stored_by(phase, value, KIND_SHARED));
}

static void append_phase(Program *p, Block *stage, const Phase *phase) {
    FOR_EACH (population, p->net->populations)
        if (phase->blocks[population->id])
            PUSH(p->arena, stage->inner, phase->blocks[population->id]);
    add_block(p, stage, BLOCK_BARRIER, NULL, NULL);
}

void schedule(Program *p, Block *stage, Blocks blocks, bool await) {
    Map empty = {.arena = p->arena}, seen = empty;
    Rewrite lighter = rewrite_pass(p->g, lighten, p);
    Nodes nodes = {0};
    FOR_EACH (block, blocks) {
        rewrite_block(&lighter, block);
        collect_block(&seen, &nodes, block);
    }
    int last = 0;
    FOR_EACH (node, nodes)
        last = (int)max64(last, node->level);
    p->publishes |= last > 0;
    last = (int)max64(last, await);
    Scheduler s = {p, NEW_ARRAY(p->arena, Phase, last + 1), empty, empty, empty};
    FOR_EACH (node, nodes)
        if (is_exchange(node))
            PUSH(p->arena, s.phases[node->level - 1].wanted, node->operands[0]);
    for (int level = 0; level <= last; level++) {
        Phase *phase = &s.phases[level];
        *phase = (Phase){&s, phase->wanted, rewrite_pass(p->g, cut, phase),
                         NEW_ARRAY(p->arena, Block *, p->net->populations.count)};
        publish(phase);
    }
    FOR_EACH (block, blocks)
        rewrite_block(&s.phases[last].cut, block);
    for (int level = 0; level < last; level++)
        append_phase(p, stage, &s.phases[level]);
    FOR_EACH (block, blocks)
        PUSH(p->arena, stage->inner, block);
}
