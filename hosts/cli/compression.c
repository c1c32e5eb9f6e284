#include "compression.h"

#include "text.h"

#include <blosc.h>

/* A block holds the period of an axis of some thousand entries, and is read back whole. */
enum { LEVEL = 1, BLOCK_BYTES = 256 << 10 };

_Static_assert(COMPRESSION_OVERHEAD >= BLOSC_MAX_OVERHEAD, "a chunk must fit");

bool can_compress(int64_t bytes) {
    return bytes > 0 && bytes <= BLOSC_MAX_BUFFERSIZE;
}

/* A whole cell where Blosc allows that, so that each of a spike's columns is grouped by itself. */
static int type_size(const Zarr *zarr) {
    int64_t cell = zarr_cell_bytes(zarr);
    return cell <= BLOSC_MAX_TYPESIZE ? (int)cell : cell % 8 ? 4 : 8;
}

json_t *compression_codec(const Zarr *zarr) {
    return json_pack("{ss s{ss si ss si si}}", "name", "blosc", "configuration", "cname",
                     BLOSC_ZSTD_COMPNAME, "clevel", LEVEL, "shuffle", "shuffle", "typesize",
                     type_size(zarr), "blocksize", BLOCK_BYTES);
}

int64_t compress_chunk(const Zarr *zarr, const void *cells, int64_t bytes, void *packed) {
    int length = blosc_compress_ctx(LEVEL, BLOSC_SHUFFLE, (size_t)type_size(zarr), (size_t)bytes,
                                    cells, packed, (size_t)bytes + COMPRESSION_OVERHEAD,
                                    BLOSC_ZSTD_COMPNAME, BLOCK_BYTES, 1);
    if (length <= 0)
        fail("cannot compress a chunk of %s: Blosc gives the error %d; it must be built with "
             "Zstandard",
             zarr->folder, length);
    return length;
}

bool expand_chunk(const Zarr *zarr, const void *packed, int64_t packed_bytes, int64_t from,
                  int64_t to, void *cells) {
    size_t bytes = 0, stored_size = 0;
    int size = type_size(zarr);
    if (blosc_cbuffer_validate(packed, (size_t)packed_bytes, &bytes) || (int64_t)bytes < to)
        return false;
    blosc_cbuffer_metainfo(packed, &stored_size, &(int){0});
    return (int)stored_size == size &&
           blosc_getitem(packed, (int)(from / size), (int)((to - from) / size), cells) == to - from;
}
