/* The plugin, loaded with dlopen as any host would. */
#ifndef CLI_LIBRARY_H
#define CLI_LIBRARY_H

#include <jansson.h>
#include <neurobatch.h>

#define ENTRY_POINTS(X)                                                                            \
    X(init)                                                                                        \
    X(configure)                                                                                   \
    X(step)                                                                                        \
    X(finalize)                                                                                    \
    X(read)                                                                                        \
    X(release) X(get) X(reset) X(save) X(load) X(plan) X(describe) X(error) X(schema) X(version)

typedef struct Library {
#define DECLARE(name) __typeof__(nb_##name) *name;
    ENTRY_POINTS(DECLARE)
#undef DECLARE
} Library;

extern Library nb;

void load_library(void);

/* These end the program with the library's message unless all went well. */
nb_batch *open_batch(const json_t *options);
void check_running(const nb_batch *batch, nb_status status);
/* Tells bad input, which it blames on `place`, from a failure of the machine. */
void check_input(const nb_batch *batch, nb_status status, const char *place);

/* New references. */
json_t *library_json(const char *text);
json_t *describe(nb_batch *batch);

/* For nb_get of an array of the description, still without its data. */
nb_array float64_like(const json_t *described, int64_t *items);

/* Prints those of a description's warnings that are not in `seen`, an object, and adds them. */
void print_warnings(const json_t *description, json_t *seen);

#endif
