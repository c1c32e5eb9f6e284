/* nb_save and nb_load. doc/checkpoints.md has the format, which later releases must read. */
#include "core/base/convert.h"
#include "core/base/crc.h"
#include "plugin/batch.h"
#include "plugin/gradient.h"
#include "plugin/jobs.h"
#include "plugin/staging.h"
#include "plugin/stopping.h"

#include <inttypes.h>
#include <math.h>

_Static_assert(__BYTE_ORDER__ == __ORDER_LITTLE_ENDIAN__, "checkpoints are little-endian");

enum { FORMAT = 2, ALIGNMENT = 8, WORD_BITS = 32, SET_BY_HOST = 1, PACKED = 2 };
static const char MAGIC[8] = "NBCKPT\r\n";

typedef struct Header {
    char magic[sizeof MAGIC];
    uint32_t format, arrays;
    int64_t size, tick, run;
    unsigned char digest[DIGEST_BYTES];
} Header;

/* The name and the items follow, each padded with zeros. */
typedef struct ArrayHeader {
    uint32_t name_bytes;
    uint16_t dtype, flags;
    int64_t items;
} ArrayHeader;

typedef uint32_t Checksum;

static int64_t padded(int64_t bytes) {
    return divide_up(bytes, ALIGNMENT) * ALIGNMENT;
}

static int64_t items_offset(const Variable *array) {
    return (int64_t)sizeof(ArrayHeader) + padded((int64_t)strlen(array->name));
}

static int64_t entry_bytes(const Engine *engine, const Variable *array) {
    return items_offset(array) + padded(variable_bytes(array, engine->net->held));
}

int64_t checkpoint_size(const Engine *engine) {
    int64_t size = sizeof(Header) + sizeof(Checksum);
    FOR_EACH (array, engine->net->arrays)
        size += is_saved(array) ? entry_bytes(engine, array) : 0;
    return size;
}

static void save_array(Engine *engine, const Variable *array, char *at) {
    nb_array items = flat_array(engine, array);
    ArrayHeader header = {(uint32_t)strlen(array->name), (uint16_t)items.dtype,
                          (engine->slots[array->slot].is_set ? SET_BY_HOST : 0) |
                              (array->is_packed ? PACKED : 0),
                          items.shape[0]};
    int64_t bytes = array_bytes(&items);
    memset(at, 0, (size_t)items_offset(array));
    memcpy(at, &header, sizeof header);
    memcpy(at + sizeof header, array->name, header.name_bytes);
    items.data = at + items_offset(array);
    read_stored(engine, array, &items);
    memset((char *)items.data + bytes, 0, (size_t)(padded(bytes) - bytes));
}

void batch_save(nb_batch *batch, void *buffer, int64_t capacity) {
    Engine *engine = batch->engine;
    Header header = {.format = FORMAT,
                     .size = checkpoint_size(engine),
                     .tick = engine->tick,
                     .run = engine->run};
    if (capacity < header.size)
        refuse("nb_save",
               "the capacity is %" PRId64 " bytes, but the checkpoint has %" PRId64
               "; a NULL buffer asks for the size",
               capacity, header.size);
    queue_finish(batch->queue);
    char *at = (char *)buffer + sizeof header;
    FOR_EACH (array, engine->net->arrays)
        if (is_saved(array)) {
            save_array(engine, array, at);
            at += entry_bytes(engine, array);
            header.arrays++;
        }
    memcpy(header.magic, MAGIC, sizeof MAGIC);
    memcpy(header.digest, engine->net->digest, DIGEST_BYTES);
    memcpy(buffer, &header, sizeof header);
    Checksum checksum = crc32_of(buffer, (size_t)header.size - sizeof checksum);
    memcpy(at, &checksum, sizeof checksum);
}

/* Every format starts with the magic, its number and the size, and ends with the checksum. */
static Header check_envelope(const char *bytes, int64_t size) {
    Header header;
    Checksum checksum = 0;
    if (size < (int64_t)(sizeof header + sizeof checksum))
        refuse("nb_load", "%" PRId64 " bytes are too short for a checkpoint", size);
    memcpy(&header, bytes, sizeof header);
    if (memcmp(header.magic, MAGIC, sizeof MAGIC) != 0)
        refuse("nb_load", "this is no checkpoint: it does not start as nb_save's do");
    if (header.size != size)
        refuse("nb_load",
               "the checkpoint should have %" PRId64 " bytes, but %" PRId64 " were given; it is %s",
               header.size, size,
               size < header.size ? "cut short" : "altered, or followed by more");
    memcpy(&checksum, bytes + size - sizeof checksum, sizeof checksum);
    if (checksum != crc32_of(bytes, (size_t)size - sizeof checksum))
        refuse("nb_load", "the checkpoint's checksum is wrong: it was altered or damaged");
    if (header.format < 1 || header.format > FORMAT)
        fail(NB_WRONG_VERSION,
             "nb_load: checkpoint format %" PRIu32
             " is unknown; this release reads formats 1 to %d, so "
             "use a later one",
             header.format, FORMAT);
    return header;
}

static _Noreturn void refuse_damage(const char *what) {
    refuse("nb_load", "the checkpoint was altered: '%.200s' is not as nb_save writes it", what);
}

/* An array in a checkpoint. */
typedef struct Stored {
    ArrayHeader header;
    const char *items;
} Stored;

/* Arrays are found by name, so their order may change between releases. */
static Map index_entries(Arena *scratch, const char *bytes, const Header *header) {
    Map entries = {.arena = scratch, .by_text = true};
    const char *at = bytes + sizeof *header, *end = bytes + header->size - sizeof(Checksum);
    for (uint32_t k = 0; k < header->arrays; k++) {
        Stored *stored = NEW(scratch, Stored);
        if (end - at < (int64_t)sizeof stored->header)
            refuse_damage("the list of arrays");
        memcpy(&stored->header, at, sizeof stored->header);
        at += sizeof stored->header;
        ArrayHeader entry = stored->header;
        if (entry.dtype < NB_FLOAT32 || entry.dtype > NB_INT64 || entry.items < 0 ||
            entry.items > end - at ||
            padded(entry.name_bytes) + padded(entry.items * dtype_size(entry.dtype)) > end - at)
            refuse_damage("the list of arrays");
        map_put(&entries, formatted(scratch, "%.*s", (int)min64(entry.name_bytes, INT32_MAX), at),
                stored);
        stored->items = at + padded(entry.name_bytes);
        at = stored->items + padded(entry.items * dtype_size(entry.dtype));
    }
    return entries;
}

static Stored *unknown_items(Arena *scratch, const Engine *engine, const Variable *array) {
    int64_t count = variable_items(array, engine->net->held);
    double *items = NEW_ARRAY(scratch, double, count);
    for (int64_t k = 0; k < count; k++)
        items[k] = NAN;
    Stored *stored = NEW(scratch, Stored);
    *stored = (Stored){{.dtype = NB_FLOAT64, .items = count}, (const char *)items};
    return stored;
}

static void rename_from_format_1(const Engine *engine, Map *entries) {
    FOR_EACH (array, engine->net->arrays) {
        if (array->may_be_unsaved)
            map_put(entries, array->name, unknown_items(entries->arena, engine, array));
        const char *former = map_get(&engine->format_1_names, array->name);
        if (former && map_get(entries, former))
            map_put(entries, array->name, map_get(entries, former));
    }
}

/* A spike of a neuron that does not exist would send delivery out of bounds. */
static void check_spike_ring(const Group *population, const Variable *ring, const Stored *stored) {
    int64_t words = divide_up(population->size, WORD_BITS), used = population->size % WORD_BITS;
    for (int64_t w = words - 1; used && w < stored->header.items; w += words) {
        uint32_t word = 0;
        memcpy(&word, stored->items + w * (int64_t)sizeof word, sizeof word);
        if (word >> used)
            refuse_damage(ring->name);
    }
}

static int64_t row_count(const Engine *engine, const Variable *array) {
    return array->per_simulation ? engine->net->held : 1;
}

/* A packed array's rows have spare room, of which another build may plan more or less. */
static bool fits(const Engine *engine, const Variable *array, const ArrayHeader *header) {
    int64_t rows = row_count(engine, array);
    if (header->dtype != dtype_of(array->type))
        return false;
    if (header->flags & PACKED)
        return array->is_packed && header->items % rows == 0 &&
               header->items / rows >= engine->most_synapses[array->group->id];
    return header->items == (array->is_packed ? rows * array->group->size
                                              : variable_items(array, engine->net->held));
}

static bool is_written_by(const Jobs *jobs, JobRange range, const Variable *array) {
    for (int k = range.first; k < range.stop; k++)
        FOR_EACH (written, jobs->list.items[k]->writes)
            if (written == array)
                return true;
    return false;
}

/* Format 1 has no lazy synapses, and so none of their hidden arrays. */
static bool is_expected(const Engine *engine, const Variable *array, uint32_t format) {
    const Jobs *jobs = &engine->compiled->jobs;
    return is_saved(array) && (format > 1 || !(is_written_by(jobs, jobs->stamps, array) ||
                                               is_written_by(jobs, jobs->totals, array)));
}

static void check_entries(const Engine *engine, const Map *entries, uint32_t format) {
    FOR_EACH (array, engine->net->arrays) {
        const Stored *stored = map_get(entries, array->name);
        if (is_expected(engine, array, format) && !(stored && fits(engine, array, &stored->header)))
            refuse_damage(array->name);
    }
    FOR_EACH (population, engine->net->populations) {
        const Variable *ring = engine->compiled->spike_rings[population->id];
        if (ring && is_saved(ring))
            check_spike_ring(population, ring, map_get(entries, ring->name));
    }
}

static void load_rows(Engine *engine, const Variable *array, nb_array items) {
    int64_t rows = row_count(engine, array), length = items.shape[0] / rows;
    items.shape[0] = min64(length, array->size);
    for (int64_t row = 0; row < rows; row++) {
        write_stored(engine, array, row * array->size, &items);
        items.data = (char *)items.data + length * dtype_size(items.dtype);
    }
}

static void load_array(Engine *engine, const Variable *array, const Stored *stored) {
    nb_array items = flat_array(engine, array);
    items.data = (void *)stored->items;
    items.shape[0] = stored->header.items;
    if (array->is_packed && !(stored->header.flags & PACKED))
        write_array(engine, array, &items, &items);
    else if (items.shape[0] == variable_items(array, engine->net->held))
        write_stored(engine, array, 0, &items);
    else
        load_rows(engine, array, items);
    engine->slots[array->slot].is_set = stored->header.flags & SET_BY_HOST;
    engine->slots[array->slot].is_changed = false;
}

typedef struct Loading {
    Engine *engine;
    const Header *header;
    const Map *entries;
} Loading;

static void load_arrays(void *context) {
    const Loading *loading = context;
    Engine *engine = loading->engine;
    FOR_EACH (array, engine->net->arrays)
        if (is_expected(engine, array, loading->header->format))
            load_array(engine, array, map_get(loading->entries, array->name));
    engine->tick = loading->header->tick;
    engine->run = loading->header->run;
    reload_roster(engine);
    resume_from_load(engine, loading->header->format == 1);
    resume_gradients(engine);
}

void batch_load(nb_batch *batch, const void *buffer, int64_t size) {
    Engine *engine = batch->engine;
    Header header = check_envelope(buffer, size);
    if (memcmp(header.digest, engine->net->digest, DIGEST_BYTES) != 0)
        refuse("nb_load", "the checkpoint is of another configuration; configure the one that was "
                          "saved, with the same slice and the same numbers in its files");
    if (header.tick < 0 || header.tick > LAST_EXACT_TICK)
        refuse_damage("tick");
    Map entries = index_entries(&batch->scratch, buffer, &header);
    if (header.format == 1)
        rename_from_format_1(engine, &entries);
    check_entries(engine, &entries, header.format);

    Failure failure;
    queue_abandon(batch->queue);
    queue_finish(batch->queue);
    if (!attempt(&failure, load_arrays, &(Loading){engine, &header, &entries}))
        note_failure(batch->runtime, &failure);
    repeat_failure(batch->runtime);
}
