/* `neurobatch run`: slice after slice into one store, with checkpoints on the way. */
#include "checkpoint.h"
#include "commands.h"
#include "copies.h"
#include "csv.h"
#include "damage.h"
#include "signals.h"
#include "slice.h"
#include "spikes.h"
#include "spool.h"
#include "summary.h"
#include "text.h"

#include <math.h>

/* By default, a state that is slow to save is saved less often. */
enum { WORK_PER_CHECKPOINT = 10 };

typedef struct Run {
    Request request;
    Store store;
    Position position;
    Slice slice;
    int64_t slice_length;
    double last_checkpoint, interval; /* in seconds */
    json_t *warnings;                 /* those that have been printed */
    Effort effort;
} Run;

static double fraction_done(const Run *run) {
    Range slice = run->position.slice;
    double part = (double)run->position.tick / (double)max64(run->request.ticks, 1);
    return ((double)slice.first + part * (double)(slice.stop - slice.first)) /
           (double)run->request.count;
}

static void open_next_slice(Run *run) {
    int64_t first = run->position.slice.first;
    for (;; run->slice_length = divide_up(run->slice_length, 2)) {
        run->position.slice.stop = min64(first + run->slice_length, run->request.count);
        if (open_slice(&run->slice, &run->request, &run->store, run->position.slice))
            break;
    }
    run->position.tick = 0;
}

static bool reopen_saved_slice(Run *run) {
    if (!run->position.tick || run->position.slice.first == run->position.slice.stop)
        return false;
    if (!open_slice(&run->slice, &run->request, &run->store, run->position.slice)) {
        warn("the checkpoint's simulations no longer fit in memory, so they start again");
        return false;
    }
    if (!load_checkpoint(&run->store, &run->position, run->slice.batch)) {
        close_slice(&run->slice);
        return false;
    }
    run->slice.tick = run->position.tick;
    return true;
}

/* To the start of the checkpoint's slice, or to the simulation `first` if that is earlier. */
static void go_back(Run *run, int64_t first) {
    Position *position = &run->position;
    /* Saved first, so that no checkpoint is left that counts on the spikes that are cut. */
    position->tick = 0;
    save_checkpoint(&run->store, position, NULL);
    rewind_spools(&run->store, position->spools_before_slice);
    if (first >= position->slice.first)
        return;
    drop_spikes_from(&run->store, simulation_at(&run->request, first));
    json_decref(position->spools_before_slice);
    *position = (Position){{first, first}, 0, mark_spools(&run->store)};
    save_checkpoint(&run->store, position, NULL);
}

static void resume(Run *run) {
    adopt_store(&run->store, false);
    tidy_store(&run->store);
    make_copies(&run->request, run->store.path, run->store.work);
    int64_t first_lost = clear_damage(&run->store, &run->request, &run->position);
    if (first_lost < run->request.count || !reopen_saved_slice(run))
        go_back(run, first_lost);
    catch_signals();
    continue_store(&run->store);
    if (!run->request.options->quiet)
        note("resuming %s at %d%%", run->store.path, (int)(100 * fraction_done(run)));
}

/* The old result goes only once the library has compiled and allocated the new one. */
static void begin(Run *run) {
    open_next_slice(run);
    choose_chunks(&run->store.dataset, run->slice.description);
    catch_signals();
    remove_old_csv(&run->request);
    create_store(&run->store, &run->request);
    run->position.spools_before_slice = mark_spools(&run->store);
}

static void checkpoint_if_due(Run *run) {
    bool must_stop = is_asked_to_stop();
    if (!must_stop && !(run->interval > 0 && seconds_now() - run->last_checkpoint >= run->interval))
        return;
    settle_slice(&run->slice);
    double start = seconds_now();
    save_checkpoint(&run->store, &run->position, run->slice.batch);
    run->last_checkpoint = seconds_now();
    if (!run->request.options->is_interval_given)
        run->interval = fmax(run->request.options->checkpoint_seconds,
                             WORK_PER_CHECKPOINT * (run->last_checkpoint - start));
    if (must_stop)
        fail("stopped by a signal at %d%%, with a checkpoint", (int)(100 * fraction_done(run)));
}

static void run_slice(Run *run) {
    Slice *slice = &run->slice;
    Range range = slice->range;
    print_warnings(slice->description, run->warnings);
    run->effort.slices++;
    run->effort.ticks +=
        (double)(range.stop - range.first) * (double)(run->request.ticks - slice->tick);
    fetch_arrays(slice, SWEPT);
    fetch_arrays(slice, DRAWN);
    while (slice->tick < run->request.ticks) {
        advance_slice(slice);
        run->position.tick = slice->tick;
        show_bar(fraction_done(run));
        checkpoint_if_due(run);
    }
    settle_slice(slice);
    for (ArrayKind kind = MEASURE; kind <= STATUS; kind++)
        fetch_arrays(slice, kind);
    close_slice(slice);
    json_decref(run->position.spools_before_slice);
    run->position = (Position){{range.stop, range.stop}, 0, mark_spools(&run->store)};
}

static void run_slices(Run *run) {
    if (!run->request.options->quiet || speaks_json())
        start_bar(fraction_done(run));
    double start = run->last_checkpoint = seconds_now();
    while (run->position.slice.first < run->request.count) {
        if (!run->slice.batch) {
            checkpoint_if_due(run);
            open_next_slice(run);
        }
        run_slice(run);
    }
    run->effort.running_seconds = seconds_now() - start;
}

static void finish_store(Run *run) {
    run->slice_length = slice_length(&run->request, &run->store.dataset);
    if (run->store.found == FOUND_UNFINISHED &&
        read_position(&run->store, &run->request, &run->position))
        resume(run);
    else
        begin(run);
    run_slices(run);
    /* Merging the spikes takes time and room, and a failure there should cost no simulation. */
    if (array_of_kind(&run->store.dataset, SPIKES))
        save_checkpoint(&run->store, &run->position, NULL);
    write_spikes(&run->store);
    sync_store(&run->store);
    check_written(&run->store);
    complete_store(&run->store);
    clear_bar();
    release_signals();
}

void run_command(const Options *options) {
    double start = seconds_now();
    Run run = {.request = read_request(options),
               .interval = options->checkpoint_seconds,
               .warnings = json_object()};
    if (run.request.ticks < 0)
        refuse("%s has no \"duration\"; add one, or give --duration", run.request.name);
    run.store = inspect_store(&run.request);
    check_csv_path(&run.request, run.store.found);
    bool was_complete = run.store.found == FOUND_COMPLETE;
    if (was_complete) {
        adopt_store(&run.store, options->csv != NULL);
        check_stored(&run.store);
        remove_work(&run.store);
        if (!options->quiet)
            note("%s is complete already", run.store.path);
    } else {
        finish_store(&run);
    }
    if (options->csv)
        write_csv(&run.request, &run.store.dataset);
    run.effort.seconds = seconds_now() - start;
    if (!was_complete && !speaks_json())
        summarize(&run.request, &run.store.dataset, run.effort);
    json_decref(run.position.spools_before_slice);
    json_decref(run.warnings);
    close_store(&run.store);
    free_request(&run.request);
}
