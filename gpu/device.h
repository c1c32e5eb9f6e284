/* What the files of the CUDA back end share. */
#ifndef NB_GPU_DEVICE_H
#define NB_GPU_DEVICE_H

#include "gpu/driver.h"
#include "gpu/nvrtc.h"
#include "gpu/staging.h"

#include <pthread.h>

typedef struct Solvers Solvers;

typedef struct Gpu {
    Device device;
    Arena arena;
    Cache cache;
    Driver driver;
    const Nvrtc *nvrtc;
    int index;
    int architecture; /* 90 for sm_90 */
    CUdevice card;
    CUcontext context;
    CUstream drain;
    Channel compute;           /* for all queued work but drains */
    Channel delivery;          /* under the mutex */
    Kernel *_Atomic converter; /* made under the mutex */
    pthread_mutex_t mutex;
    Solvers *solvers;
    /* The last ridge's workspace, kept for the next; any other allocation frees it. */
    void *_Atomic spare;
    int64_t spare_bytes;
} Gpu;

static inline Gpu *gpu_of(Device *device) {
    return (Gpu *)device;
}

static inline CUdeviceptr address_of(const void *memory) {
    return (CUdeviceptr)memory;
}

static inline void *pointer_to(CUdeviceptr address) {
    return (void *)address;
}

/* The context is pushed for one driver call at a time, so a failure never unwinds with it still
 * current. */
bool push_context(Gpu *gpu);
int pop_context(Gpu *gpu, int result);

/* Makes a call with the context current. Evaluating its arguments must not fail(). */
#define IN_CONTEXT(gpu, call)                                                                      \
    (push_context(gpu) ? pop_context(gpu, call) : CUDA_ERROR_INVALID_CONTEXT)

/* Freeing is tried whatever else has gone wrong. */
#define FREE_WITH(gpu, function, handle)                                                           \
    do {                                                                                           \
        if ((handle) && !driver_is_inherited()) {                                                  \
            bool entered = push_context(gpu);                                                      \
            (function)(handle);                                                                    \
            if (entered)                                                                           \
                pop_context(gpu, 0);                                                               \
        }                                                                                          \
    } while (0)

/* These call the driver's cuNAME. */
#define TRY_CUDA(gpu, name, ...) ((CUresult)IN_CONTEXT(gpu, (gpu)->driver.name(__VA_ARGS__)))
#define CUDA(gpu, name, ...) driver_check(&(gpu)->driver, TRY_CUDA(gpu, name, __VA_ARGS__), #name)
#define FREE_CUDA(gpu, name, handle) FREE_WITH(gpu, (gpu)->driver.name, handle)

/* A frame can be read in a forked child without going through its batch, so its operations check
 * for themselves. */
void refuse_after_fork(void);

/* gpu.c */
void *gpu_allocate(Device *device, int64_t bytes);
void gpu_release(Device *device, void *memory);
void *gpu_allocate_host(Device *device, int64_t bytes);
void gpu_release_host(Device *device, void *memory);

/* kernels.c */
Kernel *gpu_compile(Device *device, const KernelSource *source);
void gpu_unload(Device *device, Kernel *kernel);
void gpu_bind(Device *device, Kernel *kernel, void *const *arrays, int count);
void gpu_launch(Device *device, Kernel *kernel, int64_t blocks, const void *arguments,
                size_t bytes);

/* One of our own kernels, from embedded files in the order given. */
Kernel *compile_files(Gpu *gpu, KernelSource source, const char *const *paths, int count);

/* Queues one of those, whose threads stride over the items. */
void queue_items(Gpu *gpu, CUstream stream, const Kernel *kernel, int64_t items,
                 const void *arguments);

/* linear.c */
void gpu_need_linear_algebra(Device *device);
void gpu_add_moments(Device *device, double *moments, const double *samples, int64_t simulations,
                     int64_t width, int64_t rows, int64_t capacity);
void gpu_solve_readout(Device *device, const ReadoutProblem *problem);
void gpu_ridge(Device *device, const RidgeProblem *problem);
void release_spare(Gpu *gpu);
void close_solvers(Gpu *gpu);

/* transfer.c */
void gpu_write(Device *device, const nb_array *on_device, const nb_array *from);
void gpu_read(Device *device, const nb_array *into, const nb_array *on_device);
void *gpu_landing(Device *device, int64_t bytes);
void gpu_deliver(Device *device, const nb_array *into, const nb_array *on_host);

/* Compiles and allocates what gpu_write and gpu_read need. */
void prepare_transfers(Gpu *gpu);

/* Queues a copy of host memory, and is finished with it on return. */
void upload_bytes(Gpu *gpu, Channel *channel, void *into, const void *from, int64_t bytes);

/* waiting.c: a long wait sleeps. The event must come from create_event. */
CUevent create_event(Gpu *gpu, unsigned flags);
void wait_for_event(Gpu *gpu, CUevent event);
void wait_for_stream(Gpu *gpu, CUstream stream);

/* pointers.c */
/* Refuses an array that is not where its `memory` says. Returns whether it is pinned. */
bool check_location(Gpu *gpu, const nb_array *array);

#endif
