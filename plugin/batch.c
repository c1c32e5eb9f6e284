/* A batch's life: opening, configuring, stepping and closing. */
#include "plugin/batch.h"

#include "core/config/document.h"
#include "plugin/devices.h"
#include "plugin/jobs.h"
#include "plugin/ridge.h"

#include <dlfcn.h>
#include <inttypes.h>
#include <stdlib.h>

static int64_t most_of(int64_t free_bytes) {
    return free_bytes / 10 * 9;
}

static int64_t held_bytes(const nb_batch *batch) {
    return batch->engine ? batch->engine->footprint.device_bytes : 0;
}

/* For a configuration that replaces the present one. */
static int64_t device_limit(const nb_batch *batch) {
    Device *device = device_of(batch);
    if (batch->memory_limit)
        return batch->memory_limit;
    return most_of(device->ops->free_bytes(device) + held_bytes(batch));
}

int64_t frame_limit(const nb_batch *batch, const Engine *engine) {
    if (batch->memory_limit)
        return batch->memory_limit;
    int64_t limit = most_of(host_free_bytes() + batch->runtime->frame_bytes);
    if (engine && device_of(batch)->is_host)
        limit = max64(engine->footprint.limit - engine->footprint.device_bytes, 0) +
                batch->runtime->frame_bytes;
    return limit;
}

static const char *text_option(const json_t *options, const char *key) {
    return json_string_value(json_object_get(options, key));
}

static int64_t whole_option(const json_t *options, const char *key) {
    return (int64_t)json_number_value(json_object_get(options, key));
}

/* Not the back end's job, since a build may have none. */
static bool has_gpu_driver(void) {
    return dlopen("libcuda.so.1", RTLD_LAZY | RTLD_LOCAL | RTLD_NODELETE) != NULL;
}

void batch_open(nb_batch *batch, int32_t abi, const char *options) {
    if (abi != NB_ABI)
        fail(NB_WRONG_VERSION, "nb_init: abi %d is unknown; this library has abi %d", abi, NB_ABI);
    const json_t *json = read_options(&batch->arena, options);
    const char *choice = text_option(json, "device");
    batch->memory_limit = whole_option(json, "memory_limit");
    batch->dump_dir = text_option(json, "dump_dir");
    batch->files = (FileAccess){.allowed = !json_is_false(json_object_get(json, "allow_files")),
                                .base_dir = text_option(json, "base_dir")};
    batch->runtime = runtime_new();
    batch->runtime->device =
        open_device(choice ? choice : "auto",
                    (DeviceOptions){.threads = (int)whole_option(json, "threads"),
                                    .cache_dir = text_option(json, "cache_dir")},
                    &batch->passed_over);
    batch->misses_gpu = batch->passed_over.status && has_gpu_driver();
    batch->limit_at_start = device_limit(batch);
    batch->runtime->frame_limit = frame_limit(batch, NULL);
    batch->queue = queue_new(batch->runtime);
}

/* A forked child cannot trust what the parent's threads were changing, so it leaves that alone. */
void batch_close(nb_batch *batch) {
    if (batch->runtime && !is_inherited(batch->runtime)) {
        stop_keeping_slabs(batch->runtime);
        queue_close(batch->queue, batch->engine);
        runtime_release(batch->runtime);
    }
    arena_free(&batch->scratch);
    arena_free(&batch->arena);
    free(batch);
}

/* A configuration that is not the batch's yet. */
typedef struct Candidate {
    nb_batch *batch;
    const char *config;
    Engine *engine;
    const char *description;
    const int64_t *synapses; /* as a start has counted them, if they were more than planned for */
    bool is_started;
} Candidate;

static void with_candidate(Candidate *candidate, void (*body)(void *)) {
    Failure failure;
    candidate->engine = engine_new(device_of(candidate->batch));
    bool is_done = attempt(&failure, body, candidate);
    if (candidate->engine != candidate->batch->engine)
        engine_free(candidate->engine);
    if (!is_done)
        fail_again(&failure);
}

static void plan_candidate(const Candidate *candidate) {
    const nb_batch *batch = candidate->batch;
    FileAccess files = batch->files;
    files.memory_limit = batch->memory_limit ? batch->memory_limit : most_of(host_free_bytes());
    engine_plan(candidate->engine, &(Planning){candidate->config, files, device_limit(batch),
                                               batch->dump_dir != NULL, candidate->synapses});
}

static bool is_too_large(const Engine *engine) {
    return engine->footprint.device_bytes > engine->footprint.limit;
}

static void describe_plan(void *context) {
    Candidate *candidate = context;
    Engine *engine = candidate->engine;
    plan_candidate(candidate);
    if (is_too_large(engine))
        PUSH(&engine->arena, engine->net->warnings,
             excess_text(engine->compiled, &engine->footprint));
    candidate->description = describe_batch(candidate->batch, engine);
}

const char *batch_plan(nb_batch *batch, const char *config) {
    Candidate candidate = {.batch = batch, .config = config};
    with_candidate(&candidate, describe_plan);
    return candidate.description;
}

static void retire_engine(nb_batch *batch) {
    queue_abandon(batch->queue);
    queue_finish(batch->queue);
    engine_free(batch->engine);
    batch->engine = NULL;
}

static void start_engine(void *context) {
    Candidate *candidate = context;
    engine_allocate(candidate->engine);
    candidate->synapses = engine_start(candidate->engine, &candidate->batch->scratch);
    candidate->is_started = !candidate->synapses;
    if (candidate->is_started)
        prepare_launches(candidate->engine);
}

/* The old configuration goes last, unless the two do not fit side by side. */
static void replace_engine(void *context) {
    Candidate *candidate = context;
    nb_batch *batch = candidate->batch;
    Engine *engine = candidate->engine;
    plan_candidate(candidate);
    if (is_too_large(engine))
        fail(NB_NO_MEMORY, "%s", excess_text(engine->compiled, &engine->footprint));
    engine_compile(engine, batch->dump_dir);
    int64_t for_frames = frame_limit(batch, engine);
    if (engine->footprint.device_bytes + held_bytes(batch) > engine->footprint.limit)
        retire_engine(batch);
    queue_interrupt(batch->queue, start_engine, candidate);
    if (!candidate->is_started)
        return;
    retire_engine(batch);
    batch->engine = engine;
    batch->runtime->frame_limit = for_frames;
}

void batch_configure(nb_batch *batch, const char *config) {
    Candidate candidate = {.batch = batch, .config = config};
    while (!candidate.is_started)
        with_candidate(&candidate, replace_engine);
}

typedef struct Stepping {
    nb_batch *batch;
    int64_t ticks;
    nb_frame *frame;
} Stepping;

static void hand_over(void *context) {
    const Stepping *stepping = context;
    Engine *engine = stepping->batch->engine;
    if (!is_settled(engine)) {
        queue_finish(stepping->batch->queue);
        settle(engine);
    }
    Stretch stretch = {engine, engine->tick, engine->tick + stepping->ticks, engine->run,
                       .is_fresh = engine->is_fresh};
    queue_step(stepping->batch->queue, stretch, stepping->frame);
    engine->tick = stretch.stop;
    engine->is_fresh = false;
    note_new_state(engine);
}

nb_frame *batch_step(nb_batch *batch, int64_t ticks, bool wants_frame) {
    Engine *engine = batch->engine;
    if (ticks < 0)
        refuse("nb_step", "ticks is %" PRId64 ", but must not be negative", ticks);
    if (ticks > LAST_EXACT_TICK - engine->tick)
        refuse("nb_step",
               "%" PRId64 " ticks from tick %" PRId64 " pass the limit of 2^53 (%" PRId64 ")",
               ticks, engine->tick, LAST_EXACT_TICK);
    Stepping stepping = {.batch = batch, .ticks = ticks};
    Failure failure;
    if (wants_frame)
        stepping.frame = frame_new(batch->runtime, engine->manifest, engine->tick, ticks);
    if (ticks && !attempt(&failure, hand_over, &stepping)) {
        frame_free(stepping.frame);
        fail_again(&failure);
    }
    return stepping.frame;
}

void batch_reset(nb_batch *batch, int64_t run) {
    queue_abandon(batch->queue);
    note_reset(batch->engine, run);
}

typedef struct Regression {
    nb_batch *batch;
    RidgeProblem problem;
} Regression;

static void solve_regression(void *context) {
    const Regression *regression = context;
    const RidgeProblem *p = &regression->problem;
    const nb_batch *batch = regression->batch;
    int64_t limit = batch->engine ? batch->engine->footprint.limit : batch->limit_at_start;
    ridge_solve(device_of(batch), limit - held_bytes(batch), p->x, p->y, p->lambda, p->weights,
                p->dual);
}

void batch_ridge(nb_batch *batch, RidgeProblem problem) {
    queue_interrupt(batch->queue, solve_regression, &(Regression){batch, problem});
}
