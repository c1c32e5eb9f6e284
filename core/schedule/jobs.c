/* The jobs that work out wiring, parameters, initial values and results, all in float64. */
#include "core/schedule/scheduler.h"

typedef struct Initials {
    Scheduler *s;
    Variables path; /* the states whose initial values are being followed */
} Initials;

static void add_job(Scheduler *s, JobList *list, Assign assign) {
    if (!assign.to->size)
        return;
    Job *job = NEW(s->arena, Job);
    *job = (Job){assign.to, assign.to, .body = NEW(s->arena, JobBody)};
    job->body->assign = assign;
    PUSH(s->arena, *list, job);
}

static void add_parameter_job(Scheduler *s, JobList *list, const Variable *parameter) {
    add_job(s, list, (Assign){.to = parameter, .value = parameter->value});
    Nodes nodes = parameter->size ? nodes_under(s->g, parameter->value) : (Nodes){0};
    FOR_EACH (node, nodes)
        if (node->op == OP_READ)
            PUSH(s->arena, list->items[list->count - 1]->reads, (Variable *)node->subject);
}

static Node *is_pinned(Scheduler *s, const Variable *state) {
    return convert(s->g, load_item(s->net, s->p->jobs.pinned, integer(s->g, state->slot)),
                   TYPE_BOOL);
}

static _Noreturn void refuse_cycle(const Initials *initials, const Variable *state) {
    Text path = {.arena = initials->s->arena};
    FOR_EACH (link, initials->path)
        if (link == state || path.length)
            text_add(&path, "%s -> ", link->name);
    const Symbol *symbol = map_get(&state->group->names, strchr(state->name, '.') + 1);
    refuse(symbol->definition.place,
           "these initial values are defined by each other: %.1200s%s; give one of them a number",
           text_string(&path), state->name);
}

/* A state stands for its own initial value, unless the host has set it. So no job waits for
 * another, and a reset is one launch. */
static Node *at_tick_zero(Rewrite *pass, Node *node) {
    Initials *initials = pass->context;
    Graph *g = pass->g;
    const Variable *state = node->op == OP_READ ? node->subject : NULL;
    if (node->op == OP_TIME || node == builtin(g, &TICK))
        return number(g, 0);
    if (node->op == OP_CONVERT && node->type == TYPE_FLOAT)
        return as_double(g, rewrite(pass, node->operands[0]));
    if (!state || state->kind != KIND_STATE)
        return rewrite_operands(pass, node);
    FOR_EACH (earlier, initials->path)
        if (earlier == state)
            refuse_cycle(initials, state);
    PUSH(g->arena, initials->path, (Variable *)state);
    Node *value = as_double(g, rewrite(pass, without_delays(g, state->value)));
    initials->path.count--;
    return choose(g, is_pinned(initials->s, state), as_double(g, node), value);
}

static void add_initial_job(Scheduler *s, JobList *list, Rewrite *initials, const Variable *state) {
    rewrite(initials, value_of(s, state));
    add_job(s, list,
            (Assign){state, rewrite(initials, without_delays(s->g, state->value)),
                     .when = opposite(s->g, is_pinned(s, state))});
}

/* Nothing ever reads what an absent synapse holds, so it is cleared only when the host looks. */
static void add_clearing_job(Scheduler *s, JobList *list, const Variable *array) {
    if (!has_absent_elements(array->group))
        return;
    Node *exists = array->per_simulation ? synapse_exists(s, array->group)
                                         : exists_in_any_simulation(s, array->group);
    add_job(s, list, (Assign){array, number(s->g, 0), .when = opposite(s->g, exists)});
}

static JobRange append_jobs(Scheduler *s, Rewrite *legal, JobList list) {
    Jobs *jobs = &s->p->jobs;
    JobRange range = {jobs->list.count, jobs->list.count + list.count};
    FOR_EACH (job, list) {
        Assign *assign = &job->body->assign;
        assign->value = convert(s->g, assign->value, assign->to->type);
        assign->index = assign->index ? assign->index : builtin(s->g, &ITEM);
        rewrite_assigns(legal, (Assigns){&assign, 1});
        PUSH(s->arena, jobs->list, job);
    }
    return range;
}

/* A parameter enters the table after those that it names, so that order serves for the jobs. */
void plan_jobs(Scheduler *s) {
    Jobs *jobs = &s->p->jobs;
    JobList parameters = {0}, initials = {0}, views = {0};
    Rewrite at_start = rewrite_pass(s->g, at_tick_zero, &(Initials){.s = s});
    jobs->pinned = add_table(s->net, "pinned", TYPE_INT, NULL, s->net->arrays.count);
    FOR_EACH (array, s->net->arrays) {
        if (array->kind == KIND_STATE)
            add_initial_job(s, &initials, &at_start, array);
        else if (array->kind == KIND_PARAMETER || (array->kind == KIND_TABLE && array->value))
            add_parameter_job(s, &parameters, array);
        else if (array->value)
            add_job(s, is_saved(array) ? &initials : &views,
                    (Assign){.to = array, .value = lowered(s, array->value)});
        if (is_settable(array))
            add_clearing_job(s, &views, array);
    }
    Rewrite legal = value_legalizer(s);
    jobs->wiring = append_jobs(s, &legal, s->wiring_jobs);
    jobs->parameters = append_jobs(s, &legal, parameters);
    jobs->initials = append_jobs(s, &legal, initials);
    jobs->views = append_jobs(s, &legal, views);
}
