#include "gpu/libraries.h"

#include "core/base/conda.h"
#include "core/base/text.h"

#include <dlfcn.h>
#include <glob.h>
#include <limits.h>
#include <stdlib.h>
#include <unistd.h>

enum { KEEP_LOADED = RTLD_NOW | RTLD_LOCAL | RTLD_NODELETE };

typedef struct Naming {
    const char *stem, *wheel; /* "libSTEM.so.N", in nvidia/WHEEL/lib for CUDA 12 */
    int versions[2];          /* N under CUDA 12 and 13 */
    const char *companion;    /* what it opens by name, which fails outside the loader's path */
} Naming;

static const Naming namings[] = {
    [LIBRARY_NVRTC] = {"nvrtc", "cuda_nvrtc", {12, 13}, "nvrtc-builtins"},
    [LIBRARY_CUBLAS] = {"cublas", "cublas", {12, 13}, "cublasLt"},
    [LIBRARY_CUSOLVER] = {"cusolver", "cusolver", {11, 12}, NULL},
    [LIBRARY_CUSPARSE] = {"cusparse", "cusparse", {12, 12}, NULL},
    [LIBRARY_NVJITLINK] = {"nvJitLink", "nvjitlink", {12, 13}, NULL},
};

CudaRange cuda_range(int architecture, int driver_cuda) {
    if (architecture < 50)
        fail(NB_DEVICE,
             "this GPU (sm_%d) is too old for CUDA 12, which needs sm_50 or later; use the device "
             "'cpu'",
             architecture);
    CudaRange range = {OLDEST_CUDA, 0, (int)min64(driver_cuda, NEWEST_CUDA)};
    if (architecture < 75) /* CUDA 13 has dropped Maxwell, Pascal and Volta */
        range.newest = OLDEST_CUDA;
    else if (architecture / 10 == 10 || architecture / 10 == 12) /* Blackwell */
        range.oldest_minor = 8;
    else if (architecture >= 110)
        range.oldest = range.newest;
    return range;
}

const char *cuda_advice(Arena *arena, CudaRange range, const char *package) {
    bool only_12 = range.newest == OLDEST_CUDA;
    return formatted(arena, "CUDA %d.%d or later%s, such as the Python package %s%s", range.oldest,
                     range.oldest_minor, only_12 ? ", but before 13" : "", package,
                     only_12 ? "-cu12" : "");
}

typedef struct Search {
    Arena *arena;
    const Naming *naming;
    int cuda;
    const char *soname;
} Search;

static void open_companion(const Search *search, const char *folder) {
    glob_t found;
    const char *pattern = formatted(search->arena, "%s/lib%s.so.%d*", folder,
                                    search->naming->companion, search->cuda);
    if (glob(pattern, 0, NULL, &found) == 0)
        dlopen(found.gl_pathv[0], KEEP_LOADED);
    globfree(&found);
}

/* `root` is the library's own folder, a toolkit, or the wheels' folder "nvidia". */
static void *open_below(const Search *search, const char *root) {
    Arena *arena = search->arena;
    const char *const folders[] = {".", "lib64", "lib", formatted(arena, "cu%d/lib", search->cuda),
                                   formatted(arena, "%s/lib", search->naming->wheel)};
    void *library = NULL;
    for (int k = 0; k < COUNT_OF(folders) && root && *root && !library; k++) {
        const char *folder = formatted(arena, "%s/%s", root, folders[k]);
        const char *path = formatted(arena, "%s/%s", folder, search->soname);
        if (access(path, R_OK) != 0)
            continue;
        if (search->naming->companion)
            open_companion(search, folder);
        library = dlopen(path, KEEP_LOADED);
    }
    return library;
}

/* We are site-packages/neurobatch/lib/libneurobatch.so, if we came in a wheel. */
static const char *wheels_folder(Arena *arena) {
    Dl_info self;
    const char *slash = dladdr(namings, &self) ? strrchr(self.dli_fname, '/') : NULL;
    if (!slash)
        return NULL;
    return formatted(arena, "%.*s/../../nvidia", (int)(slash - self.dli_fname), self.dli_fname);
}

/* /usr/local/cuda leads to the newest toolkit, and an old card needs another. */
static void *open_in_usual_places(const Search *search) {
    Arena *arena = search->arena;
    Strings roots = conda_environments(arena);
    PUSH(arena, roots, "/usr/local/cuda");
    PUSH(arena, roots, formatted(arena, "/usr/local/cuda-%d", search->cuda));
    void *found = open_below(search, secure_getenv("CUDA_HOME"));
    for (int k = 0; k < roots.count && !found; k++)
        found = open_below(search, roots.items[k]);
    return found;
}

void *open_nvidia_library(Arena *arena, NvidiaLibrary library, int cuda) {
    const Naming *naming = &namings[library];
    int version = naming->versions[cuda - OLDEST_CUDA];
    Search search = {arena, naming, cuda, formatted(arena, "lib%s.so.%d", naming->stem, version)};
    const char *chosen = secure_getenv("NEUROBATCH_CUDA_PATH");
    void *found = NULL;
    for (char *roots = formatted(arena, "%s", chosen ? chosen : ""); roots && !found;)
        found = open_below(&search, strsep(&roots, ":"));
    if (!found)
        found = dlopen(search.soname, KEEP_LOADED | RTLD_NOLOAD);
    /* Our wheels fit each other. The loader may know another CUDA with some of the same names. */
    if (!found)
        found = open_below(&search, wheels_folder(arena));
    if (!found)
        found = dlopen(search.soname, KEEP_LOADED);
    return found ? found : open_in_usual_places(&search);
}

void *nvidia_function(void *library, const char *name, nb_status status) {
    void *function = dlsym(library, name);
    if (!function)
        fail(status, "one of NVIDIA's libraries lacks the function %s; install CUDA 12 or 13 anew",
             name);
    return function;
}
