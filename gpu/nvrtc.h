/* Compiles CUDA source to CUBIN, through the cache. Needs neither a GPU nor a driver. */
#ifndef NB_GPU_NVRTC_H
#define NB_GPU_NVRTC_H

#include "core/base/cache.h"

typedef struct Nvrtc Nvrtc;

/* An NVRTC of CUDA `newest_cuda` or older whose code runs on the architecture (90 for sm_90). It
 * lives as long as the arena. Fails with NB_COMPILER. */
const Nvrtc *nvrtc_open(Arena *arena, int architecture, int newest_cuda);

/* Fails with NB_COMPILER. */
Bytes nvrtc_compile(const Nvrtc *nvrtc, Cache *cache, Arena *arena, const KernelSource *source);

/* Both at once, with the newest NVRTC. A NULL `cache_dir` is the user's default. */
Bytes nvrtc_compile_for(Arena *arena, int architecture, const char *cache_dir,
                        const KernelSource *source);

#endif
