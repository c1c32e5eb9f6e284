/* Finds NVIDIA's libraries: in the folders of $NEUROBATCH_CUDA_PATH, in NVIDIA's wheels beside
 * ours, on the loader's path, in $CUDA_HOME, in conda's environments and in /usr/local/cuda. They
 * are never unloaded. */
#ifndef NB_GPU_LIBRARIES_H
#define NB_GPU_LIBRARIES_H

#include "core/base/arena.h"

#define LIBRARY_ADVICE "or name its folder in NEUROBATCH_CUDA_PATH"

enum { OLDEST_CUDA = 12, NEWEST_CUDA = 13 };

typedef enum NvidiaLibrary {
    LIBRARY_NVRTC,
    LIBRARY_CUBLAS,
    LIBRARY_CUSOLVER,
    LIBRARY_CUSPARSE,
    LIBRARY_NVJITLINK
} NvidiaLibrary;

/* The versions of CUDA that have code for a card, and that its driver runs. */
typedef struct CudaRange {
    int oldest, oldest_minor, newest;
} CudaRange;

/* `architecture` is 90 for sm_90. Fails with NB_DEVICE if the card is too old for all. */
CudaRange cuda_range(int architecture, int driver_cuda);

/* "CUDA 12.8 or later, such as the Python package nvidia-cusolver". `package` lacks its "-cu12". */
const char *cuda_advice(Arena *arena, CudaRange range, const char *package);

/* The library of one major version of CUDA, or NULL. */
void *open_nvidia_library(Arena *arena, NvidiaLibrary library, int cuda);

/* Fails with `status` if the library lacks the function. */
void *nvidia_function(void *library, const char *name, nb_status status);

#endif
