/* What the fuzzers do with a configuration. */
#include "core/base/convert.h"
#include "core/compiler.h"
#include "tests/fuzz/fuzz.h"

enum { MEMORY_LIMIT = 16 << 20, TICKS = 9 };

int64_t accepted_inputs;

static const char *folder(const char *variable, const char *fallback) {
    return getenv(variable) ? getenv(variable) : fallback;
}

nb_batch *trial_batch(void) {
    static nb_batch *batch;
    if (batch)
        return batch;
    Arena arena = {0};
    const char *options = formatted(&arena,
                                    "{\"device\": \"cpu\", \"threads\": 1, \"allow_files\": false, "
                                    "\"memory_limit\": %d, \"cache_dir\": \"%s/test-cache\"}",
                                    MEMORY_LIMIT, folder("NEUROBATCH_BUILD", BUILD_FOLDER));
    REQUIRE(nb_init(NB_ABI, options, &batch) == NB_OK);
    arena_free(&arena);
    return batch;
}

json_t *everything(void) {
    static json_t *config;
    Arena arena = {0};
    if (!config)
        config = json_load_file(formatted(&arena, "%s/tests/fuzz/config/everything.json",
                                          folder("NEUROBATCH_SOURCE", SOURCE_FOLDER)),
                                0, NULL);
    arena_free(&arena);
    REQUIRE(config);
    return config;
}

static void require_ok(nb_status status) {
    if (status != NB_OK)
        fprintf(stderr, "%s\n", nb_error(trial_batch()));
    REQUIRE(status == NB_OK);
}

/* Hosts such as xarray need one length for each dimension's name. */
static void check_description(const char *text) {
    json_t *description = json_loads(text, JSON_REJECT_DUPLICATES, NULL), *lengths = json_object();
    json_t *array = NULL, *dimension = NULL;
    const char *name = NULL;
    size_t d = 0;
    REQUIRE(description);
    json_object_foreach (json_object_get(description, "arrays"), name, array)
        json_array_foreach (json_object_get(array, "dims"), d, dimension) {
            json_t *length = json_array_get(json_object_get(array, "shape"), d);
            json_t *known = json_object_get(lengths, json_string_value(dimension));
            REQUIRE(length && (!known || json_equal(known, length)));
            json_object_set(lengths, json_string_value(dimension), length);
        }
    json_decref(lengths);
    json_decref(description);
}

typedef struct Printing {
    Arena arena;
    const char *config;
    const Target *target;
} Printing;

static void print_kernels(void *context) {
    Printing *printing = context;
    Network *net = read_network(&printing->arena, printing->config, (FileAccess){0});
    Compiled *compiled = compile_network(net, printing->target, true);
    REQUIRE(!strstr(step_source(compiled).text, "(null)"));
    REQUIRE(!strstr(value_source(compiled).text, "(null)"));
}

static void print_for_both_devices(const char *config) {
    static const Target targets[] = {{"cpu/kernel/vector.h", "cpu/kernel/scalar.h",
                                      .vector_bytes = 32, .max_team = 1, .processors = 2},
                                     {"gpu/kernel/lanes.h", "gpu/kernel/lanes.h", .max_team = 1024,
                                      .shared_bytes = 227 << 10, .processors = 132}};
    for (int k = 0; k < COUNT_OF(targets); k++) {
        Printing printing = {.config = config, .target = &targets[k]};
        Failure failure;
        REQUIRE(attempt(&failure, print_kernels, &printing));
        arena_free(&printing.arena);
    }
}

static void get_array(const char *name, const json_t *shape) {
    nb_array into = {.dtype = NB_FLOAT64, .ndim = (int64_t)json_array_size(shape)};
    for (int d = 0; d < into.ndim; d++)
        into.shape[d] = json_integer_value(json_array_get(shape, (size_t)d));
    into.data = malloc((size_t)array_bytes(&into) + 1);
    require_ok(nb_get(trial_batch(), name, &into));
    free(into.data);
}

void run_briefly(void) {
    nb_batch *batch = trial_batch();
    nb_frame *frame = NULL;
    const char *text = NULL, *name = NULL;
    nb_status status = nb_step(batch, TICKS, &frame);
    require_ok(status == NB_NO_MEMORY ? nb_step(batch, TICKS, NULL) : status);
    require_ok(nb_describe(batch, &text));
    json_t *description = json_loads(text, 0, NULL), *array = NULL;
    json_object_foreach (json_object_get(description, "arrays"), name, array) {
        const json_t *shape = json_object_get(array, "shape");
        if (json_integer_value(json_array_get(shape, 0)) >= 0)
            get_array(name, shape);
        else if (frame)
            require_ok(nb_read(batch, frame, name, &(nb_array){0}));
    }
    json_decref(description);
    nb_release(frame);
}

void try_configuration(const char *text) {
    nb_batch *batch = trial_batch();
    const char *description = NULL;
    nb_status status = nb_plan(batch, text, &description);
    if (status != NB_OK) {
        REQUIRE(status == NB_INVALID || status == NB_WRONG_VERSION || status == NB_IO);
        REQUIRE(*nb_error(batch) == '/' || strstr(nb_error(batch), "line ") == nb_error(batch));
        return;
    }
    accepted_inputs++;
    check_description(description);
    print_for_both_devices(text);
    status = getenv("FUZZ_RUN") ? nb_configure(batch, text) : NB_NO_MEMORY;
    if (status != NB_NO_MEMORY) {
        require_ok(status);
        run_briefly();
    }
}
