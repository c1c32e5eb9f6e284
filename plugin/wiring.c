#include "plugin/wiring.h"

#include <inttypes.h>

/* Wirings travel so many items at a time, which spares a GPU a copy for each. */
enum { BATCH_ITEMS = 1 << 22 };

typedef struct Listing {
    Engine *engine;
    const Lists *lists;
    int64_t first, count; /* of the rows in hand */
    Arena scratch;
} Listing;

static nb_array rows_of(const Listing *listing, const Variable *table, void *data) {
    int32_t *on_device = listing->engine->arrays[table->slot];
    return (nb_array){.data = data ? data : on_device + listing->first * table->size,
                      .dtype = NB_INT32,
                      .ndim = 1,
                      .shape = {listing->count * table->size}};
}

static const uint32_t *read_bits(Listing *listing) {
    Device *device = listing->engine->device;
    const Variable *table = listing->lists->bits;
    uint32_t *bits = NEW_ARRAY(&listing->scratch, uint32_t, listing->count * table->size);
    nb_array on_host = rows_of(listing, table, bits), on_device = rows_of(listing, table, NULL);
    device->ops->read(device, &on_host, &on_device);
    return bits;
}

static void list_rows(void *context) {
    Listing *listing = context;
    const Lists *lists = listing->lists;
    Device *device = listing->engine->device;
    int64_t *most = &listing->engine->most_synapses[lists->projection->id];
    const uint32_t *bits = read_bits(listing);
    for (int64_t row = 0; row < listing->count; row++)
        *most = max64(*most, count_bits(lists, bits + row * lists->bits->size));
    if (*most > min64(lists->projection->capacity, MAX_SYNAPSES))
        return;
    int32_t *all[LIST_COUNT] = {NULL}, *rows[LIST_COUNT] = {NULL};
    for (int k = 0; k < LIST_COUNT; k++)
        if (lists->tables[k])
            all[k] = NEW_ARRAY(&listing->scratch, int32_t, listing->count * lists->tables[k]->size);
    for (int64_t row = 0; row < listing->count; row++) {
        for (int k = 0; k < LIST_COUNT; k++)
            rows[k] = all[k] ? all[k] + row * lists->tables[k]->size : NULL;
        list_bits(&listing->scratch, lists, bits + row * lists->bits->size, rows);
    }
    for (int k = 0; k < LIST_COUNT; k++)
        if (all[k]) {
            nb_array on_host = rows_of(listing, lists->tables[k], all[k]);
            nb_array on_device = rows_of(listing, lists->tables[k], NULL);
            device->ops->write(device, &on_device, &on_host);
        }
}

static void list_projection(Engine *engine, const Lists *lists) {
    int64_t rows = variable_items(lists->bits, engine->net->held) / lists->bits->size;
    int64_t together = max64(BATCH_ITEMS / (lists->bits->size + lists->projection->capacity), 1);
    for (int64_t first = 0; first < rows; first += together) {
        Listing listing = {engine, lists, first, .count = min64(together, rows - first)};
        Failure failure;
        bool is_done = attempt(&failure, list_rows, &listing);
        arena_free(&listing.scratch);
        if (!is_done)
            fail_again(&failure);
    }
}

/* A wiring that simulations share belongs to no one of them. */
static const char *neuron_at(Engine *engine, const Candidates *candidates, int64_t item) {
    const Network *net = engine->net;
    const Group *projection = candidates->projection;
    int64_t row = item / candidates->counts->size;
    const char *neuron =
        formatted(&engine->arena, "neuron %" PRId64 " of '%s'", item % candidates->counts->size,
                  end_of_degree(projection, projection->degree.is_outgoing)->name);
    if (!candidates->counts->per_simulation)
        return formatted(&engine->arena, "%s%s",
                         is_wired_apart(projection) ? "in some simulations, " : "", neuron);
    return formatted(&engine->arena, "in simulation %" PRId64 ", %s",
                     net->only ? net->only[row] : net->first + row, neuron);
}

static void check_degree(Engine *engine, const Candidates *candidates) {
    enum { AT_ONCE = 1 << 16 };
    int64_t items = variable_items(candidates->counts, engine->net->held);
    int32_t *counts = NEW_ARRAY(&engine->arena, int32_t, min64(items, AT_ONCE));
    for (int64_t first = 0; first < items; first += AT_ONCE) {
        nb_array on_host = {counts, NB_INT32, .ndim = 1, .shape = {min64(items - first, AT_ONCE)}};
        nb_array on_device = on_host;
        on_device.data = (int32_t *)engine->arrays[candidates->counts->slot] + first;
        engine->device->ops->read(engine->device, &on_host, &on_device);
        for (int64_t k = 0; k < on_host.shape[0]; k++)
            if (counts[k] < candidates->projection->degree.count)
                refuse_degree(candidates->projection, neuron_at(engine, candidates, first + k),
                              counts[k]);
    }
}

void check_degrees(Engine *engine) {
    FOR_EACH (candidates, engine->compiled->jobs.candidates)
        check_degree(engine, candidates);
}

const int64_t *list_synapses(Engine *engine, Arena *arena) {
    const Network *net = engine->net;
    int groups = net->populations.count + net->projections.count;
    int64_t *most = engine->most_synapses = NEW_ARRAY(&engine->arena, int64_t, groups);
    bool all_fit = true;
    FOR_EACH (projection, net->projections)
        most[projection->id] = has_absent_elements(projection) ? 0 : projection->size;
    FOR_EACH (lists, engine->compiled->jobs.lists) {
        const Group *projection = lists->projection;
        list_projection(engine, lists);
        if (most[projection->id] > MAX_SYNAPSES)
            refuse_synapses(projection, most[projection->id], "");
        all_fit &= most[projection->id] <= projection->capacity;
    }
    return all_fit ? NULL
                   : memcpy(NEW_ARRAY(arena, int64_t, groups), most, (size_t)groups * sizeof *most);
}
