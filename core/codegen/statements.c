/* Statements that run in order, turned into assignments that all read the old state. */
#include "core/codegen/lower.h"

static Node *present_value(Sequence *sequence, const Symbol *state) {
    return rewrite(&sequence->states, state->node);
}

/* A fresh pass, because the old one remembers expressions as they were. */
static void set_state(Program *p, Sequence *sequence, const Symbol *changed, Node *value) {
    Rewrite states = local_substitution(p->g);
    FOR_EACH (state, sequence->block->group->states)
        replace(&states, state->node, state == changed ? value : present_value(sequence, state));
    sequence->states = states;
}

Sequence start_sequence(Program *p, Block *block, Rewrite *prepare, Rewrite *advanced) {
    Sequence sequence = {block, prepare, .states = local_substitution(p->g)};
    FOR_EACH (state, block->group->states)
        if (advanced && state->rate) {
            Node *next = rewrite(advanced, state->node);
            flag_input_faults(p, block, next);
            replace(&sequence.states, state->node, next);
        }
    return sequence;
}

Node *evaluate(Program *p, Sequence *sequence, Node *node) {
    node = lowered(p, node);
    if (sequence->prepare)
        node = rewrite(sequence->prepare, node);
    Node *value = rewrite(&sequence->states, node);
    if (node->traits & ON_INPUT)
        flag_input_faults(p, sequence->block, value);
    return value;
}

/* A held state takes no additions from its spike on, which is before its `ready` has moved. */
static void add_to_target(Program *p, Block *block, const Symbol *state, Node *amount) {
    Graph *g = p->g;
    Node *accepts = NULL;
    if (state->is_held) {
        const Group *target = state->group;
        Node *starts_rest = both(g, current(p, plan_of(p, target)->fired),
                                 less(g, number(g, 0), target->refractory));
        accepts =
            at_target(g, block->group, opposite(g, either(g, is_held(p, state), starts_rest)));
    }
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
