/* Castagnoli's checksum (RFC 3720), which Zarr's codec `crc32c` appends to a chunk. */
#ifndef CLI_CRC32C_H
#define CLI_CRC32C_H

#include <stdint.h>

/* `before` is the checksum of all that precedes the data; that of nothing is 0. */
uint32_t crc32c(uint32_t before, const void *data, int64_t bytes);

#endif
