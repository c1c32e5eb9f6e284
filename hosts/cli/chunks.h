/* The files of an array's chunks. A chunk grows as a draft, and moves into the array whole, with
 * its checksum, when its last cell is written or the array is synced. So a kill never leaves a
 * chunk that looks damaged, and writing again after one is safe. */
#ifndef CLI_CHUNKS_H
#define CLI_CHUNKS_H

#include "text.h"
#include "zarr.h"

typedef struct Box {
    int64_t row, rows, column, columns;
} Box;

/* A place in the grid of chunks. */
typedef struct Chunk {
    int64_t down, across;
} Chunk;

Label chunk_name(const Zarr *zarr, Chunk chunk);

/* The cells that it holds, without the padding at the array's edges. */
Box chunk_box(const Zarr *zarr, Chunk chunk);

/* "missing", "damaged" or NULL. Unless it `reads` the chunk, it goes by the size alone. */
const char *chunk_fault(const Zarr *zarr, Chunk chunk, bool reads);

/* The rows of `data` are `stride` bytes apart. What a write does not cover keeps its value. The
 * rows of a chunk are written in order, and so are its columns, unless the array is_scattered. */
void zarr_write(Zarr *zarr, Box box, const void *data, int64_t stride);

/* For an array without columns. */
void zarr_write_rows(Zarr *zarr, int64_t row, int64_t rows, const void *data);
void zarr_read_rows(const Zarr *zarr, int64_t row, int64_t rows, double *values);

/* Moves the drafts into the array, and waits until the disk has all that was written. */
void zarr_sync(Zarr *zarr);

#endif
