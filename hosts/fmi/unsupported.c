/* The functions of other interface types, and of capabilities that the FMU does not claim. The
 * standard wants every one exported. */
#include "hosts/fmi/unit.h"

#pragma GCC diagnostic ignored "-Wunused-parameter"

static fmi3Status refuse(const Unit *unit, const char *function) {
    return unit_fail(unit,
                     "%s is not supported: this FMU is for Co-Simulation, without events, clocks, "
                     "derivatives or structural parameters",
                     function);
}

// NOLINTBEGIN(misc-unused-parameters)
// clang-format off
#define NO_INSTANCE(Type, ...)                                                                     \
    fmi3Instance fmi3Instantiate##Type(const char *name, const char *token, const char *resources, \
                                       bool visible, bool logging,                                 \
                                       fmi3InstanceEnvironment environment,                        \
                                       fmi3LogMessageCallback log, ##__VA_ARGS__) {                \
        refuse(&(Unit){.environment = environment, .log = log}, __func__);                         \
        return NULL;                                                                               \
    }

#define UNSUPPORTED(Name, ...)                                                                     \
    fmi3Status fmi3##Name(fmi3Instance instance, ##__VA_ARGS__) {                                  \
        return refuse(instance, __func__);                                                         \
    }

#define VARIABLES const fmi3ValueReference references[], size_t count
#define DERIVATIVE                                                                                 \
    const fmi3ValueReference unknowns[], size_t unknown_count, const fmi3ValueReference knowns[],  \
    size_t known_count, const double seed[], size_t seed_count, double result[], size_t result_count

/* Model Exchange */
NO_INSTANCE(ModelExchange)
UNSUPPORTED(EnterContinuousTimeMode)
UNSUPPORTED(CompletedIntegratorStep, bool never_goes_back, bool *has_event, bool *terminates)
UNSUPPORTED(SetTime, double time)
UNSUPPORTED(SetContinuousStates, const double states[], size_t count)
UNSUPPORTED(GetContinuousStates, double states[], size_t count)
UNSUPPORTED(GetContinuousStateDerivatives, double derivatives[], size_t count)
UNSUPPORTED(GetNominalsOfContinuousStates, double nominals[], size_t count)
UNSUPPORTED(GetEventIndicators, double indicators[], size_t count)
UNSUPPORTED(GetNumberOfContinuousStates, size_t *count)
UNSUPPORTED(GetNumberOfEventIndicators, size_t *count)

/* Scheduled Execution */
NO_INSTANCE(ScheduledExecution, fmi3ClockUpdateCallback update, fmi3LockPreemptionCallback lock,
            fmi3UnlockPreemptionCallback unlock)
UNSUPPORTED(ActivateModelPartition, fmi3ValueReference clock, double time)

/* Events */
UNSUPPORTED(EnterEventMode)
UNSUPPORTED(EnterStepMode)
UNSUPPORTED(EvaluateDiscreteStates)
UNSUPPORTED(UpdateDiscreteStates, bool *needs_more, bool *terminates, bool *has_new_nominals,
            bool *has_new_states, bool *has_next_time, double *next_time)

/* Clocks */
UNSUPPORTED(GetClock, VARIABLES, bool values[])
UNSUPPORTED(SetClock, VARIABLES, const bool values[])
UNSUPPORTED(GetIntervalDecimal, VARIABLES, double intervals[], fmi3IntervalQualifier qualifiers[])
UNSUPPORTED(SetIntervalDecimal, VARIABLES, const double intervals[])
UNSUPPORTED(GetIntervalFraction, VARIABLES, uint64_t counters[], uint64_t resolutions[],
            fmi3IntervalQualifier qualifiers[])
UNSUPPORTED(SetIntervalFraction, VARIABLES, const uint64_t counters[], const uint64_t resolutions[])
UNSUPPORTED(GetShiftDecimal, VARIABLES, double shifts[])
UNSUPPORTED(SetShiftDecimal, VARIABLES, const double shifts[])
UNSUPPORTED(GetShiftFraction, VARIABLES, uint64_t counters[], uint64_t resolutions[])
UNSUPPORTED(SetShiftFraction, VARIABLES, const uint64_t counters[], const uint64_t resolutions[])

/* Derivatives and dependencies */
UNSUPPORTED(GetDirectionalDerivative, DERIVATIVE)
UNSUPPORTED(GetAdjointDerivative, DERIVATIVE)
UNSUPPORTED(GetOutputDerivatives, VARIABLES, const int32_t orders[], double values[],
            size_t value_count)
UNSUPPORTED(GetNumberOfVariableDependencies, fmi3ValueReference reference, size_t *count)
UNSUPPORTED(GetVariableDependencies, fmi3ValueReference dependent, size_t dependent_elements[],
            fmi3ValueReference independents[], size_t independent_elements[],
            fmi3DependencyKind kinds[], size_t count)

/* Structural parameters */
UNSUPPORTED(EnterConfigurationMode)
UNSUPPORTED(ExitConfigurationMode)
// clang-format on
// NOLINTEND(misc-unused-parameters)
