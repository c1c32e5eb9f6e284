#include "plugin/jobs.h"

/* On a CPU, fewer items are not worth waking a thread for. */
enum { ITEMS_IN_A_CPU_BLOCK = 4096, BLOCKS_PER_PROCESSOR = 32, BITS_IN_A_WORD = 32 };

/* `result` is where a measure goes. A staged job has `items` from `first_item` on. */
typedef struct Arguments {
    void *result;
    int64_t first_item, items;
} Arguments;

/* The launching thread is behind the host's own. */
typedef struct Moment {
    int64_t tick, run;
} Moment;

static Moment as_the_host_sees(const Engine *engine) {
    return (Moment){engine->tick, engine->run};
}

static void launch_at(Engine *engine, Moment moment, int first, int stop, Arguments arguments) {
    const Compiled *c = engine->compiled;
    Device *device = engine->device;
    int64_t items = arguments.items;
    for (int k = first; k < stop && !arguments.items; k++) {
        const Job *job = c->jobs.list.items[k];
        int64_t weight = k < c->jobs.wiring.stop && device->is_host ? BITS_IN_A_WORD : 1;
        weight = job->is_heavy && device->is_host ? ITEMS_IN_A_CPU_BLOCK : weight;
        items = max64(items, variable_items(job->space, engine->net->held) * weight);
    }
    int64_t blocks = divide_up(items, device->is_host ? ITEMS_IN_A_CPU_BLOCK : c->value_threads);
    Launch launch;
    size_t bytes = start_arguments(engine, &launch, moment.tick, moment.run);
    launch.first_job = first;
    launch.stop_job = stop;
    launch.first_item = arguments.first_item;
    launch.items = arguments.items;
    launch.records[0] = arguments.result;
    if (blocks)
        device->ops->launch(
            device, engine->values,
            min64(blocks, (int64_t)BLOCKS_PER_PROCESSOR * device->target.processors), &launch,
            bytes);
}

static void launch_with(Engine *engine, int first, int stop, Arguments arguments) {
    launch_at(engine, as_the_host_sees(engine), first, stop, arguments);
}

static void launch_jobs(Engine *engine, int first, int stop) {
    launch_with(engine, first, stop, (Arguments){0});
}

void run_jobs(Engine *engine, JobRange range) {
    launch_jobs(engine, range.first, range.stop);
}

void run_jobs_in_turn(Engine *engine, JobRange range) {
    for (int k = range.first; k < range.stop; k++)
        launch_jobs(engine, k, k + 1);
}

void run_staged_job(Engine *engine, int job, int64_t first_item, int64_t items) {
    void *array = engine->arrays[engine->compiled->jobs.list.items[job]->to->slot];
    launch_with(engine, job, job + 1, (Arguments){array, first_item, items});
}

static bool job_reads(const Engine *engine, int job, const Variable *array) {
    FOR_EACH (read, engine->compiled->jobs.list.items[job]->reads)
        if (read == array)
            return true;
    return false;
}

void note_new_state(Engine *engine) {
    engine->has_gradients = false;
    memset(engine->readouts_are_solved, 0,
           (size_t)engine->compiled->sinks.readouts.count * sizeof(bool));
}

void note_reset(Engine *engine, int64_t run) {
    engine->tick = 0;
    engine->run = run;
    engine->initials_are_stale = engine->is_fresh = true;
    engine->is_disturbed = engine->lacks_tape = false;
    FOR_EACH (array, engine->net->arrays)
        if (array->kind == KIND_STATE)
            engine->slots[array->slot].is_set = false;
    note_new_state(engine);
}

void note_set(Engine *engine, const Variable *array) {
    Slot *slot = &engine->slots[array->slot];
    slot->is_set = true;
    slot->is_changed = array->kind == KIND_PARAMETER;
    engine->parameters_are_stale |= slot->is_changed;
    engine->initials_are_stale |= engine->tick == 0;
    engine->is_fresh = true;
    JobRange totals = engine->compiled->jobs.totals;
    for (int k = totals.first; k < totals.stop; k++)
        engine->totals_are_stale |= job_reads(engine, k, array);
}

static bool is_outdated(const Engine *engine, const Job *job) {
    bool follows_a_change = false;
    FOR_EACH (read, job->reads)
        follows_a_change |= engine->slots[read->slot].is_changed;
    return follows_a_change && !engine->slots[job->to->slot].is_set;
}

static void update_parameters(Engine *engine) {
    const Compiled *c = engine->compiled;
    for (int k = c->jobs.parameters.first; k < c->jobs.parameters.stop; k++)
        if (is_outdated(engine, c->jobs.list.items[k])) {
            launch_jobs(engine, k, k + 1);
            engine->slots[c->jobs.list.items[k]->to->slot].is_changed = true;
        }
    FOR_EACH (array, engine->net->arrays)
        engine->slots[array->slot].is_changed = false;
    engine->parameters_are_stale = false;
}

/* A cycle that sets the same arrays each time uploads nothing here. */
void update_pins(Engine *engine) {
    bool differs = false;
    FOR_EACH (array, engine->net->arrays) {
        int32_t is_pinned = engine->slots[array->slot].is_set;
        differs |= engine->pinned[array->slot] != is_pinned;
        engine->pinned[array->slot] = is_pinned;
    }
    nb_array on_device = flat_array(engine, engine->compiled->jobs.pinned), pins = on_device;
    pins.data = engine->pinned;
    if (differs)
        engine->device->ops->write(engine->device, &on_device, &pins);
}

void settle(Engine *engine) {
    const Jobs *jobs = &engine->compiled->jobs;
    if (is_settled(engine))
        return;
    update_pins(engine);
    if (engine->parameters_are_stale)
        update_parameters(engine);
    if (engine->initials_are_stale)
        run_jobs(engine, jobs->initials);
    if (engine->initials_are_stale || engine->totals_are_stale)
        run_jobs(engine, jobs->totals);
    engine->initials_are_stale = engine->totals_are_stale = false;
}

void prepare_set(Engine *engine, const Variable *array) {
    JobRange catch_ups = engine->compiled->jobs.catch_ups;
    for (int k = catch_ups.first; k < catch_ups.stop && engine->tick; k++)
        if (job_reads(engine, k, array)) {
            settle(engine);
            launch_jobs(engine, k, k + 1);
        }
}

void resume_from_load(Engine *engine, bool is_eager) {
    const Jobs *jobs = &engine->compiled->jobs;
    update_pins(engine);
    for (int k = jobs->parameters.first; k < jobs->parameters.stop; k++)
        if (jobs->list.items[k]->to->kind == KIND_TABLE)
            launch_jobs(engine, k, k + 1);
    if (is_eager)
        run_jobs(engine, jobs->stamps);
    engine->parameters_are_stale = engine->initials_are_stale = false;
    engine->totals_are_stale = is_eager;
    engine->is_fresh = true;
    note_new_state(engine);
}

void run_wiring_jobs(Engine *engine) {
    run_jobs_in_turn(engine, engine->compiled->jobs.wiring);
}

/* Jobs share a launch until one needs the result of another. */
void run_first_jobs(Engine *engine) {
    const Jobs *jobs = &engine->compiled->jobs;
    int first = jobs->parameters.first, stop = jobs->parameters.stop;
    for (int k = first + 1; k <= stop; k++)
        if (k == stop || jobs->list.items[k]->reads.count) {
            launch_jobs(engine, first, k);
            first = k;
        }
    note_reset(engine, 0);
    settle(engine);
}

static Moments moments_of(const Engine *engine, const Gather *gather) {
    if (!gather)
        return (Moments){0};
    return (Moments){engine->arrays[gather->moments->slot], engine->arrays[gather->shift->slot]};
}

static void solve(Engine *engine, const Readout *readout) {
    const Output *output = readout->output;
    void **arrays = engine->arrays;
    ReadoutProblem problem = {.simulations = engine->net->held,
                              .features = shape_items(&output->elements),
                              .targets = output->target->columns,
                              .lambda_count = output->lambda_count,
                              .lambdas = output->lambdas,
                              .train = moments_of(engine, readout->train),
                              .test = moments_of(engine, readout->test),
                              .status = arrays[engine->net->status->slot],
                              .workspace = arrays[readout->workspace->slot],
                              .weights = arrays[readout->weights->slot],
                              .train_error = arrays[readout->train_error->slot],
                              .test_error = arrays[readout->test_error->slot]};
    engine->device->ops->solve_readout(engine->device, &problem);
}

static const Variable *take_turn(Engine *engine, Turn turn) {
    nb_array on_device = flat_array(engine, turn.selector), row = on_device;
    row.data = &turn.row;
    engine->device->ops->write(engine->device, &on_device, &row);
    return turn.array;
}

static void mark_reads(Engine *engine, const Job *job) {
    FOR_EACH (read, job->reads)
        engine->slots[read->slot].is_needed = true;
}

/* A score's job comes after those of the measures and scores that it reads. */
static void work_out_measures_for(Engine *engine, Moment moment, int reader) {
    const Jobs *jobs = &engine->compiled->jobs;
    if (!jobs->list.items[reader]->reads.count)
        return;
    mark_reads(engine, jobs->list.items[reader]);
    for (int k = reader - 1; k >= jobs->views.first; k--)
        if (engine->slots[jobs->list.items[k]->to->slot].is_needed)
            mark_reads(engine, jobs->list.items[k]);
    for (int k = jobs->views.first; k < reader; k++) {
        int slot = jobs->list.items[k]->to->slot;
        if (engine->slots[slot].is_needed)
            launch_at(engine, moment, k, k + 1, (Arguments){.result = engine->arrays[slot]});
        engine->slots[slot].is_needed = false;
    }
}

void run_stop_test(Engine *engine, int64_t tick, int64_t run) {
    JobRange test = engine->compiled->jobs.stop_test;
    work_out_measures_for(engine, (Moment){tick, run}, test.first);
    launch_at(engine, (Moment){tick, run}, test.first, test.stop, (Arguments){0});
}

void work_out_in_place(Engine *engine, const Variable *measure) {
    int view = engine->slots[measure->slot].view;
    work_out_measures_for(engine, as_the_host_sees(engine), view);
    launch_with(engine, view, view + 1, (Arguments){.result = engine->arrays[measure->slot]});
}

void *prepare_view(Engine *engine, const Variable *array) {
    array = array->turn.array ? take_turn(engine, array->turn) : array;
    Device *device = engine->device;
    const Compiled *c = engine->compiled;
    int view = engine->slots[array->slot].view;
    settle(engine);
    if (view >= 0)
        work_out_measures_for(engine, as_the_host_sees(engine), view);
    void *place = array->kind == KIND_MEASURE && view >= 0 && !array->is_packed
                      ? device->ops->landing(device, variable_bytes(array, engine->net->held))
                      : NULL;
    place = place ? place : engine->arrays[array->slot];
    if (view >= 0)
        launch_with(engine, view, view + 1, (Arguments){.result = place});
    for (int k = 0; array->kind == KIND_READOUT && k < c->sinks.readouts.count; k++)
        if (c->sinks.readouts.items[k]->output == array->output &&
            !engine->readouts_are_solved[k]) {
            solve(engine, c->sinks.readouts.items[k]);
            engine->readouts_are_solved[k] = true;
        }
    return place;
}
