#include "plugin/manifest.h"

#include <stdlib.h>

static Labels copy_labels(Arena *arena, Selection selection, int64_t first) {
    if (!selection.items)
        return (Labels){.first = first, .count = selection.count};
    int64_t *items = NEW_ARRAY(arena, int64_t, selection.count + 1);
    memcpy(items, selection.items, (size_t)selection.count * sizeof *items);
    return (Labels){.items = items, .count = selection.count};
}

static void describe_samples(Arena *arena, Track *track, const Record *record) {
    const Output *output = record->output;
    track->ticks_name = formatted(arena, "%s.tick", output->name);
    track->form = (nb_array){.dtype = dtype_of(record->samples->type),
                             .ndim = 2 + output->elements.ndim,
                             .shape = {1, output->simulations.count}};
    for (int d = 0; d < output->elements.ndim; d++)
        track->form.shape[2 + d] = output->elements.extents[d];
}

static void describe_spikes(Arena *arena, Track *track, const Record *record, const Network *net) {
    Selection held = {net->only, net->held};
    track->form = (nb_array){.dtype = NB_INT64, .ndim = 2, .shape = {1, 3}};
    track->simulations =
        copy_labels(arena, record->simulations.items ? record->simulations : held, net->first);
    track->neurons = copy_labels(arena, record->neurons, 0);
}

static void release_with_arena(void *manifest) {
    manifest_release(manifest);
}

Manifest *manifest_new(const Compiled *c) {
    Manifest *manifest = allocate(sizeof *manifest);
    Arena *arena = &manifest->arena;
    manifest->owners = 1;
    manifest->may_stop = c->net->stop.when;
    arena_defer(c->net->arena, release_with_arena, manifest);
    FOR_EACH (record, c->sinks.records) {
        Track *track = NEW(arena, Track);
        *track = (Track){.name = formatted(arena, "%s", record->output->name),
                         .window = record->output->window,
                         .span = record->output->span,
                         .sample_bytes = record->sample_bytes};
        if (!is_raster(record->output))
            describe_samples(arena, track, record);
        else
            describe_spikes(arena, track, record, c->net);
        PUSH(arena, manifest->tracks, track);
    }
    return manifest;
}

Manifest *manifest_retain(Manifest *manifest) {
    manifest->owners++;
    return manifest;
}

void manifest_release(Manifest *manifest) {
    if (--manifest->owners)
        return;
    arena_free(&manifest->arena);
    free(manifest);
}
