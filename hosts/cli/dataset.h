/* The arrays and attributes of a request's result, as its description lays them out. */
#ifndef CLI_DATASET_H
#define CLI_DATASET_H

#include "request.h"
#include "zarr.h"

enum { STORE_FORMAT = 2 };

/* From LABELS on, they are coordinates. */
typedef enum ArrayKind {
    RECORD,
    SPIKES,
    MEASURE,
    READOUT,
    STATUS,
    LABELS,
    TICKS,
    SWEPT,
    TEXT,
    INDEX,
    TIMES,
    DRAWN
} ArrayKind;

typedef struct Array {
    ArrayKind kind;
    const char *name;
    const char *source;      /* its name in the library, if it is read from there */
    const json_t *described; /* the description's array, or the axis of a coordinate */
    const json_t *labels;    /* of a dimension, of a record's listed simulations, or the texts */
    struct Array *times;     /* of a record or of spikes */
    bool is_tabled;          /* in a table with a row for each simulation; weights are not */
    bool is_foreign;         /* in the store that was found, another program has rewritten it */
    uint32_t spool_checksum; /* of the spikes that are spooled so far */
    Zarr zarr;
} Array;

typedef struct Dataset {
    Array *arrays;
    int count;
    json_t *attributes;
} Dataset;

#define FOR_EACH(array, dataset)                                                                   \
    for (Array *array = (dataset)->arrays; array < (dataset)->arrays + (dataset)->count; array++)

/* The arrays have no folder and no chunks yet, and spikes have no rows. */
Dataset plan_dataset(const Request *request, int64_t format);
void free_dataset(Dataset *dataset);

/* How many of a record's samples fall before a tick. */
int64_t samples_before(const json_t *record, int64_t tick);

/* Where the simulation in this row of the result stands on one of the description's axes. */
int64_t place_on_axis(const Request *request, const json_t *axis, int64_t row);

/* Whether it is read with nb_get, a row for each simulation. */
bool is_fetched(const Array *array);

/* Whether it has a row for each spike: a spike record, or its times. */
bool holds_spikes(const Array *array);

/* The first array of a kind; the first of LABELS is `simulation`. */
Array *array_of_kind(const Dataset *dataset, ArrayKind kind);

/* Without the spikes, and before compression. */
double dataset_bytes(const Dataset *dataset);

#endif
