#include "gpu/driver.h"
#include "core/base/system.h"
#include "cpu/loader.h"
#include "tests/standin/standin.h"

#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

Standin standin = {.version = 13000,
                   .cards = 1,
                   .architecture = 90,
                   .nvrtc_version = 1300,
                   .known = {90},
                   .card = {.processors = 2, .kilohertz = 2000000, .float64_ratio = 2}};

static _Thread_local int depth;
static pthread_mutex_t mutex = PTHREAD_MUTEX_INITIALIZER;

int standin_misuse(void) {
    standin.misuses++;
    return CUDA_ERROR_INVALID_VALUE;
}

int standin_enter(bool needs_context) {
    if (++standin.calls == standin.fail_at)
        return standin.fail_with;
    return needs_context && !depth ? standin_misuse() : 0;
}

#define ENTER(needs_context)                                                                       \
    do {                                                                                           \
        int error = standin_enter(needs_context);                                                  \
        if (error)                                                                                 \
            return error;                                                                          \
    } while (0)

/* What a compiled kernel exports: see nvrtc.c. */
typedef struct Exports {
    void (*run)(const void *arguments, unsigned blocks, unsigned threads);
    size_t argument_bytes;
    void *table;
    size_t table_bytes;
} Exports;

/* All streams share one queue. A task is a launch, or else a copy, or else a fill with zeros. */
typedef struct Task {
    struct Task *next;
    const Exports *kernel;
    unsigned blocks, threads;
    void *into;
    const void *from;
    size_t bytes;
    void *arguments;
} Task;

static Task *queue, **queue_end = &queue;
static long queued, finished;

/* The card's clock, as it stood when each of the latest tasks had finished. */
enum { REMEMBERED = 1 << 12 };
static double clock_after[REMEMBERED];

static CUresult enqueue(CUstream stream, Task task, const void *arguments, size_t bytes) {
    if (!stream)
        return standin_misuse();
    Task *copy = malloc(sizeof task + bytes);
    *copy = task;
    if (bytes)
        copy->arguments = memcpy(copy + 1, arguments, bytes);
    pthread_mutex_lock(&mutex);
    *queue_end = copy;
    queue_end = &copy->next;
    *(long *)stream = ++queued;
    pthread_mutex_unlock(&mutex);
    return CUDA_SUCCESS;
}

/* Returns the seconds that it took. */
static double run_task(const Task *task) {
    if (task->kernel && task->kernel->table && standin.launch_seconds)
        return standin.launch_seconds(task->arguments);
    int64_t start = nanoseconds();
    if (task->kernel)
        task->kernel->run(task->arguments, task->blocks, task->threads);
    else if (task->from)
        memcpy(task->into, task->from, task->bytes);
    else
        memset(task->into, 0, task->bytes);
    return 1e-9 * (double)(nanoseconds() - start);
}

/* A stream or an event is the number of the last task that it waits for, and then its flags. */
static CUresult run_until(const long *last) {
    pthread_mutex_lock(&mutex);
    for (; finished < *last; finished++) {
        Task *task = queue;
        clock_after[(finished + 1) % REMEMBERED] =
            clock_after[finished % REMEMBERED] + run_task(task);
        if (!(queue = task->next))
            queue_end = &queue;
        free(task);
    }
    pthread_mutex_unlock(&mutex);
    return CUDA_SUCCESS;
}

void standin_run_all(void) {
    run_until(&queued);
}

typedef struct Block {
    struct Block *next;
    char *start;
    size_t size;
    CUmemorytype type;
} Block;

static Block *blocks;

static CUresult add_block(void **memory, size_t size, CUmemorytype type) {
    ENTER(true);
    if (size >> 36)
        return CUDA_ERROR_OUT_OF_MEMORY;
    if (!size || posix_memalign(memory, 256, size))
        return standin_misuse();
    memset(*memory, 0xFF, size < 1 << 20 ? size : 1 << 20);
    Block *block = malloc(sizeof *block);
    pthread_mutex_lock(&mutex);
    *block = (Block){blocks, *memory, size, type};
    blocks = block;
    pthread_mutex_unlock(&mutex);
    standin.live++;
    return CUDA_SUCCESS;
}

static Block find_block(const void *address, bool remove) {
    pthread_mutex_lock(&mutex);
    Block **link = &blocks;
    while (*link && (uintptr_t)address - (uintptr_t)(*link)->start >= (*link)->size)
        link = &(*link)->next;
    Block found = *link ? **link : (Block){0};
    if (*link && remove) {
        free(*link);
        *link = found.next;
    }
    pthread_mutex_unlock(&mutex);
    return found;
}

/* Freeing works even when it reports a failure: nobody could do anything about one. */
static CUresult dispose(void *object) {
    free(object);
    standin.live--;
    return standin_enter(false);
}

static CUresult remove_block(void *memory, CUmemorytype type) {
    standin_run_all();
    Block block = find_block(memory, true);
    return block.start == memory && block.type == type ? dispose(memory)
                                                       : (CUresult)standin_misuse();
}

static CUresult MemAlloc(CUdeviceptr *address, size_t size) {
    void *memory = NULL;
    CUresult result = add_block(&memory, size, CU_MEMORYTYPE_DEVICE);
    *address = (CUdeviceptr)memory;
    return result;
}

static CUresult MemHostAlloc(void **memory, size_t size, unsigned flags) {
    (void)flags;
    return add_block(memory, size, CU_MEMORYTYPE_HOST);
}

static CUresult MemFree(CUdeviceptr address) {
    return remove_block((void *)address, CU_MEMORYTYPE_DEVICE);
}

static CUresult MemFreeHost(void *memory) {
    return remove_block(memory, CU_MEMORYTYPE_HOST);
}

static CUresult MemGetInfo(size_t *unused, size_t *total) {
    *unused = *total = (size_t)1 << 32;
    return standin_enter(true);
}

static CUresult PointerGetAttributes(unsigned count, CUpointer_attribute *wanted, void **answers,
                                     CUdeviceptr address) {
    ENTER(true);
    Block block = find_block((void *)address, false);
    for (unsigned k = 0; k < count; k++)
        switch (wanted[k]) {
        case CU_POINTER_ATTRIBUTE_MEMORY_TYPE: *(unsigned *)answers[k] = block.type; break;
        case CU_POINTER_ATTRIBUTE_DEVICE_POINTER:
            *(CUdeviceptr *)answers[k] = block.type ? address : 0;
            break;
        case CU_POINTER_ATTRIBUTE_RANGE_START_ADDR: *(void **)answers[k] = block.start; break;
        case CU_POINTER_ATTRIBUTE_RANGE_SIZE: *(size_t *)answers[k] = block.size; break;
        default: *(int *)answers[k] = 0;
        }
    return CUDA_SUCCESS;
}

static CUresult copy(void *into, const void *from, size_t bytes, CUstream stream) {
    ENTER(true);
    return enqueue(stream, (Task){.into = into, .from = from, .bytes = bytes}, NULL, 0);
}

static CUresult MemcpyHtoDAsync(CUdeviceptr into, const void *from, size_t bytes, CUstream stream) {
    return copy((void *)into, from, bytes, stream);
}

static CUresult MemcpyDtoHAsync(void *into, CUdeviceptr from, size_t bytes, CUstream stream) {
    return copy(into, (void *)from, bytes, stream);
}

static CUresult MemcpyDtoDAsync(CUdeviceptr into, CUdeviceptr from, size_t bytes, CUstream stream) {
    return copy((void *)into, (void *)from, bytes, stream);
}

static CUresult MemsetD8Async(CUdeviceptr into, unsigned char value, size_t bytes,
                              CUstream stream) {
    return value ? (CUresult)standin_misuse() : copy((void *)into, NULL, bytes, stream);
}

static CUresult new_counter(void **counter) {
    ENTER(true);
    *counter = calloc(2, sizeof(long));
    standin.live++;
    return CUDA_SUCCESS;
}

static CUresult StreamCreate(CUstream *stream, unsigned flags) {
    return flags == CU_STREAM_NON_BLOCKING ? new_counter((void **)stream)
                                           : (CUresult)standin_misuse();
}

static CUresult EventCreate(CUevent *event, unsigned flags) {
    CUresult result = new_counter((void **)event);
    if (result == CUDA_SUCCESS)
        ((long *)*event)[1] = flags;
    return result;
}

static CUresult StreamDestroy(CUstream stream) {
    run_until((long *)stream);
    return dispose(stream);
}

static CUresult EventDestroy(CUevent event) {
    return dispose(event);
}

static CUresult follow(long *follower, const long *leader) {
    ENTER(true);
    pthread_mutex_lock(&mutex);
    *follower = max64(*follower, *leader);
    pthread_mutex_unlock(&mutex);
    return CUDA_SUCCESS;
}

static CUresult EventRecord(CUevent event, CUstream stream) {
    return follow((long *)event, (long *)stream);
}

static CUresult StreamWaitEvent(CUstream stream, CUevent event, unsigned flags) {
    (void)flags;
    return follow((long *)stream, (long *)event);
}

static CUresult EventSynchronize(CUevent event) {
    ENTER(false);
    standin.waits++;
    standin.spins += standin.is_slow && !(((long *)event)[1] & CU_EVENT_BLOCKING_SYNC);
    return run_until((long *)event);
}

static CUresult EventQuery(CUevent event) {
    return standin.is_slow ? CUDA_ERROR_NOT_READY : EventSynchronize(event);
}

static CUresult StreamQuery(CUstream stream) {
    return EventQuery((CUevent)stream);
}

static CUresult EventElapsedTime(float *milliseconds, CUevent start, CUevent stop) {
    ENTER(true);
    standin.timings++;
    pthread_mutex_lock(&mutex);
    long first = *(long *)start, last = *(long *)stop;
    bool is_ready = last <= finished;
    *milliseconds =
        (float)(1e3 * (clock_after[last % REMEMBERED] - clock_after[first % REMEMBERED]));
    pthread_mutex_unlock(&mutex);
    return is_ready ? CUDA_SUCCESS : CUDA_ERROR_NOT_READY;
}

static CUresult StreamSynchronize(CUstream stream) {
    return EventSynchronize((CUevent)stream);
}

typedef struct Module {
    Arena arena;
    const Exports *exports;
    Exports idle; /* of a real CUBIN */
    unsigned shared_bytes;
} Module;

enum { LARGEST_TABLE = 1 << 20 };

static void run_nothing(const void *arguments, unsigned blocks, unsigned threads) {
    (void)arguments, (void)blocks, (void)threads;
}

static CUresult ModuleLoadData(CUmodule *handle, const void *image) {
    ENTER(true);
    Module *module = calloc(1, sizeof *module);
    if (memcmp(image, "\177ELF", 4) == 0) {
        module->idle = (Exports){run_nothing, 0, calloc(1, LARGEST_TABLE), LARGEST_TABLE};
        arena_defer(&module->arena, free, module->idle.table);
        module->exports = &module->idle;
    } else {
        Bytes code = {(char *)image + sizeof(size_t), *(const size_t *)image};
        module->exports = load_code(&module->arena, &module->arena, code, "standin_exports");
    }
    module->shared_bytes = 48 << 10;
    *handle = (CUmodule)module;
    standin.live++;
    return CUDA_SUCCESS;
}

static CUresult ModuleUnload(CUmodule module) {
    standin_run_all();
    arena_free(&((Module *)module)->arena);
    return dispose(module);
}

static CUresult ModuleGetFunction(CUfunction *function, CUmodule module, const char *name) {
    *function = (CUfunction)module;
    return strcmp(name, "nb_kernel") == 0 ? standin_enter(true) : CUDA_ERROR_NOT_FOUND;
}

static CUresult ModuleGetGlobal(CUdeviceptr *address, size_t *bytes, CUmodule module,
                                const char *name) {
    ENTER(true);
    *address = (CUdeviceptr)((Module *)module)->exports->table;
    *bytes = ((Module *)module)->exports->table_bytes;
    return *address && strcmp(name, "nb_arrays") == 0 ? CUDA_SUCCESS : CUDA_ERROR_NOT_FOUND;
}

static CUresult FuncSetAttribute(CUfunction function, CUfunction_attribute which, int value) {
    if (which == CU_FUNC_ATTRIBUTE_MAX_DYNAMIC_SHARED_SIZE_BYTES)
        ((Module *)function)->shared_bytes = value;
    return standin_enter(true);
}

static CUresult LaunchKernel(CUfunction function, unsigned blocks_x, unsigned blocks_y,
                             unsigned blocks_z, unsigned threads_x, unsigned threads_y,
                             unsigned threads_z, unsigned shared_bytes, CUstream stream,
                             void **parameters, void **extra) {
    ENTER(true);
    const Module *module = (Module *)function;
    if (!blocks_x || !threads_x || threads_x > 1024 ||
        blocks_y * blocks_z * threads_y * threads_z != 1 || shared_bytes > module->shared_bytes ||
        extra)
        return standin_misuse();
    return enqueue(stream,
                   (Task){.kernel = module->exports, .blocks = blocks_x, .threads = threads_x},
                   parameters[0], module->exports->argument_bytes);
}

static CUresult CtxPushCurrent(CUcontext context) {
    ENTER(false);
    depth++, standin.pushed++;
    return context ? 0 : standin_misuse();
}

static CUresult CtxPopCurrent(CUcontext *context) {
    *context = NULL;
    standin.pushed--;
    return depth-- > 0 ? 0 : standin_misuse();
}

static CUresult DevicePrimaryCtxRetain(CUcontext *context, CUdevice card) {
    (void)card;
    ENTER(false);
    *context = (CUcontext)&standin;
    standin.live++;
    return CUDA_SUCCESS;
}

static CUresult DevicePrimaryCtxRelease(CUdevice card) {
    (void)card;
    return dispose(NULL);
}

static CUresult Init(unsigned flags) {
    (void)flags;
    return standin.cards ? standin_enter(false) : CUDA_ERROR_NO_DEVICE;
}

static CUresult DeviceGetCount(int *count) {
    *count = standin.cards;
    return standin_enter(false);
}

static CUresult DeviceGet(CUdevice *card, int index) {
    *card = index;
    return standin_enter(false);
}

static CUresult DeviceGetName(char *name, int room, CUdevice card) {
    snprintf(name, room, "Stand-in %d", card);
    return standin_enter(false);
}

static CUresult DeviceGetAttribute(int *value, CUdevice_attribute which, CUdevice card) {
    (void)card;
    switch (which) {
    case CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MAJOR: *value = standin.architecture / 10; break;
    case CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MINOR: *value = standin.architecture % 10; break;
    case CU_DEVICE_ATTRIBUTE_MAX_SHARED_MEMORY_PER_BLOCK_OPTIN: *value = 227 << 10; break;
    case CU_DEVICE_ATTRIBUTE_MULTIPROCESSOR_COUNT: *value = standin.card.processors; break;
    case CU_DEVICE_ATTRIBUTE_CLOCK_RATE: *value = standin.card.kilohertz; break;
    case CU_DEVICE_ATTRIBUTE_SINGLE_TO_DOUBLE_PRECISION_PERF_RATIO:
        *value = standin.card.float64_ratio;
        break;
    case CU_DEVICE_ATTRIBUTE_KERNEL_EXEC_TIMEOUT: *value = standin.card.has_watchdog; break;
    default: *value = 0;
    }
    return standin_enter(false);
}

static CUresult GetErrorName(CUresult result, const char **name) {
    *name = result ? "STANDIN_ERROR" : "CUDA_SUCCESS";
    return CUDA_SUCCESS;
}

static CUresult GetErrorString(CUresult result, const char **text) {
    *text = result ? "the stand-in failed" : "no error";
    return CUDA_SUCCESS;
}

CUresult cuDriverGetVersion(int *version) {
    *version = standin.version;
    return standin_enter(false);
}

CUresult cuGetProcAddress(const char *name, void **function, int version, cuuint64_t flags,
                          CUdriverProcAddressQueryResult *outcome) {
#define ENTRY(name, version) {"cu" #name, (void *)(PFN_cu##name##_v##version){name}},
    const struct {
        const char *name;
        void *function;
    } table[] = {DRIVER_FUNCTIONS(ENTRY)};
    (void)flags, (void)outcome;
    *function = NULL;
    for (int k = 0; k < COUNT_OF(table); k++)
        if (strcmp(name, table[k].name) == 0 &&
            !(standin.missing && strcmp(name, standin.missing) == 0))
            *function = table[k].function;
    return version == 12000 ? standin_enter(false) : standin_misuse();
}
