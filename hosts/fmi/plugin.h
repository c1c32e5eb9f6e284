/* The plugin, which an FMU carries beside the adapter. */
#ifndef NB_HOSTS_FMI_PLUGIN_H
#define NB_HOSTS_FMI_PLUGIN_H

#include <neurobatch.h>

// clang-format off
#define PLUGIN_FUNCTIONS(X)                                                                        \
    X(init) X(configure) X(step) X(finalize) X(get) X(set) X(reset) X(save) X(load) X(describe)    \
    X(error)
// clang-format on

typedef struct Plugin {
    void *library;
#define DECLARE(name) __typeof__(nb_##name) *(name);
    PLUGIN_FUNCTIONS(DECLARE)
#undef DECLARE
} Plugin;

/* Returns NULL, or why it failed. Either way, plugin_close() follows. */
const char *plugin_open(Plugin *plugin);
void plugin_close(Plugin *plugin);

#endif
