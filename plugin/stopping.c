#include "plugin/stopping.h"

#include "plugin/jobs.h"

#include <inttypes.h>
#include <math.h>

static int64_t order_length(const Engine *engine) {
    const Variable *order = engine->compiled->order;
    return order ? variable_items(order, engine->net->held) : engine->net->held;
}

/* The simulations of a block share their matrices, so each set of them fills whole blocks. */
static void fill_block(Roster *roster, int64_t block_simulations) {
    for (int32_t last = roster->order[roster->entries - 1]; roster->entries % block_simulations;)
        roster->order[roster->entries++] = ~last;
}

static void list_running(Engine *engine) {
    const Compiled *c = engine->compiled;
    Roster *roster = &engine->roster;
    const int32_t *all = c->order->data, *matrix = c->matrix_rows ? c->matrix_rows->data : NULL;
    int64_t length = order_length(engine);
    roster->entries = 0;
    for (int64_t k = 0; k < length; k++) {
        int32_t own = all ? all[k] : (int32_t)k;
        if (own < 0 || (roster->stopped && !isnan(roster->stop_ticks[own])))
            continue;
        if (matrix && roster->entries && matrix[own] != matrix[roster->order[roster->entries - 1]])
            fill_block(roster, c->block_simulations);
        roster->order[roster->entries++] = own;
    }
    nb_array on_device = flat_array(engine, c->order);
    on_device.shape[0] = roster->entries;
    nb_array listed = on_device;
    listed.data = roster->order;
    engine->device->ops->write(engine->device, &on_device, &listed);
}

void start_roster(Engine *engine) {
    Roster *roster = &engine->roster;
    int64_t held = engine->net->held;
    roster->entries = order_length(engine);
    if (!engine->net->stop.when)
        return;
    if (held > INT32_MAX)
        fail(NB_NO_MEMORY,
             "/stop: %" PRId64 " simulations are held, but the limit beside 'stop' is %d; hold "
             "fewer at a time with 'slice'",
             held, INT32_MAX);
    roster->stop_ticks = NEW_ARRAY(&engine->arena, double, held);
    roster->order = NEW_ARRAY(&engine->arena, int32_t, order_length(engine));
    list_running(engine);
}

void run_all_again(Engine *engine) {
    if (!engine->roster.stopped)
        return;
    engine->roster.stopped = 0;
    list_running(engine);
}

static void fetch(Engine *engine, const Variable *array, void *into) {
    nb_array on_device = flat_array(engine, array), on_host = on_device;
    on_host.data = into;
    engine->device->ops->read(engine->device, &on_host, &on_device);
}

static int64_t count_stopped(Engine *engine) {
    fetch(engine, engine->compiled->sinks.stop_ticks, engine->roster.stop_ticks);
    int64_t count = 0;
    for (int64_t k = 0; k < engine->net->held; k++)
        count += !isnan(engine->roster.stop_ticks[k]);
    return count;
}

/* The samples that a simulation gathered last would be added to its moments again and again. */
static void leave_out(Engine *engine, int64_t stopped) {
    engine->roster.stopped = stopped;
    list_running(engine);
    FOR_EACH (gather, engine->compiled->sinks.gathers)
        engine->device->ops->zero(engine->device, engine->arrays[gather->samples->slot],
                                  variable_bytes(gather->samples, engine->net->held));
}

void reload_roster(Engine *engine) {
    if (engine->net->stop.when)
        leave_out(engine, count_stopped(engine));
}

int64_t ticks_until_stop_test(const Engine *engine, int64_t tick) {
    Stop stop = engine->net->stop;
    return stop.when && engine->roster.entries ? stop.every - tick % stop.every : MAX_TICKS;
}

void stop_those_that_pass(Engine *engine, int64_t tick, int64_t run) {
    if (ticks_until_stop_test(engine, tick - 1) != 1)
        return;
    run_stop_test(engine, tick, run);
    double last_stop = 0;
    fetch(engine, engine->compiled->sinks.last_stop, &last_stop);
    if (last_stop != (double)tick) /* if it is, an earlier run may have left it so */
        return;
    int64_t stopped = count_stopped(engine);
    if (stopped != engine->roster.stopped)
        leave_out(engine, stopped);
}

void note_stops(const Engine *engine, nb_frame *frame) {
    const Sinks *sinks = &engine->compiled->sinks;
    frame->has_stops = engine->roster.stopped;
    for (int k = 0; frame->has_stops && k < sinks->records.count; k++) {
        Selection kept = sinks->records.items[k]->output->simulations;
        double *stop_ticks = frame->parts[k].stop_ticks;
        for (int64_t row = 0; stop_ticks && row < kept.count; row++)
            stop_ticks[row] =
                engine->roster
                    .stop_ticks[kept.items ? held_position(engine->net, kept.items[row]) : row];
    }
}
