#include "plugin/jobs.h"

/* On a CPU, fewer items are not worth waking a thread for. */
enum { ITEMS_IN_A_CPU_BLOCK = 4096, BLOCKS_PER_PROCESSOR = 32, BITS_IN_A_WORD = 32 };

/* `result` is where a measure goes. */
static void launch_into(Engine *engine, int first, int stop, void *result) {
    const Compiled *c = engine->compiled;
    Device *device = engine->device;
    int64_t items = 0;
    for (int k = first; k < stop; k++) {
        const Job *job = c->jobs.list.items[k];
        int64_t weight = k < c->jobs.wiring.stop && device->is_host ? BITS_IN_A_WORD : 1;
        items = max64(items, variable_items(job->space, engine->net->held) * weight);
    }
    int64_t blocks = divide_up(items, device->is_host ? ITEMS_IN_A_CPU_BLOCK : c->value_threads);
    Launch launch;
    size_t bytes = start_arguments(engine, &launch, engine->tick, engine->run);
    launch.first_job = first;
    launch.stop_job = stop;
    launch.records[0] = result;
    device->ops->launch(device, engine->values,
                        min64(blocks, (int64_t)BLOCKS_PER_PROCESSOR * device->target.processors),
                        &launch, bytes);
}

static void launch_jobs(Engine *engine, int first, int stop) {
    launch_into(engine, first, stop, NULL);
}

void note_new_state(Engine *engine) {
    memset(engine->readouts_are_solved, 0,
           (size_t)engine->compiled->sinks.readouts.count * sizeof(bool));
}

void note_reset(Engine *engine, int64_t run) {
    engine->tick = 0;
    engine->run = run;
    engine->initials_are_stale = engine->is_fresh = true;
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

void renew_tables(Engine *engine) {
    const Compiled *c = engine->compiled;
    for (int k = c->jobs.parameters.first; k < c->jobs.parameters.stop; k++)
        if (c->jobs.list.items[k]->to->kind == KIND_TABLE)
            launch_jobs(engine, k, k + 1);
}

/* A cycle that sets the same states each time uploads nothing here. */
static void update_pins(Engine *engine) {
    bool differs = false;
    FOR_EACH (array, engine->net->arrays) {
        int32_t is_pinned = array->kind == KIND_STATE && engine->slots[array->slot].is_set;
        differs |= engine->pinned[array->slot] != is_pinned;
        engine->pinned[array->slot] = is_pinned;
    }
    nb_array on_device = flat_array(engine, engine->compiled->jobs.pinned), pins = on_device;
    pins.data = engine->pinned;
    if (differs)
        engine->device->ops->write(engine->device, &on_device, &pins);
}

void settle(Engine *engine) {
    const Compiled *c = engine->compiled;
    if (engine->parameters_are_stale)
        update_parameters(engine);
    if (!engine->initials_are_stale)
        return;
    update_pins(engine);
    launch_jobs(engine, c->jobs.initials.first, c->jobs.initials.stop);
    engine->initials_are_stale = false;
}

/* Jobs share a launch until one needs the result of another. */
void run_first_jobs(Engine *engine) {
    const Compiled *c = engine->compiled;
    int first = 0, stop = c->jobs.parameters.stop;
    for (int k = 1; k <= stop; k++)
        if (k == stop || first < c->jobs.wiring.stop || c->jobs.list.items[k]->reads.count) {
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

void *prepare_view(Engine *engine, const Variable *array) {
    array = array->turn.array ? take_turn(engine, array->turn) : array;
    Device *device = engine->device;
    const Compiled *c = engine->compiled;
    int view = engine->slots[array->slot].view;
    settle(engine);
    void *place = array->kind == KIND_MEASURE && view >= 0
                      ? device->ops->landing(device, variable_bytes(array, engine->net->held))
                      : NULL;
    place = place ? place : engine->arrays[array->slot];
    if (view >= 0)
        launch_into(engine, view, view + 1, place);
    for (int k = 0; array->kind == KIND_READOUT && k < c->sinks.readouts.count; k++)
        if (c->sinks.readouts.items[k]->output == array->output &&
            !engine->readouts_are_solved[k]) {
            solve(engine, c->sinks.readouts.items[k]);
            engine->readouts_are_solved[k] = true;
        }
    return place;
}
