/* How each workload is measured: see README.md. */
#include "bench/bench.h"

#include <ftw.h>
#include <math.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

enum { FRAMES_IN_FLIGHT = 3, STREAM_TICKS = 500, OVERLAP_STEPS = 20, OVERLAP_EVERY = 20 };
enum { STOP_TIME = 100, STOP_DURATION = 1000 };
enum { CYCLE_UNITS = 8, CYCLES_A_REPEAT = 200 };

static const struct {
    const char *name;
    int64_t simulations;
    double check, checksum; /* the second of a gradient */
} known[] = {
    {"hh", 1 << 20, 5.251, 0},
    {"pyloric", 1 << 17, 2.70, 0},
    {"izhikevich", 16384, 6.76, 0},
    {"ctrnn", 65536, 0.4, 0},
    {"sparse", 2048, 5.7, 0},
    {"stream", 65536, 5.03, 0},
    {"adex", 8192, 7.52, 0},
    {"interneurons", 32768, 5.79, 0},
    {"columns", 8192, 7.633, 0},
    {"song", 4096, 20.7, 0},
    {"plastic", 512, 10.6, 0},
    {"brunel", 1024, 4.3, 0},
    {"reservoir", 4096, 0.2271, 0},
    {"whole_brain", 8192, 0.3914, 0},
    {"kuramoto", 32768, 0.0727, 0},
    {"cable", 4096, 2.68, 0},
    {"fit_hh", 65536, 897.3, 23.2},
    {"train_rnn", 4096, 0.3805, 0.02697},
    {"train_snn", 512, 0.1352, 0.3506},
};

static void put(json_t *figures, const char *key, double value) {
    json_object_set_new(figures, key, isfinite(value) ? json_real(value) : json_null());
}

static void get_check(const Run *run) {
    must(run->batch, nb.get(run->batch, "check", &run->check));
}

static void rewind_run(const Run *run) {
    must(run->batch, nb.reset(run->batch, 0));
    get_check(run); /* waits for the reset */
}

static double mean_check(const Run *run) {
    double sum = 0;
    int64_t count = item_count(&run->check);
    for (int64_t k = 0; k < count; k++)
        sum += ((const double *)run->check.data)[k];
    return sum / (double)count;
}

static json_t *figures_of(const Run *run, const char *name) {
    json_t *figures = need(json_pack("{ss sO? sO? sI sI sI}", "workload", name, "device",
                                     json_object_get(run->description, "device"), "device_name",
                                     json_object_get(run->description, "device_name"),
                                     "simulations", (json_int_t)run->simulations, "neurons",
                                     (json_int_t)run->neurons, "ticks", (json_int_t)run->ticks));
    put(figures, "check", mean_check(run));
    if (run->gradient_count)
        put(figures, "checksum", mean_gradient(run));
    json_object_set(figures, "device_bytes",
                    json_object_get(json_object_get(run->description, "memory"), "device_bytes"));
    return figures;
}

static bool is_near(double value, double wanted) {
    return fabs(value - wanted) <= 0.02 * wanted;
}

/* The known figures hold at full size, and while the equations and the method are unchanged. */
static void judge(json_t *figures, const Settings *settings, const char *name, const Run *run) {
    double check = mean_check(run), checksum = mean_gradient(run);
    size_t harmless = (json_object_get(settings->changes, "compiler") != NULL) +
                      (json_object_get(settings->changes, "precision") != NULL);
    bool comparable = json_object_size(settings->changes) == harmless;
    for (size_t k = 0; comparable && k < sizeof known / sizeof *known; k++)
        if (strcmp(known[k].name, name) == 0 && known[k].simulations == run->simulations)
            json_object_set_new(figures, "right",
                                json_boolean(is_near(check, known[k].check) &&
                                             is_near(checksum, known[k].checksum)));
    if (!isfinite(check + checksum))
        json_object_set_new(figures, "right", json_false());
}

/* One pass through the duration. */
typedef struct Pass {
    const Run *run;
    int64_t step_ticks;
    bool streams;   /* the record "v" */
    int64_t bytes;  /* that it brought */
    int64_t spikes; /* rows of the record "raster" */
    bool wrong;     /* they disagreed with `check` */
} Pass;

static void finish_frame(Pass *pass, nb_frame **frame) {
    if (!*frame)
        return;
    nb_array view;
    must(pass->run->batch, nb.read(pass->run->batch, *frame, "v", &view));
    pass->bytes += item_count(&view) * (view.dtype == NB_FLOAT64 ? 8 : 4);
    nb.release(*frame);
    *frame = NULL;
}

static double time_pass(Pass *pass) {
    const Run *run = pass->run;
    nb_frame *frames[FRAMES_IN_FLIGHT] = {0};
    int steps = 0;
    pass->bytes = 0;
    rewind_run(run);

    double start = now();
    for (int64_t left = run->ticks; left > 0; left -= pass->step_ticks) {
        nb_frame **frame = &frames[steps++ % FRAMES_IN_FLIGHT];
        finish_frame(pass, frame);
        must(run->batch, nb.step(run->batch, left < pass->step_ticks ? left : pass->step_ticks,
                                 pass->streams ? frame : NULL));
    }
    for (int k = 0; k < FRAMES_IN_FLIGHT; k++)
        finish_frame(pass, &frames[(steps + k) % FRAMES_IN_FLIGHT]);
    get_gradients(run);
    if (!run->gradient_count)
        get_check(run);
    double seconds = now() - start;
    if (run->gradient_count)
        get_check(run);
    return seconds;
}

static double time_get(Pass *pass) {
    double start = now();
    get_check(pass->run);
    return now() - start;
}

/* After one more call as a warm-up. */
static double median_time(double (*time)(Pass *), Pass *pass, int repeats) {
    double *times = need(calloc((size_t)repeats + 1, sizeof *times));
    for (int k = 0; k <= repeats; k++)
        times[k] = time(pass);
    double seconds = median(times + 1, repeats);
    free(times);
    return seconds;
}

static json_t *measure_speed(const Settings *settings, const char *name) {
    json_t *config = load_workload(settings, name, 1);
    Run run = start_run(settings, name, config);
    bool streams = strcmp(name, "stream") == 0;
    Pass pass = {.run = &run, .step_ticks = streams ? STREAM_TICKS : run.ticks, .streams = streams};
    double seconds = median_time(time_pass, &pass, settings->repeats);
    json_t *figures = figures_of(&run, name);
    judge(figures, settings, name, &run);
    put(figures, "seconds", seconds);
    put(figures, "get_seconds", median_time(time_get, &pass, settings->repeats));
    put(figures, "giga_neuron_ticks_per_second",
        (double)run.simulations * (double)run.neurons * (double)run.ticks / seconds / 1e9);
    if (streams)
        put(figures, "gigabytes_per_second", (double)pass.bytes / seconds / 1e9);
    end_run(&run);
    json_decref(config);
    return figures;
}

/* overlap */

static json_t *time_in_steps(const Settings *settings, const json_t *config, double *seconds) {
    Run run = start_run(settings, "hh", config);
    Pass pass = {.run = &run,
                 .step_ticks = (run.ticks + OVERLAP_STEPS - 1) / OVERLAP_STEPS,
                 .streams = json_object_get(config, "record") != NULL};
    *seconds = median_time(time_pass, &pass, settings->repeats);
    json_t *figures = figures_of(&run, "overlap");
    json_object_set_new(figures, "bytes", json_integer(pass.bytes));
    end_run(&run);
    return figures;
}

/* Copying alone is the same frames from cells without equations, with one tick a sample. */
static json_t *measure_overlap(const Settings *settings) {
    json_t *config = load_workload(settings, "hh", 0.25);
    double every = OVERLAP_EVERY * json_number_value(json_object_get(config, "dt"));
    double computing = 0, copying = 0, both = 0;
    json_decref(time_in_steps(settings, config, &computing));
    json_object_set_new(config, "record",
                        json_pack("{s{ss sf}}", "v", "of", "cell.v", "every", every));
    json_t *figures = time_in_steps(settings, config, &both);

    json_t *idle = json_pack("{sf s[{ss sO}] s{s{s{si} s{ss}}}}", "dt", every, "batch", "axis",
                             "cell", "count", json_object_get(figures, "simulations"),
                             "populations", "cell", "state", "v", -65, "spike", "onset", "v > 0");
    json_object_update_new(config, need(idle));
    json_decref(time_in_steps(settings, config, &copying));
    put(figures, "seconds", both);
    put(figures, "compute_seconds", computing);
    put(figures, "copy_seconds", copying);
    put(figures, "over_the_longer", both / fmax(computing, copying));
    json_decref(config);
    return figures;
}

/* raster */

/* The rows must rise, and add up to each neuron's count in `check`. */
static bool rows_are_right(const Run *run, const nb_array *rows) {
    int64_t cells = item_count(&run->check), before = -1;
    double *counts = need(calloc((size_t)cells, sizeof *counts));
    bool right = true;
    for (const int64_t *row = rows->data, *end = row + item_count(rows); right && row < end;
         row += 3) {
        int64_t cell = row[1] * run->neurons + row[2];
        right = cell >= 0 && cell < cells && row[0] * cells + cell > before;
        before = row[0] * cells + cell;
        counts[right ? cell : 0]++;
    }
    right = right && memcmp(counts, run->check.data, (size_t)cells * sizeof *counts) == 0;
    free(counts);
    return right;
}

static double time_raster(Pass *pass) {
    const Run *run = pass->run;
    nb_frame *frame = NULL;
    nb_array rows;
    rewind_run(run);
    double start = now();
    must(run->batch, nb.step(run->batch, run->ticks, &frame));
    must(run->batch, nb.read(run->batch, frame, "raster", &rows));
    double seconds = now() - start;
    get_check(run);
    pass->spikes = rows.shape[0];
    pass->wrong |= !rows_are_right(run, &rows);
    nb.release(frame);
    return seconds;
}

static json_t *measure_raster(const Settings *settings) {
    json_t *plain = measure_speed(settings, "izhikevich");
    json_t *config = load_workload(settings, "izhikevich", 1);
    json_object_set_new(config, "record", json_pack("{s{ss}}", "raster", "spikes", "cell"));
    Run run = start_run(settings, "izhikevich", config);
    Pass pass = {.run = &run};
    double first = time_raster(&pass), seconds = median_time(time_raster, &pass, settings->repeats);
    json_t *figures = figures_of(&run, "raster");
    json_object_set_new(figures, "right", json_true());
    judge(figures, settings, "izhikevich", &run);
    if (pass.wrong)
        json_object_set_new(figures, "right", json_false());
    json_object_set_new(figures, "spikes", json_integer(pass.spikes));
    put(figures, "seconds", seconds);
    put(figures, "first_seconds", first);
    json_object_set(figures, "plain_seconds", json_object_get(plain, "seconds"));
    end_run(&run);
    json_decref(config);
    json_decref(plain);
    return figures;
}

/* stop */

/* An eighth runs on, and counts exactly the spikes that it does without `stop`. */
static bool survivors_are_right(const Run *run, const Run *whole) {
    const double *counts = run->check.data, *expected = whole->check.data;
    double *stopped = need(calloc((size_t)run->simulations, sizeof *stopped)), running = 0;
    must(run->batch, nb.get(run->batch, "stopped",
                            &(nb_array){stopped, NB_FLOAT64, NB_HOST, 1, {run->simulations}}));
    bool right = true;
    for (int64_t k = 0; k < run->simulations; k++) {
        running += isnan(stopped[k]) ? 1 : 0;
        right &= isnan(stopped[k]) ? counts[k] == expected[k] : stopped[k] == STOP_TIME;
    }
    free(stopped);
    return right && fabs(running / (double)run->simulations - 0.125) < 0.01;
}

/* Those that run on lie scattered, so no warp or vector falls idle by itself. */
static json_t *measure_stop(const Settings *settings) {
    json_t *config = load_workload(settings, "hh", 1);
    json_object_set_new(config, "duration", json_integer(STOP_DURATION));
    Run whole = start_run(settings, "hh", config);
    json_object_set_new(config, "stop",
                        json_pack("{ss si}", "when", "(index(current) + index(potassium)) % 8 != 0",
                                  "every", STOP_TIME));
    Run run = start_run(settings, "hh", config);
    double plain =
        median_time(time_pass, &(Pass){.run = &whole, .step_ticks = run.ticks}, settings->repeats);
    double seconds =
        median_time(time_pass, &(Pass){.run = &run, .step_ticks = run.ticks}, settings->repeats);
    json_t *figures = figures_of(&run, "stop");
    json_object_set_new(figures, "right", json_boolean(survivors_are_right(&run, &whole)));
    put(figures, "seconds", seconds);
    put(figures, "plain_seconds", plain);
    end_run(&run);
    end_run(&whole);
    json_decref(config);
    return figures;
}

/* cycle */

static double expected_loss(const float *weights, int64_t ticks) {
    double x[CYCLE_UNITS], r[CYCLE_UNITS], loss = 0;
    for (int i = 0; i < CYCLE_UNITS; i++)
        x[i] = cos(i);
    for (int64_t tick = 0; tick < ticks; tick++) {
        for (int i = 0; i < CYCLE_UNITS; i++) {
            r[i] = tanh(x[i]);
            x[i] *= 0.9;
        }
        for (int k = 0; k < CYCLE_UNITS * CYCLE_UNITS; k++)
            x[k % CYCLE_UNITS] += 0.1 * weights[k] * r[k / CYCLE_UNITS];
        loss += (r[0] - 0.5) * (r[0] - 0.5);
    }
    return loss / (double)ticks;
}

static bool losses_are_right(const Run *run, const float *weights) {
    const double *losses = run->check.data;
    for (int64_t k = 0; k < run->simulations; k++, weights += CYCLE_UNITS * CYCLE_UNITS)
        if (!(fabs(losses[k] - expected_loss(weights, run->ticks)) < 1e-4))
            return false;
    return true;
}

static json_t *measure_cycle(const Settings *settings) {
    json_t *config = load_workload(settings, "cycle", 1);
    Run run = start_run(settings, "cycle", config);
    nb_array weights = {NULL, NB_FLOAT32, NB_HOST, 3, {run.simulations, CYCLE_UNITS, CYCLE_UNITS}};
    int64_t count = item_count(&weights);
    int cycles = CYCLES_A_REPEAT * (settings->repeats + 1);
    double *times = need(calloc((size_t)cycles, sizeof *times));
    /* Cycles alternate between two sets of weights, so that a stale one would show. */
    float *pool = need(calloc(2 * (size_t)count, sizeof *pool));
    for (int64_t k = 0; k < 2 * count; k++)
        pool[k] = (float)sin((double)k);

    for (int k = 0; k < cycles; k++) {
        weights.data = pool + k % 2 * count;
        double start = now();
        must(run.batch, nb.reset(run.batch, 0));
        must(run.batch, nb.set(run.batch, "syn.w", &weights));
        must(run.batch, nb.step(run.batch, run.ticks, NULL));
        get_check(&run);
        times[k] = now() - start;
    }
    json_t *figures = figures_of(&run, "cycle");
    json_object_set_new(figures, "right", json_boolean(losses_are_right(&run, weights.data)));
    put(figures, "microseconds", 1e6 * median(times + CYCLES_A_REPEAT, cycles - CYCLES_A_REPEAT));
    free(pool);
    free(times);
    end_run(&run);
    json_decref(config);
    return figures;
}

/* configure */

static int remove_entry(const char *path, const struct stat *status, int type, struct FTW *walk) {
    (void)status, (void)type, (void)walk;
    return remove(path);
}

/* The second batch shares only the cache with the first. */
static json_t *measure_configure(const Settings *settings) {
    char cache[] = "/tmp/neurobatch-bench-XXXXXX";
    if (!mkdtemp(cache))
        die("cannot make a folder in /tmp");
    json_t *config = load_workload(settings, "pyloric", 1);
    json_t *figures = need(json_pack("{ss}", "workload", "configure"));
    for (int k = 0; k < 2; k++) {
        nb_batch *batch = open_batch(settings, "pyloric", cache);
        put(figures, k ? "cached_seconds" : "cold_seconds", configure(batch, config));
        nb.finalize(batch);
    }
    nftw(cache, remove_entry, 16, FTW_DEPTH | FTW_PHYS);
    json_decref(config);
    return figures;
}

json_t *measure_workload(const Settings *settings, const char *name) {
    if (strcmp(name, "overlap") == 0)
        return measure_overlap(settings);
    if (strcmp(name, "raster") == 0)
        return measure_raster(settings);
    if (strcmp(name, "stop") == 0)
        return measure_stop(settings);
    if (strcmp(name, "cycle") == 0)
        return measure_cycle(settings);
    if (strcmp(name, "configure") == 0)
        return measure_configure(settings);
    return measure_speed(settings, name);
}
