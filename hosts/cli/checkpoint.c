#include "checkpoint.h"

#include "files.h"
#include "spool.h"
#include "text.h"

#include <errno.h>
#include <fcntl.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>

#define CHECKPOINT "checkpoint"

/* The state passes through a mapping, as it may fill the memory once already. */
static void append_state(const File *file, int64_t offset, nb_batch *batch) {
    int64_t bytes = 0;
    check_running(batch, nb.save(batch, NULL, 0, &bytes));
    /* Without its blocks, a full disk would show as SIGBUS. */
    while ((errno = posix_fallocate(file->descriptor, offset, bytes)))
        if (errno != EINTR)
            fail_to("write", file->path);
    char *mapping = map_file(file, offset + bytes, PROT_READ | PROT_WRITE);
    int64_t written = 0;
    check_running(batch, nb.save(batch, mapping + offset, bytes, &written));
    munmap(mapping, (size_t)(offset + bytes));
}

void save_checkpoint(Store *store, const Position *position, nb_batch *batch) {
    sync_store(store);
    json_t *header = json_pack("{sI sI sI sO so}", "first", (json_int_t)position->slice.first,
                               "stop", (json_int_t)position->slice.stop, "tick",
                               (json_int_t)(batch ? position->tick : 0), "spools_before_slice",
                               position->spools_before_slice, "spools", mark_spools(store));
    char *text = json_dumps(header, 0), *line = formatted("%s\n", text);
    File draft = open_draft(store->work);
    write_at(&draft, 0, line, (int64_t)strlen(line));
    if (batch)
        append_state(&draft, (int64_t)strlen(line), batch);
    sync_file(&draft);
    publish_draft(&draft, store->work, CHECKPOINT);
    sync_path(store->work, ".");
    free(line);
    free(text);
    json_decref(header);
}

typedef struct Checkpoint {
    File file;
    char *mapping;
    int64_t bytes, state_offset;
    json_t *header; /* NULL if it is absent or damaged */
} Checkpoint;

static Checkpoint open_checkpoint(const Store *store) {
    Checkpoint c = {.file = open_file(store->work, CHECKPOINT, O_RDONLY)};
    c.bytes = file_size(&c.file);
    if (c.bytes <= 0)
        return c;
    c.mapping = map_file(&c.file, c.bytes, PROT_READ);
    const char *end = memchr(c.mapping, '\n', (size_t)c.bytes);
    c.state_offset = end ? end + 1 - c.mapping : 0;
    c.header = json_loadb(c.mapping, (size_t)c.state_offset, 0, NULL);
    return c;
}

static void close_checkpoint(Checkpoint *c) {
    if (c->mapping)
        munmap(c->mapping, (size_t)c->bytes);
    json_decref(c->header);
    close_file(&c->file);
}

bool read_position(const Store *store, const Request *request, Position *position) {
    Checkpoint c = open_checkpoint(store);
    Position found = {{whole_at(c.header, "first"), whole_at(c.header, "stop")},
                      whole_at(c.header, "tick"),
                      json_object_get(c.header, "spools_before_slice")};
    bool is_sound = json_is_object(found.spools_before_slice) && found.slice.first >= 0 &&
                    found.slice.first <= found.slice.stop && found.slice.stop <= request->count &&
                    found.tick >= 0 && found.tick <= request->ticks &&
                    spools_reach(store, found.spools_before_slice);
    if (is_sound) {
        *position = found;
        json_incref(found.spools_before_slice);
    } else if (c.bytes >= 0) {
        warn("%s is damaged; starting from the beginning", c.file.path);
    }
    close_checkpoint(&c);
    return is_sound;
}

static const char *restore(const Store *store, const Checkpoint *c, int64_t tick, nb_batch *batch) {
    const json_t *spools = json_object_get(c->header, "spools");
    if (!spools_reach(store, spools))
        return "some of its spikes are missing";
    nb_status status = nb.load(batch, c->mapping + c->state_offset, c->bytes - c->state_offset);
    if (status == NB_INVALID || status == NB_WRONG_VERSION)
        return nb.error(batch);
    check_running(batch, status);
    json_t *description = describe(batch);
    bool agrees = whole_at(description, "tick") == tick;
    json_decref(description);
    if (!agrees)
        return "it is damaged";
    rewind_spools(store, spools);
    return NULL;
}

bool load_checkpoint(const Store *store, const Position *position, nb_batch *batch) {
    Checkpoint c = open_checkpoint(store);
    const char *fault = restore(store, &c, position->tick, batch);
    if (fault)
        warn("cannot use %s (%s); its simulations start again", c.file.path, fault);
    close_checkpoint(&c);
    return !fault;
}
