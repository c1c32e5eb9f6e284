/* Getting and setting variables. FMI lays their values end to end, each in C order. */
#include "hosts/fmi/unit.h"

#include <stdlib.h>
#include <string.h>

typedef struct Type {
    const char *fmi_name, *name;
    size_t bytes;
} Type;

enum { NO_DTYPE };

static const Type types[] = {[NB_FLOAT32] = {"Float32", "float32", 4},
                             [NB_FLOAT64] = {"Float64", "float64", 8},
                             [NB_INT32] = {"Int32", "int32", 4},
                             [NB_INT64] = {"Int64", "int64", 8}};

typedef struct Variable {
    const char *name; /* NULL: there is none */
    nb_array array;
    size_t count;
    bool settable, is_state;
} Variable;

static Variable described_array(const Unit *unit, const char *name) {
    const json_t *arrays = json_object_get(unit->description, "arrays");
    const char *kind = NULL, *dtype = NULL;
    json_t *shape = NULL;
    if (json_unpack(json_object_get(arrays, name), "{s:s, s:s, s:o}", "kind", &kind, "dtype",
                    &dtype, "shape", &shape) != 0)
        return (Variable){0};
    Variable variable = {name, .count = 1,
                         .settable = strcmp(kind, "parameter") == 0 || strcmp(kind, "input") == 0,
                         .is_state = strcmp(kind, "state") == 0};
    nb_array *array = &variable.array;
    for (int code = NB_FLOAT32; code <= NB_INT64; code++)
        if (strcmp(dtype, types[code].name) == 0)
            array->dtype = code;
    for (; array->ndim < (int64_t)json_array_size(shape); array->ndim++) {
        array->shape[array->ndim] = json_integer_value(json_array_get(shape, (size_t)array->ndim));
        variable.count *= (size_t)array->shape[array->ndim];
    }
    return array->dtype ? variable : (Variable){0};
}

static Variable find_variable(const Unit *unit, fmi3ValueReference reference) {
    if (reference == TIME_REFERENCE)
        return (Variable){"time", {.dtype = NB_FLOAT64}, 1, false, false};
    if (reference == RUN_REFERENCE)
        return (Variable){"run", {.dtype = NB_INT64}, 1, true, false};
    const json_t *names = json_object_get(unit->manifest, "arrays");
    const char *name = json_string_value(json_array_get(names, reference - FIRST_ARRAY_REFERENCE));
    return name ? described_array(unit, name) : (Variable){0};
}

typedef struct Transfer {
    Unit *unit;
    const char *function;
    bool sets;
    int32_t dtype;
    const fmi3ValueReference *references;
    size_t reference_count;
    void *values;
    size_t value_count;
} Transfer;

static fmi3Status check_variable(const Transfer *call, Variable variable, size_t k) {
    const Unit *unit = call->unit;
    if (!variable.name)
        return unit_fail(unit, "%s: no variable has the value reference %u", call->function,
                         (unsigned)call->references[k]);
    if (call->sets && !variable.settable)
        return unit_fail(unit, "%s: '%s' is no parameter, and can only be read", call->function,
                         variable.name);
    if (call->sets && unit->mode == TERMINATED)
        return unit_fail(unit, "%s cannot follow fmi3Terminate; call fmi3Reset first",
                         call->function);
    bool widens = variable.array.dtype == NB_FLOAT32 && call->dtype == NB_FLOAT64;
    if (variable.array.dtype != call->dtype && !widens)
        return unit_fail(unit, "%s: '%s' is of the type %s; call the function for that type",
                         call->function, variable.name, types[variable.array.dtype].fmi_name);
    if (call->sets && call->references[k] == RUN_REFERENCE &&
        (unit->mode == STEP_MODE || unit->tick))
        return unit_fail(unit, "%s: 'run' is fixed once initialised; call fmi3Reset first",
                         call->function);
    return fmi3OK;
}

static fmi3Status check_transfer(const Transfer *call) {
    size_t needed = 0;
    for (size_t k = 0; k < call->reference_count; k++) {
        Variable variable = find_variable(call->unit, call->references[k]);
        if (check_variable(call, variable, k))
            return fmi3Error;
        needed += variable.count;
    }
    if (needed != call->value_count)
        return unit_fail(call->unit, "%s: nValues is %zu, but these variables have %zu values",
                         call->function, call->value_count, needed);
    return fmi3OK;
}

static nb_status choose_run(Unit *unit, int64_t run) {
    nb_status status = unit->plugin.reset(unit->batch, run);
    if (status == NB_OK)
        unit->run = run;
    return status;
}

static nb_status move_values(const Transfer *call, fmi3ValueReference reference,
                             Variable variable) {
    Unit *unit = call->unit;
    if (reference >= FIRST_ARRAY_REFERENCE)
        return (call->sets ? unit->plugin.set : unit->plugin.get)(unit->batch, variable.name,
                                                                  &variable.array);
    if (call->sets)
        return choose_run(unit, *(const int64_t *)variable.array.data);
    if (reference == RUN_REFERENCE)
        *(int64_t *)variable.array.data = unit->run;
    else
        *(double *)variable.array.data = unit_time(unit);
    return NB_OK;
}

static fmi3Status keep_state(const Unit *unit, Variable state) {
    state.array.dtype = NB_FLOAT64;
    state.array.data = calloc(state.count, sizeof(double));
    if (!state.array.data)
        return unit_fail(unit, "out of memory for a copy of '%s'", state.name);
    nb_status status = unit->plugin.get(unit->batch, state.name, &state.array);
    if (status == NB_OK)
        status = unit->plugin.set(unit->batch, state.name, &state.array);
    free(state.array.data);
    return unit_check(unit, status);
}

/* At tick 0 the plugin's initial values still follow the parameters, but FMI's are final once
 * Initialization Mode has ended. A state that is set no longer follows. */
static fmi3Status keep_initial_states(const Unit *unit) {
    size_t count = json_array_size(json_object_get(unit->manifest, "arrays"));
    for (size_t k = 0; k < count; k++) {
        Variable variable = find_variable(unit, (fmi3ValueReference)(FIRST_ARRAY_REFERENCE + k));
        if (variable.is_state && keep_state(unit, variable))
            return fmi3Error;
    }
    return fmi3OK;
}

static fmi3Status transfer(const Transfer *call) {
    if (!call->unit || (call->reference_count && (!call->references || !call->values)))
        return refuse_null(call->unit, call->function);
    fmi3Status status = check_transfer(call);
    if (status == fmi3OK && call->sets && call->unit->mode == STEP_MODE && !call->unit->tick)
        status = keep_initial_states(call->unit);
    const json_t *doubts = json_object_get(call->unit->description, "set_warnings");
    char *at = call->values;
    for (size_t k = 0; k < call->reference_count && status == fmi3OK; k++) {
        Variable variable = find_variable(call->unit, call->references[k]);
        variable.array.data = at;
        variable.array.dtype = call->dtype;
        status = unit_check(call->unit, move_values(call, call->references[k], variable));
        if (call->sets && call->references[k] >= FIRST_ARRAY_REFERENCE)
            unit_warn(call->unit, json_string_value(json_object_get(doubts, variable.name)));
        at += variable.count * types[call->dtype].bytes;
    }
    return status;
}

#define TRANSFER(sets, dtype)                                                                      \
    transfer(&(Transfer){instance, __func__, sets, dtype, references, reference_count,             \
                         (void *)values, value_count})

#define ACCESSORS(Name, Item, dtype)                                                               \
    fmi3Status fmi3Get##Name(fmi3Instance instance, const fmi3ValueReference references[],         \
                             size_t reference_count, Item values[], size_t value_count) {          \
        return TRANSFER(false, dtype);                                                             \
    }                                                                                              \
    fmi3Status fmi3Set##Name(fmi3Instance instance, const fmi3ValueReference references[],         \
                             size_t reference_count, Item const values[], size_t value_count) {    \
        return TRANSFER(true, dtype);                                                              \
    }

ACCESSORS(Float32, float, NB_FLOAT32)
ACCESSORS(Float64, double, NB_FLOAT64)
ACCESSORS(Int32, int32_t, NB_INT32)
ACCESSORS(Int64, int64_t, NB_INT64)

/* No variable has these types, but importers may ask for none of them. */
ACCESSORS(Int8, int8_t, NO_DTYPE)
ACCESSORS(Int16, int16_t, NO_DTYPE)
ACCESSORS(UInt8, uint8_t, NO_DTYPE)
ACCESSORS(UInt16, uint16_t, NO_DTYPE)
ACCESSORS(UInt32, uint32_t, NO_DTYPE)
ACCESSORS(UInt64, uint64_t, NO_DTYPE)
ACCESSORS(Boolean, bool, NO_DTYPE)
ACCESSORS(String, const char *, NO_DTYPE)

fmi3Status fmi3GetBinary(fmi3Instance instance, const fmi3ValueReference references[],
                         size_t reference_count, size_t sizes[], const uint8_t *values[],
                         size_t value_count) {
    (void)sizes;
    return TRANSFER(false, NO_DTYPE);
}

fmi3Status fmi3SetBinary(fmi3Instance instance, const fmi3ValueReference references[],
                         size_t reference_count, const size_t sizes[],
                         const uint8_t *const values[], size_t value_count) {
    (void)sizes;
    return TRANSFER(true, NO_DTYPE);
}
