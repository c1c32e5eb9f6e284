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

static void add_to_target(Builder *b, Clause *clause, const Symbol *state, Node *amount) {
    Node *accepts = at_target(b->g, clause->group, accepts_additions(b, state));
    add_assign(b, clause, (Assign){state->variable, amount, UPDATE_ADD, .when = accepts});
}

void run_statements(Builder *b, Sequence *sequence, Statements statements) {
    FOR_EACH (statement, statements) {
        const Symbol *state = statement->target;
        Node *value =
            convert(b->g, evaluate(b, sequence, statement->value, state), state->variable->type);
        if (state->group != sequence->clause->group) {
            add_to_target(b, sequence->clause, state, value);
            continue;
        }
        if (sequence->holds)
            value = unless_held(b, state, present_value(b, sequence, state), value);
        set_state(b, sequence, state, value);
    }
}

void store_states(Builder *b, Sequence *sequence) {
    FOR_EACH (state, sequence->clause->group->states) {
        Node *value = present_value(b, sequence, state);
        if (value != state->node)
            assign(b, sequence->clause, state->variable, value);
    }
}

/* Outside a d/dt, a sum keeps its value from the tick's start. */
static Node *keep_sum(Rewrite *pass, Node *node) {
    Builder *b = pass->context;
    if (node->op != OP_SUM || !is_dynamic(node))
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
