/* One uncompressed Zarr 3 array. It is seen as rows (its first dimension) of columns (the second,
 * if chunks split that too) of cells (all the rest). */
#ifndef CLI_ZARR_H
#define CLI_ZARR_H

#include <jansson.h>
#include <neurobatch.h>
#include <stdbool.h>

typedef struct Box {
    int64_t row, rows, column, columns;
} Box;

typedef struct Zarr {
    char *folder;
    const char *draft_folder;
    int32_t dtype;
    int ndim;
    int64_t shape[NB_MAX_DIMS];
    json_t *dims, *attributes;
    bool has_columns;
    int64_t chunk_rows, chunk_columns;
    int64_t unsynced_from[2], unsynced_to[2]; /* the chunks written since zarr_sync */
} Zarr;

int32_t dtype_named(const char *name);

int64_t zarr_columns(const Zarr *zarr);
int64_t zarr_cell_items(const Zarr *zarr);
int64_t zarr_cell_bytes(const Zarr *zarr);
double zarr_bytes(const Zarr *zarr);

/* Chooses chunks of a few MiB for writes of about this many rows and columns. */
void zarr_choose_chunks(Zarr *zarr, int64_t rows, int64_t columns);

/* Takes the chunks of an existing array; false if that is not this array as we would write it. */
bool zarr_adopt_chunks(Zarr *zarr, const json_t *metadata);

/* A new reference. */
json_t *zarr_metadata(const Zarr *zarr);

/* The rows of `data` are `stride` bytes apart. A chunk is never seen at less than its full size,
 * and what a write does not cover keeps its value, so writing again after a kill is safe. */
void zarr_write(Zarr *zarr, Box box, const void *data, int64_t stride);

/* For an array without columns. */
void zarr_write_rows(Zarr *zarr, int64_t row, int64_t rows, const void *data);
void zarr_read_rows(const Zarr *zarr, int64_t row, int64_t rows, double *values);

void zarr_sync(Zarr *zarr);
void zarr_free(Zarr *zarr);

#endif
