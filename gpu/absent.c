/* Stands for the CUDA back end in a build without the toolkit. */
#include "gpu/gpu.h"

Device *gpu_open(const DeviceOptions *options) {
    (void)options;
    fail(NB_DEVICE, "this build of neurobatch has no CUDA; install the CUDA toolkit, 12 or later, "
                    "and configure again with --with-cuda");
}
