/* One Zarr 3 array. It is seen as rows (its first dimension) of columns (the second,
 * if chunks split that too) of cells (all the rest). */
#ifndef CLI_ZARR_H
#define CLI_ZARR_H

#include <jansson.h>
#include <neurobatch.h>
#include <stdbool.h>

typedef struct Zarr {
    char *folder;
    const char *draft_folder;
    int number; /* tells its drafts from those of other arrays */
    int32_t dtype;
    int64_t characters; /* of an array of text, which has no dtype: the UTF-32 length of an item */
    int ndim;
    int64_t shape[NB_MAX_DIMS];
    json_t *dims, *attributes;
    bool has_columns;
    bool is_scattered;  /* its columns are written in any order */
    bool has_checksums; /* as all have but those of format 1 */
    bool is_compressed;
    int64_t chunk_rows, chunk_columns;
    int64_t unsynced_from[2], unsynced_to[2]; /* the chunks written since zarr_sync */
} Zarr;

int32_t dtype_named(const char *name);

int64_t zarr_columns(const Zarr *zarr);
int64_t zarr_cell_items(const Zarr *zarr);
int64_t zarr_cell_bytes(const Zarr *zarr);
double zarr_bytes(const Zarr *zarr);
int64_t zarr_chunk_bytes(const Zarr *zarr); /* before compression */

/* Chooses chunks of a few MiB for writes of about this many rows and columns. */
void zarr_choose_chunks(Zarr *zarr, int64_t rows, int64_t columns);

/* Takes the chunks of an existing array; false if that is not this array as we would write it. */
bool zarr_adopt_chunks(Zarr *zarr, const json_t *metadata);

/* A new reference. */
json_t *zarr_metadata(const Zarr *zarr);

/* With the value that stands for what is not written. */
void zarr_fill(const Zarr *zarr, char *items, int64_t bytes);

void zarr_free(Zarr *zarr);

#endif
