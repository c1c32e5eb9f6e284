/* The words of the command line. */
#ifndef CLI_OPTIONS_H
#define CLI_OPTIONS_H

#include <jansson.h>
#include <stdbool.h>
#include <stdint.h>

typedef enum Command { RUN, CHECK, VERIFY, SCHEMA, MODELS, DEVICES, SHOW_VERSION } Command;

typedef struct Options {
    Command command;
    const char *operand; /* CONFIG or NAME */
    const char *output, *csv, *duration;
    const char **settings; /* NAME=VALUE */
    int setting_count;
    int64_t shard, shards; /* no shards: the whole batch */
    double checkpoint_seconds;
    bool is_interval_given, resume, overwrite, quiet, json;
    json_t *library; /* nb_init's options */
} Options;

/* Answers --help itself, and refuses bad usage. */
Options read_options(int count, char **words);
void free_options(Options *options);

#endif
