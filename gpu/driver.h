/* The CUDA driver's functions, as of CUDA 12.0. */
#ifndef NB_GPU_DRIVER_H
#define NB_GPU_DRIVER_H

#include <cuda.h>
#include <cudaTypedefs.h>
#include <stdbool.h>

/* Each name without its "cu", and the version of its signature. */
#define DRIVER_FUNCTIONS(X)                                                                        \
    X(CtxPopCurrent, 4000)                                                                         \
    X(CtxPushCurrent, 4000)                                                                        \
    X(DeviceGet, 2000)                                                                             \
    X(DeviceGetAttribute, 2000)                                                                    \
    X(DeviceGetCount, 2000)                                                                        \
    X(DeviceGetName, 2000)                                                                         \
    X(DevicePrimaryCtxRelease, 11000)                                                              \
    X(DevicePrimaryCtxRetain, 7000)                                                                \
    X(EventCreate, 2000)                                                                           \
    X(EventDestroy, 4000)                                                                          \
    X(EventElapsedTime, 2000)                                                                      \
    X(EventQuery, 2000)                                                                            \
    X(EventRecord, 2000)                                                                           \
    X(EventSynchronize, 2000)                                                                      \
    X(FuncSetAttribute, 9000)                                                                      \
    X(GetErrorName, 6000)                                                                          \
    X(GetErrorString, 6000)                                                                        \
    X(Init, 2000)                                                                                  \
    X(LaunchKernel, 4000)                                                                          \
    X(MemAlloc, 3020)                                                                              \
    X(MemFree, 3020)                                                                               \
    X(MemFreeHost, 2000)                                                                           \
    X(MemGetInfo, 3020)                                                                            \
    X(MemHostAlloc, 2020)                                                                          \
    X(MemcpyDtoDAsync, 3020)                                                                       \
    X(MemcpyDtoHAsync, 3020)                                                                       \
    X(MemcpyHtoDAsync, 3020)                                                                       \
    X(MemsetD8Async, 3020)                                                                         \
    X(ModuleGetFunction, 2000)                                                                     \
    X(ModuleGetGlobal, 3020)                                                                       \
    X(ModuleLoadData, 2000)                                                                        \
    X(ModuleUnload, 2000)                                                                          \
    X(PointerGetAttributes, 7000)                                                                  \
    X(StreamCreate, 2000)                                                                          \
    X(StreamDestroy, 4000)                                                                         \
    X(StreamQuery, 2000)                                                                           \
    X(StreamSynchronize, 2000)                                                                     \
    X(StreamWaitEvent, 3020)

typedef struct Driver {
#define DECLARE(name, version) PFN_cu##name##_v##version name;
    DRIVER_FUNCTIONS(DECLARE)
#undef DECLARE
    int cuda; /* the newest major version that it runs */
} Driver;

/* Opens and initialises the driver. Fails with NB_DEVICE. */
void driver_open(Driver *driver);

/* Fails with NB_NO_MEMORY or NB_DEVICE, unless the function of this name succeeded. */
void driver_check(const Driver *driver, CUresult result, const char *name);

/* Whether this is a forked child of the process that opened the driver. CUDA is lost there. */
bool driver_is_inherited(void);

#endif
