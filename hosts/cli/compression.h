/* Zarr's codec `blosc`, with Zstandard. It first groups the like bytes of an array's cells, after
 * which counters and repeated values all but vanish. */
#ifndef CLI_COMPRESSION_H
#define CLI_COMPRESSION_H

#include "zarr.h"

/* What compression adds at most. */
enum { COMPRESSION_OVERHEAD = 16 };

bool can_compress(int64_t bytes);

/* For the metadata. A new reference. */
json_t *compression_codec(const Zarr *zarr);

/* Gives the compressed length. */
int64_t compress_chunk(const Zarr *zarr, const void *cells, int64_t bytes, void *packed);

/* Gives the whole cells from byte `from` up to `to`, and works on no more than it must. False if
 * the chunk is damaged. */
bool expand_chunk(const Zarr *zarr, const void *packed, int64_t packed_bytes, int64_t from,
                  int64_t to, void *cells);

#endif
