#include "settings.h"

#include "library.h"
#include "text.h"

#include <ctype.h>
#include <math.h>
#include <stdlib.h>
#include <string.h>

#define ELEMENT_AXIS_NOTE "made by --set"

/* The sections whose entries a dotted name may start with, and their places in the schema. */
static const struct {
    const char *section, *definition;
} owners[] = {{"populations", "population"}, {"projections", "projection"},
              {"inputs", "input"},           {"record", "record"},
              {"measure", "measure"},        {"readouts", "readout"}};

char *without_spaces(const char *text, size_t length) {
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

static void add_keys(json_t *places, json_t *object, const char *prefix, const char *place) {
    const char *key = NULL;
    json_t *value = NULL;
    json_object_foreach (object, key, value) {
        char *name = formatted("%s%s%s", prefix, *prefix ? "." : "", key);
        if (!json_object_get(places, name))
            json_object_set_new(places, name, json_array());
        json_array_append_new(json_object_get(places, name), json_sprintf("%s/%s", place, key));
        free(name);
    }
}

/* The keys that a schema allows in an object, and those of the objects in it. */
static void add_schema_keys(json_t *places, const json_t *schema, const char *prefix,
                            const char *place) {
    const char *key = NULL;
    json_t *keys = json_object_get(schema, "properties"), *inner = NULL;
    add_keys(places, keys, prefix, place);
    json_object_foreach (keys, key, inner) {
        char *name = formatted("%s%s%s", prefix, *prefix ? "." : "", key);
        char *below = formatted("%s/%s", place, key);
        add_schema_keys(places, inner, name, below);
        free(name);
        free(below);
    }
}

static void add_owner(json_t *places, const json_t *owner, const json_t *schema, const char *name,
                      const char *place) {
    static const char *const parts[] = {"parameters", "state"};
    for (int k = 0; k < COUNT_OF(parts); k++) {
        char *below = formatted("%s/%s", place, parts[k]);
        add_keys(places, json_object_get(owner, parts[k]), name, below);
        free(below);
    }
    add_schema_keys(places, schema, name, place);
}

/* The parameters and states that groups have from their models. */
static void add_inherited(json_t *places, const json_t *config, const json_t *description) {
    const char *name = NULL;
    json_t *array = NULL;
    json_object_foreach (json_object_get(description, "arrays"), name, array) {
        bool is_state = same_text(text_at(array, "kind"), "state");
        const char *dot = strchr(name, '.');
        if (!dot || json_object_get(places, name) ||
            !(is_state || same_text(text_at(array, "kind"), "parameter")))
            continue;
        int length = (int)(dot - name);
        bool is_population = json_object_getn(json_object_get(config, "populations"), name, length);
        json_t *place =
            json_sprintf("/%s/%.*s/%s/%s", is_population ? "populations" : "projections", length,
                         name, is_state ? "state" : "parameters", dot + 1);
        json_object_set_new(places, name, json_pack("[o]", place));
    }
}

/* Maps every name that can be set to the list of the JSON pointers that it may mean. */
static json_t *known_places(const json_t *config, const json_t *description) {
    json_t *places = json_object(), *schema = library_json(nb.schema("config"));
    const json_t *definitions = json_object_get(schema, "$defs");
    add_keys(places, json_object_get(config, "parameters"), "", "/parameters");
    add_schema_keys(places, schema, "", "");
    for (int k = 0; k < COUNT_OF(owners); k++) {
        const char *name = NULL;
        json_t *owner = NULL;
        json_object_foreach (json_object_get(config, owners[k].section), name, owner) {
            char *place = formatted("/%s/%s", owners[k].section, name);
            add_owner(places, owner, json_object_get(definitions, owners[k].definition), name,
                      place);
            free(place);
        }
    }
    add_inherited(places, config, description);
    json_decref(schema);
    return places;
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
    json_t *places = known_places(config, description), *meant = json_object_get(places, name);
    const char *place = json_string_value(json_array_get(meant, 0));
    if (json_array_size(meant) > 1)
        refuse("--set %s: '%s' may mean %s or %s; write one of those in its place", setting, name,
               place, json_string_value(json_array_get(meant, 1)));
    if (!place && description) {
        Label mend = suggestion(name, places);
        refuse("--set %s: '%s' is no parameter, initial value or setting%s", setting, name,
               *mend.text ? mend.text : "; 'neurobatch check' lists the parameters");
    }
    if (place)
        put_at(config, place, value, setting);
    json_decref(places);
    return meant != NULL;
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

void check_not_swept(const char *setting, const json_t *description) {
    char *name = name_in(setting);
    size_t a = 0, t = 0;
    json_t *axis = NULL, *target = NULL;
    json_array_foreach (json_object_get(description, "axes"), a, axis) {
        json_array_foreach (json_object_get(axis, "targets"), t, target) {
            char *swept = name_in(text_at(target, "target"));
            if (same_text(swept, name) && !strchr(name, '['))
                refuse("--set %s: the axis '%s' sweeps %s, so this would have no effect; change "
                       "the axis, as in --set '/batch/%zu/set/%s=[1, 2, 3]'",
                       setting, text_at(axis, "name"), name, a, name);
            free(swept);
        }
    }
    free(name);
}
