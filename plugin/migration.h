/* What a checkpoint of an earlier format calls today's arrays. */
#ifndef NB_PLUGIN_MIGRATION_H
#define NB_PLUGIN_MIGRATION_H

#include "core/model/network.h"

/* From an array's name to its name in format 1, where they differ. Recurses as deeply as
 * expressions do. */
Map format_1_names(const Network *net);

#endif
