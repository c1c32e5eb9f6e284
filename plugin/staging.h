/* Copies between a caller's array and one of the table, however that is stored. */
#ifndef NB_PLUGIN_STAGING_H
#define NB_PLUGIN_STAGING_H

#include "plugin/engine.h"

/* `on_device` has the array's address, and any shape that holds the items of the ABI's layout. */
void read_array(Engine *engine, const Variable *array, const nb_array *into,
                const nb_array *on_device);
void write_array(Engine *engine, const Variable *array, const nb_array *on_device,
                 const nb_array *from);

/* The same for the array's own items, as checkpoints hold them. Both arrays are flat. */
void read_stored(Engine *engine, const Variable *array, const nb_array *into);
void write_stored(Engine *engine, const Variable *array, int64_t first_item, const nb_array *from);

#endif
