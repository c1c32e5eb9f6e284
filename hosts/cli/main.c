/* The command line: a host like any other, which sees only neurobatch.h. See doc/cli.md. */
#include "commands.h"
#include "files.h"
#include "library.h"
#include "text.h"

#include <fcntl.h>
#include <stdlib.h>
#include <unistd.h>

static void version_command(const Options *options) {
    (void)options;
    printf("neurobatch %s\n", nb.version());
}

/* Jansson's callers then need no checks of their own. */
static void *allocate_for_json(size_t bytes) {
    return allocate(1, (int64_t)bytes);
}

/* So that no file of a result can take the place of a closed standard stream. */
static void occupy_standard_streams(void) {
    for (int descriptor = 0; descriptor <= STDERR_FILENO; descriptor++)
        if (fcntl(descriptor, F_GETFD) < 0 && open("/dev/null", O_RDWR) < 0)
            exit(EXIT_FAILED);
}

int main(int count, char **words) {
    static void (*const commands[])(const Options *) = {[RUN] = run_command,
                                                        [CHECK] = check_command,
                                                        [VERIFY] = verify_command,
                                                        [SCHEMA] = schema_command,
                                                        [MODELS] = models_command,
                                                        [DEVICES] = devices_command,
                                                        [SHOW_VERSION] = version_command};
    occupy_standard_streams();
    json_set_alloc_funcs(allocate_for_json, free);
    Options options = read_options(count, words);
    load_library();
    commands[options.command](&options);
    free_options(&options);
    if (fflush(stdout) || ferror(stdout))
        fail_to("write", "standard output");
    return EXIT_DONE;
}
