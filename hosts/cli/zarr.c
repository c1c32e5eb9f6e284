#include "zarr.h"

#include "compression.h"
#include "text.h"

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
    return zarr->characters ? 4 * zarr->characters
                            : zarr_cell_items(zarr) * dtypes[zarr->dtype].bytes;
}

double zarr_bytes(const Zarr *zarr) {
    return (double)zarr->shape[0] * (double)zarr_columns(zarr) * (double)zarr_cell_bytes(zarr);
}

int64_t zarr_chunk_bytes(const Zarr *zarr) {
    return zarr->chunk_rows * zarr->chunk_columns * zarr_cell_bytes(zarr);
}

void zarr_choose_chunks(Zarr *zarr, int64_t rows, int64_t columns) {
    int64_t cells = CHUNK_BYTES / max64(zarr_cell_bytes(zarr), 1);
    rows = clamp64(rows, 1, zarr->shape[0]);
    zarr->has_checksums = true;
    zarr->chunk_columns = even_part(min64(columns, zarr_columns(zarr)), cells / rows);
    zarr->chunk_rows = even_part(zarr->shape[0], cells / zarr->chunk_columns);
    /* A record's samples would shrink little, and must be written as fast as they come. */
    zarr->is_compressed = !zarr->has_columns && can_compress(zarr_chunk_bytes(zarr));
}

bool zarr_adopt_chunks(Zarr *zarr, const json_t *metadata) {
    static const char *const keys[] = {"shape", "data_type", "chunk_grid", "chunk_key_encoding",
                                       "codecs"};
    const json_t *grid = json_object_get(json_object_get(metadata, "chunk_grid"), "configuration");
    const json_t *chunk = json_object_get(grid, "chunk_shape");
    zarr->chunk_rows = clamp64(whole_item(chunk, 0), 1, zarr->shape[0]);
    zarr->chunk_columns = clamp64(whole_item(chunk, 1), 1, zarr_columns(zarr));
    zarr->has_checksums = json_array_size(json_object_get(metadata, "codecs")) > 1;
    zarr->is_compressed = json_array_size(json_object_get(metadata, "codecs")) > 2;
    json_t *ours = zarr_metadata(zarr);
    bool is_same = true;
    for (int k = 0; k < COUNT_OF(keys); k++)
        is_same &= json_equal(json_object_get(ours, keys[k]), json_object_get(metadata, keys[k]));
    json_decref(ours);
    return is_same;
}

static json_t *data_type(const Zarr *zarr) {
    if (!zarr->characters)
        return json_string(dtypes[zarr->dtype].name);
    return json_pack("{ss s{sI}}", "name", "fixed_length_utf32", "configuration", "length_bytes",
                     (json_int_t)zarr_cell_bytes(zarr));
}

static json_t *fill_value(const Zarr *zarr) {
    if (zarr->characters)
        return json_string("");
    return dtypes[zarr->dtype].fill == &minus_one ? json_integer(-1) : json_string("NaN");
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
    if (zarr->is_compressed)
        json_array_append_new(codecs, compression_codec(zarr));
    if (zarr->has_checksums)
        json_array_append_new(codecs, json_pack("{ss}", "name", "crc32c"));
    return json_pack("{si ss so so so so so so sO sO}", "zarr_format", 3, "node_type", "array",
                     "shape", shape, "data_type", data_type(zarr), "chunk_grid", grid,
                     "chunk_key_encoding", keys, "fill_value", fill_value(zarr), "codecs", codecs,
                     "dimension_names", zarr->dims, "attributes", zarr->attributes);
}

void zarr_fill(const Zarr *zarr, char *items, int64_t bytes) {
    if (zarr->characters) {
        memset(items, 0, bytes);
        return;
    }
    int64_t done = min64(dtypes[zarr->dtype].bytes, bytes);
    memcpy(items, dtypes[zarr->dtype].fill, done);
    for (; done < bytes; done *= 2)
        memcpy(items + done, items, min64(done, bytes - done));
}

void zarr_free(Zarr *zarr) {
    free(zarr->folder);
    json_decref(zarr->dims);
    json_decref(zarr->attributes);
}
