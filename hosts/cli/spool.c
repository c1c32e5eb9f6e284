#include "spool.h"

#include "crc32c.h"
#include "text.h"

#include <fcntl.h>
#include <stdlib.h>
#include <unistd.h>

enum { BLOCK_BYTES = SPIKE_BYTES << 14 };

/* Where a mark has the checksums. The marks of format 1 have none. */
#define CHECKSUMS ":crc32c"

static Label spool_name(const Store *store, const Array *spikes) {
    Label name;
    sprintf(name.text, "spikes.%d", (int)(spikes - array_of_kind(&store->dataset, SPIKES)));
    return name;
}

File open_spool(const Store *store, const Array *spikes) {
    return open_file(store->work, spool_name(store, spikes).text, O_RDWR | O_CREAT | O_NOFOLLOW);
}

static void append(const File *spool, Array *spikes, const void *rows, int64_t bytes) {
    write_at(spool, file_size(spool), rows, bytes);
    spikes->spool_checksum = crc32c(spikes->spool_checksum, rows, bytes);
}

void spool_spikes(const Store *store, Array *spikes, const nb_array *rows) {
    File spool = open_spool(store, spikes);
    append(&spool, spikes, rows->data, rows->shape[0] * SPIKE_BYTES);
    close_file(&spool);
}

static uint32_t checksum_up_to(const File *spool, int64_t bytes) {
    uint32_t checksum = 0;
    char *block = allocate(BLOCK_BYTES, 1);
    for (int64_t at = 0; at < bytes; at += BLOCK_BYTES) {
        read_at(spool, at, block, min64(BLOCK_BYTES, bytes - at));
        checksum = crc32c(checksum, block, min64(BLOCK_BYTES, bytes - at));
    }
    free(block);
    return checksum;
}

void check_spool(const Store *store, const Array *spikes) {
    File spool = open_spool(store, spikes);
    if (checksum_up_to(&spool, file_size(&spool)) != spikes->spool_checksum)
        fail("%s, which holds the spikes of '%s', is damaged", spool.path, spikes->name);
    close_file(&spool);
}

json_t *mark_spools(const Store *store) {
    json_t *checksums = json_object(), *mark = json_pack("{so}", CHECKSUMS, checksums);
    FOR_EACH (array, &store->dataset)
        if (array->kind == SPIKES) {
            File spool = open_spool(store, array);
            sync_file(&spool);
            json_object_set_new(mark, array->name, json_integer(file_size(&spool)));
            json_object_set_new(checksums, array->name, json_integer(array->spool_checksum));
            close_file(&spool);
        }
    return mark;
}

bool spools_reach(const Store *store, const json_t *mark) {
    bool reach = true;
    const json_t *checksums = json_object_get(mark, CHECKSUMS);
    FOR_EACH (array, &store->dataset)
        if (array->kind == SPIKES && reach) {
            File spool = open_spool(store, array);
            int64_t bytes = whole_at(mark, array->name);
            reach =
                json_object_get(mark, array->name) && file_size(&spool) >= bytes &&
                (!checksums || checksum_up_to(&spool, bytes) == whole_at(checksums, array->name));
            if (!reach)
                warn("%s, which holds the spikes of '%s', is damaged", spool.path, array->name);
            close_file(&spool);
        }
    return reach;
}

void rewind_spools(const Store *store, const json_t *mark) {
    FOR_EACH (array, &store->dataset)
        if (array->kind == SPIKES) {
            File spool = open_spool(store, array);
            if (ftruncate(spool.descriptor, whole_at(mark, array->name)))
                fail_to("write", spool.path);
            array->spool_checksum = checksum_up_to(&spool, file_size(&spool));
            close_file(&spool);
        }
}

static void filter_spool(const Store *store, Array *spikes, int64_t simulation) {
    File spool = open_spool(store, spikes), draft = open_draft(store->work);
    Spike *block = allocate(BLOCK_BYTES, 1);
    spikes->spool_checksum = 0;
    for (int64_t at = 0, end = file_size(&spool); at < end; at += BLOCK_BYTES) {
        int64_t bytes = min64(BLOCK_BYTES, end - at), kept = 0;
        read_at(&spool, at, block, bytes);
        for (int64_t k = 0; k < bytes / SPIKE_BYTES; k++)
            if (block[k].simulation < simulation)
                block[kept++] = block[k];
        append(&draft, spikes, block, kept * SPIKE_BYTES);
    }
    free(block);
    close_file(&spool);
    publish_draft(&draft, store->work, spool_name(store, spikes).text);
}

void drop_spikes_from(const Store *store, int64_t simulation) {
    FOR_EACH (array, &store->dataset)
        if (array->kind == SPIKES)
            filter_spool(store, array, simulation);
}
