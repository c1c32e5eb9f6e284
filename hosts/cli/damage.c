#include "damage.h"

#include "chunks.h"
#include "coordinates.h"
#include "files.h"

#include <inttypes.h>

enum { MOST_NAMED = 10 };

typedef struct Fault {
    const Array *array;
    Chunk chunk;
    const char *what;
} Fault;

/* Moves on to the next chunk that has a fault. It starts from a fault with nothing in it. */
static bool next_fault(const Dataset *dataset, Fault *fault, bool reads) {
    Chunk *at = &fault->chunk;
    at->across += fault->array != NULL;
    for (fault->array = fault->array ? fault->array : dataset->arrays;
         fault->array < dataset->arrays + dataset->count; fault->array++, *at = (Chunk){0}) {
        const Zarr *zarr = &fault->array->zarr;
        if (fault->array->is_foreign || zarr_bytes(zarr) == 0)
            continue;
        for (; chunk_box(zarr, *at).rows > 0; *at = (Chunk){at->down + 1, 0})
            for (; chunk_box(zarr, *at).columns > 0; at->across++)
                if ((fault->what = chunk_fault(zarr, *at, reads)))
                    return true;
    }
    return false;
}

static void name_fault(Fault fault, int64_t earlier, void (*say)(const char *, ...)) {
    const Zarr *zarr = &fault.array->zarr;
    if (earlier < MOST_NAMED)
        say("%s/%s, a chunk of '%s', is %s", zarr->folder, chunk_name(zarr, fault.chunk).text,
            fault.array->name, fault.what);
}

static int64_t name_faults(const Store *store, bool reads) {
    int64_t count = 0;
    for (Fault fault = {0}; next_fault(&store->dataset, &fault, reads);)
        name_fault(fault, count++, note);
    return count;
}

void check_stored(const Store *store) {
    int64_t count = name_faults(store, true);
    if (count)
        refuse("%s was complete, but has lost %s; restore it from a copy, or run it again with "
               "--overwrite",
               store->path, count_label(count, "chunk").text);
}

void check_written(const Store *store) {
    int64_t count = name_faults(store, false);
    if (count)
        fail("%s has lost %s since they were written", store->path,
             count_label(count, "chunk").text);
}

/* Of a simulation that the request holds. */
static int64_t position_of(const Request *request, int64_t simulation) {
    int64_t first = 0;
    for (int64_t stop = request->count; first + 1 < stop;) {
        int64_t middle = first + (stop - first) / 2;
        *(simulation_at(request, middle) <= simulation ? &first : &stop) = middle;
    }
    return first;
}

/* The first of the simulations that write into the box. */
static int64_t first_writer(const Request *request, const Array *array, Box box) {
    if (array->kind != RECORD)
        return box.row;
    if (!array->labels)
        return box.column;
    int64_t least = INT64_MAX;
    for (int64_t k = 0; k < box.columns; k++)
        least = min64(least, whole_item(array->labels, box.column + k));
    return position_of(request, least);
}

static bool was_written(const Array *array, Box box, int64_t writer, const Position *position) {
    return writer < position->slice.first ||
           (array->kind == RECORD && writer < position->slice.stop &&
            box.row < samples_before(array->described, position->tick));
}

int64_t clear_damage(const Store *store, const Request *request, const Position *position) {
    int64_t first_lost = request->count, count = 0;
    bool lacks_coordinates = false;
    for (Fault fault = {0}; next_fault(&store->dataset, &fault, true);) {
        const Array *array = fault.array;
        Box box = chunk_box(&array->zarr, fault.chunk);
        int64_t writer = first_writer(request, array, box);
        remove_tree(array->zarr.folder, chunk_name(&array->zarr, fault.chunk).text);
        if (!array->source)
            lacks_coordinates = true;
        else if (was_written(array, box, writer, position))
            first_lost = min64(first_lost, writer);
        else
            continue;
        name_fault(fault, count++, warn);
    }
    if (lacks_coordinates)
        write_coordinates(&store->dataset, request);
    if (first_lost < request->count)
        warn("%s has lost %s, so the simulations from number %" PRId64 " on run again", store->path,
             count_label(count, "chunk").text,
             simulation_at(request, min64(first_lost, position->slice.first)));
    return first_lost;
}
