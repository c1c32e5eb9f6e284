#include "gpu/driver.h"

#include "core/base/error.h"

#include <dlfcn.h>
#include <stdatomic.h>
#include <unistd.h>

enum { API_VERSION = 12000 };

/* The process that initialised the driver, whose state is also global. It is written once. */
static _Atomic pid_t first_process;

bool driver_is_inherited(void) {
    return first_process && first_process != getpid();
}

void driver_check(const Driver *driver, CUresult result, const char *name) {
    if (result == CUDA_SUCCESS)
        return;
    const char *code = NULL, *text = NULL;
    driver->GetErrorName(result, &code);
    driver->GetErrorString(result, &text);
    if (result == CUDA_ERROR_OUT_OF_MEMORY)
        fail(NB_NO_MEMORY,
             "the GPU is out of memory (in cu%s); run fewer simulations at once, or "
             "end other programs that use it",
             name);
    fail(NB_DEVICE, "the GPU failed in cu%s: %s (%s, %d); nvidia-smi shows its state", name,
         text ? text : "unknown error", code ? code : "CUresult", (int)result);
}

static int check_version(void *library) {
    PFN_cuDriverGetVersion_v2020 get_version =
        (PFN_cuDriverGetVersion_v2020)dlsym(library, "cuDriverGetVersion");
    int version = 0;
    if (!get_version || get_version(&version) != CUDA_SUCCESS)
        fail(NB_DEVICE,
             "libcuda.so.1 is not a working NVIDIA driver, but perhaps the toolkit's "
             "stub; install the driver, and keep the folder 'stubs' out of LD_LIBRARY_PATH");
    if (version < API_VERSION)
        fail(NB_DEVICE,
             "the NVIDIA driver is too old: it supports CUDA %d.%d, and 12.0 is needed; "
             "update it to version 525 or later",
             version / 1000, version % 1000 / 10);
    return version / 1000;
}

/* Asks for the signature of API_VERSION, where dlsym would give the oldest. cuGetProcAddress can
 * return success with a NULL function. */
static void *find(void *library, const char *name) {
    PFN_cuGetProcAddress_v12000 search =
        (PFN_cuGetProcAddress_v12000)dlsym(library, "cuGetProcAddress_v2");
    CUdriverProcAddressQueryResult outcome = CU_GET_PROC_ADDRESS_SUCCESS;
    void *function = NULL;
    if (!search ||
        search(name, &function, API_VERSION, CU_GET_PROC_ADDRESS_LEGACY_STREAM, &outcome) !=
            CUDA_SUCCESS ||
        !function)
        fail(NB_DEVICE, "the NVIDIA driver lacks %s; install version 525 or later", name);
    return function;
}

static void initialise(const Driver *driver) {
    CUresult result = driver->Init(0);
    if (result == CUDA_ERROR_NO_DEVICE)
        fail(NB_DEVICE, "the NVIDIA driver finds no GPU; see nvidia-smi and CUDA_VISIBLE_DEVICES");
    if (result == CUDA_ERROR_SYSTEM_DRIVER_MISMATCH)
        fail(NB_DEVICE, "the NVIDIA driver's library and kernel module differ in version; restart "
                        "the machine, or install the driver anew");
    if (result == CUDA_ERROR_NOT_INITIALIZED)
        fail(NB_DEVICE, "CUDA cannot start, as happens after a fork from a process that has used "
                        "it; start this process anew, or use the device 'cpu'");
    driver_check(driver, result, "Init");
    first_process = getpid();
}

void driver_open(Driver *driver) {
    if (driver_is_inherited())
        fail(NB_DEVICE, "CUDA cannot be used after a fork from a process that has used it; start "
                        "this process anew (in Python, with 'spawn'), or use the device 'cpu'");
    void *library = dlopen("libcuda.so.1", RTLD_NOW | RTLD_LOCAL | RTLD_NODELETE);
    if (!library)
        fail(NB_DEVICE,
             "there is no NVIDIA driver (%s); install one, version 525 or later, or use "
             "the device 'cpu'",
             dlerror());
    driver->cuda = check_version(library);
#define FIND(name, version) driver->name = (PFN_cu##name##_v##version)find(library, "cu" #name);
    DRIVER_FUNCTIONS(FIND)
#undef FIND
    initialise(driver);
}
