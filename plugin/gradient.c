#include "plugin/gradient.h"

#include "plugin/jobs.h"
#include "plugin/launch.h"
#include "plugin/tape.h"

#include <math.h>

/* Snapshots are numbered from 0. */
enum { AT_TICK_ZERO = -1, PRESENT = 0 };

static void take_snapshot(Engine *engine, int snapshot) {
    copy_snapshot(engine, snapshot, true);
}

static void restore(Engine *engine, int snapshot) {
    if (snapshot != AT_TICK_ZERO) {
        copy_snapshot(engine, snapshot, false);
        return;
    }
    run_jobs(engine, engine->compiled->jobs.initials);
    copy_starts(engine, false);
}

static void replay(Engine *engine, int64_t tick, int64_t stop, int64_t tape_start) {
    Stretch stretch = {engine, tick, stop, engine->run, true, tape_start};
    while (stretch.tick < stop)
        launch_next(&stretch, NULL);
}

/* The ticks that the way back goes through are those before this. */
static int64_t end_of_run(const Engine *engine) {
    return engine->tick + engine->compiled->tape->samples_end;
}

/* Tapes overlap by their margin. */
static int64_t start_of(const Engine *engine, int64_t stretch) {
    const Tape *tape = engine->compiled->tape;
    return stretch * (tape->rows - tape->margin);
}

static int64_t stop_of(const Engine *engine, int64_t stretch) {
    return min64(start_of(engine, stretch) + engine->compiled->tape->rows, end_of_run(engine));
}

static void go_back_through(Engine *engine, int64_t stretch) {
    Engine *back = engine->back;
    int64_t start = start_of(engine, stretch);
    int64_t first = stretch ? start + engine->compiled->tape->margin : 0;
    int64_t period = engine->compiled->tape->product_ticks;
    for (int64_t stop = stop_of(engine, stretch); stop > first;) {
        int64_t pause = period ? (stop - 1) / period * period : -1;
        Launch launch;
        size_t bytes = start_arguments(back, &launch, stop - 1, engine->run);
        update_timing(&back->timing, false);
        launch.ticks = (int)fmin(fmin(ticks_for_a_launch(&back->timing), MAX_LAUNCH_TICKS),
                                 (double)(stop - max64(first, pause)));
        launch.first_item = launch.tick - start;
        launch.items = engine->tick;
        launch.ordered = back->roster.entries;
        bool is_timed = start_timing(&back->timing, launch.ticks);
        back->device->ops->launch(back->device, back->step,
                                  divide_up(launch.ordered, back->compiled->block_simulations),
                                  &launch, bytes);
        if (is_timed)
            stop_timing(&back->timing, launch.ticks, false);
        stop -= launch.ticks;
        if (stop == pause)
            run_jobs(back, back->compiled->jobs.outer_products);
    }
}

static void replay_and_go_back(Engine *engine, int64_t stretch) {
    int64_t start = start_of(engine, stretch);
    replay(engine, start, stop_of(engine, stretch), start);
    go_back_through(engine, stretch);
}

/* Griewank's binomial rule: with s states saved, (s + r)! / (s! r!) stretches can be gone back
 * through while none is skipped over more than r times. Gives how many to put behind the next. */
static int64_t later_part(int64_t stretches, int saved) {
    double all = 1, later = 1;
    for (int repeats = 1; all < (double)stretches; repeats++) {
        all = all * (saved + repeats) / repeats;
        later = later * (saved - 1 + repeats) / repeats;
    }
    return (int64_t)fmin(round(later), (double)stretches - 1);
}

/* `snapshot` has the state at the start of the stretch `first`, and those after `used` are free. */
static void go_back_from(Engine *engine, int64_t first, int64_t stop, int snapshot, int used) {
    while (stop - first > 1) {
        int64_t middle =
            stop - later_part(stop - first, engine->compiled->tape->snapshot_count - used);
        restore(engine, snapshot);
        replay(engine, start_of(engine, first), start_of(engine, middle), MAX_TICKS);
        if (stop - middle == 1) {
            replay_and_go_back(engine, middle);
        } else {
            take_snapshot(engine, used + 1);
            go_back_from(engine, middle, stop, used + 1, used + 1);
        }
        stop = middle;
    }
    restore(engine, snapshot);
    replay_and_go_back(engine, first);
}

/* Either way the tape ends up with the first ticks, which later steps go on from. */
static void go_back(Engine *engine) {
    const Tape *tape = engine->compiled->tape;
    int64_t end = end_of_run(engine);
    bool is_on_tape = end <= tape->rows && !engine->lacks_tape;
    if (is_on_tape && end == engine->tick) {
        go_back_through(engine, 0);
        return;
    }
    take_snapshot(engine, PRESENT);
    if (is_on_tape) {
        replay(engine, engine->tick, end, 0);
        go_back_through(engine, 0);
    } else {
        int64_t stretches = divide_up(max64(end - tape->margin, 1), tape->rows - tape->margin);
        go_back_from(engine, 0, stretches, AT_TICK_ZERO, PRESENT);
    }
    restore(engine, PRESENT);
    engine->lacks_tape = false;
}

static void start_way_back(Engine *engine) {
    Engine *back = engine->back;
    back->tick = engine->tick;
    back->run = engine->run;
    FOR_EACH (array, back->net->arrays) {
        const Variable *lender = array->lender;
        back->slots[array->slot].is_set = lender && engine->slots[lender->slot].is_set;
        if (lender && lender->kind == KIND_MEASURE)
            work_out_in_place(engine, lender);
        else if (!lender && array->kind == KIND_WORKSPACE && !array->value)
            back->device->ops->zero(back->device, back->arrays[array->slot],
                                    own_bytes(array, back->net->held));
    }
    update_pins(back);
    run_jobs_in_turn(back, back->compiled->jobs.parameters);
    run_jobs(back, back->compiled->jobs.initials);
}

static void differentiate_run(void *context) {
    Engine *engine = context;
    settle(engine);
    if (!engine->tick)
        copy_starts(engine, true);
    start_way_back(engine);
    if (engine->compiled->tape->is_needed)
        go_back(engine);
    run_jobs_in_turn(engine->back, engine->back->compiled->jobs.views);
}

void work_out_gradients(nb_batch *batch, const char *name) {
    Engine *engine = batch->engine;
    Failure failure;
    if (engine->is_disturbed)
        fail(NB_WRONG_STATE,
             "nb_get: '%s' is a slope by the values at tick 0, but an array has been set since; "
             "call nb_reset, and set arrays before the first step",
             name);
    if (!engine->has_gradients && !attempt(&failure, differentiate_run, engine))
        note_failure(batch->runtime, &failure); /* the present state may be lost */
    repeat_failure(batch->runtime);
    engine->has_gradients = true;
}

/* The device holds the flag too, so that checkpoints do. */
static void move_flag(Engine *engine, bool to_device) {
    Device *device = engine->device;
    int32_t flag = engine->is_disturbed;
    nb_array on_device = flat_array(engine, engine->compiled->tape->is_disturbed),
             on_host = on_device;
    on_host.data = &flag;
    if (to_device)
        device->ops->write(device, &on_device, &on_host);
    else
        device->ops->read(device, &on_host, &on_device);
    engine->is_disturbed = flag;
}

void note_set_for_gradients(Engine *engine, const Variable *array) {
    engine->has_gradients = false;
    if (!engine->back || !engine->tick || array->kind == KIND_WEIGHT || engine->is_disturbed)
        return;
    engine->is_disturbed = true;
    move_flag(engine, true);
}

void resume_gradients(Engine *engine) {
    engine->lacks_tape = engine->tick > 0;
    if (engine->back)
        move_flag(engine, false);
}
