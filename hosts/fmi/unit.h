/* An instance of an FMU: a batch, and what the packer has put into the folder `resources`.
 *
 *     config.json   the configuration, whose files are in the same folder
 *     unit.json     {"options": for nb_init, "arrays": their names by value reference} */
#ifndef NB_HOSTS_FMI_UNIT_H
#define NB_HOSTS_FMI_UNIT_H

#include "hosts/fmi/fmi3.h"
#include "hosts/fmi/plugin.h"

#include <jansson.h>

/* Value references; hosts/python/neurobatch/_fmu_xml.py has the same. */
enum { TIME_REFERENCE, RUN_REFERENCE, FIRST_ARRAY_REFERENCE };

/* Serialised states hold these numbers. */
typedef enum Mode { INSTANTIATED, INITIALIZATION_MODE, STEP_MODE, TERMINATED } Mode;

typedef struct Unit {
    fmi3InstanceEnvironment environment;
    fmi3LogMessageCallback log;
    bool logs_warnings;
    Mode mode;

    Plugin plugin;
    nb_batch *batch;
    char *options, *config;
    json_t *manifest, *description;
    double dt;
    int64_t tick, run;
} Unit;

/* Logs an error and returns fmi3Error. Accepts a NULL unit. */
fmi3Status unit_fail(const Unit *unit, const char *format, ...)
    __attribute__((format(printf, 2, 3)));

static inline fmi3Status refuse_null(const Unit *unit, const char *function) {
    return unit_fail(unit, "%s: an argument is NULL", function);
}

/* Logs a warning, if the importer has asked for them. */
void unit_warn(const Unit *unit, const char *text);

/* Turns the plugin's status into FMI's, and logs its message. */
fmi3Status unit_check(const Unit *unit, nb_status status);

/* Loads the plugin and the resources, and starts. Even after a failure, unit_free() follows. */
fmi3Status unit_open(Unit *unit, const char *resources, const char *token);
void unit_free(Unit *unit);

/* Configures anew, which takes back whatever was set. */
fmi3Status unit_restart(Unit *unit);

/* Reads the description, and with it the tick and the run. */
fmi3Status unit_describe(Unit *unit);

static inline double unit_time(const Unit *unit) {
    return (double)unit->tick * unit->dt;
}

#endif
