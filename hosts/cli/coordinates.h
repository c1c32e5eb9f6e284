/* The coordinates that are known before a run: all but the swept values and the spikes' times. */
#ifndef CLI_COORDINATES_H
#define CLI_COORDINATES_H

#include "dataset.h"

void write_coordinates(const Dataset *dataset, const Request *request);

#endif
