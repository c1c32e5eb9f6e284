/* Where in a configuration the names that --set takes are. */
#ifndef CLI_PLACES_H
#define CLI_PLACES_H

#include <jansson.h>

/* A new object that maps every name to the list of JSON pointers that it may mean. Without a
 * description it lacks what groups have from their models. */
json_t *known_places(const json_t *config, const json_t *description);

/* The one pointer, or NULL. Refuses the setting if there are more. */
const char *place_of(const json_t *places, const char *name, const char *setting);

#endif
