/* Statements that run in order, turned into assignments that all read the old state. */
#include "core/tick/builder.h"

enum { MAX_NODES = 4000000 };

static Node *present_value(Builder *b, Sequence *sequence, const Symbol *state) {
    return rewrite(&sequence->present, current(b, state->variable));
}

/* The context maps a state to its present value, if that is not its old one. */
static Node *with_present_states(Rewrite *pass, Node *node) {
    Node *value = node->op == OP_READ ? map_get(pass->context, node) : NULL;
    return value ? value : crosses_groups(node) ? node : rewrite_operands(pass, node);
}

/* The pass starts afresh, because it remembers expressions as they were before. */
void set_state(Builder *b, Sequence *sequence, const Symbol *state, Node *value) {
    map_put(sequence->present.context, current(b, state->variable), value);
    sequence->present = rewrite_pass(b->g, with_present_states, sequence->present.context);
}

Sequence start_sequence(Builder *b, Clause *clause, Rewrite *prepare) {
    Map *changed = NEW(b->arena, Map);
    changed->arena = b->arena;
    return (Sequence){clause, prepare, .present = rewrite_pass(b->g, with_present_states, changed)};
}

Node *evaluate(Builder *b, Sequence *sequence, Node *node, const Symbol *target) {
    node = with_delay_lines(b, node);
    node = target ? in_precision_of(b, target, node) : node;
    if (sequence->prepare)
        node = rewrite(sequence->prepare, node);
    Node *value = rewrite(&sequence->present, node);
    if (b->g->node_count > MAX_NODES)
        refuse(sequence->clause->group->entry.place,
               "with helper terms worked out anew after each statement, a tick has over %d "
               "operations, which is the limit; keep a long term in a state",
               MAX_NODES);
    if (node->traits & ON_INPUT)
        flag_input_faults(b, sequence->clause, value);
    return value;
}

/* One to one, a synapse's two ends have the same index, and its own item serves for both. */
static Assign addition_to_source(Builder *b, const Group *projection, const Symbol *state,
                                 Node *amount) {
    Graph *g = b->g;
    Node *source = at_source(g, projection, element_index(g, projection->from));
    return (Assign){state->variable, amount, UPDATE_ADD,
                    .index = projection->connect == CONNECT_ONE_TO_ONE ? NULL : source,
                    .when = at_source(g, projection, accepts_additions(b, state))};
}

/* A state that is set has been cleared, so the synapse that wins adds its value; unless they take
 * turns. */
static void write_to_neuron(Builder *b, Sequence *sequence, const Statement *statement,
                            Node *value) {
    Clause *clause = sequence->clause;
    const Symbol *state = statement->target;
    if (statement->write == ADD_TO_PRE) {
        add_assign(b, clause, addition_to_source(b, clause->group, state, value));
        return;
    }
    bool is_setting = statement->write == SET_POST;
    Node *lands = is_setting && !clause->is_in_turn
                      ? map_get(&sequence->settings, statement)
                      : at_target(b->g, clause->group, accepts_additions(b, state));
    Update update = is_setting && clause->is_in_turn ? UPDATE_SET : UPDATE_ADD;
    if (lands)
        add_assign(b, clause, (Assign){state->variable, value, update, .when = lands});
}

void run_statements(Builder *b, Sequence *sequence, Statements statements) {
    FOR_EACH (statement, statements) {
        const Symbol *state = statement->target;
        Node *value =
            convert(b->g, evaluate(b, sequence, statement->value, state), state->variable->type);
        if (statement->write != SET_OWN) {
            write_to_neuron(b, sequence, statement, value);
            continue;
        }
        if (sequence->holds)
            value = unless_held(b, state, present_value(b, sequence, state), value);
        set_state(b, sequence, state, value);
    }
}

void run_statements_if(Builder *b, Sequence *sequence, Statements statements, Node *test) {
    if (!test) {
        run_statements(b, sequence, statements);
        return;
    }
    Node *passes = evaluate(b, sequence, test, NULL);
    const Symbols *states = &sequence->clause->group->states;
    Node **before = NEW_ARRAY(b->arena, Node *, states->count + 1);
    for (int k = 0; k < states->count; k++)
        before[k] = present_value(b, sequence, states->items[k]);
    Assigns *assigns = &sequence->clause->assigns;
    int first = assigns->count;
    run_statements(b, sequence, statements);
    for (int k = first; k < assigns->count; k++) {
        Assign *effect = assigns->items[k];
        effect->when = effect->when ? both(b->g, passes, effect->when) : passes;
    }
    for (int k = 0; k < states->count; k++) {
        Node *after = present_value(b, sequence, states->items[k]);
        if (after != before[k])
            set_state(b, sequence, states->items[k], choose(b->g, passes, after, before[k]));
    }
}

void store_states(Builder *b, Sequence *sequence) {
    FOR_EACH (state, sequence->clause->group->states) {
        Node *value = present_value(b, sequence, state);
        if (value != state->node)
            assign(b, sequence->clause, state->variable, value);
    }
}

/* Outside a d/dt, a sum keeps its value from the tick's start, unless there is an `order`. */
static Node *keep_sum(Rewrite *pass, Node *node) {
    Builder *b = pass->context;
    if (node->op != OP_SUM || !is_dynamic(node) || is_ordered(b->net))
        return rewrite_operands(pass, node);
    Clause *clause = clause_of(b, b->update, node->group);
    Variable *kept =
        add_local(b, node->group->name, node->label ? node->label : "sum", node->type, node->group);
    assign(b, clause, kept, node);
    flag_input_faults(b, clause, node);
    return current(b, kept);
}

void start_keeping_sums(Builder *b) {
    b->keep_sums = rewrite_pass(b->g, keep_sum, b);
}
