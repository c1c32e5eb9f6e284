/* Usage: validate config|options
 * Reads a JSON document from each line, and prints "ok" or its refusal on a line. */
#include "core/base/text.h"
#include "core/config/document.h"

#include <stdio.h>
#include <stdlib.h>

typedef struct Job {
    Arena arena;
    json_t *(*read)(Arena *, const char *);
    char *line;
} Job;

static void read_line(void *context) {
    Job *job = context;
    job->read(&job->arena, job->line);
}

int main(int argc, char **argv) {
    Job job = {.read = argc > 1 && same_text(argv[1], "options") ? read_options : read_config};
    size_t capacity = 0;
    while (getline(&job.line, &capacity, stdin) > 0) {
        Failure failure;
        if (attempt(&failure, read_line, &job))
            puts("ok");
        else
            printf("%.*s\n", (int)strcspn(failure.message, "\r\n"), failure.message);
        arena_free(&job.arena);
    }
    free(job.line);
    return 0;
}
