/* The digest by which a checkpoint knows its configuration. It ignores what cannot change a
 * result: the order of keys, the spelling of numbers, descriptions, `duration`, and the paths of
 * files, whose numbers count instead. Checkpoints depend on this rule, so it must never change. */
#include "core/model/entry.h"
#include "core/model/parts.h"

static void add_text(Sha256 *hash, char tag, const char *text) {
    sha256_add(hash, &tag, 1);
    sha256_add(hash, text, strlen(text) + 1);
}

static bool is_ignored(const char *key, const json_t *value, const char *parent) {
    if (!parent)
        return same_text(key, "duration") || same_text(key, "$schema") ||
               same_text(key, "description");
    bool holds_names =
        same_text(parent, "parameters") || same_text(parent, "state") || same_text(parent, "set");
    return !holds_names && json_is_string(value) &&
           (same_text(key, "description") || same_text(key, "file"));
}

static void add_json(const Network *net, Sha256 *hash, json_t *json, const char *parent) {
    if (json_is_number(json)) {
        double value = json_number_value(json);
        sha256_add(hash, "#", 1);
        sha256_add(hash, &value, sizeof value);
    } else if (json_is_string(json)) {
        add_text(hash, '"', json_string_value(json));
    } else if (json_is_array(json)) {
        sha256_add(hash, "[", 1);
        for (size_t k = 0; k < json_array_size(json); k++)
            add_json(net, hash, json_array_get(json, k), "");
        sha256_add(hash, "]", 1);
    } else if (json_is_object(json)) {
        sha256_add(hash, "{", 1);
        Strings keys = sorted_keys(net, (Entry){json, ""});
        FOR_EACH (key, keys)
            if (!is_ignored(key, json_object_get(json, key), parent)) {
                add_text(hash, ':', key);
                add_json(net, hash, json_object_get(json, key), key);
            }
        sha256_add(hash, "}", 1);
    } else {
        sha256_add(hash, json_is_true(json) ? "t" : "f", 1);
    }
}

void digest_network(Network *net) {
    Sha256 hash;
    sha256_start(&hash);
    add_json(net, &hash, net->root.json, NULL);
    sha256_add(&hash, net->file_digest, DIGEST_BYTES);
    sha256_finish(&hash, net->digest);
}
