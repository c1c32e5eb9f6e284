/* What the readers of data files share. */
#ifndef NB_CORE_CONFIG_READER_H
#define NB_CORE_CONFIG_READER_H

#include "core/config/data.h"

#include <stdio.h>

#define NPY_MAGIC "\x93NUMPY"

typedef struct DataFile {
    Arena *arena;      /* for the result */
    Arena *scratch;    /* freed when the file has been read */
    const char *place; /* "/inputs/drive/file: 'drive.csv'" */
    FILE *stream;      /* at the file's start */
    int64_t bytes, memory_limit;
} DataFile;

void read_bytes(const DataFile *file, void *into, int64_t bytes);

/* Fails with NB_NO_MEMORY if `bytes` are past the limit. */
void check_room(const DataFile *file, int64_t bytes);

Data read_npy(const DataFile *file);
Data read_table(const DataFile *file, bool needs_header);

/* The whole file as UTF-8 without a byte-order mark; refuses what is not text. */
const char *read_text(const DataFile *file);

#endif
