#include "copies.h"

#include "files.h"
#include "text.h"

#include <fcntl.h>
#include <stdlib.h>
#include <string.h>
#include <strings.h>

#define MARK "neurobatch_files"
#define CONFIG "configuration.json"

enum { BLOCK_BYTES = 1 << 20 };

/* NULL if it is absent or damaged. */
static json_t *load_json(const char *store, const char *name) {
    char *path = formatted("%s/%s", store, name);
    json_t *json = json_load_file(path, 0, NULL);
    free(path);
    return json;
}

bool has_copies(const char *store) {
    json_t *group = load_json(store, COPIES "/zarr.json");
    bool is_ours = json_object_get(json_object_get(group, "attributes"), MARK) != NULL;
    json_decref(group);
    return is_ours;
}

bool reads_copies(const Request *request, const char *store) {
    char *copies = formatted("%s/" COPIES, store);
    bool reads = false;
    for (size_t k = 0; k < json_array_size(json_object_get(request->whole, "files")); k++) {
        char *path = path_of_file(request, k), *folder = folder_of(path);
        reads |= same_file(folder, copies);
        free(folder);
        free(path);
    }
    free(copies);
    return reads;
}

/* Whether the object under this key has the user's names as keys; "file" may be one of them. */
static bool holds_names(const char *key) {
    static const char *const keys[] = {"parameters",  "state",       "set",    "models",
                                       "populations", "projections", "inputs", "record",
                                       "measure",     "readouts",    "scores"};
    for (int k = 0; k < COUNT_OF(keys); k++)
        if (same_text(key, keys[k]))
            return true;
    return false;
}

/* `names` maps old paths to new ones. */
static void rename_files(json_t *json, const json_t *names, bool has_names) {
    const char *key = NULL, *path = has_names ? NULL : text_at(json, "file");
    json_t *member = NULL;
    if (path && json_object_get(names, path))
        json_object_set(json, "file", json_object_get(names, path));
    json_object_foreach (json, key, member)
        rename_files(member, names, !has_names && holds_names(key));
    for (size_t k = 0; k < json_array_size(json); k++)
        rename_files(json_array_get(json, k), names, false);
}

static void copy_file(const char *path, const char *folder, const char *name) {
    File from = {open(path, O_RDONLY | O_CLOEXEC), formatted("%s", path)};
    if (from.descriptor < 0)
        fail_to("open", path);
    File to = open_file(folder, name, O_WRONLY | O_CREAT | O_EXCL);
    char *block = allocate(BLOCK_BYTES, 1);
    for (int64_t at = 0, bytes = file_size(&from); at < bytes; at += BLOCK_BYTES) {
        read_at(&from, at, block, min64(BLOCK_BYTES, bytes - at));
        write_at(&to, at, block, min64(BLOCK_BYTES, bytes - at));
    }
    free(block);
    sync_file(&to);
    close_file(&to);
    close_file(&from);
}

/* Under numbers, so that no path of the configuration's becomes one of the store's. */
static json_t *copy_files(const Request *request, const char *folder) {
    size_t k = 0;
    json_t *names = json_object(), *file = NULL;
    json_array_foreach (json_object_get(request->whole, "files"), k, file) {
        const char *written = json_string_value(file), *ending = strrchr(written, '.');
        if (json_object_get(names, written))
            continue;
        json_t *name = json_sprintf("%zu.%s", json_object_size(names),
                                    ending && strcasecmp(ending, ".npy") == 0 ? "npy" : "txt");
        char *path = path_of_file(request, k);
        copy_file(path, folder, json_string_value(name));
        json_object_set_new(names, written, name);
        free(path);
    }
    return names;
}

static void move_copies(const char *from_folder, const char *to_folder) {
    char *from = formatted("%s/" COPIES, from_folder), *to = formatted("%s/" COPIES, to_folder);
    if (rename(from, to))
        fail_to("write", to);
    free(from);
    free(to);
}

void make_copies(const Request *request, const char *store, const char *work) {
    if (!json_array_size(json_object_get(request->whole, "files")) || has_copies(store))
        return;
    char *draft = formatted("%s/" COPIES, work);
    remove_tree(work, COPIES);
    make_folder(draft);
    json_t *names = copy_files(request, draft), *config = json_deep_copy(request->config);
    json_t *group = json_pack("{si ss s{sO}}", "zarr_format", 3, "node_type", "group", "attributes",
                              MARK, names);
    rename_files(config, names, false);
    publish_json(work, draft, CONFIG, config);
    publish_json(work, draft, "zarr.json", group);
    sync_path(draft, ".");
    move_copies(work, store);
    json_decref(group);
    json_decref(config);
    json_decref(names);
    free(draft);
}

void remove_copies(const char *store, const char *work) {
    if (!has_copies(store))
        return;
    move_copies(store, work);
    remove_tree(work, COPIES);
}

static json_t *config_with_copies(const char *store) {
    json_t *config = load_json(store, COPIES "/" CONFIG),
           *group = load_json(store, COPIES "/zarr.json");
    if (!config)
        refuse("%s/" COPIES "/" CONFIG " is missing or damaged; restore it", store);
    const char *written = NULL;
    json_t *paths = json_object(), *name = NULL;
    json_object_foreach (json_object_get(json_object_get(group, "attributes"), MARK), written, name)
        if (json_object_set_new(paths, json_string_value(name),
                                json_sprintf("%s/" COPIES "/%s", store, json_string_value(name))))
            refuse("the path %s is not UTF-8; rename the result", store);
    rename_files(config, paths, false);
    char *text = exact_json(config, JSON_COMPACT);
    json_t *string = json_string(text);
    free(text);
    json_decref(paths);
    json_decref(group);
    json_decref(config);
    return string;
}

json_t *stored_request(const char *store) {
    json_t *root = load_json(store, "zarr.json");
    json_t *attributes = json_incref(json_object_get(root, "attributes"));
    json_decref(root);
    if (!text_at(attributes, "configuration"))
        refuse("cannot read %s: Is a directory, and no result of neurobatch; name a JSON file, a "
               "result, "
               "or one of a result's shards",
               store);
    if (has_copies(store))
        json_object_set_new(attributes, "configuration", config_with_copies(store));
    return attributes;
}
