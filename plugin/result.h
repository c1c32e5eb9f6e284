/* The description's `result`: the names and dimensions that every host gives a finished run. */
#ifndef NB_PLUGIN_RESULT_H
#define NB_PLUGIN_RESULT_H

#include "core/model/network.h"

/* An entry of the description's `arrays`, or of its `coordinates` if the kind is "labels". */
typedef struct Listed {
    const char *name, *kind;
    int32_t dtype;
    Shape shape;
} Listed;

typedef LIST(Listed) Listing;

/* The parameters that stand in a result. Recurses as deeply as expressions do. */
Variables drawn_parameters(const Network *net);

void put_result(Text *json, const Network *net, Listing listing, Variables drawn);

/* Hosts make a folder, a coordinate and a CSV heading of it, so "Cell type" becomes Cell_type. */
const char *name_for_labels(Arena *arena, const Axis *axis, const char *heading);

#endif
