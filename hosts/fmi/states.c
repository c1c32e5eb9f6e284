/* An FMU state serialises as exactly its bytes. In Step Mode they are a plain checkpoint; in any
 * other mode, a mark and the mode's number go in front. */
#include "hosts/fmi/unit.h"

#include <stdlib.h>
#include <string.h>

#define MODE_MARK "FMU in mode "

enum { MARK_BYTES = sizeof MODE_MARK - 1, PREFIX_BYTES = MARK_BYTES + 1 };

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
    size_t prefix = unit->mode == STEP_MODE ? 0 : PREFIX_BYTES;
    State *state = new_state(unit, prefix + (size_t)size);
    if (!state ||
        unit_check(unit, unit->plugin.save(unit->batch, state->bytes + prefix, size, &size))) {
        free(state);
        return fmi3Error;
    }
    state->size = prefix + (size_t)size;
    if (prefix) {
        memcpy(state->bytes, MODE_MARK, MARK_BYTES);
        state->bytes[MARK_BYTES] = (uint8_t)unit->mode;
    }
    free(*handle);
    *handle = state;
    return fmi3OK;
}

static Mode mode_of(const State *state) {
    bool is_marked = state->size >= PREFIX_BYTES &&
                     memcmp(state->bytes, MODE_MARK, MARK_BYTES) == 0 &&
                     state->bytes[MARK_BYTES] <= TERMINATED;
    return is_marked ? (Mode)state->bytes[MARK_BYTES] : STEP_MODE;
}

fmi3Status fmi3SetFMUState(fmi3Instance instance, fmi3FMUState handle) {
    Unit *unit = instance;
    const State *state = handle;
    if (!unit || !state)
        return refuse_null(unit, __func__);
    size_t prefix = mode_of(state) == STEP_MODE ? 0 : PREFIX_BYTES;
    if (unit_check(unit, unit->plugin.load(unit->batch, state->bytes + prefix,
                                           (int64_t)(state->size - prefix))))
        return fmi3Error;
    unit->mode = mode_of(state);
    return unit_describe(unit);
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
