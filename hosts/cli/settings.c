#include "settings.h"

#include "places.h"
#include "text.h"

#include <ctype.h>
#include <math.h>
#include <stdlib.h>
#include <string.h>

#define ELEMENT_AXIS_NOTE "made by --set"

static char *without_spaces(const char *text, size_t length) {
    char *result = allocate((int64_t)length + 1, 1), *end = result;
    for (size_t k = 0; k < length; k++)
        if (!isspace((unsigned char)text[k]))
            *end++ = text[k];
    return result;
}

static char *name_in(const char *setting) {
    return without_spaces(setting, strcspn(setting, "="));
}

/* JSON if it is, and otherwise a string: an expression, or a word such as rk4. */
static json_t *value_in(const char *setting) {
    const char *equals = strchr(setting, '=');
    const char *text = equals ? equals + 1 + strspn(equals + 1, " \t") : "";
    if (!*text || equals == setting)
        refuse("--set %s: expected NAME=VALUE, such as cell.g_na=100", setting);
    json_error_t error;
    json_t *value = json_loads(text, JSON_DECODE_ANY | JSON_REJECT_DUPLICATES, &error);
    double number = 0;
    if (!value && strchr("[{\"", *text))
        refuse("--set %s: bad JSON: %s; put the whole setting in single quotes", setting,
               error.text);
    if (!value)
        value = parse_number(text, &number) ? json_real(number) : json_string(text);
    if (!value)
        refuse("--set %s: the value is not UTF-8", setting);
    return value;
}

static size_t position_in(const json_t *list, const char *key, const char *setting) {
    size_t count = json_array_size(list);
    double position = 0;
    if (same_text(key, "-"))
        return count;
    if (!parse_number(key, &position) || position < 0 || position >= (double)count ||
        position != floor(position))
        refuse("--set %s: a list of %zu has no item '%s'; items count from 0, and - appends one",
               setting, count, key);
    return (size_t)position;
}

/* A null value removes what is there. */
static void put(json_t *parent, const char *key, json_t *value, const char *setting) {
    bool failed = false;
    if (json_is_array(parent)) {
        size_t position = position_in(parent, key, setting);
        json_array_remove(parent, position);
        failed = !json_is_null(value) && json_array_insert(parent, position, value);
    } else if (json_is_null(value)) {
        if (json_object_del(parent, key))
            refuse("--set %s: the configuration has no '%s' there to remove%s", setting, key,
                   suggestion(key, parent).text);
    } else {
        failed = json_object_set(parent, key, value);
    }
    if (failed)
        refuse("--set %s: the configuration cannot hold '%s' there", setting, key);
}

/* Makes the objects that are missing on the way. No name or key holds a / or a ~ to escape. */
static void put_at(json_t *parent, const char *pointer, json_t *value, const char *setting) {
    const char *rest = strchr(pointer + 1, '/');
    char *key = formatted("%.*s", (int)strcspn(pointer + 1, "/"), pointer + 1);
    if (rest) {
        json_t *child = json_is_array(parent)
                            ? json_array_get(parent, position_in(parent, key, setting))
                            : json_object_get(parent, key);
        if (!child) {
            put(parent, key, child = json_object(), setting);
            json_decref(child);
        }
        put_at(child, rest, value, setting);
    } else {
        put(parent, key, value, setting);
    }
    free(key);
}

/* An axis of one entry is the configuration's way to set one element. It renumbers nothing. */
static void set_element(json_t *config, const char *target, json_t *value, const char *setting) {
    if (!json_is_number(value) && !json_is_string(value))
        refuse("--set %s: one element takes a number or an expression", setting);
    if (!json_object_get(config, "batch"))
        json_object_set_new(config, "batch", json_array());
    json_t *axes = json_object_get(config, "batch");
    json_t *axis = json_array_get(axes, json_array_size(axes) - 1);
    if (!same_text(text_at(axis, "description"), ELEMENT_AXIS_NOTE)) {
        axis = json_pack("{ss ss si s{}}", "axis", "setting", "description", ELEMENT_AXIS_NOTE,
                         "count", 1, "set");
        if (json_array_append_new(axes, axis))
            return; /* the library will refuse a batch that is no list */
    }
    json_t *entries = json_is_number(value) ? json_pack("[O]", value) : json_incref(value);
    put(json_object_get(axis, "set"), target, entries, setting);
    json_decref(entries);
}

static bool set_named(json_t *config, const char *name, json_t *value, const char *setting,
                      const json_t *description) {
    json_t *places = known_places(config, description);
    const char *place = place_of(places, name, setting);
    bool is_known = place != NULL;
    if (is_known) {
        put_at(config, place, value, setting);
    } else if (description) {
        Label mend = suggestion(name, places);
        refuse("--set %s: '%s' is no parameter, initial value or setting%s", setting, name,
               *mend.text ? mend.text : "; 'neurobatch check' lists the parameters");
    }
    json_decref(places);
    return is_known;
}

bool apply_setting(json_t *config, const char *setting, const json_t *description) {
    json_t *value = value_in(setting);
    char *name = name_in(setting);
    bool is_done = true;
    if (*name == '/')
        put_at(config, name, value, setting);
    else if (strchr(name, '['))
        set_element(config, name, value, setting);
    else
        is_done = set_named(config, name, value, setting, description);
    free(name);
    json_decref(value);
    return is_done;
}

static void check_not_swept(const char *name, const char *setting, const json_t *description) {
    size_t a = 0, t = 0;
    json_t *axis = NULL, *target = NULL;
    json_array_foreach (json_object_get(description, "axes"), a, axis) {
        json_array_foreach (json_object_get(axis, "targets"), t, target) {
            char *swept = name_in(text_at(target, "target"));
            if (same_text(swept, name))
                refuse("--set %s: the axis '%s' sweeps %s, so this would have no effect; change "
                       "the axis, as in --set '/batch/%zu/set/%s=[1, 2, 3]'",
                       setting, text_at(axis, "name"), name, a, name);
            free(swept);
        }
    }
}

void check_setting(const json_t *config, const char *setting, const json_t *description) {
    json_t *places = known_places(config, description);
    char *name = name_in(setting);
    if (place_of(places, name, setting))
        check_not_swept(name, setting, description);
    free(name);
    json_decref(places);
}
