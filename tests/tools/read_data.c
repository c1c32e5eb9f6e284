/* Usage: read_data FILE [header]
 * Prints a data file's shape, column names and numbers, a line each, or its refusal. */
#include "core/base/text.h"
#include "core/config/data.h"

#include <stdio.h>

static Arena arena;

static void print_data(void *context) {
    char **arguments = context;
    FileAccess access = {.allowed = true, .memory_limit = 1 << 30};
    Data data = read_data_file(&arena, &access, "/file", arguments[0], arguments[1] != NULL);
    puts(shape_text(&arena, data.ndim, data.shape));
    FOR_EACH (name, data.header)
        printf("%s|", name);
    putchar('\n');
    for (int64_t k = 0; k < data.count; k++)
        printf("%.17g ", data.values[k]);
    putchar('\n');
}

int main(int argc, char **argv) {
    Failure failure = {.message = "usage: read_data FILE [header]"};
    bool done = argc > 1 && attempt(&failure, print_data, argv + 1);
    if (!done)
        fprintf(stderr, "%s\n", failure.message);
    arena_free(&arena);
    return !done;
}
