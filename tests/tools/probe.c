/* Usage: probe LIBRARY OPTIONS
 * Succeeds if nb_init does, and otherwise prints why not. */
#include <dlfcn.h>
#include <neurobatch.h>
#include <stdio.h>

int main(int argc, char **argv) {
    void *library = argc == 3 ? dlopen(argv[1], RTLD_NOW) : NULL;
    __typeof__(nb_init) *init = library ? dlsym(library, "nb_init") : NULL;
    if (!init) {
        puts(argc == 3 ? dlerror() : "usage: probe LIBRARY OPTIONS");
        return 2;
    }
    __typeof__(nb_error) *error = dlsym(library, "nb_error");
    __typeof__(nb_finalize) *finalize = dlsym(library, "nb_finalize");
    nb_batch *batch = NULL;
    nb_status status = init(NB_ABI, argv[2], &batch);
    if (status != NB_OK)
        puts(error(batch));
    finalize(batch);
    return status != NB_OK;
}
