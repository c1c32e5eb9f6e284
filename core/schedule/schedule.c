#include "core/schedule/scheduler.h"

static void start_program(Scheduler *s, const Target *target) {
    Network *net = s->net;
    Program *p = s->p;
    *p = (Program){net, *target, .placements = {.arena = s->arena}, .sinks = &s->tick->sinks};
    p->plans = NEW_ARRAY(s->arena, Plan, net->populations.count + net->projections.count);
    p->invariants = new_block(s, BLOCK_STAGE, NULL, NULL);
    p->opening = new_block(s, BLOCK_STAGE, NULL, NULL);
    p->loop = new_block(s, BLOCK_STAGE, NULL, NULL);
    p->closing = new_block(s, BLOCK_STAGE, NULL, NULL);
    p->ahead = new_block(s, BLOCK_TEAM, NULL, NULL);
    s->launch_start = append_block(s, p->opening, BLOCK_TEAM, NULL, NULL);
    s->setup = append_stage(s, p->opening, NULL, NULL);
    s->drains = new_block(s, BLOCK_STAGE, NULL, NULL);
    s->tick_end = new_block(s, BLOCK_TEAM, NULL, NULL);
    s->histories = s->counters = s->shadows = s->draws = s->checked = s->matrices = p->placements;
    p->jobs.pinned = add_table(net, "pinned", TYPE_INT, NULL, 1);
    FOR_EACH (projection, net->projections)
        plan_of(p, projection)->storage.format = format_of(net, projection, false);
    start_lowering(s);
    start_tables(s);
    start_status(s);
}

Program *schedule_tick(const Tick *tick, const Target *target) {
    Network *net = tick->net;
    Scheduler *s = NEW(net->arena, Scheduler);
    *s = (Scheduler){NEW(net->arena, Program),
                     tick,
                     net,
                     net->g,
                     .arena = net->arena,
                     .tick_variables = net->variables.count};
    start_program(s, target);

    choose_layout(s);
    FOR_EACH (projection, net->projections)
        plan_storage(s, projection);
    plan_tiles(s);
    plan_spikes(s);
    plan_trains(s);
    plan_shadows(s);
    plan_draws(s);

    schedule_stages(s);
    finish_status(s);
    separate_visits(s);
    choose_homes(s);
    pack_synapses(s);
    plan_jobs(s);

    legalize_step(s);
    look_ahead(s);
    hoist_invariants(s);
    settle_branches(s);
    return s->p;
}
