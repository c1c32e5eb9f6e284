/* Works formulas of parameters, indices, time and inputs out on the host, as nb_configure leaves
 * them, so that a configuration can be doubted before any device is involved. */
#ifndef NB_CORE_MODEL_SURVEY_H
#define NB_CORE_MODEL_SURVEY_H

#include "core/model/network.h"

typedef struct Surveyor Surveyor;

typedef struct Point {
    int64_t row; /* among the held simulations */
    int64_t element, tick;
} Point;

typedef struct Finding {
    int64_t simulations; /* in which the test holds for some element and tick */
    bool is_estimate;    /* there was no time to try them all */
    Point example;
} Finding;

Surveyor *new_surveyor(Network *net);

/* What depends on a state, a sum or a draw made while running is NaN. */
double value_at(Surveyor *s, const Node *formula, Point point);

/* The source or the target of one of a projection's elements. */
int64_t end_of_synapse(const Group *projection, int64_t synapse, bool is_source);

/* Tries a test on the elements that exist, at some of the window's ticks, its ends included. All
 * surveys of a network together take a fraction of a second. */
Finding survey(Surveyor *s, Node *test, Window ticks);

#endif
