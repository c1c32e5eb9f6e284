#include "core/tick/builder.h"

Stage *new_stage(Builder *b, const char *title) {
    Stage *stage = NEW(b->arena, Stage);
    stage->title = title;
    return stage;
}

Stage *add_stage(Builder *b, Stages *stages, const char *title) {
    Stage *stage = new_stage(b, title);
    PUSH(b->arena, *stages, stage);
    return stage;
}

Clause *add_clause(Builder *b, Stage *stage, const Group *group, Node *guard) {
    Clause *clause = NEW(b->arena, Clause);
    *clause = (Clause){group, .guard = guard && is_constant(guard, 1) ? NULL : guard};
    PUSH(b->arena, stage->clauses, clause);
    return clause;
}

Clause *clause_of(Builder *b, Stage *stage, const Group *group) {
    FOR_EACH (clause, stage->clauses)
        if (clause->group == group && !clause->guard)
            return clause;
    return add_clause(b, stage, group, NULL);
}

void add_assign(Builder *b, Clause *clause, Assign assign) {
    push_assign(b->g, &clause->assigns, assign);
}

void assign(Builder *b, Clause *clause, const Variable *to, Node *value) {
    add_assign(b, clause, (Assign){.to = to, .value = value});
}

Node *current(Builder *b, const Variable *variable) {
    return read_variable(b->net, variable);
}

Node *in_precision_of(Builder *b, const Symbol *state, Node *value) {
    return state->variable->type == b->g->real ? as_real(b->g, value) : widened(b->g, value);
}

Node *has_fired(Builder *b, const Group *population) {
    return current(b, b->tick->fired[population->id]);
}

Variable *add_carried(Builder *b, const char *owner, const char *what, Type type,
                      const Group *group, double initial) {
    return add_variable(b->net, (Variable){formatted(b->arena, "%s:%s", owner, what), KIND_CARRIED,
                                           type, .per_simulation = true, .group = group,
                                           .value = number(b->g, initial)});
}

Variable *add_local(Builder *b, const char *owner, const char *what, Type type,
                    const Group *group) {
    return add_variable(b->net, (Variable){formatted(b->arena, "%s:%s", owner, what), KIND_LOCAL,
                                           type, .per_simulation = true, .group = group});
}
