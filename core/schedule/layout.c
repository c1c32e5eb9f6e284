/* Chooses how many lanes run one simulation, and what they keep where.
 *
 * The choice looks at the cost of the Tick's dynamics and the size of the whole batch, never at the
 * slice or the outputs, so that those cannot change a bit. */
#include "core/schedule/scheduler.h"

bool runs_on_post(const Scheduler *s, const Clause *clause) {
    const Node *guard = clause->guard;
    return guard && guard->op == OP_POST && guard->operands[0]->op == OP_READ &&
           guard->operands[0]->subject == s->tick->fired[clause->group->to->id];
}

/* Without an `order`, an earlier clause is only the contest, which is planned as on_pre is. */
static const Clause *joined(Scheduler *s, const Clause *earlier, const Clause *later) {
    if (!earlier || !is_ordered(s->net))
        return later;
    Clause *both = NEW(s->arena, Clause);
    *both = (Clause){later->group, .guard = later->guard};
    FOR_EACH (assign, earlier->assigns)
        PUSH(s->arena, both->assigns, assign);
    FOR_EACH (assign, later->assigns)
        PUSH(s->arena, both->assigns, assign);
    return both;
}

static void find_event(Scheduler *s, const Clause *clause) {
    Plan *plan = plan_of(s->p, clause->group);
    if (clause->guard->op == OP_ARRIVES) {
        plan->on_pre = joined(s, plan->on_pre, clause);
        plan->has_several_arrivals = plan->on_pre != clause;
    } else if (runs_on_post(s, clause)) {
        plan->on_post = joined(s, plan->on_post, clause);
    }
}

static void find_events(Scheduler *s) {
    FOR_EACH (stage, s->tick->stages)
        FOR_EACH (clause, stage->clauses)
            if (clause->group && clause->guard)
                find_event(s, clause);
}

Delivery delivery_of(const Plan *plan, const Clause *arrival) {
    if (!arrival)
        return DELIVERY_NONE;
    if (plan->is_unrolled || plan->storage.format == FORMAT_DIAGONAL)
        return DELIVERY_POLL;
    return can_use_calendar(arrival) ? DELIVERY_CALENDAR : DELIVERY_PUSH;
}

void choose_layout(Scheduler *s) {
    Program *p = s->p;
    find_events(s);
    Loads loads = measure_loads(s);
    p->layout.team = p->layout.width = p->layout.threads = p->layout.value_threads = 1;
    if (is_on_cpu(p))
        lay_out_vectors(s, &loads);
    else
        lay_out_teams(s, &loads);
    FOR_EACH (projection, s->net->projections) {
        Plan *plan = plan_of(p, projection);
        plan->delivery = delivery_of(plan, plan->on_pre);
    }
}
