/* Hosts see every pair of neurons, and every state as it is now. Where synapses are packed or lazy,
 * a getter writes a part of that view to the staging array, and a setter takes a part from it. */
#include "core/schedule/scheduler.h"

enum { MOST_STAGED_ITEMS = 1 << 20 };

/* NULL unless the array is a lazy state. */
static Node *present_value(const Scheduler *s, const Variable *array) {
    FOR_EACH (lazy, s->tick->lazy)
        FOR_EACH (assign, lazy->catch_up)
            if (assign->to == array && array != lazy->stamp)
                return assign->value;
    return NULL;
}

/* A failed simulation's measure is NaN there too. */
static Node *absent_value(Scheduler *s, const Variable *array) {
    Node *is_sound = equal(s->g, value_of(s, s->net->status), integer(s->g, 0));
    return choose(s->g, array->kind == KIND_MEASURE ? is_sound : truth(s->g, true), number(s->g, 0),
                  number(s->g, __builtin_nan("")));
}

static JobBody *add_staged_job(Scheduler *s, JobList *list, const Variable *array, Assign assign) {
    Job *job = add_job(s, list, s->p->jobs.staging, assign);
    job->to = array;
    job->body->items = ITEMS_STAGED;
    job->body->projection = array->group;
    return job->body;
}

static void add_getter(Scheduler *s, JobList *getters, const Variable *array, Node *value) {
    Assign assign = {s->p->jobs.staging, value, .index = builtin(s->g, &STAGED)};
    JobBody *body = add_staged_job(s, getters, array, assign);
    assign.value = absent_value(s, array);
    push_assign(s->g, &body->if_absent, assign);
}

static void add_copies(Scheduler *s, StagedJobs *jobs, const Variable *field, Node *given) {
    Assign saving = {s->p->jobs.staging, load_item(s->net, field, builtin(s->g, &ITEM)),
                     .index = builtin(s->g, &STAGED)};
    add_staged_job(s, &jobs->savers, field, saving)->items = ITEMS_STORED;
    add_staged_job(s, &jobs->loaders, field, (Assign){field, .value = given})->items = ITEMS_STORED;
}

static bool is_staged(const Scheduler *s, const Variable *array) {
    return (array->is_packed && (is_public(array) || is_saved(array))) || array->records ||
           present_value(s, array);
}

/* Hidden arrays have setters for checkpoints of format 1, which are not packed. */
StagedJobs plan_staging(Scheduler *s) {
    StagedJobs jobs = {0};
    Network *net = s->net;
    Variables staged = {0};
    int64_t items = 0;
    FOR_EACH (array, net->arrays)
        if (is_staged(s, array)) {
            PUSH(s->arena, staged, array);
            items =
                max64(items, size_mul(array->group->size, array->per_simulation ? net->held : 1));
        }
    if (!staged.count)
        return jobs;
    Variable *staging = s->p->jobs.staging =
        add_variable(net, (Variable){"staging", KIND_WORKSPACE, TYPE_DOUBLE,
                                     .size = min64(items, MOST_STAGED_ITEMS)});
    Node *given = load_item(net, staging, builtin(s->g, &STAGED));
    FOR_EACH (array, staged) {
        Node *present = present_value(s, array);
        if (is_public(array))
            add_getter(s, &jobs.getters, array, present ? present : value_of(s, array));
        if ((array->is_packed || array->records) && is_saved(array))
            add_staged_job(s, &jobs.setters, array, (Assign){array, .value = given});
        if (array->records)
            add_copies(s, &jobs, array, given);
    }
    return jobs;
}
