/* Cuts a stage whose graph spans neurons into phases with barriers between.
 *
 * What a synapse reads of its source is worked out by the source's lane and published. A node is
 * ready after as many phases as it has nested exchanges. A neuron's value that a later phase needs
 * again is kept in a variable; a synapse's is worked out again, as there is no room. */
#include "core/schedule/scheduler.h"

typedef struct Phase {
    struct Phases *all;
    Nodes wanted; /* by synapses in the next phase */
    Rewrite cut;
    Block **blocks; /* by the population's id */
} Phase;

typedef struct Phases {
    Scheduler *s;
    Phase *items;
    Map owners;    /* the phase that first works a neuron's node out */
    Map kept;      /* and what later ones read in its place */
    Map published; /* what synapses read in place of a source's node */
} Phases;

static bool is_exchange(const Node *node) {
    return node->op == OP_PRE && is_dynamic(node);
}

static Block *phase_block(Phase *phase, const Group *population) {
    Block **block = &phase->blocks[population->id];
    if (!*block)
        *block = new_block(phase->all->s, BLOCK_NEURONS, population, NULL);
    return *block;
}

static const char *stored_name(Arena *arena, const Node *node, const char *how) {
    if (node->op == OP_READ)
        return formatted(arena, "%s:%s", ((const Variable *)node->subject)->name, how);
    return formatted(arena, "%s.%s:%s", node->group->name, node->label ? node->label : "term", how);
}

static Node *stored_by(Phase *phase, Node *node, Kind kind) {
    Scheduler *s = phase->all->s;
    bool is_shared = kind == KIND_SHARED;
    Variable *variable = add_variable(
        s->net, (Variable){stored_name(s->arena, node, is_shared ? "published" : "kept"), kind,
                           is_shared && node->type == TYPE_BOOL ? TYPE_INT : node->type,
                           .per_simulation = true, .group = node->group});
    place(s, variable, is_shared ? HOME_TEAM : HOME_LANE);
    emit_set(s, phase_block(phase, node->group), variable, rewrite(&phase->cut, node));
    return value_of(s, variable);
}

static Node *cut(Rewrite *pass, Node *node) {
    Phase *phase = pass->context;
    Phases *all = phase->all;
    if (!is_dynamic(node) || has_class(node, CLASS_LEAF))
        return node;
    if (is_exchange(node)) {
        Node *published = map_get(&all->published, node->operands[0]);
        return convert(pass->g, at_source(pass->g, node->subject, published), node->type);
    }
    if (!node->group || is_projection(node->group))
        return rewrite_operands(pass, node);
    Phase *owner = map_get(&all->owners, node);
    if (!owner) {
        map_put(&all->owners, node, phase);
        return rewrite_operands(pass, node);
    }
    if (!map_get(&all->kept, node))
        map_put(&all->kept, node, stored_by(owner, node, KIND_LOCAL));
    return map_get(&all->kept, node);
}

static void publish(Phase *phase) {
    Phases *all = phase->all;
    FOR_EACH (value, phase->wanted)
        if (!map_get(&all->published, value))
            map_put(&all->published, value, stored_by(phase, value, KIND_SHARED));
}

static void append_phase(Scheduler *s, Block *stage, const Phase *phase) {
    FOR_EACH (population, s->net->populations)
        if (phase->blocks[population->id])
            PUSH(s->arena, stage->inner, phase->blocks[population->id]);
    append_block(s, stage, BLOCK_BARRIER, NULL, NULL);
}

/* A barrier that an earlier stage still owes is the same one as the first here. */
void publish_sources(Scheduler *s, Block *stage) {
    Map empty = {.arena = s->arena}, seen = empty;
    Nodes nodes = {0};
    collect_block(&seen, &nodes, stage);
    int last = 0;
    FOR_EACH (node, nodes)
        last = (int)max64(last, node->exchanges);
    s->publishes |= last > 0;
    last = (int)max64(last, s->needs_barrier);
    s->needs_barrier &= stage->guard != NULL;
    if (!last)
        return;
    Phases all = {s, NEW_ARRAY(s->arena, Phase, last + 1), empty, empty, empty};
    FOR_EACH (node, nodes)
        if (is_exchange(node))
            PUSH(s->arena, all.items[node->exchanges - 1].wanted, node->operands[0]);
    for (int n = 0; n <= last; n++) {
        Phase *phase = &all.items[n];
        *phase = (Phase){&all, phase->wanted, rewrite_pass(s->g, cut, phase),
                         NEW_ARRAY(s->arena, Block *, s->net->populations.count)};
        publish(phase);
    }
    rewrite_block(&all.items[last].cut, stage);
    Blocks readers = stage->inner;
    stage->inner = (Blocks){0};
    for (int n = 0; n < last; n++)
        append_phase(s, stage, &all.items[n]);
    FOR_EACH (block, readers)
        PUSH(s->arena, stage->inner, block);
}
