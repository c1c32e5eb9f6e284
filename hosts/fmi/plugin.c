#include "hosts/fmi/plugin.h"

#include <dlfcn.h>
#include <limits.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

static const char soname[] = "libneurobatch.so.1";

/* The plugin is never unloaded, and importers unpack an FMU into a new folder for every run. So
 * a copy of the same release is shared, or the process would collect one for each run. */
static void *open_loaded_copy(void) {
    void *library = dlopen(soname, RTLD_NOW | RTLD_LOCAL | RTLD_NOLOAD);
    if (!library)
        return NULL;
    __typeof__(nb_version) *version = (__typeof__(version))dlsym(library, "nb_version");
    if (version && strcmp(version(), PACKAGE_VERSION) == 0)
        return library;
    dlclose(library);
    return NULL;
}

static char own_folder[PATH_MAX];

/* While loading, because the adapter's path may be relative and importers change directory. */
__attribute__((constructor)) static void find_own_folder(void) {
    Dl_info self;
    if (dladdr(soname, &self) && realpath(self.dli_fname, own_folder))
        *strrchr(own_folder, '/') = '\0';
}

static void *open_own_copy(void) {
    char path[sizeof own_folder + sizeof soname];
    snprintf(path, sizeof path, "%s/%s", own_folder, soname);
    return dlopen(path, RTLD_NOW | RTLD_LOCAL);
}

const char *plugin_open(Plugin *plugin) {
    plugin->library = open_loaded_copy();
    if (!plugin->library)
        plugin->library = open_own_copy();
    if (!plugin->library)
        return dlerror();
#define FIND(name)                                                                                 \
    plugin->name = (__typeof__(plugin->name))dlsym(plugin->library, "nb_" #name);                  \
    if (!plugin->name)                                                                             \
        return "it lacks nb_" #name;
    PLUGIN_FUNCTIONS(FIND)
#undef FIND
    return NULL;
}

void plugin_close(Plugin *plugin) {
    if (plugin->library)
        dlclose(plugin->library);
}
