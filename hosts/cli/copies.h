/* The folder `_files` of a store, by which it runs again anywhere: a copy of each file that the
 * configuration reads, and a configuration that names the copies. To Zarr it is an empty group. */
#ifndef CLI_COPIES_H
#define CLI_COPIES_H

#include "request.h"

#define COPIES "_files"

/* Whether the store has the folder, and it is not one of the user's. */
bool has_copies(const char *store);

/* Whether the request reads a file in it. */
bool reads_copies(const Request *request, const char *store);

/* The folder appears whole, by way of `work`. Does nothing if it is there, or there are no files.
 */
void make_copies(const Request *request, const char *store, const char *work);
void remove_copies(const char *store, const char *work);

/* A store's attributes, with a `configuration` that names its copies. A new reference. */
json_t *stored_request(const char *store);

#endif
