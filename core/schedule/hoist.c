/* Takes work out of the tick loop: what is fixed during a launch, and what depends on time alone.
 */
#include "core/schedule/scheduler.h"

static Node *with_rewritten_operands(Rewrite *pass, const Node *node) {
    Node *operands[MAX_OPERANDS] = {NULL};
    for (int k = 0; k < node->arity; k++)
        operands[k] = rewrite(pass, node->operands[k]);
    return with_operands(pass->g, node, operands);
}

static const char *name_for(Arena *arena, const Node *node, const char *otherwise) {
    const Node *inner = node->op == OP_CONVERT ? node->operands[0] : node;
    if (inner->op == OP_READ)
        return ((const Variable *)inner->subject)->name;
    const char *label = node->label ? node->label : inner->label ? inner->label : otherwise;
    return node->group ? formatted(arena, "%s.%s", node->group->name, label) : label;
}

typedef struct Lookahead {
    Scheduler *s;
    Block *fetching; /* at the start of each tick */
} Lookahead;

static bool is_worth_looking_ahead(const Scheduler *s, Node *root) {
    enum { LEAST_COST = 4, MOST_TERMS = 16 };
    if (root->group || root->traits & ON_STATE || s->p->ahead->assigns.count == MOST_TERMS ||
        (root->traits & ON_SIMULATION && s->p->layout.team < WARP))
        return false;
    double cost = 0;
    Nodes nodes = nodes_under(s->g, root);
    FOR_EACH (node, nodes) {
        if (node == builtin(s->g, &AGE))
            return false;
        cost += is_dynamic(node) ? op_info[node->op].cost : 0;
    }
    return cost >= LEAST_COST;
}

static Node *fetch_if_of_time(Rewrite *pass, Node *node) {
    const Lookahead *ahead = pass->context;
    Scheduler *s = ahead->s;
    if (!is_dynamic(node))
        return node;
    if (!is_worth_looking_ahead(s, node))
        return with_rewritten_operands(pass, node);
    const char *name = name_for(s->arena, node, "of_time");
    Type type = node->type == TYPE_BOOL ? TYPE_INT : node->type;
    Variable *later = add_lane_variable(s, name, "ahead", type, NULL);
    Variable *now = add_lane_variable(s, name, "now", node->type, NULL);
    emit_set(s, s->p->ahead, later, node);
    emit_set(s, ahead->fetching, now,
             intern(s->g, (Node){OP_BROADCAST, type, .operands = {value_of(s, later)}}));
    return value_of(s, now);
}

/* Terms of time alone, such as an input or sin(t), are worked out in float64 and would be the same
 * in all lanes of a GPU's warp. So every 32 ticks each lane works them out for another tick, and a
 * tick then costs one shuffle for each term. */
void look_ahead(Scheduler *s) {
    if (is_on_cpu(s->p))
        return;
    Block *loop = new_block(s, BLOCK_STAGE, NULL, NULL);
    Lookahead ahead = {s, append_elements(s, loop, NULL)};
    Rewrite pass = rewrite_pass(s->g, fetch_if_of_time, &ahead);
    FOR_EACH (block, s->p->loop->inner) {
        rewrite_block(&pass, block);
        PUSH(s->arena, loop->inner, block);
    }
    s->p->loop = loop;
}

typedef struct Hoisting {
    Scheduler *s;
    Rewrite own;     /* for elements that have a slot in the lane */
    Rewrite foreign; /* for others, which can use only what is the same for all elements */
    Map invariants;  /* by their nodes */
    Block *team, **groups;
    Map registers; /* from a multiply-add to the constant that it reads from one */
} Hoisting;

static Node *invariant(Hoisting *h, Node *node) {
    Scheduler *s = h->s;
    const Variable *known = map_get(&h->invariants, node);
    if (known)
        return value_of(s, known);
    Variable *variable = add_variable(
        s->net, (Variable){name_for(s->arena, node, "fixed"), KIND_INVARIANT, node->type,
                           .per_simulation = node->traits & ON_LANES, .group = node->group});
    map_put(&h->invariants, node, variable);
    Block **block = node->group ? &h->groups[node->group->id] : &h->team;
    if (!*block)
        *block = append_elements(s, s->p->invariants, node->group);
    emit_set(s, *block, variable, node);
    return value_of(s, variable);
}

/* A target's value is kept by the target, and a source's index is at hand in any loop. */
static bool has_room_in_lane(const Hoisting *h, const Node *node) {
    bool is_index = node->op == OP_PRE && node->operands[0]->op == OP_ELEMENT;
    if (node->op == OP_READ && placement_of(h->s->p, node->subject).is_reloaded)
        return false;
    return !is_projection(node->group) ||
           (plan_of(h->s->p, node->group)->in_lanes && node->op != OP_POST && !is_index);
}

/* Such as a place in a buffer, which an instruction adds up for nothing. */
static bool is_offset_index(const Node *node) {
    const Node *from = node->operands[0];
    return (node->op == OP_ADD || node->op == OP_MULTIPLY) && node->type == TYPE_INT &&
           node->operands[1]->op == OP_CONSTANT &&
           (from->op == OP_ELEMENT || from->op == OP_SLOT || is_offset_index(from));
}

/* A neuron's flag would take a register of its own, and an instruction to test it all the same. */
static bool is_plain_test(const Hoisting *h, const Node *node) {
    return !is_on_cpu(h->s->p) && node->group && has_class(node, CLASS_COMPARISON) &&
           node->operands[0]->type == TYPE_FLOAT && node->operands[1]->op == OP_CONSTANT;
}

static Node *hoist(Rewrite *pass, Node *node) {
    Hoisting *h = pass->context;
    if ((has_class(node, CLASS_LEAF) && node->op != OP_READ) || is_offset_index(node))
        return node;
    if (!is_dynamic(node) && !is_plain_test(h, node) &&
        (!node->group || (pass == &h->own && has_room_in_lane(h, node))))
        return invariant(h, node);
    bool is_foreign =
        node->op == OP_PRE || (node->op == OP_POST && is_spread(h->s->p, node->group));
    Node *hoisted = with_rewritten_operands(is_foreign ? &h->foreign : pass, node);
    Node *constant = map_get(&h->registers, node);
    if (!constant)
        return hoisted;
    Node *x[MAX_OPERANDS] = {hoisted->operands[0], hoisted->operands[1], hoisted->operands[2]};
    x[x[1] == constant] =
        invariant(h, intern(pass->g, (Node){OP_IN_REGISTER, TYPE_FLOAT, .operands = {constant}}));
    return with_operands(pass->g, node, x);
}

/* A GPU's instruction holds one constant. A second costs an instruction, or a register. */
static void assign_registers(Hoisting *h, Map *seen, Node *node) {
    if (!node || !is_dynamic(node) || map_get(seen, node))
        return;
    map_put(seen, node, node);
    Node *const *x = node->operands;
    for (int k = 0; k < node->arity; k++)
        if (node->op != OP_LAZY_SELECT || k != 1)
            assign_registers(h, seen, x[k]);
    if (node->op != OP_FMA || node->type != TYPE_FLOAT || x[2]->op != OP_CONSTANT)
        return;
    Node *constant = x[x[1]->op == OP_CONSTANT];
    if (constant->op != OP_CONSTANT)
        return;
    if (map_get(seen, constant) || h->s->p->layout.spare_registers-- > 0) {
        map_put(seen, constant, constant);
        map_put(&h->registers, node, constant);
    }
}

static void hoist_from(Hoisting *h, Map *seen, Block *block) {
    if (block->is_cold) {
        rewrite_block(&h->foreign, block);
        return;
    }
    FOR_EACH (assign, block->assigns)
        assign_registers(h, seen, assign->value);
    block->guard = rewrite(&h->own, block->guard);
    block->position = rewrite(&h->own, block->position);
    rewrite_assigns(&h->own, block->assigns);
    FOR_EACH (inner, block->inner)
        hoist_from(h, seen, inner);
}

void hoist_invariants(Scheduler *s) {
    Network *net = s->net;
    Map empty = {.arena = s->arena}, seen = empty;
    Hoisting h = {s,
                  rewrite_pass(s->g, hoist, &h),
                  rewrite_pass(s->g, hoist, &h),
                  empty,
                  append_elements(s, s->p->invariants, NULL),
                  NEW_ARRAY(s->arena, Block *, net->populations.count + net->projections.count),
                  empty};
    FOR_EACH (projection, net->projections) {
        Storage *storage = &plan_of(s->p, projection)->storage;
        storage->step_row = rewrite(&h.own, storage->step_row);
    }
    hoist_from(&h, &seen, s->p->ahead);
    hoist_from(&h, &seen, s->p->loop);
}
