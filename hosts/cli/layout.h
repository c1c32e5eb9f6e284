/* The arrays and attributes of a job's result, as doc/cli.md lays them down. */
#ifndef CLI_LAYOUT_H
#define CLI_LAYOUT_H

#include "job.h"
#include "zarr.h"

enum { STORE_FORMAT = 1 };

/* From LABELS on, they are coordinates. */
typedef enum Kind {
    RECORD,
    SPIKES,
    MEASURE,
    READOUT,
    STATUS,
    LABELS,
    TICKS,
    SWEPT,
    INDEX,
    TIMES
} Kind;

typedef struct Array {
    Kind kind;
    char *name;
    const char *source;      /* its name in the library, if it is read from there */
    const json_t *described; /* the description's array; the axis of an index or swept value */
    const json_t *labels;    /* of a dimension, or of a record's listed simulations */
    struct Array *times;     /* of a record or of spikes */
    bool is_tabled;          /* in a table with a row for each simulation; weights are not */
    Zarr zarr;
} Array;

typedef struct Layout {
    Array *arrays;
    int count;
    json_t *attributes;
} Layout;

#define FOR_EACH(array, layout)                                                                    \
    for (Array *array = (layout)->arrays; array < (layout)->arrays + (layout)->count; array++)

/* The arrays have no folder and no chunks yet, and spikes have no rows. */
Layout lay_out(const Job *job);
void free_layout(Layout *layout);

/* How many of a record's samples fall before a tick. */
int64_t samples_before(const json_t *record, int64_t tick);

/* Whether it is read with nb_get, a row for each simulation. */
bool is_fetched(const Array *array);

/* The first array of a kind; the first of LABELS is `simulation`. */
Array *array_of_kind(const Layout *layout, Kind kind);

/* Without the spikes. */
double layout_bytes(const Layout *layout);

#endif
