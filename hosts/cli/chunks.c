#include "chunks.h"

#include "compression.h"
#include "crc32c.h"
#include "files.h"

#include <endian.h>
#include <fcntl.h>
#include <inttypes.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <unistd.h>

Label chunk_name(const Zarr *zarr, Chunk chunk) {
    Label name;
    int length = sprintf(name.text, "c.%" PRId64, chunk.down);
    for (int d = 1; d < zarr->ndim; d++)
        length += sprintf(name.text + length, ".%" PRId64, d == 1 ? chunk.across : 0);
    return name;
}

Box chunk_box(const Zarr *zarr, Chunk chunk) {
    int64_t row = chunk.down * zarr->chunk_rows, column = chunk.across * zarr->chunk_columns;
    return (Box){row, min64(zarr->chunk_rows, zarr->shape[0] - row), column,
                 min64(zarr->chunk_columns, zarr_columns(zarr) - column)};
}

static int64_t row_bytes(const Zarr *zarr) {
    return zarr->chunk_columns * zarr_cell_bytes(zarr);
}

static int64_t checksum_bytes(const Zarr *zarr) {
    return zarr->has_checksums ? sizeof(uint32_t) : 0;
}

static int64_t most_stored_bytes(const Zarr *zarr) {
    return zarr_chunk_bytes(zarr) + (zarr->is_compressed ? COMPRESSION_OVERHEAD : 0) +
           checksum_bytes(zarr);
}

/* Room for one chunk. It is kept, since fresh pages cost more than the copy into them. */
typedef struct Room {
    char *memory;
    int64_t capacity;
} Room;

static char *room_for(Room *room, const Zarr *zarr) {
    if (most_stored_bytes(zarr) > room->capacity) {
        free(room->memory);
        room->memory = allocate(room->capacity = most_stored_bytes(zarr), 1);
    }
    return room->memory;
}

/* For a chunk's cells. */
static char *scratch(const Zarr *zarr) {
    static Room room;
    return room_for(&room, zarr);
}

/* For a chunk as its file has it. */
static char *stored_form(const Zarr *zarr) {
    static Room room;
    return zarr->is_compressed ? room_for(&room, zarr) : scratch(zarr);
}

static bool is_likely_size(const Zarr *zarr, int64_t bytes) {
    return bytes == most_stored_bytes(zarr) ||
           (zarr->is_compressed && bytes > COMPRESSION_OVERHEAD && bytes < most_stored_bytes(zarr));
}

/* Leaves the chunk in the scratch. */
static bool reads_back(const Zarr *zarr, const File *file) {
    char *stored = stored_form(zarr);
    int64_t bytes = file_size(file) - checksum_bytes(zarr);
    read_at(file, 0, stored, bytes + checksum_bytes(zarr));
    uint32_t checksum = htole32(crc32c(0, stored, bytes));
    return memcmp(&checksum, stored + bytes, checksum_bytes(zarr)) == 0 &&
           (!zarr->is_compressed ||
            expand_chunk(zarr, stored, bytes, 0, zarr_chunk_bytes(zarr), scratch(zarr)));
}

const char *chunk_fault(const Zarr *zarr, Chunk chunk, bool reads) {
    File file = open_file(zarr->folder, chunk_name(zarr, chunk).text, O_RDONLY);
    int64_t bytes = file_size(&file);
    bool is_sound = is_likely_size(zarr, bytes) && (!reads || reads_back(zarr, &file));
    close_file(&file);
    return is_sound ? NULL : bytes < 0 ? "missing" : "damaged";
}

static _Noreturn void fail_at(const Zarr *zarr, Chunk chunk, const char *fault) {
    fail("%s/%s is %s", zarr->folder, chunk_name(zarr, chunk).text, fault);
}

static File open_chunk_draft(const Zarr *zarr, Chunk chunk, int flags) {
    char *name = formatted("%d.%s", zarr->number, chunk_name(zarr, chunk).text);
    File draft = open_file(zarr->draft_folder, name, O_RDWR | O_NOFOLLOW | flags);
    free(name);
    return draft;
}

static bool is_published(const Zarr *zarr, Chunk chunk) {
    char *path = formatted("%s/%s", zarr->folder, chunk_name(zarr, chunk).text);
    bool is_there = exists(path);
    free(path);
    return is_there;
}

/* A chunk that was published in part, as at a checkpoint, goes on as a copy. */
static void copy_into_draft(const Zarr *zarr, Chunk chunk, const File *draft) {
    const char *fault = chunk_fault(zarr, chunk, true);
    if (fault)
        fail_at(zarr, chunk, fault);
    write_at(draft, 0, scratch(zarr), zarr_chunk_bytes(zarr));
}

/* Brings these bytes of a draft into the scratch. What lies past its end has the fill value. */
static void load_draft(const Zarr *zarr, const File *draft, int64_t from, int64_t to) {
    int64_t end = clamp64(file_size(draft), from, to);
    read_at(draft, from, scratch(zarr) + from, end - from);
    zarr_fill(zarr, scratch(zarr) + end, to - end);
}

/* The scratch has the draft's bytes from `from` up to `to` already. */
static void publish_chunk(const Zarr *zarr, Chunk chunk, File *draft, int64_t from, int64_t to) {
    int64_t bytes = zarr_chunk_bytes(zarr), written = file_size(draft);
    load_draft(zarr, draft, to, bytes);
    if (zarr->has_checksums)
        load_draft(zarr, draft, 0, from);
    char *cells = scratch(zarr), *stored = zarr->is_compressed ? stored_form(zarr) : cells;
    if (zarr->is_compressed) {
        bytes = compress_chunk(zarr, cells, bytes, stored);
        if (written && ftruncate(draft->descriptor, 0))
            fail_to("write", draft->path);
        written = 0;
    }
    if (zarr->has_checksums)
        memcpy(stored + bytes, &(uint32_t){htole32(crc32c(0, stored, bytes))}, sizeof(uint32_t));
    write_at(draft, written, stored + written, bytes + checksum_bytes(zarr) - written);
    if (is_published(zarr, chunk))
        sync_file(draft); /* a checkpoint may count on what it replaces */
    publish_draft(draft, zarr->folder, chunk_name(zarr, chunk).text);
}

/* `part` is counted from the chunk's corner. */
static void write_chunk(const Zarr *zarr, Chunk chunk, Box part, const char *data, int64_t stride) {
    Box whole = chunk_box(zarr, chunk);
    int64_t cell = zarr_cell_bytes(zarr), width = row_bytes(zarr);
    int64_t from = part.row * width, to = from + part.rows * width;
    bool is_all = part.rows == whole.rows && part.columns == whole.columns;
    bool follows_others = part.row || (part.column && !zarr->is_scattered);
    File draft = open_chunk_draft(zarr, chunk, O_CREAT);
    if (!is_all && !file_size(&draft) && (follows_others || is_published(zarr, chunk)))
        copy_into_draft(zarr, chunk, &draft);
    if (part.columns < zarr->chunk_columns)
        load_draft(zarr, &draft, from, to);
    char *rows = scratch(zarr) + from;
    for (int64_t k = 0; k < part.rows; k++)
        memcpy(rows + k * width + part.column * cell, data + k * stride, part.columns * cell);
    bool is_last =
        part.row + part.rows == whole.rows && part.column + part.columns == whole.columns;
    if (!is_last || !zarr->is_compressed)
        write_at(&draft, from, rows, to - from);
    if (is_last)
        publish_chunk(zarr, chunk, &draft, from, to);
    else
        close_file(&draft);
}

static void mark_unsynced(Zarr *zarr, int dimension, int64_t chunk) {
    int64_t *from = &zarr->unsynced_from[dimension], *to = &zarr->unsynced_to[dimension];
    *from = *to ? min64(*from, chunk) : chunk;
    *to = max64(*to, chunk + 1);
}

/* How many of the indices from `at` up to `stop` are in one chunk. */
static int64_t span_in_chunk(int64_t at, int64_t stop, int64_t chunk_length) {
    return min64(chunk_length - at % chunk_length, stop - at);
}

void zarr_write(Zarr *zarr, Box box, const void *data, int64_t stride) {
    int64_t cell = zarr_cell_bytes(zarr);
    if (!box.rows || !box.columns || !cell)
        return;
    Box part = {0};
    for (int64_t k = 0; k < box.rows; k += part.rows) {
        int64_t row = box.row + k, down = row / zarr->chunk_rows;
        part.row = row % zarr->chunk_rows;
        part.rows = span_in_chunk(row, box.row + box.rows, zarr->chunk_rows);
        mark_unsynced(zarr, 0, down);
        for (int64_t c = 0; c < box.columns; c += part.columns) {
            int64_t column = box.column + c, across = column / zarr->chunk_columns;
            part.column = column % zarr->chunk_columns;
            part.columns = span_in_chunk(column, box.column + box.columns, zarr->chunk_columns);
            mark_unsynced(zarr, 1, across);
            write_chunk(zarr, (Chunk){down, across}, part,
                        (const char *)data + k * stride + c * cell, stride);
        }
    }
}

void zarr_write_rows(Zarr *zarr, int64_t row, int64_t rows, const void *data) {
    zarr_write(zarr, (Box){row, rows, 0, 1}, data, zarr_cell_bytes(zarr));
}

static double item_at(int32_t dtype, const void *items, int64_t k) {
    switch (dtype) {
    case NB_FLOAT32: return ((const float *)items)[k];
    case NB_INT32: return ((const int32_t *)items)[k];
    case NB_INT64: return (double)((const int64_t *)items)[k];
    default: return ((const double *)items)[k];
    }
}

static bool read_part(const Zarr *zarr, const File *file, int64_t from, int64_t to, char *cells) {
    int64_t bytes = file_size(file);
    if (!is_likely_size(zarr, bytes))
        return false;
    if (!zarr->is_compressed) {
        read_at(file, from, cells, to - from);
        return true;
    }
    char *packed = map_file(file, bytes, PROT_READ);
    bool is_sound = expand_chunk(zarr, packed, bytes - checksum_bytes(zarr), from, to, cells);
    munmap(packed, (size_t)bytes);
    return is_sound;
}

void zarr_read_rows(const Zarr *zarr, int64_t row, int64_t rows, double *values) {
    int64_t cell = zarr_cell_bytes(zarr), items = rows * zarr_cell_items(zarr);
    char *stored = allocate(rows, cell);
    for (int64_t k = 0, count = 0; cell && k < rows; k += count) {
        Label name = chunk_name(zarr, (Chunk){(row + k) / zarr->chunk_rows, 0});
        File file = open_file(zarr->folder, name.text, O_RDONLY);
        int64_t from = (row + k) % zarr->chunk_rows * cell;
        count = span_in_chunk(row + k, row + rows, zarr->chunk_rows);
        if (!read_part(zarr, &file, from, from + count * cell, stored + k * cell))
            fail("%s is missing or damaged; run again with --overwrite", file.path);
        close_file(&file);
    }
    for (int64_t k = 0; k < items; k++)
        values[k] = item_at(zarr->dtype, stored, k);
    free(stored);
}

void zarr_sync(Zarr *zarr) {
    const int64_t *from = zarr->unsynced_from, *to = zarr->unsynced_to;
    for (Chunk chunk = {.down = from[0]}; chunk.down < to[0]; chunk.down++)
        for (chunk.across = from[1]; chunk.across < to[1]; chunk.across++) {
            File draft = open_chunk_draft(zarr, chunk, 0);
            if (draft.descriptor >= 0)
                publish_chunk(zarr, chunk, &draft, 0, 0);
            close_file(&draft);
            sync_path(zarr->folder, chunk_name(zarr, chunk).text);
        }
    if (to[0])
        sync_path(zarr->folder, ".");
    zarr->unsynced_to[0] = zarr->unsynced_to[1] = 0;
}
