/* Usage: validate config|options
 * Reads a JSON document from each line, and prints "ok" or its refusal on a line. */
#include "core/base/text.h"
#include "core/config/document.h"

#include <stdio.h>
#include <stdlib.h>

typedef struct Validation {
    Arena arena;
    json_t *(*read)(Arena *, const char *);
    char *line;
} Validation;

static void read_line(void *context) {
    Validation *validation = context;
    validation->read(&validation->arena, validation->line);
}

int main(int argc, char **argv) {
    Validation validation = {.read = argc > 1 && same_text(argv[1], "options") ? read_options
                                                                               : read_config};
    size_t capacity = 0;
    while (getline(&validation.line, &capacity, stdin) > 0) {
        Failure failure;
        if (attempt(&failure, read_line, &validation))
            puts("ok");
        else
            printf("%.*s\n", (int)strcspn(failure.message, "\r\n"), failure.message);
        arena_free(&validation.arena);
    }
    free(validation.line);
    return 0;
}
