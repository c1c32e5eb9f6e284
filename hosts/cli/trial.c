#include "trial.h"

#include "text.h"

#include <math.h>
#include <stdlib.h>

#define NOISY_UPDATES 1e9 /* of a state's element; a few seconds of a CPU */
#define GOLDEN_RATIO 0.6180339887498949

enum { MOST_SIMULATIONS = 16, MOST_STATE_ITEMS = 1 << 22 };
enum { NOISY_SAMPLES = 128, FEWEST_NOISY_SAMPLES = 8, MOST_NOISY_RUNS = 32 };

/* The first, the last, and one from each stretch between. Even steps could fall in step with an
 * axis, and always meet the same entry of it. */
static json_t *sample_of(const Request *request) {
    int64_t fit = whole_at(json_object_get(request->plan, "memory"), "simulations_that_fit");
    int64_t count = request->count, taken = min64(count, MOST_SIMULATIONS);
    if (fit < count) /* float64 and the longer rings of delays need more room */
        taken = clamp64(fit / 2, 1, taken);
    json_t *only = json_array();
    for (int64_t k = 0; k < taken; k++) {
        int64_t first = (int64_t)((__int128)count * k / taken);
        int64_t length = (int64_t)((__int128)count * (k + 1) / taken) - first;
        int64_t offset = (int64_t)(fmod((double)k * GOLDEN_RATIO, 1) * (double)length);
        int64_t position = k && k == taken - 1 ? count - 1 : first + offset;
        json_array_append_new(only, json_integer(simulation_at(request, position)));
    }
    return only;
}

/* So that a configuration with records alone has something to compare. */
static void measure_records(json_t *config) {
    static const char *const kept[] = {"of", "spikes", "from", "to", "neurons", "synapses"};
    const char *name = NULL;
    json_t *measures = json_object(), *record = NULL;
    json_object_foreach (json_object_get(config, "record"), name, record) {
        const char *stats[2] = {"count", NULL};
        if (json_object_get(record, "of"))
            stats[0] = "mean", stats[1] = "std";
        for (int s = 0; s < COUNT_OF(stats) && stats[s]; s++) {
            json_t *measure = json_pack("{ss}", "stat", stats[s]);
            for (int k = 0; k < COUNT_OF(kept); k++)
                json_object_set(measure, kept[k], json_object_get(record, kept[k]));
            char *key = formatted("%s_%s", name, stats[s]);
            json_object_set_new(measures, key, measure);
            free(key);
        }
    }
    json_object_set_new(config, "measure", measures);
}

static void set_default(json_t *object, const char *key, json_t *value) {
    if (!json_object_get(object, key))
        json_object_set(object, key, value);
}

/* What goes by the tick unless told otherwise keeps the old one: an input would play twice as
 * fast, and a sum would have twice the samples. */
static void halve_dt(json_t *config) {
    json_t *dt = json_object_get(config, "dt"), *entry = NULL;
    const char *name = NULL;
    json_object_foreach (json_object_get(config, "inputs"), name, entry)
        set_default(entry, "dt", dt);
    json_object_foreach (json_object_get(config, "readouts"), name, entry)
        set_default(entry, "every", dt);
    json_object_foreach (json_object_get(config, "measure"), name, entry)
        if (!json_object_get(entry, "spikes") && !same_text(text_at(entry, "stat"), "final"))
            set_default(entry, "every", dt);
    json_object_set_new(config, "dt", json_real(json_number_value(dt) / 2));
}

static nb_batch *configured(const Request *request, Variant variant) {
    json_t *config = json_deep_copy(request->config);
    json_object_del(config, "slice");
    json_object_del(config, "duration");
    json_object_set_new(config, "only", sample_of(request));
    if (!json_object_size(json_object_get(config, "measure")) &&
        !json_object_size(json_object_get(config, "readouts")))
        measure_records(config);
    if (variant == HALF_DT)
        halve_dt(config);
    if (variant == IN_FLOAT64)
        json_object_set_new(config, "precision", json_string("float64"));
    nb_batch *batch = open_batch(request->options->library);
    char *text = exact_json(config, JSON_COMPACT);
    check_input(batch, nb.configure(batch, text), request->name);
    free(text);
    json_decref(config);
    return batch;
}

static void list_arrays(Trial *trial) {
    const char *name = NULL;
    json_t *arrays = json_object_get(trial->description, "arrays"), *described = NULL;
    trial->arrays = allocate((int64_t)json_object_size(arrays), sizeof(Values));
    json_object_foreach (arrays, name, described) {
        const char *kind = text_at(described, "kind");
        Values array = {.name = name, .is_state = same_text(kind, "state")};
        bool is_error =
            float64_like(described, &array.items).ndim == 2 && same_text(kind, "readout");
        if (!same_text(kind, "measure") && !is_error &&
            !(array.is_state && array.items <= MOST_STATE_ITEMS))
            continue;
        array.values =
            allocate(array.items * (array.is_state ? MOMENT_COUNT : trial->runs), sizeof(double));
        trial->arrays[trial->count++] = array;
    }
}

static void fetch(const Trial *trial, nb_batch *batch, bool states, int row) {
    const json_t *arrays = json_object_get(trial->description, "arrays");
    for (const Values *array = trial->arrays; array < trial->arrays + trial->count; array++)
        if (array->is_state == states) {
            nb_array into = float64_like(json_object_get(arrays, array->name), &(int64_t){0});
            into.data = array->values + row * array->items;
            check_running(batch, nb.get(batch, array->name, &into));
        }
}

static void run_once(Trial *trial, nb_batch *batch, int run, int64_t ticks) {
    const int64_t steps[MOMENT_COUNT] = {0, ticks - ticks / 4, ticks / 4};
    check_running(batch, nb.reset(batch, run));
    for (int moment = 0; moment < MOMENT_COUNT; moment++) {
        check_running(batch, nb.step(batch, steps[moment], NULL));
        if (run == 0)
            fetch(trial, batch, true, moment);
    }
    fetch(trial, batch, false, run);
    int32_t status[MOST_SIMULATIONS];
    check_running(batch, nb.get(batch, "status",
                                &(nb_array){status, NB_INT32, NB_HOST, 1, {trial->simulations}}));
    int64_t failed = 0;
    for (int64_t k = 0; k < trial->simulations; k++)
        failed += status[k] != 0;
    trial->failed = max64(trial->failed, failed);
}

/* By the work and not by the clock, so that the answer is the same each time. */
static int runs_under_noise(const Trial *trial, int64_t ticks) {
    const char *name = NULL;
    json_t *described = NULL;
    double updates = 1;
    json_object_foreach (json_object_get(trial->description, "arrays"), name, described) {
        int64_t items = 0;
        float64_like(described, &items);
        updates +=
            same_text(text_at(described, "kind"), "state") ? (double)items * (double)ticks : 0;
    }
    int64_t wanted = min64(NOISY_SAMPLES / trial->simulations, (int64_t)(NOISY_UPDATES / updates));
    return (int)clamp64(wanted, max64(divide_up(FEWEST_NOISY_SAMPLES, trial->simulations), 2),
                        MOST_NOISY_RUNS);
}

Trial run_trial(const Request *request, Variant variant) {
    nb_batch *batch = configured(request, variant);
    Trial trial = {.description = describe(batch), .runs = 1};
    trial.simulations = whole_at(trial.description, "simulations");
    if (json_is_true(json_object_get(trial.description, "has_noise")))
        trial.runs = runs_under_noise(&trial, request->ticks);
    list_arrays(&trial);
    for (int run = 0; run < trial.runs; run++) {
        run_once(&trial, batch, run, request->ticks * (variant == HALF_DT ? 2 : 1));
        show_bar((variant + (run + 1.0) / trial.runs) / VARIANT_COUNT);
    }
    nb.finalize(batch);
    return trial;
}

void free_trial(Trial *trial) {
    for (int k = 0; k < trial->count; k++)
        free(trial->arrays[k].values);
    free(trial->arrays);
    json_decref(trial->description);
}
