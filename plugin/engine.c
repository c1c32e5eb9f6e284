#include "plugin/engine.h"

#include "core/base/io.h"
#include "core/base/thread.h"
#include "core/model/formulas.h"
#include "plugin/jobs.h"
#include "plugin/migration.h"
#include "plugin/result.h"
#include "plugin/stopping.h"
#include "plugin/tape.h"
#include "plugin/wiring.h"

#include <errno.h>
#include <fcntl.h>
#include <stdlib.h>
#include <sys/stat.h>

enum { STEP, VALUES };

Engine *engine_new(Device *device) {
    Engine *engine = allocate(sizeof *engine);
    engine->device = device;
    return engine;
}

/* A rule may name a parameter through others that follow it. */
static void find_wiring_parameters(Engine *engine) {
    Map seen = {.arena = &engine->arena};
    engine->wiring = (Map){.arena = &engine->arena};
    FOR_EACH (projection, engine->net->projections) {
        Variables named = {0};
        find_dependencies(&seen, &named, projection->wiring);
        FOR_EACH (array, named)
            map_put(&engine->wiring, array, projection);
    }
}

typedef struct Reading {
    Engine *engine;
    const Planning *planning;
} Reading;

static void read_and_compile(void *context) {
    const Planning *planning = ((const Reading *)context)->planning;
    Engine *engine = ((const Reading *)context)->engine;
    engine->net = read_network(&engine->arena, planning->config, planning->files);
    FOR_EACH (projection, engine->net->projections)
        if (planning->synapses)
            projection->capacity = max64(projection->capacity, planning->synapses[projection->id]);
    find_wiring_parameters(engine);
    engine->drawn = drawn_parameters(engine->net);
    engine->format_1_names = format_1_names(engine->net);
    engine->compiled = compile_network(engine->net, &engine->device->target, planning->keeps_dumps);
    engine->footprint = (engine->compiled->back ? plan_tape : plan_footprint)(
        engine->compiled, engine->device, planning->memory_limit);
    engine->manifest = manifest_new(engine->compiled);
    if (engine->compiled->back) {
        engine->back = engine_new(engine->device);
        engine->back->compiled = engine->compiled->back;
        engine->back->net = engine->compiled->back->net;
    }
}

/* The generator recurses along chains of operations. Pages that it does not reach cost nothing. */
static size_t generator_stack(int64_t operations) {
    enum { LEAST = 16 << 20, MOST = 512 << 20, PER_OPERATION = 8 << 10 };
    return (size_t)min64(LEAST + operations * PER_OPERATION, MOST);
}

void engine_plan(Engine *engine, const Planning *planning) {
    run_on_deep_stacks(read_and_compile, &(Reading){engine, planning}, NULL,
                       generator_stack((int64_t)strnlen(planning->config, 1 << 20)));
}

static void print_sources(void *context) {
    Engine *engine = context;
    engine->sources[STEP] = step_source(engine->compiled);
    engine->sources[VALUES] = value_source(engine->compiled);
}

static void write_dump(Arena *arena, const char *folder, Dump dump) {
    const char *path = formatted(arena, "%s/%s", folder, dump.name);
    int file = close_with(arena, open(path, O_WRONLY | O_CREAT | O_TRUNC | O_CLOEXEC, 0666));
    if (file < 0 || !write_whole(file, dump.text, strlen(dump.text)))
        fail(NB_IO, "dump_dir: cannot write %s: %s", path, error_text(arena, errno));
}

static void write_dumps(Engine *engine, const char *folder) {
    Arena *arena = &engine->arena;
    mkdir(folder, 0777);
    for (int k = 0; k < COUNT_OF(engine->sources); k++) {
        const KernelSource *source = &engine->sources[k];
        const char *name =
            formatted(arena, "%s.%s", source->name, engine->device->is_host ? "c" : "cu");
        write_dump(arena, folder, (Dump){name, source->text});
    }
    FOR_EACH (dump, engine->compiled->dumps)
        write_dump(arena, folder, *dump);
}

typedef struct Compiling {
    Device *device;
    const KernelSource *source;
    Kernel **kernel;
} Compiling;

static void compile_one(void *context) {
    const Compiling *job = context;
    *job->kernel = job->device->ops->compile(job->device, job->source);
}

void engine_compile(Engine *engine, const char *dump_dir) {
    Device *device = engine->device;
    size_t stack = generator_stack(engine->net->operations);
    if (engine->compiled->sinks.gathers.count)
        device->ops->need_linear_algebra(device);
    run_on_deep_stacks(print_sources, engine, NULL, stack);
    if (dump_dir)
        write_dumps(engine, dump_dir);
    run_on_deep_stacks(compile_one, &(Compiling){device, &engine->sources[STEP], &engine->step},
                       &(Compiling){device, &engine->sources[VALUES], &engine->values}, stack);
    if (engine->back)
        engine_compile(engine->back,
                       dump_dir ? formatted(&engine->arena, "%s/back", dump_dir) : NULL);
}

static void index_arrays(Engine *engine) {
    const Network *net = engine->net;
    const Compiled *c = engine->compiled;
    engine->named = (Map){.arena = &engine->arena, .by_text = true};
    engine->slots = NEW_ARRAY(&engine->arena, Slot, net->arrays.count);
    engine->pinned = NEW_ARRAY(&engine->arena, int32_t, net->arrays.count);
    engine->readouts_are_solved = NEW_ARRAY(&engine->arena, bool, c->sinks.readouts.count + 1);
    FOR_EACH (array, net->arrays) {
        engine->slots[array->slot] =
            (Slot){.view = -1, .getter = -1, .setter = -1, .saver = -1, .loader = -1};
        if (is_public(array))
            map_put(&engine->named, array->name, array);
    }
    for (int k = c->jobs.views.first; k < c->jobs.views.stop; k++)
        engine->slots[c->jobs.list.items[k]->to->slot].view = k;
    for (int k = c->jobs.getters.first; k < c->jobs.getters.stop; k++)
        engine->slots[c->jobs.list.items[k]->to->slot].getter = k;
    for (int k = c->jobs.setters.first; k < c->jobs.setters.stop; k++)
        engine->slots[c->jobs.list.items[k]->to->slot].setter = k;
    for (int k = c->jobs.savers.first; k < c->jobs.savers.stop; k++)
        engine->slots[c->jobs.list.items[k]->to->slot].saver = k;
    for (int k = c->jobs.loaders.first; k < c->jobs.loaders.stop; k++)
        engine->slots[c->jobs.list.items[k]->to->slot].loader = k;
}

void engine_allocate(Engine *engine) {
    Device *device = engine->device;
    const Network *net = engine->net;
    index_arrays(engine);
    engine->arrays = NEW_ARRAY(&engine->arena, void *, net->arrays.count);
    FOR_EACH (array, net->arrays)
        if (!array->lender)
            engine->arrays[array->slot] =
                device->ops->allocate(device, own_bytes(array, net->held));
    if (engine->back) {
        engine_allocate(engine->back);
        FOR_EACH (array, engine->back->net->arrays)
            if (array->lender)
                engine->back->arrays[array->slot] = engine->arrays[array->lender->slot];
    }
    for (int k = 0; engine->footprint.buffer_ticks && k < COUNT_OF(engine->buffers); k++) {
        engine->buffers[k].memory = device->ops->allocate(device, engine->footprint.buffer_bytes);
        engine->buffers[k].written = device->ops->new_event(device);
        engine->buffers[k].drained = device->ops->new_event(device);
    }
}

/* Workspaces are zeroed too, so that nothing ever depends on what memory held before. */
static void fill_array(Engine *engine, const Variable *array) {
    Device *device = engine->device;
    nb_array on_device = flat_array(engine, array), contents = on_device;
    contents.data = (void *)array->data;
    if (array->data)
        device->ops->write(device, &on_device, &contents);
    else if (!array->value || array->is_packed)
        device->ops->zero(device, on_device.data, own_bytes(array, engine->net->held));
}

static const int64_t *start_wiring(Engine *engine, Arena *arena) {
    Device *device = engine->device;
    device->ops->bind(device, engine->step, engine->arrays, engine->net->arrays.count);
    device->ops->bind(device, engine->values, engine->arrays, engine->net->arrays.count);
    FOR_EACH (array, engine->net->arrays)
        fill_array(engine, array);
    start_roster(engine);
    run_wiring_jobs(engine);
    check_degrees(engine);
    return list_synapses(engine, arena);
}

/* The way back may list synapses that the way there does not, as those of a mirror. */
static const int64_t *start_way_back(Engine *engine, Arena *arena) {
    int64_t *synapses = (int64_t *)start_wiring(engine->back, arena);
    FOR_EACH (projection, engine->back->net->projections)
        if (synapses && projection->mirrors)
            synapses[projection->mirrors->id] =
                max64(synapses[projection->mirrors->id], synapses[projection->id]);
    return synapses;
}

const int64_t *engine_start(Engine *engine, Arena *arena) {
    const int64_t *synapses = start_wiring(engine, arena);
    if (!synapses && engine->back)
        synapses = start_way_back(engine, arena);
    if (!synapses)
        run_first_jobs(engine);
    return synapses;
}

static void await_drains(void *context) {
    Engine *engine = context;
    for (int k = 0; k < COUNT_OF(engine->buffers); k++)
        if (engine->buffers[k].drained)
            engine->device->ops->wait(engine->device, engine->buffers[k].drained);
}

void engine_free(Engine *engine) {
    if (!engine)
        return;
    Device *device = engine->device;
    Failure ignored;
    attempt(&ignored, await_drains, engine);
    engine_free(engine->back);
    device->ops->unload(device, engine->step);
    device->ops->unload(device, engine->values);
    for (int slot = 0; engine->arrays && slot < engine->net->arrays.count; slot++)
        if (!engine->net->arrays.items[slot]->lender)
            device->ops->release(device, engine->arrays[slot]);
    for (int k = 0; k < COUNT_OF(engine->buffers); k++) {
        device->ops->release(device, engine->buffers[k].memory);
        device->ops->free_event(device, engine->buffers[k].written);
        device->ops->free_event(device, engine->buffers[k].drained);
    }
    timing_free(&engine->timing);
    arena_free(&engine->arena);
    free(engine);
}

nb_array flat_array(const Engine *engine, const Variable *variable) {
    return (nb_array){.data = engine->arrays[variable->slot],
                      .dtype = dtype_of(variable->type),
                      .ndim = 1,
                      .shape = {variable_items(variable, engine->net->held)}};
}

nb_array shaped_array(const Engine *engine, const Variable *variable) {
    nb_array array = flat_array(engine, variable);
    array.ndim = variable->shape.ndim;
    memcpy(array.shape, variable->shape.extents, sizeof array.shape);
    return array;
}

/* The keys select every random number, so they must never change. */
size_t start_arguments(const Engine *engine, Launch *launch, int64_t tick, int64_t run) {
    const Network *net = engine->net;
    size_t bytes =
        offsetof(Launch, records) + (size_t)record_slots(&engine->compiled->sinks) * sizeof(void *);
    memset(launch, 0, bytes);
    launch->tick = tick;
    launch->first = net->first;
    launch->held = net->held;
    launch->seed_key = hash_mix(net->seed);
    launch->run_key = hash_mix(launch->seed_key ^ hash_mix((uint64_t)run));
    return bytes;
}
