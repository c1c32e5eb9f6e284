/* Works gradients out when one is read. Steps write the tape while its rows last. A longer run is
 * replayed stretch by stretch, last first, from saved states; the present one is put back. */
#ifndef NB_PLUGIN_GRADIENT_H
#define NB_PLUGIN_GRADIENT_H

#include "plugin/batch.h"

/* No step may be waiting in the queue for either. */
void work_out_gradients(nb_batch *batch, const char *name);
void note_set_for_gradients(Engine *engine, const Variable *array);

/* After nb_load. */
void resume_gradients(Engine *engine);

#endif
