/* Loads the library and the workloads. */
#include "bench/bench.h"

#include <dlfcn.h>
#include <libgen.h>
#include <limits.h>
#include <math.h>
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>
#include <unistd.h>

enum { SHORTEST_AXIS = 8 };

Library nb;

void die(const char *format, ...) {
    va_list arguments;
    va_start(arguments, format);
    fputs("bench: ", stderr);
    vfprintf(stderr, format, arguments);
    fputc('\n', stderr);
    va_end(arguments);
    exit(2);
}

void *need(void *memory) {
    if (!memory)
        die("out of memory");
    return memory;
}

void must(const nb_batch *batch, nb_status status) {
    if (status != NB_OK)
        die("%s", nb.error(batch));
}

static void beside_program(char path[PATH_MAX], const char *name) {
    char *program = need(realpath("/proc/self/exe", NULL));
    snprintf(path, PATH_MAX, "%s/%s", dirname(program), name);
    free(program);
}

void *find_function(void *library, const char *name) {
    void *function = library ? dlsym(library, name) : NULL;
    if (!function)
        die("%s", dlerror());
    return function;
}

void load_library(void) {
    char built[PATH_MAX];
    beside_program(built, "../.libs/libneurobatch.so");
    const char *chosen = getenv("NEUROBATCH_LIBRARY");
    void *library = dlopen(chosen && *chosen ? chosen : built, RTLD_NOW);
#define FIND(name) nb.name = find_function(library, "nb_" #name)
    FIND(init), FIND(configure), FIND(step), FIND(finalize), FIND(read), FIND(release);
    FIND(get), FIND(set), FIND(reset), FIND(describe), FIND(error);
}

/* A bundle keeps the workloads beside the program. */
static void find_workload(char path[PATH_MAX], const char *name) {
    char file[NAME_MAX];
    snprintf(file, sizeof file, "%s.json", name);
    beside_program(path, file);
    if (strpbrk(name, "./"))
        snprintf(path, PATH_MAX, "%s", name);
    else if (access(path, R_OK) != 0)
        snprintf(path, PATH_MAX, "%s/%s", WORKLOAD_FOLDER, file);
}

static json_t *range_of(const json_t *entry) {
    json_t *range = json_object_get(entry, "linspace");
    return range ? range : json_object_get(entry, "logspace");
}

static double axis_length(const json_t *axis) {
    json_t *first = json_object_iter_value(json_object_iter(json_object_get(axis, "set")));
    json_t *count = json_object_get(axis, "count");
    json_t *length = count ? count : json_array_get(range_of(first), 2);
    if (!json_is_number(length))
        die("only an axis of counts and ranges can be resized");
    return json_number_value(length);
}

static void set_axis_length(json_t *axis, json_int_t length) {
    if (json_object_get(axis, "count"))
        json_object_set_new(axis, "count", json_integer(length));
    const char *target = NULL;
    json_t *entry = NULL;
    json_object_foreach (json_object_get(axis, "set"), target, entry)
        if (range_of(entry))
            json_array_set_new(range_of(entry), 2, json_integer(length));
}

/* Axes keep their ranges, last one first: a slice would hold only the cheap end of a sweep. */
static void resize(json_t *axes, double simulations, double scale) {
    double total = 1;
    for (size_t k = 0; k < json_array_size(axes); k++)
        total *= axis_length(json_array_get(axes, k));
    double wanted = (simulations ? simulations : total) * scale;
    for (size_t k = json_array_size(axes); k-- > 0;) {
        json_t *axis = json_array_get(axes, k);
        double length = axis_length(axis),
               least = k ? fmin(fmin(length, wanted), SHORTEST_AXIS) : 1;
        total /= length;
        length = fmax(1, round(fmax(least, wanted / total)));
        set_axis_length(axis, (json_int_t)length);
        wanted /= length;
    }
}

json_t *load_workload(const Settings *settings, const char *name, double share) {
    char path[PATH_MAX];
    find_workload(path, name);
    json_error_t error;
    json_t *config = json_load_file(path, JSON_REJECT_DUPLICATES, &error);
    if (!config)
        die("%s: %s", name, error.text);
    json_object_update_new(config, json_deep_copy(settings->changes));
    double scale = share * (settings->scale ? settings->scale : 1);
    if (settings->simulations || scale != 1)
        resize(json_object_get(config, "batch"), settings->simulations, scale);
    return config;
}

nb_batch *open_batch(const Settings *settings, const char *name, const char *cache_dir) {
    char path[PATH_MAX];
    find_workload(path, name);
    json_t *options = json_pack("{ss ss ss* so*}", "device", settings->device, "base_dir",
                                dirname(path), "cache_dir", cache_dir, "threads",
                                settings->threads ? json_integer(settings->threads) : NULL);
    char *text = need(json_dumps(options, 0));
    nb_batch *batch = NULL;
    nb_status status = nb.init(NB_ABI, text, &batch);
    must(batch, status);
    free(text);
    json_decref(options);
    return batch;
}

double configure(nb_batch *batch, const json_t *config) {
    char *text = need(json_dumps(config, 0));
    double start = now();
    must(batch, nb.configure(batch, text));
    double seconds = now() - start;
    free(text);
    return seconds;
}

int64_t item_count(const nb_array *array) {
    int64_t count = 1;
    for (int64_t d = 0; d < array->ndim; d++)
        count *= array->shape[d];
    return count;
}

nb_array shaped_as(const Run *run, const char *name, int32_t dtype) {
    json_t *entry = json_object_get(json_object_get(run->description, "arrays"), name);
    json_t *shape = json_object_get(entry, "shape");
    nb_array array = {.dtype = dtype, .ndim = (int64_t)json_array_size(shape)};
    for (int64_t d = 0; d < array.ndim; d++)
        array.shape[d] = json_integer_value(json_array_get(shape, (size_t)d));
    return array;
}

Run start_run(const Settings *settings, const char *name, const json_t *config) {
    Run run = {.batch = open_batch(settings, name, NULL)};
    configure(run.batch, config);
    const char *text = NULL;
    must(run.batch, nb.describe(run.batch, &text));
    run.description = need(json_loads(text, 0, NULL));
    run.simulations = json_integer_value(json_object_get(run.description, "simulations"));
    run.neurons = json_integer_value(json_object_get(run.description, "neurons"));
    run.ticks = json_integer_value(json_object_get(run.description, "duration_ticks"));
    if (!run.ticks)
        die("%s needs a duration", name);
    run.check = shaped_as(&run, "check", NB_FLOAT64);
    run.check.data = need(calloc((size_t)item_count(&run.check), sizeof(double)));
    make_room_for_gradients(&run, config);
    return run;
}

void end_run(Run *run) {
    free_gradients(run);
    nb.finalize(run->batch);
    json_decref(run->description);
    free(run->check.data);
}

double now(void) {
    struct timespec time;
    clock_gettime(CLOCK_MONOTONIC, &time);
    return (double)time.tv_sec + 1e-9 * (double)time.tv_nsec;
}

static int compare_times(const void *first, const void *second) {
    double a = *(const double *)first, b = *(const double *)second;
    return (a > b) - (a < b);
}

double median(double *times, int count) {
    qsort(times, (size_t)count, sizeof *times, compare_times);
    return (times[count / 2] + times[(count - 1) / 2]) / 2;
}
