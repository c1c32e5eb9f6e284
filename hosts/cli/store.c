#include "store.h"

#include "chunks.h"
#include "coordinates.h"
#include "copies.h"
#include "files.h"
#include "text.h"

#include <dirent.h>
#include <errno.h>
#include <fcntl.h>
#include <stdlib.h>
#include <string.h>
#include <sys/file.h>
#include <sys/statvfs.h>
#include <unistd.h>

#define WORK ".neurobatch"
#define DRAFTS "chunks"
#define METADATA "zarr.json"

static json_t *old_attributes(const Store *store) {
    return json_object_get(store->old, "attributes");
}

static json_t *old_arrays(const Store *store) {
    return json_object_get(json_object_get(store->old, "consolidated_metadata"), "metadata");
}

/* Where the file system has no such locks, the run goes on without one. */
static void lock_folder(Store *store) {
    store->lock = open(store->path, O_RDONLY | O_DIRECTORY | O_CLOEXEC);
    if (store->lock < 0 && errno == ENOTDIR)
        refuse("%s is a file, and a result is a folder; choose another name", store->path);
    if (store->lock < 0)
        refuse("cannot open %s: %s", store->path, strerror(errno));
    if (flock(store->lock, LOCK_EX | LOCK_NB) && errno == EWOULDBLOCK)
        refuse("another run is writing %s; wait for it, or choose another name", store->path);
}

static bool is_empty(const char *path) {
    DIR *folder = opendir(path);
    if (!folder)
        return false;
    const struct dirent *entry = readdir(folder);
    while (entry && (same_text(entry->d_name, ".") || same_text(entry->d_name, "..") ||
                     same_text(entry->d_name, WORK)))
        entry = readdir(folder);
    closedir(folder);
    return !entry;
}

static void read_old(Store *store) {
    char *path = formatted("%s/" METADATA, store->path);
    store->old = json_load_file(path, 0, NULL);
    if (!store->old && exists(path))
        refuse("%s is damaged, or the folder is not a result of neurobatch, so it is left alone; "
               "restore that file, or choose another name",
               path);
    free(path);
    if (!whole_at(old_attributes(store), "neurobatch_format"))
        refuse("%s exists and is not a result of neurobatch, so it is left alone; choose another "
               "name",
               store->path);
}

static bool is_unchanged(const Store *store, const char *key) {
    const json_t *old = json_object_get(old_attributes(store), key);
    const json_t *now = json_object_get(store->dataset.attributes, key);
    return old == now || json_equal(old, now);
}

static Finding what_can_be_resumed(const Store *store) {
    static const char *const differences[][2] = {
        {"digest", "was run with another configuration, other --set values or other files"},
        {"ticks", "was run with another duration"},
        {"shard", "was run with another --shard"}};
    if (!json_object_get(old_attributes(store), "digest"))
        return FOUND_NOTHING; /* killed while it was being cleared */
    if (whole_at(old_attributes(store), "neurobatch_format") > STORE_FORMAT)
        refuse("cannot resume %s: it is of a later release of neurobatch; resume it with that, or "
               "replace it with --overwrite",
               store->path);
    for (int k = 0; k < COUNT_OF(differences); k++)
        if (!is_unchanged(store, differences[k][0]))
            refuse("cannot resume %s: it %s; give the first command again, or replace it with "
                   "--overwrite",
                   store->path, differences[k][1]);
    return json_is_true(json_object_get(old_attributes(store), "complete")) ? FOUND_COMPLETE
                                                                            : FOUND_UNFINISHED;
}

static void check_may_replace(const Store *store, const Options *options) {
    bool is_complete = json_is_true(json_object_get(old_attributes(store), "complete"));
    if (!options->overwrite && !options->resume)
        refuse("%s holds %s; %sreplace it with --overwrite, or choose another name", store->path,
               is_complete ? "a result" : "an unfinished result",
               is_complete ? "" : "finish it with --resume, ");
    FOR_EACH (array, &store->dataset)
        if (exists(array->zarr.folder) && !json_object_get(old_arrays(store), array->name))
            refuse("%s is no part of the old result, and is in the way; move it",
                   array->zarr.folder);
}

static void check_copies(const Store *store, const Request *request) {
    char *path = formatted("%s/" COPIES, store->path);
    if (store->found == FOUND_NOTHING && reads_copies(request, store->path))
        refuse("this run reads files in %s, so it cannot replace that result; choose another name",
               path);
    if (exists(path) && !has_copies(store->path) &&
        json_array_size(json_object_get(request->whole, "files")))
        refuse("%s is no part of the old result, and is in the way; move it", path);
    free(path);
}

/* Space may be freed while the run goes on, so only a disk that is too small is refused. */
static void check_space(const Store *store) {
    char *parent = folder_of(store->path);
    struct statvfs disk;
    bool is_known = !statvfs(store->lock >= 0 ? store->path : parent, &disk) && disk.f_blocks;
    free(parent);
    if (!is_known)
        return;
    double needed = dataset_bytes(&store->dataset), block = (double)disk.f_frsize;
    if (needed > block * (double)disk.f_blocks)
        refuse("%s would take %s, and its whole disk has %s; record less, or part the batch with "
               "--shard",
               store->path, bytes_label(needed).text,
               bytes_label(block * (double)disk.f_blocks).text);
    if (!store->old && needed > block * (double)disk.f_bavail)
        warn("%s will take %s, but only %s are free", store->path, bytes_label(needed).text,
             bytes_label(block * (double)disk.f_bavail).text);
}

static void plan_arrays(Store *store, const Request *request, int64_t format) {
    free_dataset(&store->dataset);
    store->dataset = plan_dataset(request, format);
    FOR_EACH (array, &store->dataset) {
        array->zarr.folder = formatted("%s/%s", store->path, array->name);
        array->zarr.draft_folder = store->drafts;
        array->zarr.number = (int)(array - store->dataset.arrays);
    }
}

Store inspect_store(const Request *request) {
    const Options *options = request->options;
    Store store = {.path = options->output,
                   .work = formatted("%s/" WORK, options->output),
                   .drafts = formatted("%s/" WORK "/" DRAFTS, options->output),
                   .lock = -1};
    plan_arrays(&store, request, STORE_FORMAT);
    if (exists(store.path))
        lock_folder(&store);
    else
        check_creatable("-o", store.path);
    if (store.lock >= 0 && !is_empty(store.path)) {
        read_old(&store);
        store.found = options->resume ? what_can_be_resumed(&store) : FOUND_NOTHING;
        int64_t format = whole_at(old_attributes(&store), "neurobatch_format");
        if (store.found != FOUND_NOTHING && format < STORE_FORMAT)
            plan_arrays(&store, request, format);
        check_may_replace(&store, options);
        check_copies(&store, request);
    }
    if (store.lock >= 0 && store.found != FOUND_COMPLETE && access(store.path, W_OK))
        refuse("cannot write into %s: %s", store.path, strerror(errno));
    if (store.found == FOUND_NOTHING)
        check_space(&store);
    return store;
}

static void write_root(const Store *store, json_t *attributes, json_t *arrays) {
    json_t *root = json_pack("{si ss sO s{ss sb sO}}", "zarr_format", 3, "node_type", "group",
                             "attributes", attributes, "consolidated_metadata", "kind", "inline",
                             "must_understand", false, "metadata", arrays);
    publish_json(store->work, store->path, METADATA, root);
    sync_path(store->path, ".");
    json_decref(root);
}

static void describe_store(const Store *store) {
    json_t *arrays = json_object();
    FOR_EACH (array, &store->dataset)
        json_object_set_new(arrays, array->name, zarr_metadata(&array->zarr));
    write_root(store, store->dataset.attributes, arrays);
    json_decref(arrays);
}

static void describe_array(const Store *store, const Array *array) {
    json_t *metadata = zarr_metadata(&array->zarr);
    publish_json(store->work, array->zarr.folder, METADATA, metadata);
    sync_path(array->zarr.folder, ".");
    json_decref(metadata);
}

/* The root lists every array that may exist until it is gone. Any other file is the user's. */
static void clear_old(const Store *store) {
    json_t *blank = json_pack("{si sb}", "neurobatch_format", STORE_FORMAT, "complete", false);
    json_t *arrays = old_arrays(store) ? json_incref(old_arrays(store)) : json_object();
    write_root(store, blank, arrays);
    if (store->found == FOUND_NOTHING) /* those of a run that begins again are still right */
        remove_copies(store->path, store->work);
    const char *name = NULL;
    json_t *metadata = NULL;
    json_object_foreach (arrays, name, metadata)
        if (*name && *name != '.' && !strchr(name, '/') && !same_text(name, METADATA))
            remove_tree(store->path, name);
    json_decref(arrays);
    json_decref(blank);
}

void create_store(Store *store, const Request *request) {
    if (store->lock < 0) {
        make_folder(store->path);
        lock_folder(store);
    }
    offer_resume(store->path);
    remove_work(store);
    make_folder(store->work);
    make_folder(store->drafts);
    if (store->old)
        clear_old(store);
    describe_store(store);
    make_copies(request, store->path, store->work);
    FOR_EACH (array, &store->dataset) {
        make_folder(array->zarr.folder);
        describe_array(store, array);
    }
    sync_path(store->path, ".");
    write_coordinates(&store->dataset, request);
}

void adopt_store(Store *store, bool makes_table) {
    bool is_complete = store->found == FOUND_COMPLETE;
    json_object_set(store->dataset.attributes, "neurobatch_format",
                    json_object_get(old_attributes(store), "neurobatch_format"));
    FOR_EACH (array, &store->dataset) {
        const json_t *metadata = json_object_get(old_arrays(store), array->name);
        if (is_complete && holds_spikes(array))
            array->zarr.shape[0] = whole_item(json_object_get(metadata, "shape"), 0);
        array->is_foreign = !zarr_adopt_chunks(&array->zarr, metadata);
        bool is_needed = is_complete ? makes_table && array->is_tabled : !holds_spikes(array);
        if (is_needed && array->is_foreign)
            refuse("cannot use %s: another program has written or changed it; replace the result "
                   "with --overwrite",
                   array->zarr.folder);
    }
}

void tidy_store(const Store *store) {
    remove_tree(store->work, DRAFTS);
    make_folder(store->drafts);
    FOR_EACH (array, &store->dataset) {
        char *metadata = formatted("%s/" METADATA, array->zarr.folder);
        if (!exists(array->zarr.folder))
            make_folder(array->zarr.folder);
        if (!exists(metadata))
            describe_array(store, array);
        free(metadata);
    }
}

void continue_store(Store *store) {
    static const char *const keys[] = {"device_name", "version"};
    json_t *attributes = store->dataset.attributes, *old = old_attributes(store);
    json_t *earlier = json_object_get(old, "earlier_runs"), *run = json_object();
    earlier = json_is_array(earlier) ? json_copy(earlier) : json_array();
    bool differs = false;
    for (int k = 0; k < COUNT_OF(keys); k++) {
        json_object_set(run, keys[k], json_object_get(old, keys[k]));
        differs |= !is_unchanged(store, keys[k]);
    }
    if (differs)
        json_array_append(earlier, run);
    if (json_array_size(earlier))
        json_object_set(attributes, "earlier_runs", earlier);
    offer_resume(store->path);
    if (differs) {
        warn("%s was begun on another device or by another version, so its last bits may "
             "differ from an unbroken run's",
             store->path);
        describe_store(store);
    }
    json_decref(earlier);
    json_decref(run);
}

void sync_store(Store *store) {
    FOR_EACH (array, &store->dataset)
        zarr_sync(&array->zarr);
}

void complete_store(Store *store) {
    FOR_EACH (array, &store->dataset)
        if (holds_spikes(array))
            describe_array(store, array);
    json_object_set_new(store->dataset.attributes, "complete", json_true());
    describe_store(store);
    offer_resume(NULL);
    remove_work(store);
}

void remove_work(const Store *store) {
    remove_tree(store->path, WORK);
}

void close_store(Store *store) {
    free_dataset(&store->dataset);
    json_decref(store->old);
    free(store->work);
    free(store->drafts);
    if (store->lock >= 0)
        close(store->lock);
}
