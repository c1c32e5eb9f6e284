#include "failure.h"

#include "text.h"

#include <inttypes.h>
#include <math.h>
#include <stdlib.h>

#define QUICK_SECONDS 0.1

enum { NOT_FINITE_FLAG = 1, MOST_NAMED = 4, MOST_ITEMS = 1 << 26 };

static void print_element(FILE *stream, const char *name, const nb_array *state, int64_t items,
                          int64_t item) {
    fputs(name, stream);
    for (int64_t d = 1, stride = items; items > 1 && d < state->ndim; d++) {
        stride /= state->shape[d];
        fprintf(stream, "%c%" PRId64, d == 1 ? '[' : ',', item / stride % state->shape[d]);
    }
    fputs(items > 1 ? "]" : "", stream);
}

/* Names the state's first element that is not finite, if it has one. */
static bool print_if_bad(FILE *stream, nb_batch *batch, const char *name, const json_t *described) {
    int64_t items = 0, item = 0;
    nb_array state = float64_like(described, &items);
    if (!same_text(text_at(described, "kind"), "state") || items > MOST_ITEMS)
        return false;
    const double *values = state.data = allocate(items, sizeof(double));
    nb.get(batch, name, &state);
    while (item < items && isfinite(values[item]))
        item++;
    free(state.data);
    if (item < items) {
        fputs(ftell(stream) ? " and " : "", stream);
        print_element(stream, name, &state, items, item);
    }
    return item < items;
}

static char *bad_states(nb_batch *batch) {
    json_t *description = describe(batch), *described = NULL;
    const char *name = NULL;
    char *text = NULL;
    size_t length = 0;
    FILE *stream = open_text(&text, &length);
    int named = 0;
    json_object_foreach (json_object_get(description, "arrays"), name, described)
        named += named < MOST_NAMED && print_if_bad(stream, batch, name, described);
    fprintf(stream, " went first, at t = %.12g",
            (double)whole_at(description, "tick") *
                json_number_value(json_object_get(description, "dt")));
    fclose(stream);
    json_decref(description);
    if (named)
        return text;
    free(text);
    return NULL;
}

/* If the simulation fails within more than one tick, they are taken back. */
static bool fails_within(nb_batch *batch, int64_t ticks) {
    int64_t bytes = 0;
    int32_t status = 0;
    nb.save(batch, NULL, 0, &bytes);
    void *saved = allocate(bytes, 1);
    nb.save(batch, saved, bytes, &bytes);
    nb.step(batch, ticks, NULL);
    nb.get(batch, "status", &(nb_array){&status, NB_INT32, NB_HOST, 1, {1}});
    if (status & NOT_FINITE_FLAG && ticks > 1)
        nb.load(batch, saved, bytes);
    free(saved);
    return status & NOT_FINITE_FLAG;
}

/* Steps grow until one fails, and then shrink. */
static bool step_to_failure(nb_batch *batch, int64_t left, double deadline) {
    bool is_near = false;
    for (int64_t ticks = 1; left > 0 && (is_near || seconds_now() < deadline);) {
        double start = seconds_now();
        ticks = min64(ticks, left);
        if (!fails_within(batch, ticks)) {
            left -= ticks;
            ticks *= !is_near && seconds_now() - start < QUICK_SECONDS ? 2 : 1;
        } else if (ticks == 1) {
            return true;
        } else {
            left = ticks;
            ticks /= 2;
            is_near = true;
        }
    }
    return false;
}

/* The result is whole by now, so a failure of the library's costs only the answer. */
char *first_bad_states(const Request *request, int64_t position, double seconds) {
    nb_batch *batch = NULL;
    char *options = json_dumps(request->options->library, 0), *text = NULL;
    char *config = config_of_range(request, (Range){position, position + 1});
    if (nb.init(NB_ABI, options, &batch) == NB_OK && nb.configure(batch, config) == NB_OK) {
        text = bad_states(batch);
        if (!text && step_to_failure(batch, request->ticks, seconds_now() + seconds))
            text = bad_states(batch);
    }
    nb.finalize(batch);
    free(config);
    free(options);
    return text;
}
