#include "cpu/loader.h"

#include "core/base/text.h"
#include "cpu/compiler.h"

#include <dlfcn.h>
#include <fcntl.h>
#include <sys/mman.h>
#include <unistd.h>

static void close_library(void *library) {
    dlclose(library);
}

static bool is_loaded(const char *path) {
    void *library = dlopen(path, RTLD_LAZY | RTLD_NOLOAD);
    if (library)
        dlclose(library);
    return library;
}

/* dlopen identifies a library by its path, and returns an earlier one of the same path. So the
 * descriptor stays open while the library is loaded, and a descriptor whose path is already loaded
 * is skipped. The path has the process id, because a debugger would resolve /proc/self to
 * itself. */
static void *load_from_memory(Arena *owner, Arena *scratch, Bytes code) {
    char process[32] = "";
    int file = close_with(owner, memfd_create("neurobatch-kernel", MFD_CLOEXEC));
    if (file < 0 || !write_whole(file, code.data, code.size) ||
        readlink("/proc/self", process, sizeof process - 1) < 0)
        return NULL;
    for (; file >= 0; file = close_with(owner, fcntl(file, F_DUPFD_CLOEXEC, 0))) {
        const char *path = formatted(scratch, "/proc/%s/fd/%d", process, file);
        if (!is_loaded(path))
            return dlopen(path, RTLD_NOW | RTLD_LOCAL);
    }
    return NULL;
}

static _Noreturn void fail_to_load(const char *reason) {
    fail(NB_COMPILER, "a compiled kernel could not be loaded (%s); %s", reason,
         strstr(reason, "Too many open files")
             ? "raise `ulimit -n`"
             : "mount /proc, or set TMPDIR to a folder that allows execution");
}

void *load_code(Arena *owner, Arena *scratch, Bytes code, const char *symbol) {
    void *library = load_from_memory(owner, scratch, code);
    if (!library)
        library = dlopen(temporary_file(scratch, "kernel.so", code.data, code.size),
                         RTLD_NOW | RTLD_LOCAL);
    if (!library)
        fail_to_load(dlerror());
    arena_defer(owner, close_library, library);
    void *address = dlsym(library, symbol);
    if (!address)
        fail(NB_COMPILER, "a compiled kernel lacks the function %s", symbol);
    return address;
}
