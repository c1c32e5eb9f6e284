/* CRC-32, as in zlib and PNG. */
#ifndef NB_CORE_BASE_CRC_H
#define NB_CORE_BASE_CRC_H

#include <stddef.h>
#include <stdint.h>

uint32_t crc32_of(const void *data, size_t bytes);

#endif
