/* Chooses how many lanes run one simulation, and what they keep where.
 *
 * The choice looks at the cost of the Tick's dynamics and the size of the whole batch, never at the
 * slice or the outputs, so that those cannot change a bit. */
#include "core/schedule/scheduler.h"

/* An earlier clause that a spike's arrival guards is delivered in the same way as on_pre. */
static void find_events(Scheduler *s) {
    FOR_EACH (stage, s->tick->stages)
        FOR_EACH (clause, stage->clauses) {
            const Node *guard = clause->guard;
            if (guard && guard->op == OP_ARRIVES)
                plan_of(s->p, clause->group)->on_pre = clause;
            else if (guard && guard->op == OP_POST && guard->operands[0]->op == OP_READ &&
                     guard->operands[0]->subject == s->tick->fired[clause->group->to->id])
                plan_of(s->p, clause->group)->on_post = clause;
        }
}

static Delivery delivery_of(const Plan *plan) {
    if (!plan->on_pre)
        return DELIVERY_NONE;
    if (plan->is_unrolled || plan->storage.format == FORMAT_DIAGONAL)
        return DELIVERY_POLL;
    return can_use_calendar(plan->on_pre) ? DELIVERY_CALENDAR : DELIVERY_PUSH;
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
    FOR_EACH (projection, s->net->projections)
        plan_of(p, projection)->delivery = delivery_of(plan_of(p, projection));
}
