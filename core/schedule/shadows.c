/* A carried variable of a known domain stays in memory, and a launch works with a cheaper copy: a
 * truth value in place of an integer, and 32-bit integers for a deadline or a count. */
#include "core/schedule/scheduler.h"

enum { FEW_SLOTS = 4 }; /* whose counts a lone lane keeps in registers, to spare it branches */

static Variable *add_shadow(Scheduler *s, const Variable *variable, Type type, const Group *group) {
    Variable *shadow = add_lane_variable(s, variable->name, "shadow", type, group);
    map_put(&s->shadows, variable, shadow);
    return shadow;
}

static void shadow_truth(Scheduler *s, const Variable *variable) {
    const Group *group = variable->group;
    Variable *shadow = add_shadow(s, variable, TYPE_BOOL, group);
    emit_set(s, append_elements(s, s->p->opening, group), shadow, value_of(s, variable));
    emit_set(s, append_elements(s, s->p->closing, group), variable, value_of(s, shadow));
}

/* The shadow counts from the launch's start. A deadline is set to `tick + wait`. */
static Node *wait_of(Graph *g, const Assign *assign) {
    return assign->value == builtin(g, &TICK) ? number(g, 0) : assign->value->operands[1];
}

static Node *short_wait(Graph *g, const Assign *assign) {
    return as_int(g, minimum(g, wait_of(g, assign), number(g, BEYOND_LAUNCH)));
}

/* A wait may be too long for the shadow, which still tells when it began. */
static void shadow_deadline(Scheduler *s, const Assign *assign) {
    Graph *g = s->g;
    const Variable *deadline = assign->to;
    Variable *shadow = add_shadow(s, deadline, TYPE_INT, deadline->group);
    Node *stored = value_of(s, deadline), *is_over = at_most(g, stored, builtin(g, &FIRST_TICK));
    Node *ahead =
        minimum(g, subtract(g, stored, builtin(g, &FIRST_TICK)), number(g, BEYOND_LAUNCH - 1));
    Node *at_start = choose(g, is_over, integer(g, -1), as_int(g, ahead));
    emit_set(s, append_elements(s, s->p->opening, deadline->group), shadow, at_start);
    Node *began = as_double(g, subtract(g, value_of(s, shadow), short_wait(g, assign)));
    Block *closing = append_elements(s, s->p->closing, deadline->group);
    closing->guard = unequal(g, value_of(s, shadow), at_start);
    emit_set(s, closing, deadline,
             add(g, add(g, builtin(g, &FIRST_TICK), began), wait_of(g, assign)));
}

/* Each neuron counts for itself. In memory, its count is 0 between launches. */
static void shadow_count(Scheduler *s, const Variable *count, const Group *population) {
    Graph *g = s->g;
    Variable *shadow = add_shadow(s, count, TYPE_INT, population);
    int slots = plan_of(s->p, population)->slots;
    if (is_on_cpu(s->p) || (s->p->layout.team == 1 && slots > 1 && slots <= FEW_SLOTS)) {
        emit_set(s, append_elements(s, s->p->opening, population), shadow, integer(g, 0));
    } else {
        shadow->kind = KIND_WORKSPACE;
        enter_in_table(s->net, shadow);
    }
    Block *closing = append_elements(s, s->p->closing, population);
    closing->guard = unequal(g, value_of(s, shadow), integer(g, 0));
    closing->is_cold = shadow->kind == KIND_WORKSPACE;
    emit(s, closing, (Assign){count, value_of(s, shadow), .update = UPDATE_ADD});
    emit_set(s, closing, shadow, integer(g, 0));
}

void plan_shadows(Scheduler *s) {
    FOR_EACH (stage, s->tick->stages)
        FOR_EACH (clause, stage->clauses)
            FOR_EACH (assign, clause->assigns)
                if (assign->to->domain == DOMAIN_BOOLEAN)
                    shadow_truth(s, assign->to);
                else if (assign->to->domain == DOMAIN_DEADLINE)
                    shadow_deadline(s, assign);
                else if (assign->to->domain == DOMAIN_COUNT)
                    shadow_count(s, assign->to, clause->group);
}

static const Variable *shadow_of(const Scheduler *s, const Node *node, Domain domain) {
    const Variable *variable = node->op == OP_READ ? node->subject : NULL;
    return variable && variable->domain == domain ? map_get(&s->shadows, variable) : NULL;
}

Node *read_shadow(Scheduler *s, const Node *node) {
    Graph *g = s->g;
    const Variable *shadow = shadow_of(s, node, DOMAIN_BOOLEAN);
    if (shadow)
        return convert(g, value_of(s, shadow), node->type);
    if (node->op != OP_LESS || node->operands[0] != builtin(g, &TICK))
        return NULL;
    shadow = shadow_of(s, node->operands[1], DOMAIN_DEADLINE);
    return shadow ? less(g, builtin(g, &K), value_of(s, shadow)) : NULL;
}

void write_shadowed(Scheduler *s, Block *block, Assign assign) {
    if (assign.to->domain == DOMAIN_DEADLINE)
        assign.value = add(s->g, builtin(s->g, &K), short_wait(s->g, &assign));
    assign.to = map_get(&s->shadows, assign.to);
    emit(s, block, assign);
}
