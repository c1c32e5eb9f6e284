#include "core/base/conda.h"
#include "core/base/text.h"
#include "cpu/compiler.h"

#include <stdlib.h>
#include <sys/stat.h>
#include <sys/utsname.h>
#include <unistd.h>

typedef struct Search {
    Arena *arena;
    Strings folders, found;
} Search;

static Strings program_folders(Arena *arena) {
    const char *path = secure_getenv("PATH");
    Strings folders = {0}, environments = conda_environments(arena);
    char *rest = formatted(arena, "%s", path ? path : "/usr/local/bin:/usr/bin:/bin");
    while (rest) {
        const char *folder = strsep(&rest, ":");
        if (*folder)
            PUSH(arena, folders, folder);
    }
    FOR_EACH (environment, environments)
        PUSH(arena, folders, formatted(arena, "%s/bin", environment));
    return folders;
}

/* cc is mostly a link to one of the others, and need not fail twice. */
static bool add_program(Search *search, const char *path) {
    struct stat own, other;
    if (stat(path, &own) != 0 || !S_ISREG(own.st_mode) || access(path, X_OK) != 0)
        return false;
    FOR_EACH (known, search->found)
        if (stat(known, &other) == 0 && other.st_dev == own.st_dev && other.st_ino == own.st_ino)
            return true;
    PUSH(search->arena, search->found, path);
    return true;
}

static bool add_named(Search *search, const char *name) {
    if (strchr(name, '/'))
        return add_program(search, name);
    FOR_EACH (folder, search->folders)
        if (add_program(search, formatted(search->arena, "%s/%s", folder, name)))
            return true;
    return false;
}

/* $CC is set for other builds. Of "ccache gcc -ffast-math" only gcc is taken, since flags could
 * change our numbers. */
static void add_from_cc(Search *search, const char *command) {
    if (!command || add_named(search, command))
        return;
    const char *program = "";
    for (char *rest = formatted(search->arena, "%s", command); rest && *rest != '-';) {
        const char *word = strsep(&rest, " \t");
        program = *word ? word : program;
    }
    add_named(search, program);
}

Strings find_compilers(Arena *arena) {
    Search search = {arena, program_folders(arena), {0}};
    const char *chosen = secure_getenv("NEUROBATCH_CC");
    if (chosen && *chosen) {
        if (!add_named(&search, chosen))
            fail(NB_COMPILER,
                 "the C compiler '%.300s' was not found, and the CPU needs one; " COMPILER_ADVICE,
                 chosen);
        return search.found;
    }
    struct utsname system = {0};
    uname(&system);
    const char *const names[] = {"cc", "gcc", "clang",
                                 formatted(arena, "%s-conda-linux-gnu-cc", system.machine)};
    add_from_cc(&search, secure_getenv("CC"));
    for (int k = 0; k < COUNT_OF(names); k++)
        add_named(&search, names[k]);
    if (!search.found.count)
        fail(NB_COMPILER, "the C compiler 'cc' was not found, nor $CC, gcc or clang, and the CPU "
                          "needs one; " COMPILER_ADVICE);
    return search.found;
}
