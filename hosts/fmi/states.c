/* An FMU state is a checkpoint, and serialises as exactly its bytes. */
#include "hosts/fmi/unit.h"

#include <stdlib.h>
#include <string.h>

typedef struct State {
    size_t size;
    uint8_t bytes[];
} State;

static State *new_state(const Unit *unit, size_t size) {
    State *state = size < PTRDIFF_MAX - sizeof *state ? malloc(sizeof *state + size) : NULL;
    if (state)
        state->size = size;
    else
        unit_fail(unit, "out of memory for an FMU state of %zu bytes; free older states", size);
    return state;
}

/* A state that is passed in is replaced, but only once the new one is whole. */
fmi3Status fmi3GetFMUState(fmi3Instance instance, fmi3FMUState *handle) {
    const Unit *unit = instance;
    int64_t size = 0;
    if (!unit || !handle)
        return refuse_null(unit, __func__);
    if (unit_check(unit, unit->plugin.save(unit->batch, NULL, 0, &size)))
        return fmi3Error;
    State *state = new_state(unit, (size_t)size);
    if (!state || unit_check(unit, unit->plugin.save(unit->batch, state->bytes, size, &size))) {
        free(state);
        return fmi3Error;
    }
    state->size = (size_t)size;
    free(*handle);
    *handle = state;
    return fmi3OK;
}

fmi3Status fmi3SetFMUState(fmi3Instance instance, fmi3FMUState handle) {
    Unit *unit = instance;
    const State *state = handle;
    if (!unit || !state)
        return refuse_null(unit, __func__);
    if (unit_check(unit, unit->plugin.load(unit->batch, state->bytes, (int64_t)state->size)))
        return fmi3Error;
    unit->can_step = unit_describe(unit) == fmi3OK;
    return unit->can_step ? fmi3OK : fmi3Error;
}

fmi3Status fmi3FreeFMUState(fmi3Instance instance, fmi3FMUState *handle) {
    (void)instance;
    if (handle) {
        free(*handle);
        *handle = NULL;
    }
    return fmi3OK;
}

fmi3Status fmi3SerializedFMUStateSize(fmi3Instance instance, fmi3FMUState handle, size_t *size) {
    const State *state = handle;
    if (!state || !size)
        return refuse_null(instance, __func__);
    *size = state->size;
    return fmi3OK;
}

fmi3Status fmi3SerializeFMUState(fmi3Instance instance, fmi3FMUState handle, uint8_t bytes[],
                                 size_t size) {
    const State *state = handle;
    if (!state || !bytes)
        return refuse_null(instance, __func__);
    if (size < state->size)
        return unit_fail(instance, "%s: the state has %zu bytes, but the buffer only %zu", __func__,
                         state->size, size);
    memcpy(bytes, state->bytes, state->size);
    return fmi3OK;
}

/* The bytes are checked when the state is set. */
fmi3Status fmi3DeserializeFMUState(fmi3Instance instance, const uint8_t bytes[], size_t size,
                                   fmi3FMUState *handle) {
    if (!bytes || !handle)
        return refuse_null(instance, __func__);
    State *state = new_state(instance, size);
    if (!state)
        return fmi3Error;
    memcpy(state->bytes, bytes, size);
    *handle = state;
    return fmi3OK;
}
