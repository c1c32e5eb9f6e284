#include "core/schedule/lists.h"

enum { WORD_BITS = 32 };

/* A stable counting sort of `order`, NULL for 0, 1, 2, ..., by the synapses' keys. `starts`, with
 * room for key_count + 1 zeros, gets where each key starts. Either result may be NULL. */
static void sort_by(Arena *arena, const int32_t *keys, int64_t key_count, const int32_t *order,
                    int64_t count, int32_t *sorted, int32_t *starts) {
    int32_t *next = NEW_ARRAY(arena, int32_t, key_count + 1);
    for (int64_t k = 0; k < count; k++)
        next[keys[k] + 1]++;
    for (int64_t key = 0; key < key_count; key++)
        next[key + 1] += next[key];
    if (starts)
        memcpy(starts, next, (size_t)(key_count + 1) * sizeof *next);
    for (int32_t k = 0; sorted && k < count; k++) {
        int32_t synapse = order ? order[k] : k;
        sorted[next[keys[synapse]]++] = synapse;
    }
}

/* The synapses' numbers in the order of storage; NULL if that is as they are given. */
static int32_t *storage_order(Arena *arena, const Lists *lists, const int32_t *sources,
                              const int32_t *targets, int64_t count) {
    if (lists->order == ORDER_LISTED)
        return NULL;
    const int32_t *keys[] = {sources, targets};
    int64_t key_counts[] = {lists->projection->from->size, lists->projection->to->size};
    int major = lists->order == ORDER_BY_TARGET;
    int32_t *first = NEW_ARRAY(arena, int32_t, count + 1);
    int32_t *second = NEW_ARRAY(arena, int32_t, count + 1);
    sort_by(arena, keys[!major], key_counts[!major], NULL, count, first, NULL);
    sort_by(arena, keys[major], key_counts[major], first, count, second, NULL);
    return second;
}

/* The two ends by place, whatever form their tables have. */
typedef struct Ends {
    int32_t *sources, *targets;
    int64_t count;
} Ends;

static void list_by_source(Arena *arena, const Lists *lists, Ends ends, int32_t *const *rows) {
    int64_t parts = lists->parts, targets = lists->projection->to->size;
    int32_t *keys = NEW_ARRAY(arena, int32_t, ends.count + 1);
    for (int64_t k = 0; k < ends.count; k++) {
        int64_t target = ends.targets[k];
        int64_t part = lists->parts_are_lanes ? target % parts : target * parts / targets;
        keys[k] = (int32_t)(ends.sources[k] * parts + part);
    }
    sort_by(arena, keys, lists->projection->from->size * parts, rows[LIST_IN_ORDER], ends.count,
            rows[LIST_OUT_ORDER], rows[LIST_OUT_STARTS]);
}

static void store_ends(const Variable *table, int32_t *row, const int32_t *neurons, int64_t count) {
    int halves = table->is_halved;
    for (int64_t k = 0; k < count; k++)
        row[k >> halves] |= neurons[k] << (k & halves) * WORD_BITS / 2;
}

static void fill_rows(Arena *arena, const Lists *lists, const int32_t *sources,
                      const int32_t *targets, int64_t count, int32_t *const *rows) {
    const int32_t *numbers = storage_order(arena, lists, sources, targets, count);
    Ends ends = {NEW_ARRAY(arena, int32_t, count + 1), NEW_ARRAY(arena, int32_t, count + 1), count};
    for (int32_t place = 0; place < count; place++) {
        int32_t number = numbers ? numbers[place] : place;
        ends.sources[place] = sources[number];
        ends.targets[place] = targets[number];
        if (rows[LIST_NUMBERS]) {
            rows[LIST_NUMBERS][place] = number;
            rows[LIST_PLACES][number] = place;
        }
    }
    store_ends(lists->tables[LIST_SOURCES], rows[LIST_SOURCES], ends.sources, count);
    store_ends(lists->tables[LIST_TARGETS], rows[LIST_TARGETS], ends.targets, count);
    sort_by(arena, ends.targets, lists->projection->to->size, NULL, count, rows[LIST_IN_ORDER],
            rows[LIST_IN_STARTS]);
    if (rows[LIST_OUT_STARTS])
        list_by_source(arena, lists, ends, rows);
}

void list_pairs(Arena *arena, const Lists *lists) {
    const Group *projection = lists->projection;
    int32_t *rows[LIST_COUNT] = {NULL};
    for (int k = 0; k < LIST_COUNT; k++)
        if (lists->tables[k])
            lists->tables[k]->data = rows[k] = NEW_ARRAY(arena, int32_t, lists->tables[k]->size);
    fill_rows(arena, lists, projection->sources, projection->targets, projection->size, rows);
}

int64_t count_bits(const Lists *lists, const uint32_t *bits) {
    int64_t count = 0;
    for (int64_t w = 0; w < lists->bits->size; w++)
        count += bits[w] ? __builtin_popcount(bits[w]) : 0;
    return count;
}

void list_bits(Arena *scratch, const Lists *lists, const uint32_t *bits, int32_t *const *rows) {
    const Group *projection = lists->projection;
    int32_t *sources = NEW_ARRAY(scratch, int32_t, projection->capacity);
    int32_t *targets = NEW_ARRAY(scratch, int32_t, projection->capacity);
    int64_t count = 0;
    for (int32_t first = 0; first < projection->from->size; first += WORD_BITS)
        for (int32_t target = 0; target < projection->to->size; target++)
            for (uint32_t word = *bits++; word; word &= word - 1) {
                sources[count] = first + __builtin_ctz(word);
                targets[count++] = target;
            }
    fill_rows(scratch, lists, sources, targets, count, rows);
}
