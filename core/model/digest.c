/* The digest by which a checkpoint knows its configuration. It ignores what cannot change a
 * result: the order of keys, the spelling of numbers, descriptions, `duration`, and the paths of
 * files, whose numbers count instead. Checkpoints depend on this rule, so it must never change. */
#include "core/model/entry.h"
#include "core/model/parts.h"

static void add_text(Sha256 *hash, char tag, const char *text) {
    sha256_add(hash, &tag, 1);
    sha256_add(hash, text, strlen(text) + 1);
}

/* Whether the object under one of the schema's own keys has the user's names as keys. */
static bool holds_names(const char *key) {
    static const char *const keys[] = {"parameters",  "state",       "set",    "models",
                                       "populations", "projections", "inputs", "record",
                                       "measure",     "readouts",    "scores", "actions"};
    for (int k = 0; k < COUNT_OF(keys); k++)
        if (same_text(key, keys[k]))
            return true;
    return false;
}

static bool is_ignored(const char *key) {
    return same_text(key, "description") || same_text(key, "file") || same_text(key, "duration") ||
           same_text(key, "$schema");
}

static void add_json(const Network *net, Sha256 *hash, json_t *json, bool has_names) {
    if (json_is_number(json)) {
        double value = json_number_value(json);
        sha256_add(hash, "#", 1);
        sha256_add(hash, &value, sizeof value);
    } else if (json_is_string(json)) {
        add_text(hash, '"', json_string_value(json));
    } else if (json_is_array(json)) {
        sha256_add(hash, "[", 1);
        for (size_t k = 0; k < json_array_size(json); k++)
            add_json(net, hash, json_array_get(json, k), false);
        sha256_add(hash, "]", 1);
    } else if (json_is_object(json)) {
        sha256_add(hash, "{", 1);
        Strings keys = sorted_keys(net, (Entry){json, ""});
        FOR_EACH (key, keys)
            if (has_names || !is_ignored(key)) {
                add_text(hash, ':', key);
                add_json(net, hash, json_object_get(json, key), !has_names && holds_names(key));
            }
        sha256_add(hash, "}", 1);
    } else {
        sha256_add(hash, json_is_true(json) ? "t" : "f", 1);
    }
}

void digest_network(Network *net) {
    Sha256 hash;
    sha256_start(&hash);
    add_json(net, &hash, net->root.json, false);
    sha256_add(&hash, net->file_digest, DIGEST_BYTES);
    sha256_finish(&hash, net->digest);
}
