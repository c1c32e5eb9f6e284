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
    const DataOptions *options;
    Strings *warnings;
} DataFile;

void read_bytes(const DataFile *file, void *into, int64_t bytes);

/* Fails with NB_NO_MEMORY if `bytes` are past the limit. */
void check_room(const DataFile *file, int64_t bytes);

Data read_npy(const DataFile *file);
Data read_table(const DataFile *file);

/* Adds a warning. */
void doubt(const DataFile *file, const char *place, const char *format, ...) PRINTF_LIKE(3, 4);

/* arrange.c: the places of the columns to keep, of `count` that have these names or none. */
const int64_t *picked_places(const DataFile *file, Strings names, int64_t count);
void keep_columns(const DataFile *file, Data *array);
void transpose(const DataFile *file, Data *data);

/* times.c */
bool names_times(const char *name);
void check_times(const DataFile *file, const char *name, const double *times, int64_t count);

/* The whole file as UTF-8 without a byte-order mark; refuses what is not text. */
const char *read_text(const DataFile *file);

#endif
