/* Results are worked out between launches, from what the step kernel has left in memory. */
#include "core/schedule/scheduler.h"

Rewrite result_lowering(Scheduler *s) {
    Rewrite pass = s->heads;
    FOR_EACH (lazy, s->tick->lazy)
        FOR_EACH (assign, lazy->catch_up)
            if (assign->to != lazy->stamp)
                replace(&pass, value_of(s, assign->to), assign->value);
    return pass;
}

void note_measures_read(Scheduler *s, Job *job) {
    Map seen = {.arena = s->arena};
    Nodes nodes = {0};
    collect_assigns(&seen, &nodes, job->body->assigns);
    FOR_EACH (node, nodes)
        if ((node->op == OP_READ || node->op == OP_LOAD) &&
            ((const Variable *)node->subject)->kind == KIND_MEASURE)
            PUSH(s->arena, job->reads, (Variable *)node->subject);
}

/* The bounds keep an altered checkpoint from leading outside a ring. */
void use_own_clocks(Scheduler *s, JobList jobs) {
    Graph *g = s->g;
    if (!s->tick->sinks.stop_ticks)
        return;
    Node *tick = builtin(g, &TICK), *stop = value_of(s, s->tick->sinks.stop_ticks);
    Node *own = choose(g, less(g, stop, tick), maximum(g, floored(g, stop), number(g, 0)), tick);
    Rewrite pass = substitution(g);
    replace(&pass, tick, own);
    replace(&pass, present_time(g), times(g, own, s->net->dt));
    replace(&pass, builtin(g, &EPOCH_TICK), as_int(g, whole_modulo(g, own, EPOCH_TICKS)));
    FOR_EACH (job, jobs)
        rewrite_assigns(&pass, job->body->assigns);
}
