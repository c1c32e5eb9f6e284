#include "request.h"

#include "copies.h"
#include "files.h"
#include "settings.h"
#include "text.h"

#include <errno.h>
#include <inttypes.h>
#include <stdlib.h>
#include <string.h>

/* The library's limit. Reading stops there, as the file may be a device that has no end. */
enum { MOST_BYTES = 64 << 20 };

static char *read_text(const char *path) {
    FILE *stream = same_text(path, "-") ? stdin : fopen(path, "rbe");
    char *text = allocate(MOST_BYTES + 2, 1);
    size_t bytes = stream ? fread(text, 1, MOST_BYTES + 1, stream) : 0;
    if (!stream || ferror(stream))
        refuse("cannot read %s: %s", path, strerror(errno));
    fclose(stream);
    if (bytes > MOST_BYTES)
        refuse("%s has more than %d bytes; the limit is 64 MiB. Move long lists into files", path,
               MOST_BYTES);
    if (strlen(text) != bytes)
        refuse("%s holds a zero byte, so it is UTF-16 or no text at all; save it as UTF-8 JSON",
               path);
    char *plain = formatted("%s", text + (strncmp(text, "\xEF\xBB\xBF", 3) == 0 ? 3 : 0));
    free(text);
    return plain;
}

static json_t *plan_of(const Request *request, const char *text) {
    const char *description = NULL;
    check_input(request->planner, nb.plan(request->planner, text, &description), request->name);
    return library_json(description);
}

/* The library words a syntax error better than Jansson does. */
static json_t *parse_config(const Request *request) {
    json_error_t error;
    json_t *config = json_loads(request->text, JSON_REJECT_DUPLICATES, &error);
    if (!config)
        config =
            json_loads(request->text, JSON_REJECT_DUPLICATES | JSON_DECODE_INT_AS_REAL, &error);
    if (!json_is_object(config)) {
        json_decref(plan_of(request, request->text));
        refuse("%s: %s", request->name, error.text);
    }
    return config;
}

static void rewrite_text(Request *request) {
    free(request->text);
    request->text = exact_json(request->config, JSON_COMPACT);
}

/* What a model gives its group is known only from a description, so those names come last. */
static void apply_settings(Request *request) {
    const Options *options = request->options;
    bool *is_done = allocate(options->setting_count, sizeof(bool));
    for (int k = 0; k < options->setting_count; k++)
        is_done[k] = apply_setting(request->config, options->settings[k], NULL);
    if (options->duration)
        json_object_set_new(request->config, "duration",
                            json_real(strtod(options->duration, NULL)));
    rewrite_text(request);
    json_t *description = NULL;
    for (int k = 0; k < options->setting_count; k++)
        if (!is_done[k]) {
            description = description ? description : plan_of(request, request->text);
            apply_setting(request->config, options->settings[k], description);
        }
    if (description)
        rewrite_text(request);
    json_decref(description);
    free(is_done);
}

static int64_t shard_start(int64_t count, int64_t shard, int64_t shards) {
    return (int64_t)((__int128)count * shard / shards);
}

static json_t *take_shard(Request *request) {
    int64_t shard = request->options->shard, shards = request->options->shards;
    if (shards > request->count)
        refuse("--shard %" PRId64 "/%" PRId64 ": %s has only %s; take fewer shards", shard, shards,
               request->name, count_label(request->count, "simulation").text);
    int64_t skipped = shard_start(request->count, shard, shards);
    request->first += skipped;
    request->count = shard_start(request->count, shard + 1, shards) - skipped;
    return plan_range(request, (Range){0, request->count});
}

/* A file that is missing shows later, unless --set names another in its place. */
static void check_stored_files(const Request *request, const char *digest) {
    const char *description = NULL;
    if (nb.plan(request->planner, request->text, &description) != NB_OK)
        return;
    json_t *plan = library_json(description);
    bool is_same = same_text(text_at(plan, "digest"), digest);
    json_decref(plan);
    if (!is_same && has_copies(request->name))
        refuse("the copies of its files in %s/" COPIES " are damaged; restore them", request->name);
    if (!is_same)
        warn("%s holds no copies of its files, and they have changed since it was run",
             request->name);
}

Request read_request(const Options *options) {
    const char *path = options->operand;
    json_t *stored = !same_text(path, "-") && is_folder(path) ? stored_request(path) : NULL;
    Request request = {.options = options,
                       .name = same_text(path, "-") ? "standard input" : path,
                       .folder = stored ? formatted(".") : folder_of(path),
                       .text = stored ? formatted("%s", text_at(stored, "configuration"))
                                      : read_text(path)};
    if (json_object_set_new(options->library, "base_dir", json_string(request.folder)))
        refuse("the name of the folder of %s is not UTF-8; run the command in that folder", path);
    request.planner = open_batch(options->library);
    request.config = parse_config(&request);
    if (stored)
        check_stored_files(&request, text_at(stored, "digest"));
    json_decref(stored);
    if (options->setting_count || options->duration)
        apply_settings(&request);
    request.whole = plan_of(&request, request.text);
    for (int k = 0; k < options->setting_count; k++)
        check_setting(request.config, options->settings[k], request.whole);
    request.only = json_object_get(request.whole, "only");
    request.first = whole_item(json_object_get(request.whole, "slice"), 0);
    request.count = whole_at(request.whole, "simulations");
    request.plan = options->shards ? take_shard(&request) : json_incref(request.whole);
    request.ticks = json_object_get(request.plan, "duration_ticks")
                        ? whole_at(request.plan, "duration_ticks")
                        : -1;
    return request;
}

void free_request(Request *request) {
    nb.finalize(request->planner);
    json_decref(request->config);
    json_decref(request->whole);
    json_decref(request->plan);
    free(request->text);
    free(request->folder);
}

char *path_of_file(const Request *request, size_t file) {
    const char *name =
        json_string_value(json_array_get(json_object_get(request->whole, "files"), file));
    return *name == '/' ? formatted("%s", name) : formatted("%s/%s", request->folder, name);
}

int64_t simulation_at(const Request *request, int64_t position) {
    return request->only ? whole_item(request->only, request->first + position)
                         : request->first + position;
}

char *config_of_range(const Request *request, Range range) {
    if (range.stop - range.first == whole_at(request->whole, "simulations"))
        return formatted("%s", request->text);
    json_t *config = json_copy(request->config), *list = json_array();
    if (request->only) {
        for (int64_t k = range.first; k < range.stop; k++)
            json_array_append_new(list, json_integer(simulation_at(request, k)));
    } else {
        json_array_append_new(list, json_integer(simulation_at(request, range.first)));
        json_array_append_new(list, json_integer(simulation_at(request, range.stop - 1) + 1));
    }
    json_object_set_new(config, request->only ? "only" : "slice", list);
    char *text = exact_json(config, JSON_COMPACT);
    json_decref(config);
    return text;
}

json_t *plan_range(const Request *request, Range range) {
    char *text = config_of_range(request, range);
    json_t *plan = plan_of(request, text);
    free(text);
    return plan;
}
