/* Numbers from a file: .npy, or a table of text. */
#ifndef NB_CORE_CONFIG_DATA_H
#define NB_CORE_CONFIG_DATA_H

#include "core/base/arena.h"

enum { DATA_MAX_DIMS = 32 };

/* A table's column of text. */
typedef struct TextColumn {
    const char *name; /* may be empty */
    Strings texts;    /* one for each row */
} TextColumn;

typedef struct Data {
    double *values; /* C order, all finite */
    int64_t count;
    int ndim; /* a table has 2: rows and columns */
    int64_t shape[DATA_MAX_DIMS];
    bool is_table;
    Strings header; /* a table's column names, one for each column; or empty */
    LIST(TextColumn) labels;
    Strings warnings; /* each with its place */
} Data;

/* A column by its name in the header, or, without a name, by its place in the file. */
typedef struct Pick {
    const char *name;
    int64_t place;
} Pick;

typedef struct DataOptions {
    bool needs_header;  /* only a table whose columns have names is accepted */
    LIST(Pick) columns; /* to keep; all if there are none */
    bool transpose;     /* after that */
    double tick;        /* unless 0, a column of times that does not step by it draws a warning */
} DataOptions;

typedef struct FileAccess {
    bool allowed;
    const char *base_dir; /* or NULL */
    int64_t memory_limit; /* a file whose numbers need more is refused before it is read */
} FileAccess;

/* Fails with NB_IO, NB_INVALID or NB_NO_MEMORY; the message starts with `place` and names the
 * file and, in a table, the line. */
Data read_data_file(Arena *arena, const FileAccess *access, const char *place, const char *path,
                    const DataOptions *options);

#endif
