/* What one step recorded. A frame keeps its runtime alive, and needs nothing else of its batch. */
#ifndef NB_PLUGIN_FRAME_H
#define NB_PLUGIN_FRAME_H

#include "plugin/manifest.h"
#include "plugin/runtime.h"

/* A track's share of a frame. */
typedef struct Part {
    char *samples; /* in the slab */
    int64_t count;
    double *stop_ticks; /* of each recorded simulation, if samples can be cut short by `stop` */
    Rows rows;          /* made when first read: the samples' ticks, or the spikes */
    int64_t row_count;
    bool has_rows;
} Part;

struct nb_frame {
    Runtime *runtime;
    Manifest *manifest;
    Slab *slab; /* NULL if nothing is recorded */
    int64_t first_tick;
    int64_t bytes;  /* that it counts against the limit */
    bool has_stops; /* the parts' stop_ticks are filled in */
    pthread_mutex_t reading;
    bool has_arrived; /* under `reading`, as are the parts' rows */

    /* Under the runtime's mutex. */
    struct Work *work; /* the queue's entry, until all of it is handed to the device */
    bool is_lost;      /* to a failure */
    Part parts[];
};

/* Fails with NB_NO_MEMORY past the limit on frames. */
nb_frame *frame_new(Runtime *runtime, Manifest *manifest, int64_t first_tick, int64_t ticks);

/* A released frame stops counting at once, but is freed only when no launch writes to it. */
void frame_stop_counting(nb_frame *frame);
void frame_free(nb_frame *frame);

/* Both wait for the frame. `scratch` is for messages and working space. */
nb_array frame_view(nb_frame *frame, Arena *scratch, const char *name);
void frame_copy(nb_frame *frame, Arena *scratch, const char *name, const nb_array *into);

#endif
