/* One configuration on a device: its kernels, its arrays, and where it stands. */
#ifndef NB_PLUGIN_ENGINE_H
#define NB_PLUGIN_ENGINE_H

#include "core/kernel/launch.h"
#include "plugin/footprint.h"
#include "plugin/manifest.h"
#include "plugin/timing.h"

/* What the host knows of an array in the table. */
typedef struct Slot {
    bool is_set;     /* by the host: a parameter follows nothing, a state is pinned until a reset */
    bool is_needed;  /* a measure, by the result that is being worked out */
    bool is_changed; /* and what follows it is not yet worked out again */
    int view;        /* the job to run before the host looks, or -1 */
    int getter, setter, saver,
        loader; /* likewise, the jobs that take it through the staging array */
} Slot;

/* A GPU's launch writes its samples to one of two, while the other drains. */
typedef struct Buffer {
    char *memory;
    Event *written, *drained;
} Buffer;

/* Which simulations the step kernel runs; see stopping.c. */
typedef struct Roster {
    double *stop_ticks; /* as on the device, while any has stopped */
    int32_t *order;
    int64_t stopped, entries; /* the second: of the order, or without one the held simulations */
} Roster;

typedef struct Engine {
    Arena arena;
    Device *device;
    Network *net;
    Compiled *compiled;
    Footprint footprint;
    Manifest *manifest;
    Map named;       /* the arrays that hosts can name */
    Map wiring;      /* from an array to a projection whose `connect` depends on it */
    Variables drawn; /* the parameters that stand in a result */
    Map format_1_names;
    KernelSource sources[2];
    Kernel *step, *values;
    void **arrays; /* by slot, as are the next two */
    Slot *slots;
    int64_t *most_synapses; /* of any held simulation, by the id of a projection with lists */
    int32_t *pinned;        /* as on the device */

    /* As the host sees it, which is after all queued steps. */
    int64_t tick, run;
    bool parameters_are_stale, initials_are_stale, totals_are_stale;
    bool is_fresh; /* no tick has run since the host changed anything */
    bool *readouts_are_solved;

    /* Beside `gradient`. */
    struct Engine *back; /* of the way back, which borrows arrays from this one */
    bool has_gradients;  /* their arrays are up to date */
    bool is_disturbed;   /* by a set past tick 0 */
    bool lacks_tape;     /* the first ticks were run before a load */

    /* The launching thread's. */
    Buffer buffers[2];
    int next_buffer;
    Timing timing;
    Roster roster;
} Engine;

typedef struct Planning {
    const char *config;
    FileAccess files;
    int64_t memory_limit;
    bool keeps_dumps;
    const int64_t *synapses; /* by the projection's id, if they have been counted; or NULL */
} Planning;

/* The stages of nb_configure. Each may fail; engine_free undoes whatever was done. */
Engine *engine_new(Device *device);
void engine_plan(Engine *engine, const Planning *planning);
void engine_compile(Engine *engine, const char *dump_dir);
void engine_allocate(Engine *engine);
/* Gives NULL; or if there are more synapses than were planned for, their counts for Planning. */
const int64_t *engine_start(Engine *engine, Arena *arena);
void engine_free(Engine *engine);

/* An array of the table on the device: flat, or as hosts see it. */
nb_array flat_array(const Engine *engine, const Variable *variable);
nb_array shaped_array(const Engine *engine, const Variable *variable);

/* Fills in the arguments that all launches share, and gives the size that a kernel reads. */
size_t start_arguments(const Engine *engine, Launch *launch, int64_t tick, int64_t run);

#endif
