/* A carried variable of a known domain stays in memory, and the lanes work with a cheaper copy: a
 * truth value in place of an integer, or a 32-bit count from the launch's start for a deadline. */
#include "core/schedule/scheduler.h"

static void add_shadow(Scheduler *s, const Variable *variable) {
    bool is_deadline = variable->domain == DOMAIN_DEADLINE;
    Variable *shadow = add_lane_variable(s, variable->name, "shadow",
                                         is_deadline ? TYPE_INT : TYPE_BOOL, variable->group);
    map_put(&s->shadows, variable, shadow);
    Node *stored = value_of(s, variable);
    emit_set(s, append_elements(s, s->p->opening, variable->group), shadow,
             is_deadline ? ticks_until(s, stored) : stored);
    if (!is_deadline)
        emit_set(s, append_elements(s, s->p->closing, variable->group), variable,
                 value_of(s, shadow));
}

void plan_shadows(Scheduler *s) {
    FOR_EACH (array, s->net->arrays)
        if (array->domain != DOMAIN_ANY)
            add_shadow(s, array);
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

/* For `tick + wait`, the wait is converted once, before the loop. */
static Node *relative_deadline(Scheduler *s, Node *deadline) {
    Graph *g = s->g;
    if (deadline->op != OP_ADD || deadline->operands[0] != builtin(g, &TICK))
        return ticks_until(s, deadline);
    Node *wait = minimum(g, deadline->operands[1], number(g, BEYOND_LAUNCH));
    return add(g, builtin(g, &K), as_int(g, wait));
}

/* A deadline may lie too far ahead for its shadow, so it is written to memory at once. */
void write_shadowed(Scheduler *s, Block *block, Assign assign) {
    if (assign.to->domain == DOMAIN_DEADLINE) {
        emit(s, block, assign);
        assign.value = relative_deadline(s, assign.value);
    }
    assign.to = map_get(&s->shadows, assign.to);
    emit(s, block, assign);
}
