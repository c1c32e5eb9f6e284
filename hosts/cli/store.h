/* The folder of a result: whose it is, and its changes of state. A kill at any moment leaves a
 * folder that --resume and --overwrite know, and that is never marked complete unless it is. */
#ifndef CLI_STORE_H
#define CLI_STORE_H

#include "dataset.h"

typedef enum Finding { FOUND_NOTHING, FOUND_UNFINISHED, FOUND_COMPLETE } Finding;

typedef struct Store {
    const char *path;
    char *work;   /* the folder in it for drafts, spikes and the checkpoint */
    char *drafts; /* the folder in that for chunks that are partly written */
    Dataset dataset;
    Finding found; /* that --resume can use */
    json_t *old;   /* the metadata of the result that was there */
    int lock;
} Store;

/* Changes nothing, and refuses a path that the request may not write or resume. */
Store inspect_store(const Request *request);

/* Makes an unfinished store with its coordinates, in place of any old one. */
void create_store(Store *store, const Request *request);

/* Takes the format and the chunks of the store that was found. Of a complete one, only the arrays
 * of the table must be as we wrote them, and those only if it `makes_table`. */
void adopt_store(Store *store, bool makes_table);

/* Drops the drafts of the run that was stopped, and makes anew the folders that arrays have lost.
 */
void tidy_store(const Store *store);

/* Notes in the attributes, and warns, if the run goes on with another device or version. */
void continue_store(Store *store);

void sync_store(Store *store);

/* After sync_store. */
void complete_store(Store *store);
void remove_work(const Store *store);
void close_store(Store *store);

#endif
