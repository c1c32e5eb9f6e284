/* Replaces what is abstract in a Tick's expressions and assignments by what the plan provides. */
#include "core/schedule/scheduler.h"

static Node *lower_load(Rewrite *pass, Node *load) {
    Scheduler *s = pass->context;
    const Variable *variable = load->subject;
    const Group *group = variable->group;
    if (group && variable == plan_of(s->p, group)->fired)
        return has_spiked(s, group, rewrite(pass, load->operands[0]), integer(s->g, 0));
    return rewrite_operands(pass, load);
}

static Node *lower_node(Rewrite *pass, Node *node) {
    Scheduler *s = pass->context;
    Node *kept = node->op == OP_DRAW ? map_get(&s->draws, node->subject) : read_shadow(s, node);
    if (kept)
        return labelled(kept, node->label);
    switch (node->op) {
    case OP_LOAD: return lower_load(pass, node);
    case OP_PAST: return read_history(s, node, rewrite(pass, node->operands[0]));
    case OP_GIVEN: return is_spike_given(s, node->group);
    case OP_EXISTS: return synapse_exists(s, node->group);
    case OP_PRODUCT: return lower_product(s, node, rewrite(pass, node->operands[0]));
    case OP_IS_SET: return is_set_by_host(s, node->subject);
    case OP_DUE: return is_sample_due(s, node->subject);
    case OP_SAMPLE: return sample_number(s, node->subject);
    default: return rewrite_operands(pass, node);
    }
}

void start_lowering(Scheduler *s) {
    s->lowering = rewrite_pass(s->g, lower_node, s);
    s->heads = substitution(s->g);
}

Node *lowered(Scheduler *s, Node *node) {
    return rewrite(&s->lowering, node);
}

/* Accumulators of samples are held by the lanes. Those of spikes stay in memory. */
static bool accumulates_in_lanes(const Scheduler *s, const Clause *clause, const Assign *assign) {
    const Group *group = assign->to->group;
    return assign->to->kind == KIND_CARRIED && !assign->index &&
           !(clause->guard && clause->guard->traits & ON_STATE) &&
           (!group || !is_projection(group) || plan_of(s->p, group)->in_lanes);
}

static void lower_assign(Scheduler *s, Block *block, const Clause *clause, Assign assign) {
    assign.value = lowered(s, assign.value);
    assign.index = lowered(s, assign.index);
    assign.when = lowered(s, assign.when);
    if (assign.to == s->net->status) {
        gather_flag(s, block, assign);
    } else if (assign.to->kind == KIND_DELAY_LINE) {
        emit(s, block, write_history(s, assign));
    } else if (assign.to->domain != DOMAIN_ANY) {
        write_shadowed(s, block, assign);
    } else {
        emit(s, block, assign);
        probe_if_synapse(s, block, assign);
        if (accumulates_in_lanes(s, clause, &assign))
            place(s, assign.to, HOME_LANE);
    }
}

/* The checks are left to finish_status(). */
void lower_assigns(Scheduler *s, Block *block, const Clause *clause) {
    FOR_EACH (assign, clause->assigns)
        if (assign->update != UPDATE_CHECK)
            lower_assign(s, block, clause, *assign);
}
