#include "hosts/fmi/unit.h"

#include <errno.h>
#include <limits.h>
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

enum { MESSAGE_BYTES = 4096 };

/* In FMI's messages, # starts a value reference unless it is doubled. */
static void log_message(const Unit *unit, fmi3Status status, const char *text) {
    char escaped[2 * MESSAGE_BYTES + 1], *end = escaped;
    for (int k = 0; k < MESSAGE_BYTES && text[k]; k++) {
        *end++ = text[k];
        if (text[k] == '#')
            *end++ = '#';
    }
    *end = '\0';
    if (unit && unit->log)
        unit->log(unit->environment, status,
                  status == fmi3Error ? "logStatusError" : "logStatusWarning", escaped);
}

fmi3Status unit_fail(const Unit *unit, const char *format, ...) {
    char message[MESSAGE_BYTES];
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(message, sizeof message, format, arguments);
    va_end(arguments);
    log_message(unit, fmi3Error, message);
    return fmi3Error;
}

void unit_warn(const Unit *unit, const char *text) {
    if (text && unit->logs_warnings)
        log_message(unit, fmi3Warning, text);
}

fmi3Status unit_check(const Unit *unit, nb_status status) {
    return status == NB_OK ? fmi3OK : unit_fail(unit, "%s", unit->plugin.error(unit->batch));
}

/* Returns a text for free(), or logs why not. */
static char *read_resource(const Unit *unit, const char *folder, const char *name) {
    char path[2 * PATH_MAX], *text = NULL;
    size_t capacity = 0;
    snprintf(path, sizeof path, "%s/%s", folder, name);
    FILE *file = fopen(path, "re");
    if (!file || getdelim(&text, &capacity, '\0', file) < 0) {
        unit_fail(unit, "cannot read '%s': %s; unpack the whole FMU", path,
                  file ? "it is empty or damaged" : strerror(errno));
        free(text);
        text = NULL;
    }
    if (file)
        fclose(file);
    return text;
}

static fmi3Status read_manifest(Unit *unit, const char *folder) {
    char *text = read_resource(unit, folder, "unit.json");
    if (!text)
        return fmi3Error;
    unit->manifest = json_loads(text, 0, NULL);
    free(text);
    if (!json_is_object(json_object_get(unit->manifest, "options")) ||
        !json_is_array(json_object_get(unit->manifest, "arrays")))
        return unit_fail(unit, "'%s/unit.json' is damaged; pack the FMU anew", folder);
    return fmi3OK;
}

static fmi3Status choose_options(Unit *unit, const char *folder) {
    json_t *options = json_object_get(unit->manifest, "options");
    const char *given = secure_getenv("NEUROBATCH_FMU_OPTIONS");
    if (given && *given && json_object_update_new(options, json_loads(given, 0, NULL)) != 0)
        return unit_fail(unit, "NEUROBATCH_FMU_OPTIONS is no JSON object; set it to something "
                               "like {\"device\": \"cpu\"}");
    if (json_object_set_new(options, "base_dir", json_string(folder)) != 0)
        return unit_fail(unit, "the FMU's path is not UTF-8; unpack it into another folder");
    unit->options = json_dumps(options, 0);
    return unit->options ? fmi3OK : unit_fail(unit, "out of memory");
}

fmi3Status unit_describe(Unit *unit) {
    const char *text = NULL;
    if (unit_check(unit, unit->plugin.describe(unit->batch, &text)))
        return fmi3Error;
    json_t *description = json_loads(text, 0, NULL);
    if (!description)
        return unit_fail(unit, "out of memory");
    json_decref(unit->description);
    unit->description = description;
    unit->dt = json_number_value(json_object_get(description, "dt"));
    unit->tick = json_integer_value(json_object_get(description, "tick"));
    unit->run = json_integer_value(json_object_get(description, "run"));
    return fmi3OK;
}

static nb_status start_new_batch(Unit *unit) {
    unit->plugin.finalize(unit->batch);
    nb_status status = unit->plugin.init(NB_ABI, unit->options, &unit->batch);
    return status == NB_OK ? unit->plugin.configure(unit->batch, unit->config) : status;
}

fmi3Status unit_restart(Unit *unit) {
    unit->mode = INSTANTIATED;
    /* Keeping the device is quicker, but it may have failed, or lack the room for two batches. */
    bool kept = unit->batch && unit->plugin.configure(unit->batch, unit->config) == NB_OK;
    if (!kept && unit_check(unit, start_new_batch(unit)))
        return fmi3Error;
    return unit_describe(unit);
}

static void log_warnings(const Unit *unit) {
    const json_t *warnings = json_object_get(unit->description, "warnings");
    unit_warn(unit, json_string_value(json_object_get(unit->description, "device_note")));
    for (size_t k = 0; k < json_array_size(warnings); k++)
        unit_warn(unit, json_string_value(json_array_get(warnings, k)));
}

fmi3Status unit_open(Unit *unit, const char *resources, const char *token) {
    char folder[PATH_MAX];
    if (!resources || !realpath(resources, folder))
        return unit_fail(unit, "resourcePath '%s' is no folder; give the FMU's folder 'resources'",
                         resources ? resources : "");
    const char *cause = plugin_open(&unit->plugin);
    if (cause)
        return unit_fail(unit, "cannot load the plugin (%s); see the FMU's documentation", cause);
    unit->config = read_resource(unit, folder, "config.json");
    if (!unit->config || read_manifest(unit, folder) || choose_options(unit, folder) ||
        unit_restart(unit))
        return fmi3Error;
    const char *digest = json_string_value(json_object_get(unit->description, "digest"));
    if (!token || !digest || strcmp(token, digest) != 0)
        return unit_fail(unit, "the instantiationToken is not that of the FMU's configuration and "
                               "files; after changing them, pack the FMU anew");
    log_warnings(unit);
    return fmi3OK;
}

void unit_free(Unit *unit) {
    if (!unit)
        return;
    if (unit->batch)
        unit->plugin.finalize(unit->batch);
    plugin_close(&unit->plugin);
    json_decref(unit->manifest);
    json_decref(unit->description);
    free(unit->options);
    free(unit->config);
    free(unit);
}
