/* What a batch shares with its frames and its worker, and what lasts as long as any of them: the
 * device, the pool of frame memory, and a failure that stays. */
#ifndef NB_PLUGIN_RUNTIME_H
#define NB_PLUGIN_RUNTIME_H

#include "core/backend.h"

#include <pthread.h>

/* Host memory for one frame. */
typedef struct Slab {
    char *memory;
    int64_t bytes;
    Event *filled; /* marked after the last copy into it */
    struct Slab *next;
} Slab;

/* Ordinary memory for what a read makes of a frame. */
typedef struct Rows {
    int64_t *items;
    int64_t bytes;
} Rows;

typedef struct Runtime {
    Device *device;
    pid_t process;
    _Atomic int owners;
    _Atomic int64_t frame_limit;
    _Atomic int64_t frame_bytes; /* of the frames that are not released */
    _Atomic bool has_failed;

    pthread_mutex_t mutex; /* for what follows, the queue, and the frames in it */
    pthread_cond_t changed;
    Failure failure;
    Slab *spare_slabs;
    int64_t slab_bytes; /* in use and spare */
    Rows spare_rows;
    bool keeps_spares;
} Runtime;

/* Has one owner, and no device yet. */
Runtime *runtime_new(void);
Runtime *runtime_retain(Runtime *runtime);
void runtime_release(Runtime *runtime);

/* In a forked child the threads are gone and the mutex may be held for good. */
bool is_inherited(const Runtime *runtime);
void refuse_if_inherited(const Runtime *runtime);

/* After this the device's state is unknown, so every later call fails with NB_DEVICE. */
void note_failure(Runtime *runtime, const Failure *failure);
void repeat_failure(Runtime *runtime);

/* Pinning memory is slow, so a slab that is given back is kept for the next frame. */
Slab *take_slab(Runtime *runtime, int64_t bytes);
void give_slab_back(Runtime *runtime, Slab *slab);

/* Fresh pages take longer to fault in than to fill, so the last large rows are kept too, if the
 * limit on frames has room for them. `items` is NULL if the host has too little free. */
Rows take_rows(Runtime *runtime, int64_t bytes);
void give_rows_back(Runtime *runtime, Rows rows);

/* Frees the spares, and from now on each one that is given back. */
void stop_keeping_slabs(Runtime *runtime);

#endif
