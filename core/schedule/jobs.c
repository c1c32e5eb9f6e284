/* The jobs that work out wiring, parameters, initial values and results, all in float64. */
#include "core/model/formulas.h"
#include "core/schedule/scheduler.h"

typedef struct Initials {
    Scheduler *s;
    Variables path; /* the states whose initial values are being followed */
} Initials;

static Job *add_own_job(Scheduler *s, JobList *list, Assign assign) {
    return add_job(s, list, assign.to, assign);
}

static void follow_reads(Scheduler *s, Job *job) {
    Nodes nodes = nodes_under(s->g, job->body->assigns.items[0]->value);
    FOR_EACH (node, nodes)
        if (node->op == OP_READ)
            PUSH(s->arena, job->reads, (Variable *)node->subject);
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
    return choose(g, is_set_by_host(initials->s, state), as_double(g, node), value);
}

static void add_initial_job(Scheduler *s, JobList *list, Rewrite *initials, const Variable *state) {
    rewrite(initials, value_of(s, state));
    add_own_job(s, list,
                (Assign){state, rewrite(initials, without_delays(s->g, state->value)),
                         .when = opposite(s->g, is_set_by_host(s, state))});
}

/* Nothing ever reads what an absent synapse holds, so it is cleared only when the host looks. */
static void add_clearing_job(Scheduler *s, JobList *list, const Variable *array) {
    if (!has_absent_elements(array->group) || array->is_packed)
        return;
    Node *exists = array->per_simulation ? synapse_exists(s, array->group)
                                         : exists_in_any_simulation(s, array->group);
    add_own_job(s, list, (Assign){array, number(s->g, 0), .when = opposite(s->g, exists)});
}

/* It is called for by every array that its formulas depend on, however indirectly. */
static void add_lazy_job(Scheduler *s, JobList *list, Assigns assigns) {
    if (!assigns.count)
        return;
    Job *job = add_own_job(s, list, *assigns.items[0]);
    for (int k = 1; k < assigns.count; k++)
        push_assign(s->g, &job->body->assigns, *assigns.items[k]);
    Map seen = {.arena = s->arena};
    FOR_EACH (assign, assigns)
        find_dependencies(&seen, &job->reads, assign->value);
}

static bool is_stamp(const Scheduler *s, const Variable *array) {
    FOR_EACH (lazy, s->tick->lazy)
        if (lazy->stamp == array)
            return true;
    return false;
}

/* Only a simulation's row is implied. */
static Node *item_of(Graph *g, const Variable *array) {
    Node *item = builtin(g, &ITEM);
    if (array->per_simulation || !array->rows)
        return item;
    return add(g, times(g, builtin(g, &ROW), (double)array->size), item);
}

static JobRange append_jobs(Scheduler *s, Rewrite *legal, JobList list) {
    Jobs *jobs = &s->p->jobs;
    JobRange range = {jobs->list.count, jobs->list.count + list.count};
    FOR_EACH (job, list) {
        FOR_EACH (assign, job->body->assigns) {
            if (!assign->index && job->body->items != ITEMS_STAGED)
                assign->index = item_of(s->g, assign->to);
            PUSH(s->arena, job->writes, (Variable *)assign->to);
        }
        rewrite_assigns(legal, job->body->assigns);
        rewrite_assigns(legal, job->body->if_absent);
        PUSH(s->arena, jobs->list, job);
    }
    return range;
}

static void add_result_job(Scheduler *s, JobList *list, Rewrite *results, Assign assign) {
    assign.value = rewrite(results, lowered(s, assign.value));
    note_measures_read(s, add_own_job(s, list, assign));
}

static void add_stop_job(Scheduler *s, JobList *list, Assigns test) {
    Job *job = add_own_job(s, list, *test.items[0]);
    for (int k = 1; k < test.count; k++)
        push_assign(s->g, &job->body->assigns, *test.items[k]);
    note_measures_read(s, job);
}

static void add_outer_job(Scheduler *s, JobList *list, const OuterProduct *p) {
    Variable *tasks = NEW(s->arena, Variable);
    tasks->size = variable_items(p->sums, 0) / tile_sources(s->p) / tile_targets(s->p);
    Job *job = add_job(s, list, tasks, (Assign){p->sums, .value = number(s->g, 0)});
    job->is_heavy = true;
    job->body->items = ITEMS_TILES;
    job->body->product = p;
}

typedef struct AllJobs {
    JobList outer_products, parameters, initials, stamps, catch_ups, totals, views, stop_test;
} AllJobs;

/* A parameter enters the table after those that it names, so that order serves for the jobs. */
static void add_array_jobs(Scheduler *s, AllJobs *all) {
    Rewrite at_start = rewrite_pass(s->g, at_tick_zero, &(Initials){.s = s});
    Rewrite results = result_lowering(s);
    FOR_EACH (array, s->net->arrays) {
        JobList *list = is_stamp(s, array) ? &all->stamps
                        : is_saved(array)  ? &all->initials
                                           : &all->views;
        if (array->kind == KIND_STATE)
            add_initial_job(s, list, &at_start, array);
        else if (is_read_only(array) && array->kind != KIND_MEASURE && array->value)
            follow_reads(s,
                         add_own_job(s, &all->parameters, (Assign){array, .value = array->value}));
        else if (array->kind == KIND_MEASURE)
            add_result_job(s, list, &results, (Assign){array, .value = array->value});
        else if (array->value)
            add_own_job(s, list, (Assign){array, .value = lowered(s, array->value)});
        if (is_settable(array))
            add_clearing_job(s, &all->views, array);
    }
    FOR_EACH (job, s->matrix_jobs) {
        follow_reads(s, job);
        PUSH(s->arena, all->parameters, job);
    }
}

void plan_jobs(Scheduler *s) {
    Jobs *jobs = &s->p->jobs;
    AllJobs all = {0};
    jobs->pinned->size = s->net->arrays.count;
    add_array_jobs(s, &all);
    FOR_EACH (lazy, s->tick->lazy) {
        add_lazy_job(s, &all.catch_ups, lazy->catch_up);
        add_lazy_job(s, &all.totals, lazy->totals);
    }
    if (s->tick->stop_test.count)
        add_stop_job(s, &all.stop_test, s->tick->stop_test);
    FOR_EACH (product, s->tick->outer_products)
        add_outer_job(s, &all.outer_products, product);
    StagedJobs staged = plan_staging(s);
    const JobList timed[] = {all.catch_ups, all.totals, all.views, staged.getters};
    for (int k = 0; k < COUNT_OF(timed); k++)
        use_own_clocks(s, timed[k]);

    Rewrite legal = value_legalizer(s);
    jobs->wiring = append_jobs(s, &legal, s->wiring_jobs);
    jobs->parameters = append_jobs(s, &legal, all.parameters);
    jobs->initials = append_jobs(s, &legal, all.initials);
    jobs->stamps = append_jobs(s, &legal, all.stamps);
    jobs->initials.stop = jobs->stamps.stop;
    jobs->catch_ups = append_jobs(s, &legal, all.catch_ups);
    jobs->totals = append_jobs(s, &legal, all.totals);
    jobs->outer_products = append_jobs(s, &legal, all.outer_products);
    jobs->views = append_jobs(s, &legal, all.views);
    jobs->stop_test = append_jobs(s, &legal, all.stop_test);
    jobs->getters = append_jobs(s, &legal, staged.getters);
    jobs->setters = append_jobs(s, &legal, staged.setters);
    jobs->savers = append_jobs(s, &legal, staged.savers);
    jobs->loaders = append_jobs(s, &legal, staged.loaders);
}
