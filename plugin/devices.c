#include "plugin/devices.h"

#include "core/base/text.h"
#include "cpu/cpu.h"
#include "gpu/gpu.h"

#include <stdlib.h>

typedef struct Opening {
    const DeviceOptions *options;
    Device *device;
} Opening;

static void open_gpu(void *context) {
    Opening *opening = context;
    opening->device = gpu_open(opening->options);
}

Device *open_device(const char *choice, DeviceOptions options, Failure *passed_over) {
    Opening opening = {.options = &options};
    if (same_text(choice, "auto") && attempt(passed_over, open_gpu, &opening))
        return opening.device;
    if (same_text(choice, "auto") || same_text(choice, "cpu"))
        return cpu_open(&options);
    const char *index = strchr(choice, ':');
    options.index = index ? (int)strtol(index + 1, NULL, 10) : 0;
    return gpu_open(&options);
}
