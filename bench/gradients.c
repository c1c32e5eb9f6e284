/* Reads a workload's gradients into the caller's memory on the batch's device, as a trainer does.
 */
#include "bench/bench.h"

#include <dlfcn.h>
#include <math.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

/* The driver's calls, which give 0 on success. */
static struct {
    int (*retain)(void **context, int device);
    int (*use)(void *context);
    int (*allocate)(void **data, size_t bytes);
    int (*free)(void *data);
} cuda;

static void use_gpu(int device) {
    void *driver = dlopen("libcuda.so.1", RTLD_NOW), *context = NULL;
    cuda.retain = find_function(driver, "cuDevicePrimaryCtxRetain");
    cuda.use = find_function(driver, "cuCtxSetCurrent");
    cuda.allocate = find_function(driver, "cuMemAlloc_v2");
    cuda.free = find_function(driver, "cuMemFree_v2");
    if (cuda.retain(&context, device) || cuda.use(context))
        die("cannot use GPU %d", device);
}

static void allocate(nb_array *array, const char *device) {
    size_t bytes = (size_t)item_count(array) * sizeof(float);
    if (strncmp(device, "cuda:", 5) != 0) {
        array->data = need(malloc(bytes));
        return;
    }
    use_gpu((int)strtol(device + 5, NULL, 10));
    array->memory = NB_CUDA;
    if (cuda.allocate(&array->data, bytes))
        die("out of GPU memory");
}

void make_room_for_gradients(Run *run, const json_t *config) {
    const json_t *wrt = json_object_get(json_object_get(config, "gradient"), "wrt");
    run->gradient_count = json_array_size(wrt);
    run->gradients = need(calloc(run->gradient_count + 1, sizeof *run->gradients));
    for (size_t k = 0; k < run->gradient_count; k++) {
        Gradient *gradient = &run->gradients[k];
        if (asprintf(&gradient->name, "grad.%s", json_string_value(json_array_get(wrt, k))) < 0)
            die("out of memory");
        gradient->array = shaped_as(run, gradient->name, NB_FLOAT32);
        allocate(&gradient->array, json_string_value(json_object_get(run->description, "device")));
    }
}

void get_gradients(const Run *run) {
    for (size_t k = 0; k < run->gradient_count; k++)
        must(run->batch, nb.get(run->batch, run->gradients[k].name, &run->gradients[k].array));
}

double mean_gradient(const Run *run) {
    if (!run->gradient_count)
        return 0;
    nb_array first = shaped_as(run, run->gradients->name, NB_FLOAT64);
    int64_t count = item_count(&first);
    double *values = first.data = need(calloc((size_t)count, sizeof *values)), sum = 0;
    must(run->batch, nb.get(run->batch, run->gradients->name, &first));
    for (int64_t k = 0; k < count; k++)
        sum += fabs(values[k]);
    free(values);
    return sum / (double)count;
}

void free_gradients(Run *run) {
    for (size_t k = 0; k < run->gradient_count; k++) {
        nb_array *array = &run->gradients[k].array;
        if (array->memory == NB_CUDA)
            cuda.free(array->data);
        else
            free(array->data);
        free(run->gradients[k].name);
    }
    free(run->gradients);
}
