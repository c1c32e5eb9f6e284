#include "plugin/footprint.h"

#include <inttypes.h>
#include <math.h>
#include <stdlib.h>

enum {
    /* A GPU hands out memory in these sizes. */
    SMALL_GRANULE = 512,
    LARGE_GRANULE = 2 << 20,
    /* Large enough for a copy to reach the bus's full rate, small enough to start it early. */
    MOST_BUFFER_BYTES = 32 << 20,
    MOST_BUFFER_TICKS = 1 << 14,
    ARRAYS_NAMED = 3,
};

static int64_t rounded_up(int64_t bytes, int64_t granule) {
    return size_mul(divide_up(bytes, granule), granule);
}

static int64_t allocated_bytes(const Device *device, int64_t bytes) {
    if (device->is_host)
        return bytes;
    return rounded_up(max64(bytes, 1), bytes > LARGE_GRANULE / 2 ? LARGE_GRANULE : SMALL_GRANULE);
}

static int64_t share_for(const Compiled *c, const Record *record, int64_t ticks, int64_t held) {
    Window window = record->output->window;
    int64_t samples = min64(divide_up(ticks, window.every), samples_before(window, MAX_TICKS));
    int64_t bytes = record->sample_bytes;
    if (held != c->net->held && !record->output->simulations.items)
        bytes = (int64_t)fmin(ceil((double)bytes / (double)c->net->held * (double)held), 0x1p62);
    return rounded_up(size_mul(samples, bytes), SMALL_GRANULE);
}

int64_t buffer_share(const Compiled *c, const Record *record, int64_t ticks) {
    return share_for(c, record, ticks, c->net->held);
}

static int64_t buffer_bytes(const Compiled *c, int64_t ticks, int64_t held) {
    int64_t bytes = 0;
    FOR_EACH (record, c->sinks.records)
        bytes = size_add(bytes, share_for(c, record, ticks, held));
    return bytes;
}

/* A buffer holds at least one sample of each record. */
static int64_t buffer_room(const Compiled *c, int64_t limit, int64_t held) {
    return max64(min64(MOST_BUFFER_BYTES, limit / 16), buffer_bytes(c, 1, held));
}

static int64_t array_bytes_for(const Compiled *c, const Device *device, int64_t held) {
    int64_t bytes = c->back ? array_bytes_for(c->back, device, held) : 0;
    FOR_EACH (array, c->net->arrays)
        bytes = size_add(bytes, allocated_bytes(device, own_bytes(array, held)));
    return bytes;
}

/* The CPU writes straight into frames. */
static bool needs_buffers(const Compiled *c, const Device *device) {
    return !device->is_host && c->sinks.records.count;
}

/* An upper bound, which unlike the exact figure never falls as `held` grows. */
static bool would_fit(const Compiled *c, const Device *device, int64_t limit, int64_t held) {
    int64_t buffer = needs_buffers(c, device) ? buffer_room(c, limit, held) : 0;
    int64_t buffers = buffer ? size_mul(2, allocated_bytes(device, buffer)) : 0;
    return size_add(array_bytes_for(c, device, held), buffers) <= limit;
}

static int64_t count_that_fit(const Compiled *c, const Device *device, int64_t limit) {
    int64_t fitting = 0, excessive = c->net->total + 1;
    while (excessive - fitting > 1) {
        int64_t middle = fitting + (excessive - fitting) / 2;
        *(would_fit(c, device, limit, middle) ? &fitting : &excessive) = middle;
    }
    return fitting;
}

static void plan_buffers(const Compiled *c, const Device *device, Footprint *footprint) {
    int64_t held = c->net->held, room = buffer_room(c, footprint->limit, held);
    int64_t ticks = MOST_BUFFER_TICKS;
    while (buffer_bytes(c, ticks, held) > room)
        ticks -= divide_up(ticks, 8);
    footprint->buffer_ticks = ticks;
    footprint->buffer_bytes = buffer_bytes(c, ticks, held);
    footprint->device_bytes = size_add(
        footprint->device_bytes, size_mul(2, allocated_bytes(device, footprint->buffer_bytes)));
}

Footprint plan_footprint(const Compiled *c, const Device *device, int64_t limit) {
    Footprint footprint = {.limit = limit,
                           .device_bytes = array_bytes_for(c, device, c->net->held),
                           .simulations_that_fit = count_that_fit(c, device, limit)};
    if (needs_buffers(c, device))
        plan_buffers(c, device, &footprint);
    if (footprint.device_bytes <= limit)
        footprint.simulations_that_fit = max64(footprint.simulations_that_fit, c->net->held);
    double per_tick = 0;
    FOR_EACH (record, c->sinks.records)
        per_tick += (double)record->sample_bytes / (double)record->output->window.every;
    footprint.frame_bytes_per_tick = (int64_t)fmin(ceil(per_tick), 0x1p62);
    return footprint;
}

typedef struct Consumer {
    const char *name;
    int64_t bytes;
} Consumer;

static int larger_first(const void *a, const void *b) {
    const Consumer *x = a, *y = b;
    return x->bytes != y->bytes ? compare_int64(&y->bytes, &x->bytes) : strcmp(x->name, y->name);
}

static const char *largest_arrays(const Compiled *c, const Footprint *footprint) {
    int most = c->net->arrays.count + (c->back ? c->back->net->arrays.count : 0);
    Consumer *consumers = NEW_ARRAY(c->net->arena, Consumer, most + c->sinks.records.count);
    int count = 0;
    for (const Compiled *way = c; way; way = way->back)
        FOR_EACH (array, way->net->arrays)
            consumers[count++] = (Consumer){array->name, own_bytes(array, c->net->held)};
    FOR_EACH (record, c->sinks.records)
        consumers[count++] = (Consumer){
            record->output->name, size_mul(2, buffer_share(c, record, footprint->buffer_ticks))};
    qsort(consumers, (size_t)count, sizeof *consumers, larger_first);
    Text text = {.arena = c->net->arena};
    for (int k = 0; k < min64(count, ARRAYS_NAMED); k++)
        text_add(&text, "%s'%.200s' (%s)", k ? ", " : "", consumers[k].name,
                 bytes_text(c->net->arena, consumers[k].bytes));
    return text_string(&text);
}

const char *excess_text(const Compiled *c, const Footprint *footprint) {
    Arena *arena = c->net->arena;
    const char *mend =
        footprint->simulations_that_fit
            ? "hold that many at a time with 'slice', as `neurobatch run` does, or raise the limit"
            : "make the network or its data smaller, or raise the limit";
    return formatted(
        arena,
        "/batch: %" PRId64 " simulations need %s (%" PRId64 " bytes) of memory, but the "
        "limit is %s (%" PRId64 " bytes, memory_limit). The largest arrays are %s. %" PRId64
        " simulations would fit; %s",
        c->net->held, bytes_text(arena, footprint->device_bytes), footprint->device_bytes,
        bytes_text(arena, footprint->limit), footprint->limit, largest_arrays(c, footprint),
        footprint->simulations_that_fit, mend);
}
