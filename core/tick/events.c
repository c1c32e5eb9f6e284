/* What spikes do at synapses: on_pre, then on_post. Both read the neurons as the spike test left
 * them, so what an earlier stage here has changed is read from a copy.
 *
 * For `post.x = e`, each target first finds the highest rank among the synapses that a spike
 * reaches, and clears x if there is one. The synapse of that rank then adds e, as any other adds.
 */
#include "core/tick/builder.h"

typedef struct Events {
    Builder *b;
    Stage *contest, *clearing, *on_pre, *on_post;
    Map changed; /* from a neuron's state to the first of those stages that changes it */
    Map copies;
} Events;

static Node *read_from_copy(Rewrite *pass, Node *node) {
    Events *events = pass->context;
    Builder *b = events->b;
    Stage *stage = node->op == OP_READ ? map_get(&events->changed, node->subject) : NULL;
    if (!stage)
        return rewrite_operands(pass, node);
    if (!map_get(&events->copies, node)) {
        const Variable *state = node->subject;
        Variable *copy = add_local(b, state->name, "before", node->type, node->group);
        assign(b, clause_of(b, stage, node->group), copy, node);
        map_put(&events->copies, node, current(b, copy));
    }
    return map_get(&events->copies, node);
}

static Node *prepare_event(Rewrite *pass, Node *node) {
    Events *events = pass->context;
    Rewrite from_copies = rewrite_pass(pass->g, read_from_copy, events);
    return rewrite(&from_copies, rewrite(&events->b->keep_sums, node));
}

static void run_event(Events *events, Clause *clause, Statements statements, Map settings) {
    Builder *b = events->b;
    Rewrite prepare = rewrite_pass(b->g, prepare_event, events);
    Sequence sequence = start_sequence(b, clause, &prepare);
    sequence.settings = settings;
    run_statements(b, &sequence, statements);
    store_states(b, &sequence);
}

Node *arrives_after(Builder *b, const Group *projection, Node *ticks) {
    return intern(b->g, (Node){OP_ARRIVES, TYPE_BOOL, projection, .operands = {ticks},
                               .own_traits = ON_STATE | ON_SIMULATION});
}

static Node *spike_arrives(Builder *b, const Group *projection) {
    return arrives_after(b, projection, delay_ticks(b, projection));
}

/* From 1 up, by the source's index, and for a repeated pair by its place in the list. */
static Node *rank_of_synapse(Builder *b, const Group *projection) {
    Graph *g = b->g;
    if (!projection->repeats_pairs)
        return add(g, at_source(g, projection, element_index(g, projection->from)), integer(g, 1));
    int32_t *taken = NEW_ARRAY(b->arena, int32_t, projection->from->size + 1);
    int32_t *ranks = NEW_ARRAY(b->arena, int32_t, projection->size);
    for (int64_t k = 0; k < projection->size; k++)
        taken[projection->sources[k] + 1]++;
    for (int64_t i = 0; i < projection->from->size; i++)
        taken[i + 1] += taken[i];
    for (int64_t k = 0; k < projection->size; k++)
        ranks[k] = ++taken[projection->sources[k]];
    const char *name = formatted(b->arena, "%s:ranks", projection->name);
    return load_item(b->net, add_table(b->net, name, TYPE_INT, ranks, projection->size),
                     element_index(g, projection));
}

/* Gives the highest rank that reaches a target in this tick, or 0. */
static Node *hold_contest(Events *events, const Group *projection, Node *rank) {
    Builder *b = events->b;
    Variable *winner = add_local(b, projection->name, "winner", TYPE_INT, projection->to);
    assign(b, clause_of(b, b->update, projection->to), winner, integer(b->g, 0));
    add_assign(b, add_clause(b, events->contest, projection, spike_arrives(b, projection)),
               (Assign){winner, rank, .update = UPDATE_MAX});
    return current(b, winner);
}

/* Gives the Sequence's `settings`. */
static Map prepare_settings(Events *events, const Group *projection) {
    Builder *b = events->b;
    Graph *g = b->g;
    Map settings = {.arena = b->arena};
    Node *rank = NULL, *winner = NULL;
    for (int k = projection->on_pre.count - 1; k >= 0; k--) {
        const Statement *statement = projection->on_pre.items[k];
        const Symbol *state = statement->target;
        if (statement->write != SET_POST || map_get(&events->changed, state->variable))
            continue;
        rank = rank ? rank : rank_of_synapse(b, projection);
        winner = winner ? winner : hold_contest(events, projection, rank);
        Node *taken = choose(g, accepts_additions(b, state), winner, integer(g, 0));
        assign(b, clause_of(b, events->clearing, state->group), state->variable,
               choose(g, equal(g, taken, integer(g, 0)), state->node, number(g, 0)));
        map_put(&events->changed, state->variable, events->clearing);
        map_put(&settings, statement, equal(g, rank, at_target(g, projection, taken)));
    }
    return settings;
}

static void run_on_pre(Events *events, Groups projections) {
    Builder *b = events->b;
    Map *settings = NEW_ARRAY(b->arena, Map, projections.count);
    for (int k = 0; k < projections.count; k++)
        settings[k] = prepare_settings(events, projections.items[k]);
    for (int k = 0; k < projections.count; k++) {
        const Group *projection = projections.items[k];
        if (projection->on_pre.count)
            run_event(events,
                      add_clause(b, events->on_pre, projection, spike_arrives(b, projection)),
                      projection->on_pre, settings[k]);
    }
    FOR_EACH (projection, projections)
        FOR_EACH (statement, projection->on_pre)
            if (statement->write != SET_OWN &&
                !map_get(&events->changed, statement->target->variable))
                map_put(&events->changed, statement->target->variable, events->on_pre);
}

static Events start_events(Builder *b) {
    Stages *stages = &b->tick->stages;
    Events events = {b, .changed = {.arena = b->arena}, .copies = {.arena = b->arena}};
    events.contest = add_stage(b, stages, "Find the synapses whose settings win");
    events.clearing = add_stage(b, stages, "Clear the states that they set");
    events.on_pre = add_stage(b, stages, "Run on_pre");
    return events;
}

void run_on_pre_of(Builder *b, const Group *projection) {
    b->update = add_stage(b, &b->tick->stages, "Prepare for on_pre");
    Events events = start_events(b);
    run_on_pre(&events, (Groups){(Group **)&projection, 1});
}

void run_on_pre_and_on_post(Builder *b) {
    Events events = start_events(b);
    events.on_post = add_stage(b, &b->tick->stages, "Run on_post");
    run_on_pre(&events, b->net->projections);
    FOR_EACH (projection, b->net->projections)
        if (projection->on_post.count) {
            Node *fired = at_target(b->g, projection, has_fired(b, projection->to));
            run_event(&events, add_clause(b, events.on_post, projection, fired),
                      projection->on_post, (Map){0});
        }
}
