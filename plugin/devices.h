/* The choice of a back end. */
#ifndef NB_PLUGIN_DEVICES_H
#define NB_PLUGIN_DEVICES_H

#include "core/backend.h"

/* Opens "auto", "cpu", "cuda" or "cuda:N". Where auto falls back to the CPU, *passed_over says
 * why. */
Device *open_device(const char *choice, DeviceOptions options, Failure *passed_over);

#endif
