#include "summary.h"

#include "csv.h"
#include "failure.h"
#include "files.h"
#include "table.h"
#include "text.h"

#include <inttypes.h>
#include <math.h>
#include <stdlib.h>
#include <string.h>

/* The first few measures are also shown at a few points of the first few swept axes. */
enum { MOST_MEASURES = 4, MOST_AXES = 3, MOST_POINTS = 7, FLAGS = 3 };
enum { LEAST_REPLAY_SECONDS = 20 };

typedef struct Tally {
    double least, most, sum;
    int64_t count, undefined;
    int64_t least_row, most_row;
} Tally;

typedef struct Profile {
    const Array *swept, *index;
    int points;
    double places[MOST_POINTS], values[MOST_POINTS];
    bool is_seen[MOST_POINTS];
    Tally tallies[MOST_POINTS][MOST_MEASURES];
} Profile;

typedef struct Summary {
    const Dataset *dataset;
    FILE *stream;
    int name_width;
    Tally *tallies; /* for each array */
    const Array *shown[MOST_MEASURES];
    Profile profiles[MOST_AXES];
    int shown_count, profile_count;
    int64_t failed, first_failed, flagged[FLAGS];
    int64_t first_diverged; /* the row of the first with flag 1 */
} Summary;

static bool is_result(const Array *array) {
    return (array->kind == MEASURE || array->kind == READOUT) && array->is_tabled;
}

static void add_values(Tally *tally, const Table *table, const Array *array) {
    const double *values = values_in_row(table, array);
    for (int64_t k = 0, count = zarr_cell_items(&array->zarr); k < count; k++) {
        if (isnan(values[k])) {
            tally->undefined++;
            continue;
        }
        if (!tally->count || values[k] < tally->least)
            tally->least = values[k], tally->least_row = table->row;
        if (!tally->count || values[k] > tally->most)
            tally->most = values[k], tally->most_row = table->row;
        tally->sum += values[k];
        tally->count++;
    }
}

static void add_profile(Summary *s, const Array *index) {
    int64_t count = whole_at(index->described, "count");
    Profile profile = {.index = index, .points = (int)min64(count, MOST_POINTS)};
    FOR_EACH (array, s->dataset)
        if (!profile.swept && array->kind == SWEPT && array->described == index->described)
            profile.swept = array;
    if (!profile.swept || count < 2)
        return;
    for (int k = 0; k < profile.points; k++)
        profile.places[k] = round(k * (double)(count - 1) / (profile.points - 1));
    s->profiles[s->profile_count++] = profile;
}

static Summary start_summary(const Dataset *dataset, FILE *stream) {
    Summary s = {dataset, stream, 8, .tallies = allocate(dataset->count, sizeof(Tally))};
    FOR_EACH (array, dataset) {
        if (is_result(array) && s.shown_count < MOST_MEASURES)
            s.shown[s.shown_count++] = array;
        if (array->kind == INDEX && s.profile_count < MOST_AXES)
            add_profile(&s, array);
        if (is_result(array) || array->kind == SWEPT)
            s.name_width = (int)max64(s.name_width, (int64_t)strlen(array->name));
    }
    return s;
}

static void add_to_profile(const Summary *s, Profile *profile, const Table *table) {
    double place = *values_in_row(table, profile->index);
    for (int k = 0; k < profile->points; k++) {
        if (profile->places[k] != place)
            continue;
        profile->is_seen[k] = true;
        profile->values[k] = *values_in_row(table, profile->swept);
        for (int m = 0; m < s->shown_count; m++)
            add_values(&profile->tallies[k][m], table, s->shown[m]);
    }
}

static void add_row(Summary *s, const Request *request, const Table *table) {
    FOR_EACH (array, s->dataset)
        if (is_result(array))
            add_values(&s->tallies[array - s->dataset->arrays], table, array);
    for (int k = 0; k < s->profile_count; k++)
        add_to_profile(s, &s->profiles[k], table);
    int status = (int)*values_in_row(table, array_of_kind(s->dataset, STATUS));
    if (status && !s->failed++)
        s->first_failed = simulation_at(request, table->row);
    if (status & 1 && !s->flagged[0])
        s->first_diverged = table->row;
    for (int k = 0; k < FLAGS; k++)
        s->flagged[k] += status >> k & 1;
}

static void print_number(const Summary *s, const Tally *tally, double number) {
    if (tally->count)
        fprintf(s->stream, " %9.4g", number);
    else
        fprintf(s->stream, " %9s", "-");
}

static void print_mean(const Summary *s, const Tally *tally) {
    print_number(s, tally, tally->sum / (double)tally->count);
}

static void print_measures(const Summary *s) {
    fprintf(s->stream, "%-*s %9s %9s %9s\n", s->name_width, "measure", "min", "mean", "max");
    FOR_EACH (array, s->dataset) {
        const Tally *tally = &s->tallies[array - s->dataset->arrays];
        if (!is_result(array))
            continue;
        fprintf(s->stream, "%-*s", s->name_width, array->name);
        print_number(s, tally, tally->least);
        print_mean(s, tally);
        print_number(s, tally, tally->most);
        if (tally->undefined)
            fprintf(s->stream, "   and %s", count_label(tally->undefined, "NaN").text);
        fputc('\n', s->stream);
    }
    fputc('\n', s->stream);
}

/* Of scores, and of whatever else is one number for each simulation. Ties go to the first. */
static void print_extremes(const Summary *s, const Request *request) {
    bool has_printed = false;
    FOR_EACH (array, s->dataset) {
        const Tally *tally = &s->tallies[array - s->dataset->arrays];
        if (tally->least == tally->most || zarr_cell_items(&array->zarr) != 1)
            continue;
        fprintf(s->stream, "%s is lowest in simulation %" PRId64 ", and highest in %" PRId64 "\n",
                array->name, simulation_at(request, tally->least_row),
                simulation_at(request, tally->most_row));
        has_printed = true;
    }
    fputs(has_printed ? "\n" : "", s->stream);
}

/* A few points tell nothing of random samples or of an unsorted table. */
static bool is_telling(const Profile *profile) {
    int rises = 0, falls = 0;
    for (int k = 1; k < profile->points; k++) {
        if (!profile->is_seen[k - 1] || !profile->is_seen[k])
            return false;
        rises += profile->values[k] > profile->values[k - 1];
        falls += profile->values[k] < profile->values[k - 1];
    }
    return rises == profile->points - 1 || falls == profile->points - 1;
}

static void print_profile(const Summary *s, const Profile *profile) {
    fprintf(s->stream, "Means along the axis '%s':\n%-*s",
            text_at(profile->index->described, "name"), s->name_width, profile->swept->name);
    for (int k = 0; k < profile->points; k++)
        fprintf(s->stream, " %9.4g", profile->values[k]);
    for (int m = 0; m < s->shown_count; m++) {
        fprintf(s->stream, "\n%-*s", s->name_width, s->shown[m]->name);
        for (int k = 0; k < profile->points; k++)
            print_mean(s, &profile->tallies[k][m]);
    }
    fputs("\n\n", s->stream);
}

void print_device(FILE *stream, const json_t *description) {
    fprintf(stream, "%s (%s", text_at(description, "device"), text_at(description, "device_name"));
    if (whole_at(description, "threads"))
        fprintf(stream, ", %s", count_label(whole_at(description, "threads"), "thread").text);
    fputc(')', stream);
}

void print_extent(FILE *stream, const Request *request) {
    fprintf(stream, "%s of %s", count_label(request->count, "simulation").text,
            count_label(whole_at(request->plan, "neurons"), "neuron").text);
    if (request->ticks >= 0)
        fprintf(stream, ", %s of %g", count_label(request->ticks, "tick").text,
                json_number_value(json_object_get(request->plan, "dt")));
}

static void print_effort(const Summary *s, const Request *request, Effort effort) {
    FILE *stream = s->stream;
    fputs("batch   ", stream);
    print_extent(stream, request);
    if (effort.slices > 1)
        fprintf(stream, ", in %s", count_label(effort.slices, "slice").text);
    fputs("\ndevice  ", stream);
    print_device(stream, request->plan);
    if (text_at(request->plan, "device_note"))
        fprintf(stream, "\nno GPU  %s", text_at(request->plan, "device_note"));
    double speed =
        effort.ticks * (double)whole_at(request->plan, "neurons") / effort.running_seconds;
    fprintf(stream, "\nspeed   %.3g neuron ticks/s%s for %s; %s in all\n", speed,
            json_object_get(request->config, "stop") ? " (as if none had stopped)" : "",
            time_label(effort.running_seconds).text, time_label(effort.seconds).text);
    fprintf(stream, "result  %s (%s)", request->options->output,
            bytes_label((double)tree_bytes(request->options->output)).text);
    if (request->options->csv && stream == stdout)
        fprintf(stream, " and %s", request->options->csv);
    fputc('\n', stream);
}

static void report_failures(const Summary *s, const Request *request, Effort effort) {
    static const char *const causes[FLAGS] = {
        "a state became infinite or NaN; try a smaller dt or another method",
        "an input was read where it has no value (see its 'after'), or a 'train' is negative",
        "a delay is outside 0 to max_delay"};
    warn("%" PRId64 " of %s failed, number %" PRId64 " first; their measures are NaN", s->failed,
         count_label(request->count, "simulation").text, s->first_failed);
    for (int k = 0; k < FLAGS; k++)
        if (s->flagged[k])
            note("  %" PRId64 " with status flag %d: %s", s->flagged[k], 1 << k, causes[k]);
    double seconds = fmax(LEAST_REPLAY_SECONDS, effort.running_seconds / 4);
    char *states = s->flagged[0] ? first_bad_states(request, s->first_diverged, seconds) : NULL;
    if (states)
        note("  in number %" PRId64 ", %s", simulation_at(request, s->first_diverged), states);
    free(states);
}

void summarize(const Request *request, const Dataset *dataset, Effort effort) {
    Summary s =
        start_summary(dataset, csv_takes_standard_output(request->options) ? stderr : stdout);
    Table table = open_table(dataset);
    while (next_row(&table))
        add_row(&s, request, &table);
    close_table(&table);
    if (!request->options->quiet) {
        if (s.shown_count)
            print_measures(&s);
        print_extremes(&s, request);
        for (int k = 0; s.shown_count && k < s.profile_count; k++)
            if (is_telling(&s.profiles[k]))
                print_profile(&s, &s.profiles[k]);
        print_effort(&s, request, effort);
    }
    if (s.failed)
        report_failures(&s, request, effort);
    free(s.tallies);
}
