/* Statements that run in order, turned into assignments that all read the old state. */
#include "core/codegen/lower.h"

enum { MAX_NODES = 4000000 };

static Node *present_value(Sequence *sequence, const Symbol *state) {
    return rewrite(&sequence->states, state->node);
}

/* The context maps a state to its present value, if that is not its old one. */
static Node *with_present_states(Rewrite *pass, Node *node) {
    Node *value = node->op == OP_READ ? map_get(pass->context, node) : NULL;
    return value ? value : crosses_groups(node) ? node : rewrite_operands(pass, node);
}

/* A fresh pass, because the old one remembers expressions as they were. */
static void set_state(Program *p, Sequence *sequence, const Symbol *state, Node *value) {
    map_put(sequence->states.context, state->node, value);
    sequence->states = rewrite_pass(p->g, with_present_states, sequence->states.context);
}

Sequence start_sequence(Program *p, Block *block, Rewrite *prepare, Rewrite *advanced) {
    Map *present = NEW(p->arena, Map);
    present->arena = p->arena;
    Sequence sequence = {block, prepare,
                         .states = rewrite_pass(p->g, with_present_states, present)};
    FOR_EACH (state, block->group->states)
        if (advanced && state->rate) {
            Node *next = rewrite(advanced, state->node);
            flag_input_faults(p, block, next);
            map_put(present, state->node, next);
        }
    return sequence;
}

Node *evaluate(Program *p, Sequence *sequence, Node *node) {
    node = lowered(p, node);
    if (sequence->prepare)
        node = rewrite(sequence->prepare, node);
    Node *value = rewrite(&sequence->states, node);
    if (p->g->node_count > MAX_NODES)
        refuse(sequence->block->group->entry.place,
               "with helper terms worked out anew after each statement, a tick has over %d "
               "operations, which is the limit; keep a long term in a state",
               MAX_NODES);
    if (node->traits & ON_INPUT)
        flag_input_faults(p, sequence->block, value);
    return value;
}

/* A held state takes no additions from its spike on, which is before its `ready` has moved. */
Node *accepts_additions(Program *p, const Symbol *state) {
    Graph *g = p->g;
    const Group *target = state->group;
    if (!state->is_held)
        return truth(g, true);
    Node *starts_rest =
        both(g, current(p, plan_of(p, target)->fired), less(g, number(g, 0), target->refractory));
    return opposite(g, either(g, is_held(p, state), starts_rest));
}

static void add_to_target(Program *p, Block *block, const Symbol *state, Node *amount) {
    Node *accepts = at_target(p->g, block->group, accepts_additions(p, state));
    add_assign(p, block, (Assign){state->variable, amount, MODE_ADD, .when = accepts});
}

void run_statements(Program *p, Sequence *sequence, Statements statements) {
    FOR_EACH (statement, statements) {
        const Symbol *state = statement->target;
        Node *value = as_real(p->g, evaluate(p, sequence, statement->value));
        if (state->group != sequence->block->group) {
            add_to_target(p, sequence->block, state, value);
            continue;
        }
        if (sequence->holds && state->is_held)
            value = choose(p->g, is_held(p, state), present_value(sequence, state), value);
        set_state(p, sequence, state, value);
    }
}

void store_states(Program *p, Sequence *sequence) {
    Block *block = sequence->block;
    FOR_EACH (state, block->group->states) {
        Node *value = present_value(sequence, state);
        if (value == state->node)
            continue;
        assign(p, block, state->variable, value);
        if (is_projection(block->group))
            add_assign(p, block, (Assign){p->probe, value, .mode = MODE_PROBE});
    }
}
