/* The benchmark is a host like any other. A call that fails ends it with the message. */
#ifndef NB_BENCH_BENCH_H
#define NB_BENCH_BENCH_H

#include <jansson.h>
#include <neurobatch.h>
#include <stdbool.h>

typedef struct Settings {
    const char *device;
    int threads, repeats;
    double simulations, scale; /* 0 where not given */
    json_t *changes;           /* top-level keys that replace a workload's */
} Settings;

typedef struct Gradient {
    char *name;
    nb_array array; /* in float32, on the batch's device */
} Gradient;

/* A configured workload. */
typedef struct Run {
    nb_batch *batch;
    json_t *description;
    int64_t simulations, neurons, ticks;
    nb_array check;
    Gradient *gradients;
    size_t gradient_count;
} Run;

typedef struct Library {
    __typeof__(nb_init) *init;
    __typeof__(nb_configure) *configure;
    __typeof__(nb_step) *step;
    __typeof__(nb_finalize) *finalize;
    __typeof__(nb_read) *read;
    __typeof__(nb_release) *release;
    __typeof__(nb_get) *get;
    __typeof__(nb_set) *set;
    __typeof__(nb_reset) *reset;
    __typeof__(nb_describe) *describe;
    __typeof__(nb_error) *error;
} Library;

extern Library nb;

/* host.c */
_Noreturn void die(const char *format, ...) __attribute__((format(printf, 1, 2)));
void *need(void *memory);
void must(const nb_batch *batch, nb_status status);
void load_library(void);

/* Reads NAME.json of the benchmark's folder, or a path, at the size that the settings ask for,
 * times `share`. */
json_t *load_workload(const Settings *settings, const char *name, double share);
nb_batch *open_batch(const Settings *settings, const char *name, const char *cache_dir);
/* Returns the seconds that nb_configure took. */
double configure(nb_batch *batch, const json_t *config);
Run start_run(const Settings *settings, const char *name, const json_t *config);
void end_run(Run *run);
int64_t item_count(const nb_array *array);
/* With the shape that the description gives, and no data. */
nb_array shaped_as(const Run *run, const char *name, int32_t dtype);
void *find_function(void *library, const char *name);

double now(void);
/* Sorts the times. */
double median(double *times, int count);

/* gradients.c: these do nothing for a workload without `gradient`. */
void make_room_for_gradients(Run *run, const json_t *config);
void get_gradients(const Run *run);
/* The mean absolute value of the first, or 0. */
double mean_gradient(const Run *run);
void free_gradients(Run *run);

/* workloads.c: measures a workload and returns its figures; "right" is false if a check failed. */
json_t *measure_workload(const Settings *settings, const char *name);

#endif
