#include "plugin/tape.h"

#include <inttypes.h>

enum {
    FEWEST_ROWS = 8,
    ROWS_WITHOUT_DURATION = 1 << 12,
    MOST_HOST_BYTES = 1 << 30, /* on the CPU, a replay costs about as much as a longer tape */
    FEWEST_SNAPSHOTS = 4,
    MOST_SNAPSHOTS = 64,
    WORD_BYTES = sizeof(int32_t),
};

/* The copies of the initial states have no formula, and never change while running. */
static bool is_in_snapshot(const Variable *array) {
    return is_saved(array) && !is_read_only(array) && array->value && array->per_simulation;
}

static int64_t snapshot_bytes(const Network *net, int64_t simulations) {
    int64_t bytes = 0;
    FOR_EACH (array, net->arrays)
        bytes = size_add(bytes, is_in_snapshot(array) ? variable_bytes(array, simulations) : 0);
    return bytes;
}

static void resize(const Compiled *c, int64_t rows, int64_t snapshots) {
    Tape *tape = c->tape;
    FOR_EACH (column, tape->columns)
        column->size = column->size / tape->rows * rows;
    FOR_EACH (array, c->back->net->arrays)
        array->size = array->lender ? array->lender->size : array->size;
    tape->rows = rows;
    tape->snapshot_count = (int)snapshots;
    tape->snapshots->size = size_mul(snapshots, snapshot_bytes(c->net, 1) / WORD_BYTES);
}

/* The length of the tape is in the kernels' source, so it must not follow the free memory closely.
 */
static int64_t power_of_two_within(int64_t most) {
    int64_t power = 1;
    while (2 * power <= most)
        power *= 2;
    return power;
}

Footprint plan_tape(const Compiled *c, const Device *device, int64_t limit) {
    if (!c->tape->is_needed)
        return plan_footprint(c, device, limit);
    const Network *net = c->net;
    int64_t row_bytes = 1, most_rows = INT32_MAX, fewest = 2 * c->tape->margin + FEWEST_ROWS;
    FOR_EACH (column, c->tape->columns) {
        row_bytes = size_add(row_bytes, variable_bytes(column, net->held));
        most_rows = min64(most_rows, INT32_MAX / column->size);
    }
    if (most_rows < fewest)
        refuse("/gradient",
               "the way back needs %" PRId64 " ticks of a group's values at a time, but the limit "
               "for its size is %" PRId64 "; shorten the delays, or make the group smaller",
               fewest, most_rows);
    resize(c, fewest, FEWEST_SNAPSHOTS);
    Footprint least = plan_footprint(c, device, limit);

    /* The rest is left for frames, and for the rounding of allocations. */
    int64_t spare = max64(limit - least.device_bytes, 0);
    int64_t room = device->is_host ? min64(spare / 2, MOST_HOST_BYTES) : spare / 2;
    most_rows = min64(most_rows, room / row_bytes);
    int64_t wanted = net->duration < 0 ? ROWS_WITHOUT_DURATION : net->duration + 1;
    int64_t rows = max64(wanted <= most_rows ? wanted : power_of_two_within(most_rows), fewest);
    int64_t snapshots = min64(spare / 4 / snapshot_bytes(net, net->held), MOST_SNAPSHOTS);
    snapshots =
        net->duration < 0 ? snapshots : min64(snapshots, wanted / (rows - c->tape->margin) + 1);
    resize(c, rows, max64(snapshots, FEWEST_SNAPSHOTS));
    Footprint footprint = plan_footprint(c, device, limit);
    footprint.simulations_that_fit = least.simulations_that_fit;
    if (footprint.device_bytes <= limit)
        return footprint;
    resize(c, fewest, FEWEST_SNAPSHOTS);
    return least;
}

static void copy_array(Engine *engine, const Variable *array, void *store, bool is_saving) {
    void *running = engine->arrays[array->slot];
    engine->device->ops->copy(engine->device, is_saving ? store : running,
                              is_saving ? running : store,
                              variable_bytes(array, engine->net->held));
}

void copy_snapshot(Engine *engine, int snapshot, bool is_saving) {
    const Network *net = engine->net;
    char *store = engine->arrays[engine->compiled->tape->snapshots->slot];
    store += snapshot * snapshot_bytes(net, net->held);
    FOR_EACH (array, net->arrays)
        if (is_in_snapshot(array)) {
            copy_array(engine, array, store, is_saving);
            store += variable_bytes(array, net->held);
        }
}

void copy_starts(Engine *engine, bool is_saving) {
    FOR_EACH (start, engine->compiled->tape->starts)
        copy_array(engine, start->state, engine->arrays[start->copy->slot], is_saving);
}
