#include "core/base/conda.h"

#include "core/base/text.h"

#include <dlfcn.h>
#include <limits.h>
#include <stdlib.h>
#include <unistd.h>

/* The nearest, since other environments lie inside the base one. */
static const char *environment_around(Arena *arena, const char *file) {
    char *folder = NEW_ARRAY(arena, char, PATH_MAX);
    if (!file || !realpath(file, folder))
        return NULL;
    for (char *slash = strrchr(folder, '/'); slash > folder; slash = strrchr(folder, '/')) {
        *slash = '\0';
        if (access(formatted(arena, "%s/conda-meta", folder), F_OK) == 0)
            return folder;
    }
    return NULL;
}

Strings conda_environments(Arena *arena) {
    Dl_info self = {0};
    dladdr((void *)environment_around, &self);
    const char *const folders[] = {environment_around(arena, self.dli_fname),
                                   environment_around(arena, "/proc/self/exe"),
                                   secure_getenv("CONDA_PREFIX")};
    Strings found = {0};
    for (int k = 0; k < COUNT_OF(folders); k++)
        if (folders[k] && *folders[k] == '/')
            PUSH(arena, found, folders[k]);
    return found;
}
