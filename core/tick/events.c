/* What spikes do at synapses: on_pre, then on_post. */
#include "core/tick/builder.h"

typedef struct Events {
    Builder *b;
    Stage *on_pre;
    Map added_to; /* the neurons' states that on_pre changes */
    Rewrite copies;
} Events;

/* on_post reads the neurons as they were before the additions of on_pre. */
static Node *copy_before_additions(Rewrite *pass, Node *node) {
    Events *events = pass->context;
    Builder *b = events->b;
    if (node->op != OP_READ || !map_get(&events->added_to, node->subject))
        return rewrite_operands(pass, node);
    const Variable *state = node->subject;
    Variable *copy = add_local(b, state->name, "before", node->type, node->group);
    assign(b, clause_of(b, events->on_pre, node->group), copy, node);
    return current(b, copy);
}

static Node *prepare_on_post(Rewrite *pass, Node *node) {
    Events *events = pass->context;
    return rewrite(&events->copies, rewrite(&events->b->keep_sums, node));
}

static void run_event(Builder *b, Clause *clause, Statements statements, Rewrite *prepare) {
    Sequence sequence = start_sequence(b, clause, prepare);
    run_statements(b, &sequence, statements);
    store_states(b, &sequence);
}

static void run_on_pre(Events *events, const Group *projection) {
    Builder *b = events->b;
    Node *arrives = intern(b->g, (Node){OP_ARRIVES, TYPE_BOOL, projection,
                                        .operands = {delay_ticks(b, projection)},
                                        .own_traits = ON_STATE | ON_SIMULATION});
    Clause *clause = add_clause(b, events->on_pre, projection, arrives);
    run_event(b, clause, projection->on_pre, &b->keep_sums);
    FOR_EACH (statement, projection->on_pre)
        if (statement->target->group != projection)
            map_put(&events->added_to, statement->target->variable, statement);
}

void run_on_pre_and_on_post(Builder *b) {
    Events events = {b, add_stage(b, &b->tick->stages, "Run on_pre"),
                     .added_to = {.arena = b->arena}};
    FOR_EACH (projection, b->net->projections)
        if (projection->on_pre.count)
            run_on_pre(&events, projection);

    Stage *on_post = add_stage(b, &b->tick->stages, "Run on_post");
    events.copies = rewrite_pass(b->g, copy_before_additions, &events);
    Rewrite prepare = rewrite_pass(b->g, prepare_on_post, &events);
    FOR_EACH (projection, b->net->projections)
        if (projection->on_post.count) {
            Node *fired = at_target(b->g, projection, has_fired(b, projection->to));
            run_event(b, add_clause(b, on_post, projection, fired), projection->on_post, &prepare);
        }
}
