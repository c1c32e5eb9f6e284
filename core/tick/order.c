/* A tick whose parts run in the configuration's `order`, each seeing what the earlier ones did.
 *
 * A part has a stage of its own, unless it keeps to each neuron's own values. Such parts share one
 * for as long as they follow each other, and so share a loop. */
#include "core/tick/builder.h"

typedef struct Ordering {
    Builder *b;
    Stage *open;   /* that further parts may join; it is not in the tick yet */
    Map sequences; /* in it, by the population */
    Map tested;    /* the populations whose spike test is in it */
} Ordering;

static void close_stage(Ordering *o) {
    Builder *b = o->b;
    if (o->open) {
        FOR_EACH (clause, o->open->clauses)
            store_states(b, map_get(&o->sequences, clause->group));
        PUSH(b->arena, b->tick->stages, o->open);
    }
    *o = (Ordering){b, .sequences = {.arena = b->arena}, .tested = {.arena = b->arena}};
}

static bool reads_others(Graph *g, Node *expression) {
    Nodes nodes = nodes_under(g, expression);
    FOR_EACH (node, nodes)
        if (crosses_groups(node) && is_dynamic(node))
            return true;
    return false;
}

/* A method, and what reads another group, work from the values that their stage starts with. */
static bool can_join(const Ordering *o, const TickPart *part) {
    Graph *g = o->b->g;
    const Group *group = part->group;
    Nodes reads = {0};
    if (is_projection(group) || map_get(&o->tested, group))
        return false;
    if (part->kind == PART_EQUATIONS) {
        if (map_get(&o->sequences, group))
            return false;
        FOR_EACH (state, group->states)
            PUSH(g->arena, reads, state->rate);
    } else if (part->kind == PART_SPIKE) {
        PUSH(g->arena, reads, group->threshold);
        PUSH(g->arena, reads, group->rearm);
    } else {
        PUSH(g->arena, reads, part->action->when);
        FOR_EACH (statement, part->action->statements)
            PUSH(g->arena, reads, statement->value);
    }
    for (int k = 0; k < reads.count; k++)
        if (reads_others(g, reads.items[k]))
            return false;
    return true;
}

static Sequence *sequence_for(Ordering *o, const TickPart *part) {
    Builder *b = o->b;
    if (!can_join(o, part))
        close_stage(o);
    if (o->open)
        o->open->title = formatted(b->arena, "%.200s, %s", o->open->title, part->name);
    else
        o->open = new_stage(b, formatted(b->arena, "Run %s", part->name));
    b->update = o->open;
    if (!map_get(&o->sequences, part->group)) {
        Sequence *sequence = NEW(b->arena, Sequence);
        *sequence = start_sequence(b, clause_of(b, o->open, part->group), NULL);
        sequence->holds = true;
        map_put(&o->sequences, part->group, sequence);
    }
    return map_get(&o->sequences, part->group);
}

static void advance(Ordering *o, const TickPart *part) {
    Sequence *sequence = sequence_for(o, part);
    Map advanced = integrate_group(o->b, part->group);
    FOR_EACH (state, part->group->states)
        if (state->rate)
            set_state(o->b, sequence, state, map_get(&advanced, state));
}

static void test(Ordering *o, const TickPart *part) {
    test_for_spikes(o->b, sequence_for(o, part));
    map_put(&o->tested, part->group, o);
    map_put(&o->b->tested, part->group, o);
}

/* Sorts the terms of a conjunction: those that all elements and simulations share, and the rest. */
static void split_test(Graph *g, Node *test, Node **shared, Node **rest) {
    if (test && test->op == OP_AND) {
        split_test(g, convert(g, test->operands[0], TYPE_BOOL), shared, rest);
        split_test(g, convert(g, test->operands[1], TYPE_BOOL), shared, rest);
    } else if (test) {
        bool is_shared = !test->group && !(test->traits & (ON_SIMULATION | ON_STATE | ON_INPUT));
        Node **terms = is_shared ? shared : rest;
        *terms = *terms ? both(g, *terms, test) : test;
    }
}

static Node *trigger_of(Builder *b, const Group *group, const Action *action) {
    Graph *g = b->g;
    switch (action->on) {
    case AT_SPIKE: return has_fired(b, group);
    case AT_POST: return at_target(g, group, has_fired(b, group->to));
    case AT_PRE: return arrives_after(b, group, checked_delay(b, group, action));
    default:
        return reaches_neurons_each_tick(action) ? arrives_after(b, group, integer(g, EVERY_SOURCE))
                                                 : NULL;
    }
}

static void act(Ordering *o, const TickPart *part) {
    Builder *b = o->b;
    const Action *action = part->action;
    Node *due = NULL, *rest = NULL, *trigger = trigger_of(b, part->group, action);
    if (action->on == EACH_TICK)
        split_test(b->g, action->when, &due, &rest);
    else
        rest = action->when;
    if (!trigger && !due) {
        run_statements_if(b, sequence_for(o, part), action->statements, rest);
        return;
    }
    close_stage(o);
    Stage *stage = add_stage(b, &b->tick->stages, formatted(b->arena, "Run %s", part->name));
    stage->guard = due;
    Sequence sequence = start_sequence(b, add_clause(b, stage, part->group, trigger), NULL);
    sequence.clause->is_in_turn = action->is_in_turn;
    sequence.holds = part->kind != PART_RESET;
    run_statements_if(b, &sequence, action->statements, rest);
    store_states(b, &sequence);
}

static void run_part(Ordering *o, const TickPart *part) {
    Builder *b = o->b;
    if (part->kind == PART_ON_PRE || part->kind == PART_OUTPUT)
        close_stage(o);
    if (part->kind != PART_OUTPUT)
        b->samplings.count = 0; /* later outputs cannot share the stages of earlier ones */
    switch (part->kind) {
    case PART_EQUATIONS: advance(o, part); break;
    case PART_SPIKE: test(o, part); break;
    case PART_ON_PRE: run_on_pre_of(b, part->group); break;
    case PART_OUTPUT: sample_output(b, part->output); break;
    default: act(o, part);
    }
    if (part->group && is_projection(part->group))
        close_stage(o);
}

void run_in_order(Builder *b) {
    Map listed = {.arena = b->arena};
    FOR_EACH (part, b->net->order)
        if (part->output)
            map_put(&listed, part->output, part);
    FOR_EACH (output, b->net->outputs)
        if (!map_get(&listed, output))
            sample_output(b, output);
    Ordering o = {.b = b};
    close_stage(&o);
    FOR_EACH (part, b->net->order)
        run_part(&o, part);
    close_stage(&o);
}
