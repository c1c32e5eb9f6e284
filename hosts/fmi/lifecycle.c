/* Making, initialising, stepping and ending an instance. FMI's time is the model's t. */
#include "hosts/fmi/unit.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

const char *fmi3GetVersion(void) {
    return "3.0";
}

fmi3Instance
fmi3InstantiateCoSimulation(const char *name, const char *token, const char *resources,
                            bool visible, bool logging, bool uses_event_mode,
                            bool allows_early_return, const fmi3ValueReference intermediates[],
                            size_t intermediate_count, fmi3InstanceEnvironment environment,
                            fmi3LogMessageCallback log, fmi3IntermediateUpdateCallback update) {
    (void)name, (void)visible, (void)allows_early_return;
    (void)intermediates, (void)intermediate_count, (void)update;
    Unit fresh = {.environment = environment, .log = log, .logs_warnings = logging};
    if (uses_event_mode) {
        unit_fail(&fresh, "this FMU has no event mode; pass eventModeUsed = false");
        return NULL;
    }
    Unit *unit = malloc(sizeof *unit);
    if (!unit) {
        unit_fail(&fresh, "out of memory");
        return NULL;
    }
    *unit = fresh;
    if (unit_open(unit, resources, token) == fmi3OK)
        return unit;
    unit_free(unit);
    return NULL;
}

void fmi3FreeInstance(fmi3Instance instance) {
    unit_free(instance);
}

fmi3Status fmi3SetDebugLogging(fmi3Instance instance, bool logging, size_t count,
                               const char *const categories[]) {
    Unit *unit = instance;
    if (!unit || (count && !categories))
        return refuse_null(unit, __func__);
    bool names_warnings = count == 0;
    for (size_t k = 0; k < count; k++) {
        const char *category = categories[k] ? categories[k] : "";
        if (strcmp(category, "logStatusWarning") == 0)
            names_warnings = true;
        else if (strcmp(category, "logStatusError") != 0)
            return unit_fail(unit,
                             "unknown log category '%s'; choose from: logStatusError, "
                             "logStatusWarning",
                             category);
    }
    if (names_warnings)
        unit->logs_warnings = logging;
    return fmi3OK;
}

/* Whether the present tick is the one nearest to a time. False for a NaN. */
static bool stands_at(const Unit *unit, double time) {
    return fabs(time / unit->dt - (double)unit->tick) < 0.501;
}

static fmi3Status enter_mode(Unit *unit, Mode mode, const char *function) {
    if (!unit)
        return fmi3Error;
    if (unit->mode == TERMINATED && mode != TERMINATED)
        return unit_fail(unit, "%s cannot follow fmi3Terminate; call fmi3Reset first", function);
    unit->mode = mode;
    return fmi3OK;
}

fmi3Status fmi3EnterInitializationMode(fmi3Instance instance, bool has_tolerance, double tolerance,
                                       double start, bool has_stop, double stop) {
    (void)has_tolerance, (void)tolerance, (void)has_stop, (void)stop;
    Unit *unit = instance;
    if (!unit || stands_at(unit, start))
        return enter_mode(unit, INITIALIZATION_MODE, __func__);
    return unit_fail(unit,
                     "startTime is %.15g, but the batch stands at %.15g; start there, or first "
                     "reset the FMU or restore a state of that time",
                     start, unit_time(unit));
}

fmi3Status fmi3ExitInitializationMode(fmi3Instance instance) {
    return enter_mode(instance, STEP_MODE, __func__);
}

fmi3Status fmi3Terminate(fmi3Instance instance) {
    return enter_mode(instance, TERMINATED, __func__);
}

fmi3Status fmi3Reset(fmi3Instance instance) {
    return instance ? unit_restart(instance) : fmi3Error;
}

/* The step's end is rounded, not its length, so that uneven steps do not drift. */
static fmi3Status advance(Unit *unit, double start, double length) {
    if (unit->mode == TERMINATED)
        return unit_fail(unit, "fmi3DoStep cannot follow fmi3Terminate; call fmi3Reset, or restore "
                               "a state that was saved in Step Mode");
    if (unit->mode != STEP_MODE)
        return unit_fail(unit, "fmi3DoStep needs fmi3ExitInitializationMode first, or a state that "
                               "was saved in Step Mode");
    if (!stands_at(unit, start))
        return unit_fail(unit,
                         "currentCommunicationPoint is %.15g, but the batch stands at %.15g; go "
                         "on from there, or restore a state with fmi3SetFMUState",
                         start, unit_time(unit));
    double end = floor((start + length) / unit->dt + 0.5 + 1e-6);
    if (!(length >= 0 && end < 0x1p62))
        return unit_fail(
            unit, "communicationStepSize is %g; give a time above 0, within 2^53 ticks", length);
    int64_t ticks = (int64_t)end > unit->tick ? (int64_t)end - unit->tick : 0;
    if (unit_check(unit, unit->plugin.step(unit->batch, ticks, NULL)))
        return fmi3Error;
    unit->tick += ticks;
    return fmi3OK;
}

fmi3Status fmi3DoStep(fmi3Instance instance, double start, double length, bool never_goes_back,
                      bool *has_event, bool *terminates, bool *returns_early, double *reached) {
    (void)never_goes_back;
    Unit *unit = instance;
    if (!unit || !has_event || !terminates || !returns_early || !reached)
        return refuse_null(unit, __func__);
    fmi3Status status = advance(unit, start, length);
    *has_event = *terminates = *returns_early = false;
    *reached = unit_time(unit);
    return status;
}
