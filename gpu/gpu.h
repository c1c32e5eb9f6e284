/* The CUDA back end. The driver and NVIDIA's libraries are opened at run time. */
#ifndef NB_GPU_GPU_H
#define NB_GPU_GPU_H

#include "core/backend.h"

/* Fails with NB_DEVICE where there is no such GPU to use, and with NB_COMPILER without NVRTC. */
Device *gpu_open(const DeviceOptions *options);

#endif
