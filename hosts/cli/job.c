#include "job.h"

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

static json_t *plan_of(const Job *job, const char *text) {
    const char *description = NULL;
    check_input(job->planner, nb.plan(job->planner, text, &description), job->name);
    return library_json(description);
}

/* The library words a syntax error better than Jansson does. */
static json_t *parse_config(const Job *job) {
    json_error_t error;
    json_t *config = json_loads(job->text, JSON_REJECT_DUPLICATES, &error);
    if (!config)
        config = json_loads(job->text, JSON_REJECT_DUPLICATES | JSON_DECODE_INT_AS_REAL, &error);
    if (!json_is_object(config)) {
        json_decref(plan_of(job, job->text));
        refuse("%s: %s", job->name, error.text);
    }
    return config;
}

static void rewrite_text(Job *job) {
    free(job->text);
    job->text = exact_json(job->config, JSON_COMPACT);
}

/* What a model gives its group is known only from a description, so those names come last. */
static void apply_settings(Job *job) {
    const Options *options = job->options;
    bool *is_done = allocate(options->setting_count, sizeof(bool));
    for (int k = 0; k < options->setting_count; k++)
        is_done[k] = apply_setting(job->config, options->settings[k], NULL);
    if (options->duration)
        json_object_set_new(job->config, "duration", json_real(strtod(options->duration, NULL)));
    rewrite_text(job);
    json_t *description = NULL;
    for (int k = 0; k < options->setting_count; k++)
        if (!is_done[k]) {
            description = description ? description : plan_of(job, job->text);
            apply_setting(job->config, options->settings[k], description);
        }
    if (description)
        rewrite_text(job);
    json_decref(description);
    free(is_done);
}

static int64_t shard_start(int64_t count, int64_t shard, int64_t shards) {
    return (int64_t)((__int128)count * shard / shards);
}

static json_t *take_shard(Job *job) {
    int64_t shard = job->options->shard, shards = job->options->shards;
    if (shards > job->count)
        refuse("--shard %" PRId64 "/%" PRId64 ": %s has only %s; take fewer shards", shard, shards,
               job->name, count_label(job->count, "simulation").text);
    int64_t skipped = shard_start(job->count, shard, shards);
    job->first += skipped;
    job->count = shard_start(job->count, shard + 1, shards) - skipped;
    return plan_range(job, (Range){0, job->count});
}

Job read_job(const Options *options) {
    const char *path = options->operand;
    Job job = {.options = options,
               .name = same_text(path, "-") ? "standard input" : path,
               .folder = folder_of(path),
               .text = read_text(path)};
    if (json_object_set_new(options->library, "base_dir", json_string(job.folder)))
        refuse("the name of the folder of %s is not UTF-8; run the command in that folder", path);
    job.planner = open_batch(options->library);
    job.config = parse_config(&job);
    if (options->setting_count || options->duration)
        apply_settings(&job);
    job.whole = plan_of(&job, job.text);
    for (int k = 0; k < options->setting_count; k++)
        check_setting(job.config, options->settings[k], job.whole);
    job.only = json_object_get(job.whole, "only");
    job.first = whole_item(json_object_get(job.whole, "slice"), 0);
    job.count = whole_at(job.whole, "simulations");
    job.plan = options->shards ? take_shard(&job) : json_incref(job.whole);
    job.ticks =
        json_object_get(job.plan, "duration_ticks") ? whole_at(job.plan, "duration_ticks") : -1;
    return job;
}

void free_job(Job *job) {
    nb.finalize(job->planner);
    json_decref(job->config);
    json_decref(job->whole);
    json_decref(job->plan);
    free(job->text);
    free(job->folder);
}

int64_t simulation_at(const Job *job, int64_t position) {
    return job->only ? whole_item(job->only, job->first + position) : job->first + position;
}

char *config_of_range(const Job *job, Range range) {
    if (range.stop - range.first == whole_at(job->whole, "simulations"))
        return formatted("%s", job->text);
    json_t *config = json_copy(job->config), *list = json_array();
    if (job->only) {
        for (int64_t k = range.first; k < range.stop; k++)
            json_array_append_new(list, json_integer(simulation_at(job, k)));
    } else {
        json_array_append_new(list, json_integer(simulation_at(job, range.first)));
        json_array_append_new(list, json_integer(simulation_at(job, range.stop - 1) + 1));
    }
    json_object_set_new(config, job->only ? "only" : "slice", list);
    char *text = exact_json(config, JSON_COMPACT);
    json_decref(config);
    return text;
}

json_t *plan_range(const Job *job, Range range) {
    char *text = config_of_range(job, range);
    json_t *plan = plan_of(job, text);
    free(text);
    return plan;
}
