/* Castagnoli's checksum (RFC 3720), which Zarr's codec `crc32c` appends to a chunk. */
#ifndef CLI_CRC32C_H
#define CLI_CRC32C_H

#include "text.h"

#include <isa-l/crc.h>

/* `before` is the checksum of all that precedes the data; that of nothing is 0. */
static inline uint32_t crc32c(uint32_t before, const void *data, int64_t bytes) {
    const int64_t most = 1 << 30; /* ISA-L counts bytes in an int */
    for (int64_t at = 0; at < bytes; at += most)
        before = ~crc32_iscsi((unsigned char *)data + at, (int)min64(most, bytes - at), ~before);
    return before;
}

#endif
