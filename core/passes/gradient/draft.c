/* What the way back is drafted with: its own variables, projections and stages. */
#include "core/passes/gradient/parts.h"

Variable *add_own(Differentiation *d, Variable variable) {
    return add_variable(d->draft, variable);
}

bool is_own(const Differentiation *d, const Variable *variable) {
    return variable->id < d->draft->variables.count &&
           d->draft->variables.items[variable->id] == variable;
}

Variable *add_own_state(Differentiation *d, const char *owner, const char *what, Type type,
                        const Group *group) {
    return add_own(d, (Variable){formatted(d->arena, "%s:%s", owner, what),
                                 group ? KIND_STATE : KIND_CARRIED, type, .per_simulation = true,
                                 .group = group, .value = number(d->g, 0)});
}

Variable *add_formula(Differentiation *d, const char *owner, const char *what, Kind kind,
                      const Group *group, int64_t size, Node *value) {
    return add_own(d, (Variable){formatted(d->arena, "%s:%s", owner, what), kind, TYPE_DOUBLE,
                                 group ? 0 : size, .per_simulation = true, .group = group,
                                 .value = value});
}

Variable *add_shared_formula(Differentiation *d, const char *owner, const char *what,
                             const Group *group, int64_t size, Node *value) {
    Variable *added = add_formula(d, owner, what, KIND_WORKSPACE, group, size, value);
    added->per_simulation = false;
    return added;
}

/* One thread adds an item's rows up, so many of them are summed in several rounds. */
Node *sum_of_rows(Differentiation *d, const Variable *array, int64_t rows) {
    enum { MOST_ROWS = 32 };
    Graph *g = d->g;
    Node *item = builtin(g, &ITEM), *nth = builtin(g, &NTH);
    if (rows <= 2 * (int64_t)MOST_ROWS)
        return reduce_over(g, OP_ADD, rows, load_from_row(d->net, array, item, as_int(g, nth)));
    Node *row = add(g, times(g, builtin(g, &ROW), MOST_ROWS), nth);
    Node *exists = less(g, row, number(g, (double)rows));
    Node *term = load_from_row(d->net, array, item, as_int(g, choose(g, exists, row, nth)));
    Variable *parts = add_shared_formula(
        d, array->name, "parts", array->group, array->size,
        reduce_over(g, OP_ADD, MOST_ROWS, choose(g, exists, term, number(g, 0))));
    parts->rows = divide_up(rows, MOST_ROWS);
    return sum_of_rows(d, parts, parts->rows);
}

static Group *add_own_projection(Differentiation *d, Group projection) {
    Group *added = NEW(d->arena, Group);
    *added = projection;
    added->id = d->draft->populations.count + d->draft->projections.count;
    added->in_degree = most_incoming(d->net, added);
    PUSH(d->arena, d->draft->projections, added);
    return added;
}

const Group *add_own_pairs(Differentiation *d, const char *owner, const Group *population,
                           int32_t *sources, int32_t *targets, int64_t count) {
    return add_own_projection(d, (Group){formatted(d->arena, "%s:pairs", owner), .size = count,
                                         .from = (Group *)population, .to = (Group *)population,
                                         .connect = CONNECT_PAIRS, .sources = sources,
                                         .targets = targets, .synapses = count, .capacity = count});
}

Group *mirror_of(Differentiation *d, const Group *projection) {
    Group *known = map_get(&d->mirrors, projection);
    if (known)
        return known;
    Group mirror = *projection;
    mirror.name = formatted(d->arena, "%s:mirror", projection->name);
    mirror.mirrors = projection;
    mirror.from = projection->to;
    mirror.to = projection->from;
    mirror.sources = projection->targets;
    mirror.targets = projection->sources;
    mirror.degree.is_outgoing = !projection->degree.is_outgoing;
    mirror.on_pre = (Statements){0};
    known = add_own_projection(d, mirror);
    map_put(&d->mirrors, projection, known);
    return known;
}

Node *sum_outgoing(Differentiation *d, const Group *projection, Node *term) {
    return sum_over(d->g, mirror_of(d, projection), term);
}

Stage *new_titled_stage(Network *net, const char *title, Node *guard) {
    Stage *stage = NEW(net->arena, Stage);
    *stage = (Stage){title, .guard = guard && is_constant(guard, 1) ? NULL : guard};
    return stage;
}

Clause *clause_for(Network *net, Stage *stage, const Group *group, bool takes_turns) {
    FOR_EACH (clause, stage->clauses)
        if (clause->group == group && clause->takes_turns == takes_turns && !clause->guard)
            return clause;
    Clause *clause = NEW(net->arena, Clause);
    *clause = (Clause){group, .takes_turns = takes_turns};
    PUSH(net->arena, stage->clauses, clause);
    return clause;
}

const Variable *result_of(const Differentiation *d, const Output *output) {
    FOR_EACH (array, d->net->arrays)
        if (array->kind == KIND_MEASURE && array->output == output)
            return array;
    fail(NB_COMPILER, "'%s' has no array", output->name);
}
