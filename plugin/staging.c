#include "plugin/staging.h"

#include "core/base/convert.h"
#include "plugin/jobs.h"

/* A box of an array that fits the staging array, and is contiguous. */
typedef struct Part {
    nb_array staged, callers;
    int64_t items;
} Part;

/* The largest box from the item `first` on. The caller's axes of length 1 repeat. */
static Part part_at(const Engine *engine, const nb_array *whole, const nb_array *callers,
                    int64_t first) {
    const Variable *staging = engine->compiled->jobs.staging;
    Part part = {*whole, *callers, .items = 1};
    int64_t stride = 1, callers_stride = dtype_size(callers->dtype);
    for (int64_t d = whole->ndim - 1; d >= 0; d--) {
        int64_t start = first / stride % whole->shape[d];
        int64_t length =
            part.items == stride ? min64(whole->shape[d] - start, staging->size / stride) : 1;
        part.staged.shape[d] = length;
        part.items *= length;
        stride *= whole->shape[d];
        if (d < callers->ndim && callers->shape[d] > 1) {
            part.callers.shape[d] = length;
            part.callers.data = (char *)part.callers.data + start * callers_stride;
            callers_stride *= callers->shape[d];
        }
    }
    part.staged.data = engine->arrays[staging->slot];
    part.staged.dtype = dtype_of(staging->type);
    return part;
}

/* Without a job, the array is stored as it is wanted. */
static void read_by(Engine *engine, int job, const nb_array *into, const nb_array *on_device) {
    Device *device = engine->device;
    if (job < 0)
        device->ops->read(device, into, on_device);
    for (int64_t first = 0; job >= 0 && first < array_count(on_device);) {
        Part part = part_at(engine, on_device, into, first);
        run_staged_job(engine, job, first, part.items);
        device->ops->read(device, &part.callers, &part.staged);
        first += part.items;
    }
}

static void write_by(Engine *engine, int job, int64_t first_item, const nb_array *on_device,
                     const nb_array *from) {
    Device *device = engine->device;
    if (job < 0)
        device->ops->write(device, on_device, from);
    for (int64_t first = 0; job >= 0 && first < array_count(on_device);) {
        Part part = part_at(engine, on_device, from, first);
        device->ops->write(device, &part.staged, &part.callers);
        run_staged_job(engine, job, first_item + first, part.items);
        first += part.items;
    }
}

void read_array(Engine *engine, const Variable *array, const nb_array *into,
                const nb_array *on_device) {
    read_by(engine, engine->slots[array->slot].getter, into, on_device);
}

void write_array(Engine *engine, const Variable *array, const nb_array *on_device,
                 const nb_array *from) {
    write_by(engine, engine->slots[array->slot].setter, 0, on_device, from);
}

void read_stored(Engine *engine, const Variable *array, const nb_array *into) {
    nb_array on_device = flat_array(engine, array);
    on_device.data = prepare_view(engine, array);
    read_by(engine, engine->slots[array->slot].saver, into, &on_device);
}

void write_stored(Engine *engine, const Variable *array, int64_t first_item, const nb_array *from) {
    nb_array on_device = flat_array(engine, array);
    on_device.shape[0] = from->shape[0];
    if (!array->records)
        on_device.data = (char *)on_device.data + first_item * dtype_size(on_device.dtype);
    write_by(engine, engine->slots[array->slot].loader, first_item, &on_device, from);
}
