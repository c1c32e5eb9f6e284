#include "library.h"

#include "files.h"
#include "text.h"

#include <dlfcn.h>
#include <stdlib.h>
#include <unistd.h>

#define SONAME "libneurobatch.so.1"

Library nb;

/* A wheel cannot hold links, so there the library may have its plain name alone. */
static char *library_in(const char *folder, const char *below) {
    static const char *const names[] = {SONAME, "libneurobatch.so"};
    for (int k = 0; k < COUNT_OF(names); k++) {
        char *path = formatted("%s%s/%s", folder, below, names[k]);
        if (access(path, F_OK) == 0)
            return path;
        free(path);
    }
    return NULL;
}

/* The library that came with this program goes before any other. */
static char *find_library(void) {
    static const char *const nearby[] = {"", "/.libs", "/../lib", "/../lib64"};
    const char *chosen = getenv("NEUROBATCH_LIBRARY");
    if (chosen && *chosen)
        return formatted("%s", chosen);
    char *program = realpath("/proc/self/exe", NULL), *path = NULL;
    char *folder = program ? folder_of(program) : NULL;
    for (int k = 0; folder && !path && k < COUNT_OF(nearby); k++)
        path = library_in(folder, nearby[k]);
    free(folder);
    free(program);
    path = path ? path : library_in(LIBRARY_FOLDER, "");
    return path ? path : formatted(SONAME);
}

static void *entry_point(void *handle, const char *path, const char *name) {
    void *address = dlsym(handle, name);
    if (!address)
        fail("%s has no function %s; set NEUROBATCH_LIBRARY to the path of " SONAME, path, name);
    return address;
}

void load_library(void) {
    char *path = find_library();
    void *handle = dlopen(path, RTLD_NOW | RTLD_LOCAL);
    if (!handle)
        fail("cannot load the library: %s; set NEUROBATCH_LIBRARY to the path of " SONAME,
             dlerror());
#define LOOK_UP(name) nb.name = (__typeof__(nb.name))entry_point(handle, path, "nb_" #name);
    ENTRY_POINTS(LOOK_UP)
#undef LOOK_UP
    free(path);
}

nb_batch *open_batch(const json_t *options) {
    nb_batch *batch = NULL;
    char *text = json_dumps(options, 0);
    nb_status status = nb.init(NB_ABI, text, &batch);
    free(text);
    /* The options that can be wrong here, /device and /threads, have the names of their flags. */
    if (status == NB_INVALID && *nb.error(batch) == '/')
        refuse("--%s", nb.error(batch) + 1);
    check_input(batch, status, "options");
    return batch;
}

void check_running(const nb_batch *batch, nb_status status) {
    if (status != NB_OK)
        fail("%s", nb.error(batch));
}

void check_input(const nb_batch *batch, nb_status status, const char *place) {
    if (status == NB_INVALID || status == NB_IO || status == NB_WRONG_VERSION ||
        status == NB_NO_MEMORY)
        refuse("%s: %s", place, nb.error(batch));
    check_running(batch, status);
}

json_t *library_json(const char *text) {
    json_error_t error;
    json_t *json = json_loads(text, 0, &error);
    if (!json)
        fail("cannot read the library's JSON: %s", error.text);
    return json;
}

json_t *describe(nb_batch *batch) {
    const char *text = NULL;
    check_running(batch, nb.describe(batch, &text));
    return library_json(text);
}

nb_array float64_like(const json_t *described, int64_t *items) {
    const json_t *shape = json_object_get(described, "shape");
    nb_array array = {.dtype = NB_FLOAT64, .memory = NB_HOST};
    for (*items = 1; array.ndim < (int64_t)json_array_size(shape); array.ndim++)
        *items *= array.shape[array.ndim] = whole_item(shape, array.ndim);
    return array;
}

void print_warnings(const json_t *description, json_t *seen) {
    size_t k = 0;
    json_t *warning = NULL;
    json_array_foreach (json_object_get(description, "warnings"), k, warning) {
        const char *text = json_string_value(warning);
        if (!json_object_get(seen, text))
            warn("%s", text);
        json_object_set_new(seen, text, json_null());
    }
}
