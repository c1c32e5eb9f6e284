/* Usage: read_data FILE [header] [transpose] [COLUMN...]
 * Prints a data file's shape, column names and numbers, a line each, and a line for each column of
 * labels; or its refusal. Warnings go to the standard error. */
#include "core/base/text.h"
#include "core/config/data.h"

#include <stdio.h>

static Arena arena;

static DataOptions read_options(char **words) {
    DataOptions options = {0};
    for (; *words; words++)
        if (same_text(*words, "header")) {
            options.needs_header = true;
        } else if (same_text(*words, "transpose")) {
            options.transpose = true;
        } else {
            Pick *pick = NEW(&arena, Pick);
            pick->name = *words;
            PUSH(&arena, options.columns, pick);
        }
    return options;
}

static void print_texts(Strings texts) {
    FOR_EACH (text, texts)
        printf("%s|", text);
    putchar('\n');
}

static void print_data(void *context) {
    char **arguments = context;
    FileAccess access = {.allowed = true, .memory_limit = 1 << 30};
    DataOptions options = read_options(arguments + 1);
    Data data = read_data_file(&arena, &access, "/file", arguments[0], &options);
    puts(shape_text(&arena, data.ndim, data.shape));
    print_texts(data.header);
    for (int64_t k = 0; k < data.count; k++)
        printf("%.17g ", data.values[k]);
    putchar('\n');
    FOR_EACH (labels, data.labels)
        print_texts(labels->texts);
    FOR_EACH (warning, data.warnings)
        fprintf(stderr, "warning: %s\n", warning);
}

int main(int argc, char **argv) {
    Failure failure = {.message = "usage: read_data FILE [header] [transpose] [COLUMN...]"};
    bool done = argc > 1 && attempt(&failure, print_data, argv + 1);
    if (!done)
        fprintf(stderr, "%s\n", failure.message);
    arena_free(&arena);
    return !done;
}
