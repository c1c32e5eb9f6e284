/* Finds NVIDIA's libraries: in the folders of $NEUROBATCH_CUDA_PATH, on the loader's path, in
 * NVIDIA's wheels beside ours, in $CUDA_HOME and in /usr/local/cuda. They are never unloaded. */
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

/* The library of one major version of CUDA, or NULL. */
void *open_nvidia_library(Arena *arena, NvidiaLibrary library, int cuda);

/* Fails with `status` if the library lacks the function. */
void *nvidia_function(void *library, const char *name, nb_status status);

#endif
