/* Numbers from a file: .npy, or a table of text. */
#ifndef NB_CORE_CONFIG_DATA_H
#define NB_CORE_CONFIG_DATA_H

#include "core/base/arena.h"

enum { DATA_MAX_DIMS = 32 };

typedef struct Data {
    double *values; /* C order, all finite */
    int64_t count;
    int ndim; /* a table has 2: rows and columns */
    int64_t shape[DATA_MAX_DIMS];
    bool is_table;
    Strings header; /* a table's column names, one for each column; or empty */
} Data;

typedef struct FileAccess {
    bool allowed;
    const char *base_dir; /* or NULL */
    int64_t memory_limit; /* a file whose numbers need more is refused before it is read */
} FileAccess;

/* Fails with NB_IO, NB_INVALID or NB_NO_MEMORY; the message starts with `place` and names the
 * file and, in a table, the line. With `needs_header`, only a table that has one is accepted. */
Data read_data_file(Arena *arena, const FileAccess *access, const char *place, const char *path,
                    bool needs_header);

#endif
