#include "places.h"

#include "library.h"
#include "text.h"

#include <stdlib.h>
#include <string.h>

/* The sections whose entries a dotted name may start with, and their places in the schema. */
static const struct {
    const char *section, *definition;
} owners[] = {{"populations", "population"}, {"projections", "projection"},
              {"inputs", "input"},           {"record", "record"},
              {"measure", "measure"},        {"readouts", "readout"}};

static void add_place(json_t *places, const char *name, json_t *place) {
    if (!json_object_get(places, name))
        json_object_set_new(places, name, json_array());
    json_t *meant = json_object_get(places, name);
    if (!json_equal(json_array_get(meant, 0), place))
        json_array_append(meant, place);
    json_decref(place);
}

static void add_keys(json_t *places, json_t *object, const char *prefix, const char *place) {
    const char *key = NULL;
    json_t *value = NULL;
    json_object_foreach (object, key, value) {
        char *name = formatted("%s%s%s", prefix, *prefix ? "." : "", key);
        add_place(places, name, json_sprintf("%s/%s", place, key));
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
        if (!dot || !(is_state || same_text(text_at(array, "kind"), "parameter")))
            continue;
        int length = (int)(dot - name);
        bool is_population = json_object_getn(json_object_get(config, "populations"), name, length);
        if (!is_population && same_text(dot, ".delay"))
            continue; /* a key of the projection itself */
        json_t *place =
            json_sprintf("/%s/%.*s/%s/%s", is_population ? "populations" : "projections", length,
                         name, is_state ? "state" : "parameters", dot + 1);
        add_place(places, name, place);
    }
}

json_t *known_places(const json_t *config, const json_t *description) {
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

const char *place_of(const json_t *places, const char *name, const char *setting) {
    const json_t *meant = json_object_get(places, name);
    const char *place = json_string_value(json_array_get(meant, 0));
    if (json_array_size(meant) > 1)
        refuse("--set %s: '%s' may mean %s or %s; write one of those in its place", setting, name,
               place, json_string_value(json_array_get(meant, 1)));
    return place;
}
