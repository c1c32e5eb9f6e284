/* `neurobatch verify`: how much the measures change under half the tick, and under float64. */
#include "commands.h"
#include "text.h"
#include "trial.h"

#include <inttypes.h>
#include <math.h>
#include <string.h>

#define TOLERANCE 0.02

/* How far float32 may leave a state from float64's, relative to its size. */
#define WHILE_MOVING 5e-5
#define AT_REST 1e-3

static const struct {
    const char *column, *words, *mend;
} variants[VARIANT_COUNT] = {
    {NULL, "as configured", NULL},
    {"half_dt", "under half the tick", "take a smaller dt or another method"},
    {"float64", "under float64", "set the precision to float64"}};

/* Of one item, over the runs in which it is defined. */
typedef struct Mean {
    double value, square, squared_error;
    int count;
} Mean;

static Mean mean_of(const Values *array, int64_t item, int runs) {
    Mean mean = {0};
    double spread = 0;
    for (int run = 0; run < runs; run++) {
        double value = array->values[run * array->items + item], step = value - mean.value;
        if (isfinite(value)) {
            mean.value += step / ++mean.count;
            spread += step * (value - mean.value);
        }
    }
    mean.square = mean.value * mean.value + spread / fmax(mean.count, 1);
    mean.squared_error = mean.count > 1 ? spread / (mean.count - 1) / mean.count : mean.square;
    return mean;
}

typedef struct Change {
    double relative; /* NaN if the measure is defined nowhere */
    double noise;    /* a change of less is lost in the noise */
} Change;

/* Without noise, the largest difference over the largest value. With noise, the root mean square
 * of the differences of the means, less what chance explains, over that of the values. */
static Change change_of(const Values *one, const Values *other, const Trial *trial) {
    double most = 0, scale = 0, squares = 0, errors = 0, sizes = 0;
    bool is_defined = false;
    for (int64_t item = 0; item < one->items; item++) {
        Mean a = mean_of(one, item, trial->runs), b = mean_of(other, item, trial->runs);
        if (a.count - b.count == trial->runs || b.count - a.count == trial->runs)
            return (Change){1, 0};
        if (!a.count || !b.count)
            continue;
        is_defined = true;
        most = fmax(most, fabs(a.value - b.value));
        scale = fmax(scale, fmax(fabs(a.value), fabs(b.value)));
        squares += (a.value - b.value) * (a.value - b.value);
        errors += a.squared_error + b.squared_error;
        sizes += fmax(a.square, b.square);
    }
    if (!is_defined || sizes == 0)
        return (Change){is_defined ? 0 : NAN, 0};
    if (trial->runs == 1)
        return (Change){most / scale, 0};
    /* Chance alone gives a chi-square, whose degrees of freedom are at least the simulations. This
     * is near its 99.9th percentile. */
    double freedom = (double)trial->simulations;
    double chance = errors * (1 + 4.5 / sqrt(freedom) + 6 / freedom);
    chance *= 1 + 4 / (freedom * (trial->runs - 1)); /* the errors are estimates too */
    return (Change){sqrt(fmax(squares - chance, 0) / sizes), sqrt(chance / sizes)};
}

static const Values *values_named(const Trial *trial, const char *name) {
    for (int k = 0; k < trial->count; k++)
        if (same_text(trial->arrays[k].name, name))
            return &trial->arrays[k];
    fail("'%s' is missing under another tick or precision", name);
}

static json_t *row_of(const Values *measure, const Trial *trials) {
    json_t *row = json_object();
    double noise = 0;
    for (Variant v = HALF_DT; v < VARIANT_COUNT; v++) {
        const Trial *other = &trials[trials[v].runs ? v : AS_GIVEN];
        Change change = change_of(measure, values_named(other, measure->name), other);
        json_object_set_new(row, variants[v].column,
                            isfinite(change.relative) ? json_real(change.relative) : json_null());
        noise = fmax(noise, change.noise);
    }
    if (trials->runs > 1)
        json_object_set_new(row, "noise", json_real(noise));
    return row;
}

/* It stands still in float32 and moves in float64, and the two have drawn apart. A state that has
 * come to rest stands still too, but next to its rest. */
static bool has_stalled(const Values *narrow, const Values *wide) {
    const double *a = narrow->values, *b = wide->values;
    int64_t near = NEAR_END * wide->items, end = AT_END * wide->items;
    for (int64_t k = 0; k < wide->items; k++) {
        double gap = fabs(a[end + k] - b[end + k]), lately = fabs(b[end + k] - b[near + k]);
        double allowed = fabs(b[end + k]) * (lately > gap / 10 ? WHILE_MOVING : AT_REST);
        if (a[end + k] == a[near + k] && lately > 0 && gap > allowed &&
            gap > TOLERANCE * fabs(b[end + k] - b[k]))
            return true;
    }
    return false;
}

static int warn_of_runs(const Trial *trials) {
    int doubts = 0;
    for (Variant v = AS_GIVEN; v < VARIANT_COUNT; v++)
        if (trials[v].failed && ++doubts)
            warn("%" PRId64 " of %s failed %s", trials[v].failed,
                 count_label(trials[v].simulations, "simulation").text, variants[v].words);
    /* Under noise, the two precisions may meet different events. */
    for (int k = 0; trials[IN_FLOAT64].runs == 1 && k < trials->count; k++) {
        const Values *state = &trials->arrays[k];
        if (state->is_state && has_stalled(state, values_named(&trials[IN_FLOAT64], state->name)) &&
            ++doubts)
            warn("the state '%s' stalls in float32, but moves on in float64; list it under its "
                 "group's 'precise', or %s",
                 state->name, variants[IN_FLOAT64].mend);
    }
    return doubts;
}

static int warn_of_changes(json_t *rows) {
    int doubts = 0;
    const char *name = NULL;
    json_t *row = NULL;
    json_object_foreach (rows, name, row)
        for (Variant v = HALF_DT; v < VARIANT_COUNT; v++) {
            double change = json_number_value(json_object_get(row, variants[v].column));
            if (change > TOLERANCE && ++doubts)
                warn("'%s' changes by %.3g%% %s; %s", name, 100 * change, variants[v].words,
                     variants[v].mend);
        }
    return doubts;
}

static void print_rows(json_t *rows) {
    const char *name = NULL, *column = NULL;
    json_t *row = NULL, *value = NULL;
    int width = (int)strlen("measure");
    json_object_foreach (rows, name, row)
        width = (int)max64(width, (int64_t)strlen(name));
    printf("%-*s", width, "measure");
    json_object_foreach (json_object_iter_value(json_object_iter(rows)), column, value)
        printf(" %10s", column);
    json_object_foreach (rows, name, row) {
        printf("\n%-*s", width, name);
        json_object_foreach (row, column, value)
            printf(" %10.3g", json_is_null(value) ? NAN : json_number_value(value));
    }
    putchar('\n');
}

static json_t *compare(const Request *request, Trial *trials) {
    bool is_wide = same_text(text_at(request->plan, "precision"), "float64");
    if (!request->options->quiet || speaks_json())
        start_bar(0);
    for (Variant v = AS_GIVEN; v < (is_wide ? IN_FLOAT64 : VARIANT_COUNT); v++)
        trials[v] = run_trial(request, v);
    clear_bar();
    json_t *rows = json_object();
    for (int k = 0; k < trials->count; k++)
        if (!trials->arrays[k].is_state)
            json_object_set_new(rows, trials->arrays[k].name, row_of(&trials->arrays[k], trials));
    if (!json_object_size(rows))
        refuse("%s has no measure and no record, so there is nothing to compare; add one",
               request->name);
    return rows;
}

void verify_command(const Options *options) {
    Request request = read_request(options);
    if (request.ticks < 0)
        refuse("%s has no \"duration\"; add one, or give --duration", request.name);
    Trial trials[VARIANT_COUNT] = {0};
    json_t *rows = compare(&request, trials), *seen = json_object();
    json_t *report = json_pack("{so sO si}", "measures", rows, "simulations",
                               json_object_get(trials->description, "only"), "runs", trials->runs);
    if (options->json) {
        json_dumpf(report, stdout, JSON_INDENT(2));
        putchar('\n');
    } else if (!options->quiet) {
        printf("Relative changes in %" PRId64 " of %s:\n", trials->simulations,
               count_label(request.count, "simulation").text);
        print_rows(rows);
    }
    print_warnings(trials->description, seen);
    if (trials->runs > 1)
        warn("the model has noise, so this compares statistics: the means over %d runs. Chance "
             "explains "
             "as much as the column 'noise', which has been taken out of the changes",
             trials->runs);
    int doubts = warn_of_runs(trials) + warn_of_changes(rows);
    if (!doubts && !options->json && !options->quiet)
        printf("No measure changes by more than %g%%.\n", 100 * TOLERANCE);
    for (Variant v = AS_GIVEN; v < VARIANT_COUNT; v++)
        free_trial(&trials[v]);
    json_decref(seen);
    json_decref(report);
    free_request(&request);
}
