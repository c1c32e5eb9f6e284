/* The coordinates that are known before a run: all but the swept values and the spikes' times. */
#ifndef CLI_COORDINATES_H
#define CLI_COORDINATES_H

#include "layout.h"

void write_coordinates(const Layout *layout, const Job *job);

#endif
