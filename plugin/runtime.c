#include "plugin/runtime.h"

#include "core/base/system.h"

#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

enum {
    TOLERATED_WASTE = 4 << 10,
    TRUSTED_BYTES = 64 << 20, /* fewer are allocated without asking what is free */
};

Runtime *runtime_new(void) {
    Runtime *runtime = allocate(sizeof *runtime);
    runtime->process = getpid();
    runtime->owners = 1;
    runtime->keeps_spares = true;
    pthread_mutex_init(&runtime->mutex, NULL);
    pthread_cond_init(&runtime->changed, NULL);
    return runtime;
}

Runtime *runtime_retain(Runtime *runtime) {
    runtime->owners++;
    return runtime;
}

void runtime_release(Runtime *runtime) {
    if (!runtime || --runtime->owners)
        return;
    stop_keeping_slabs(runtime);
    if (runtime->device)
        runtime->device->ops->close(runtime->device);
    pthread_cond_destroy(&runtime->changed);
    pthread_mutex_destroy(&runtime->mutex);
    free(runtime);
}

bool is_inherited(const Runtime *runtime) {
    return runtime->process != getpid();
}

void refuse_if_inherited(const Runtime *runtime) {
    if (is_inherited(runtime))
        fail(NB_WRONG_STATE, "this batch was inherited through fork, and cannot be used in the "
                             "child; finalize it, and start a new one on the CPU");
}

void note_failure(Runtime *runtime, const Failure *failure) {
    pthread_mutex_lock(&runtime->mutex);
    if (!runtime->has_failed) {
        runtime->failure.status = NB_DEVICE;
        snprintf(runtime->failure.message, sizeof runtime->failure.message,
                 "%.1900s (the batch's state is lost; finalize it and start a new one)",
                 failure->message);
        runtime->has_failed = true;
    }
    pthread_mutex_unlock(&runtime->mutex);
}

void repeat_failure(Runtime *runtime) {
    if (runtime->has_failed)
        fail(NB_DEVICE, "%s", runtime->failure.message);
}

typedef struct SlabOnDevice {
    Device *device;
    Slab *slab;
} SlabOnDevice;

static void await_last_copy(void *context) {
    const SlabOnDevice *at = context;
    at->device->ops->wait(at->device, at->slab->filled);
}

static void free_slabs(Device *device, Slab *slab) {
    for (Slab *next = NULL; slab; slab = next) {
        Failure ignored;
        next = slab->next;
        if (slab->filled) {
            attempt(&ignored, await_last_copy, &(SlabOnDevice){device, slab});
            device->ops->free_event(device, slab->filled);
        }
        device->ops->release_host(device, slab->memory);
        free(slab);
    }
}

static Slab *unlink_slab(Slab **link) {
    Slab *slab = *link;
    *link = slab->next;
    slab->next = NULL;
    return slab;
}

/* The smallest spare that is large enough, unless it would waste more than a quarter. */
static Slab *take_spare(Runtime *runtime, int64_t bytes) {
    Slab **best = NULL;
    for (Slab **link = &runtime->spare_slabs; *link; link = &(*link)->next) {
        int64_t waste = (*link)->bytes - bytes;
        if (waste >= 0 && waste <= bytes / 4 + TOLERATED_WASTE &&
            (!best || (*link)->bytes < (*best)->bytes))
            best = link;
    }
    return best ? unlink_slab(best) : NULL;
}

/* Keeps the spares of other sizes only while they are few, and leave room within the limit. */
static Slab *evict_spares(Runtime *runtime, int64_t room_wanted, int most_kept) {
    Slab *evicted = NULL;
    for (Slab **link = &runtime->spare_slabs; *link;) {
        if (most_kept-- > 0 && runtime->slab_bytes + room_wanted <= runtime->frame_limit) {
            link = &(*link)->next;
            continue;
        }
        Slab *slab = unlink_slab(link);
        runtime->slab_bytes -= slab->bytes;
        slab->next = evicted;
        evicted = slab;
    }
    return evicted;
}

static void fill_slab(void *context) {
    const SlabOnDevice *at = context;
    at->slab->memory = at->device->ops->allocate_host(at->device, at->slab->bytes);
    at->slab->filled = at->device->ops->new_event(at->device);
}

static void free_spare_rows(Runtime *runtime) {
    pthread_mutex_lock(&runtime->mutex);
    Rows spare = runtime->spare_rows;
    runtime->spare_rows = (Rows){0};
    pthread_mutex_unlock(&runtime->mutex);
    free(spare.items);
}

static Slab *new_slab(Runtime *runtime, int64_t bytes) {
    free_spare_rows(runtime);
    Slab *slab = allocate(sizeof *slab);
    Failure failure;
    slab->bytes = bytes;
    if (!attempt(&failure, fill_slab, &(SlabOnDevice){runtime->device, slab})) {
        free_slabs(runtime->device, slab);
        fail_again(&failure);
    }
    pthread_mutex_lock(&runtime->mutex);
    runtime->slab_bytes += bytes;
    pthread_mutex_unlock(&runtime->mutex);
    return slab;
}

Slab *take_slab(Runtime *runtime, int64_t bytes) {
    enum { OTHER_SIZES_KEPT = 4 };
    pthread_mutex_lock(&runtime->mutex);
    Slab *slab = take_spare(runtime, bytes);
    Slab *evicted = slab ? NULL : evict_spares(runtime, bytes, OTHER_SIZES_KEPT);
    pthread_mutex_unlock(&runtime->mutex);
    free_slabs(runtime->device, evicted);
    return slab ? slab : new_slab(runtime, bytes);
}

void give_slab_back(Runtime *runtime, Slab *slab) {
    if (!slab)
        return;
    pthread_mutex_lock(&runtime->mutex);
    slab->next = runtime->spare_slabs;
    runtime->spare_slabs = slab;
    Slab *evicted = runtime->keeps_spares ? NULL : evict_spares(runtime, 0, 0);
    pthread_mutex_unlock(&runtime->mutex);
    free_slabs(runtime->device, evicted);
}

static bool make_room(Runtime *runtime, int64_t bytes) {
    if (bytes <= TRUSTED_BYTES || bytes <= host_free_bytes())
        return true;
    free_spare_rows(runtime);
    return bytes <= host_free_bytes();
}

Rows take_rows(Runtime *runtime, int64_t bytes) {
    pthread_mutex_lock(&runtime->mutex);
    Rows rows = runtime->spare_rows;
    bool fits = rows.items && bytes <= rows.bytes && bytes >= rows.bytes / 2;
    if (fits)
        runtime->spare_rows = (Rows){0};
    pthread_mutex_unlock(&runtime->mutex);
    if (fits)
        return rows;
    if (!make_room(runtime, bytes))
        return (Rows){0};
    rows.bytes = size_add(bytes, bytes / 16); /* the next frame may have a few more spikes */
    rows.items = allocate((size_t)rows.bytes);
    advise_huge_pages(rows.items, rows.bytes);
    return rows;
}

void give_rows_back(Runtime *runtime, Rows rows) {
    pthread_mutex_lock(&runtime->mutex);
    if (runtime->keeps_spares && rows.bytes >= HUGE_PAGE &&
        runtime->slab_bytes + rows.bytes <= runtime->frame_limit) {
        Rows older = runtime->spare_rows;
        runtime->spare_rows = rows;
        rows = older;
    }
    pthread_mutex_unlock(&runtime->mutex);
    free(rows.items);
}

void stop_keeping_slabs(Runtime *runtime) {
    pthread_mutex_lock(&runtime->mutex);
    runtime->keeps_spares = false;
    Slab *evicted = evict_spares(runtime, 0, 0);
    pthread_mutex_unlock(&runtime->mutex);
    free_slabs(runtime->device, evicted);
    free_spare_rows(runtime);
}
