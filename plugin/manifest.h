/* The records of a configuration, as frames need to know them after the configuration has gone. */
#ifndef NB_PLUGIN_MANIFEST_H
#define NB_PLUGIN_MANIFEST_H

#include "core/compiler.h"

/* Numbers that rise: the items, or without any, those from `first` on. */
typedef struct Labels {
    const int64_t *items;
    int64_t first, count;
} Labels;

typedef struct Track {
    const char *name, *ticks_name; /* the second is NULL for spikes */
    Window window;
    int64_t span; /* the ticks that a sample covers, up to its own */
    int64_t sample_bytes;
    nb_array form;               /* of one sample, without data */
    Labels simulations, neurons; /* of a tick's spike bits */
} Track;

typedef struct Manifest {
    Arena arena;
    _Atomic int owners;
    bool may_stop;
    LIST(Track) tracks; /* in the order of the compiled records */
} Manifest;

/* The network's arena is its first owner. */
Manifest *manifest_new(const Compiled *c);
Manifest *manifest_retain(Manifest *manifest);
void manifest_release(Manifest *manifest);

static inline int64_t samples_between(Window window, int64_t first, int64_t stop) {
    return samples_before(window, stop) - samples_before(window, first);
}

#endif
