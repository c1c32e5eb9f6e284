#include "zarr.h"

#include "files.h"
#include "text.h"

#include <fcntl.h>
#include <inttypes.h>
#include <math.h>
#include <stdlib.h>
#include <string.h>

enum { CHUNK_BYTES = 4 << 20 };

static const float nan32 = NAN;
static const double nan64 = NAN;
static const int64_t minus_one = -1;

static const struct {
    const char *name;
    int bytes;
    const void *fill;
} dtypes[] = {[NB_FLOAT32] = {"float32", 4, &nan32},
              [NB_FLOAT64] = {"float64", 8, &nan64},
              [NB_INT32] = {"int32", 4, &minus_one},
              [NB_INT64] = {"int64", 8, &minus_one}};

int32_t dtype_named(const char *name) {
    for (int32_t k = NB_FLOAT32; k < COUNT_OF(dtypes); k++)
        if (same_text(name, dtypes[k].name))
            return k;
    fail("the library has arrays of %s, which this program is too old to write", name);
}

int64_t zarr_columns(const Zarr *zarr) {
    return zarr->has_columns ? zarr->shape[1] : 1;
}

int64_t zarr_cell_items(const Zarr *zarr) {
    int64_t items = 1;
    for (int d = 1 + zarr->has_columns; d < zarr->ndim; d++)
        items *= zarr->shape[d];
    return items;
}

int64_t zarr_cell_bytes(const Zarr *zarr) {
    return zarr_cell_items(zarr) * dtypes[zarr->dtype].bytes;
}

double zarr_bytes(const Zarr *zarr) {
    return (double)zarr->shape[0] * (double)zarr_columns(zarr) * (double)zarr_cell_bytes(zarr);
}

static int64_t chunk_bytes(const Zarr *zarr) {
    return zarr->chunk_rows * zarr->chunk_columns * zarr_cell_bytes(zarr);
}

void zarr_choose_chunks(Zarr *zarr, int64_t rows, int64_t columns) {
    int64_t cells = CHUNK_BYTES / max64(zarr_cell_bytes(zarr), 1);
    rows = clamp64(rows, 1, zarr->shape[0]);
    zarr->chunk_columns = even_part(min64(columns, zarr_columns(zarr)), cells / rows);
    zarr->chunk_rows = even_part(zarr->shape[0], cells / zarr->chunk_columns);
}

bool zarr_adopt_chunks(Zarr *zarr, const json_t *metadata) {
    static const char *const keys[] = {"shape", "data_type", "chunk_grid", "chunk_key_encoding",
                                       "codecs"};
    const json_t *grid = json_object_get(json_object_get(metadata, "chunk_grid"), "configuration");
    const json_t *chunk = json_object_get(grid, "chunk_shape");
    zarr->chunk_rows = clamp64(whole_item(chunk, 0), 1, zarr->shape[0]);
    zarr->chunk_columns = clamp64(whole_item(chunk, 1), 1, zarr_columns(zarr));
    json_t *ours = zarr_metadata(zarr);
    bool is_same = true;
    for (int k = 0; k < COUNT_OF(keys); k++)
        is_same &= json_equal(json_object_get(ours, keys[k]), json_object_get(metadata, keys[k]));
    json_decref(ours);
    return is_same;
}

json_t *zarr_metadata(const Zarr *zarr) {
    json_t *shape = json_array(), *chunk = json_array();
    for (int d = 0; d < zarr->ndim; d++) {
        int64_t length = d == 0                        ? zarr->chunk_rows
                         : d == 1 && zarr->has_columns ? zarr->chunk_columns
                                                       : max64(zarr->shape[d], 1);
        json_array_append_new(shape, json_integer(zarr->shape[d]));
        json_array_append_new(chunk, json_integer(length));
    }
    json_t *grid =
        json_pack("{ss s{so}}", "name", "regular", "configuration", "chunk_shape", chunk);
    json_t *keys = json_pack("{ss s{ss}}", "name", "default", "configuration", "separator", ".");
    json_t *codecs = json_pack("[{ss s{ss}}]", "name", "bytes", "configuration", "endian",
                               __BYTE_ORDER__ == __ORDER_LITTLE_ENDIAN__ ? "little" : "big");
    json_t *fill = dtypes[zarr->dtype].fill == &minus_one ? json_integer(-1) : json_string("NaN");
    return json_pack("{si ss so ss so so so so sO sO}", "zarr_format", 3, "node_type", "array",
                     "shape", shape, "data_type", dtypes[zarr->dtype].name, "chunk_grid", grid,
                     "chunk_key_encoding", keys, "fill_value", fill, "codecs", codecs,
                     "dimension_names", zarr->dims, "attributes", zarr->attributes);
}

static Label chunk_name(const Zarr *zarr, int64_t down, int64_t across) {
    Label name;
    int length = sprintf(name.text, "c.%" PRId64, down);
    for (int d = 1; d < zarr->ndim; d++)
        length += sprintf(name.text + length, ".%" PRId64, d == 1 ? across : 0);
    return name;
}

/* Kept from write to write, since fresh pages cost more than the copy into them. */
static char *scratch(int64_t bytes) {
    static char *memory;
    static int64_t capacity;
    if (bytes > capacity) {
        free(memory);
        memory = allocate(capacity = bytes, 1);
    }
    return memory;
}

static void fill_chunk(const Zarr *zarr, char *chunk) {
    int64_t bytes = chunk_bytes(zarr), done = dtypes[zarr->dtype].bytes;
    memcpy(chunk, dtypes[zarr->dtype].fill, done);
    for (; done < bytes; done *= 2)
        memcpy(chunk + done, chunk, min64(done, bytes - done));
}

/* `part` is counted from the chunk's corner, and `chunk` is room for all of it. */
static void write_chunk(const Zarr *zarr, const char *name, Box part, const char *data,
                        int64_t stride, char *chunk) {
    int64_t cell = zarr_cell_bytes(zarr), width = zarr->chunk_columns * cell;
    int64_t offset = part.row * width, bytes = part.rows * width;
    File file = open_file(zarr->folder, name, O_RDWR | O_NOFOLLOW);
    bool is_new = file_size(&file) != chunk_bytes(zarr);
    if (is_new && part.rows * part.columns * cell < chunk_bytes(zarr))
        fill_chunk(zarr, chunk);
    else if (part.columns < zarr->chunk_columns)
        read_at(&file, offset, chunk + offset, bytes);
    for (int64_t k = 0; k < part.rows; k++)
        memcpy(chunk + offset + k * width + part.column * cell, data + k * stride,
               part.columns * cell);
    if (is_new) {
        File draft = open_draft(zarr->draft_folder);
        write_at(&draft, 0, chunk, chunk_bytes(zarr));
        publish_draft(&draft, zarr->folder, name);
    } else {
        write_at(&file, offset, chunk + offset, bytes);
    }
    close_file(&file);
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
    char *chunk = scratch(chunk_bytes(zarr));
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
            write_chunk(zarr, chunk_name(zarr, down, across).text, part,
                        (const char *)data + k * stride + c * cell, stride, chunk);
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

void zarr_read_rows(const Zarr *zarr, int64_t row, int64_t rows, double *values) {
    int64_t cell = zarr_cell_bytes(zarr), items = rows * zarr_cell_items(zarr);
    char *stored = allocate(rows, cell);
    for (int64_t k = 0, count = 0; cell && k < rows; k += count) {
        Label name = chunk_name(zarr, (row + k) / zarr->chunk_rows, 0);
        File file = open_file(zarr->folder, name.text, O_RDONLY);
        if (file_size(&file) != chunk_bytes(zarr))
            fail("%s is missing or damaged; run again with --overwrite", file.path);
        count = span_in_chunk(row + k, row + rows, zarr->chunk_rows);
        read_at(&file, (row + k) % zarr->chunk_rows * cell, stored + k * cell, count * cell);
        close_file(&file);
    }
    for (int64_t k = 0; k < items; k++)
        values[k] = item_at(zarr->dtype, stored, k);
    free(stored);
}

void zarr_sync(Zarr *zarr) {
    for (int64_t down = zarr->unsynced_from[0]; down < zarr->unsynced_to[0]; down++)
        for (int64_t across = zarr->unsynced_from[1]; across < zarr->unsynced_to[1]; across++)
            sync_path(zarr->folder, chunk_name(zarr, down, across).text);
    if (zarr->unsynced_to[0])
        sync_path(zarr->folder, ".");
    zarr->unsynced_to[0] = zarr->unsynced_to[1] = 0;
}

void zarr_free(Zarr *zarr) {
    free(zarr->folder);
    json_decref(zarr->dims);
    json_decref(zarr->attributes);
}
