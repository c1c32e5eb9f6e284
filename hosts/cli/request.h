/* What `run` or `check` is asked to do: a checked configuration, and the simulations to take. */
#ifndef CLI_REQUEST_H
#define CLI_REQUEST_H

#include "library.h"
#include "options.h"

typedef struct Request {
    const Options *options;
    const char *name; /* of the configuration, for messages */
    char *folder;     /* that its files are relative to */
    nb_batch *planner;
    json_t *config;     /* after --set and --duration */
    char *text;         /* the same */
    json_t *whole;      /* its description */
    json_t *plan;       /* the description of the shard, or else the whole again */
    const json_t *only; /* its list of held simulations, if it has one */
    int64_t first;      /* of the request, in that list or else in the whole batch */
    int64_t count;      /* simulations to run */
    int64_t ticks;      /* -1 without a duration */
} Request;

/* The request's simulations from `first` up to `stop`, counted from its own first. */
typedef struct Range {
    int64_t first, stop;
} Range;

Request read_request(const Options *options);
void free_request(Request *request);

/* Of the description's files, as this program can open it. The caller frees it. */
char *path_of_file(const Request *request, size_t file);

/* The number in the whole batch. */
int64_t simulation_at(const Request *request, int64_t position);

/* The configuration that holds just this range, and its description. Both are the caller's. */
char *config_of_range(const Request *request, Range range);
json_t *plan_range(const Request *request, Range range);

#endif
