/* A batch, and what the entry points do with it. All of these may fail. */
#ifndef NB_PLUGIN_BATCH_H
#define NB_PLUGIN_BATCH_H

#include "plugin/queue.h"

struct nb_batch {
    Arena arena;   /* the options */
    Arena scratch; /* what lasts until the next call */
    Runtime *runtime;
    Queue *queue;
    Engine *engine; /* NULL until configured */

    int64_t memory_limit; /* 0: most of what is free */
    int64_t limit_at_start;
    FileAccess files;
    const char *dump_dir;
    Failure passed_over; /* why `auto` took the CPU */
    bool misses_gpu;     /* and it did so beside a GPU's driver */
    Failure failure;     /* for nb_error */
};

static inline Device *device_of(const nb_batch *batch) {
    return batch->runtime ? batch->runtime->device : NULL;
}

/* batch.c */
void batch_open(nb_batch *batch, int32_t abi, const char *options);
void batch_close(nb_batch *batch);
void batch_configure(nb_batch *batch, const char *config);
const char *batch_plan(nb_batch *batch, const char *config);
nb_frame *batch_step(nb_batch *batch, int64_t ticks, bool wants_frame);
void batch_reset(nb_batch *batch, int64_t run);
void batch_ridge(nb_batch *batch, RidgeProblem problem);

/* For frames beside this configuration, which may be NULL. */
int64_t frame_limit(const nb_batch *batch, const Engine *engine);

/* arrays.c */
void batch_get(nb_batch *batch, const char *name, const nb_array *into);
void batch_set(nb_batch *batch, const char *name, const nb_array *from);

/* checkpoint.c */
int64_t checkpoint_size(const Engine *engine);
void batch_save(nb_batch *batch, void *buffer, int64_t capacity);
void batch_load(nb_batch *batch, const void *buffer, int64_t size);

/* description.c: of the batch with this configuration, which may be NULL or only planned. */
const char *describe_batch(nb_batch *batch, const Engine *engine);

#endif
