/* What a device must offer. A back end knows nothing of neurons.
 *
 * Operations fail() unless they free something. They may be called from any thread and leave its
 * CUDA context and floating-point mode as they found them. Those that queue work are called by
 * one thread at a time; compile, the allocations, wait and their opposites by several at once.
 * Work runs in the order queued; the CPU does it before the call returns. */
#ifndef NB_CORE_BACKEND_H
#define NB_CORE_BACKEND_H

#include "core/base/error.h"

#include <stdatomic.h>

/* What the generator must know of a device. */
typedef struct Target {
    const char *step_lanes;   /* the embedded file with the lane primitives of the step kernel */
    const char *scalar_lanes; /* and of kernels without vectors, such as the one for values */
    const char *products;     /* and with the product of a matrix and a tile's vectors */
    int vector_bytes;         /* the width of a vector across simulations; 0 for scalars */
    int max_team;             /* lanes that can run one simulation together */
    int shared_bytes;         /* a block's most shared memory */
    int processors;           /* multiprocessors, or threads */
} Target;

/* A kernel runs as a number of independent blocks. Its source defines, on a GPU,
 *     __constant__ void *nb_arrays[]        (or __device__)
 *     extern "C" __global__ void nb_kernel(ARGUMENTS arguments)
 * and on the CPU, called once for each block,
 *     void nb_kernel(const void *arguments, void *const *arrays, int64_t block, int64_t blocks) */
typedef struct KernelSource {
    const char *name; /* "step": for messages and dumps */
    const char *text;
    int threads;           /* in a GPU's block */
    int shared_bytes;      /* a GPU block's dynamic shared memory */
    int64_t stack_bytes;   /* a CPU block's local arrays */
    bool flush_denormals;  /* of float32 */
    bool has_vector_loops; /* the CPU's compiler is to make vectors of its loops */
    bool hot;              /* false: compile quickly rather than well */
} KernelSource;

/* The sums of a readout's window, in float64 on the device. With z = (x - shift, y - shift, 1)
 * for each sample's features x and targets y, `moments` is the sum of z z^T. */
typedef struct Moments {
    double *moments; /* [simulation, width, width], symmetric; width = features + targets + 1 */
    double *shift;   /* [simulation, features + targets] */
} Moments;

typedef struct ReadoutProblem {
    int64_t simulations, features, targets, lambda_count;
    const double *lambdas; /* on the host */
    Moments train, test;   /* test.moments may be NULL */
    const int32_t *status; /* [simulation] */
    void *workspace;       /* of readout_workspace_bytes() */
    /* Results are NaN where the status is not 0, the window is empty or the system singular. */
    double *weights;                  /* [simulation, lambda, features + 1, targets] */
    double *train_error, *test_error; /* [simulation, lambda] */
} ReadoutProblem;

int64_t readout_workspace_bytes(int64_t simulations, int64_t features, int64_t targets);

/* Checked arguments of nb_ridge; the arrays are the caller's, of any dtype and memory. */
typedef struct RidgeProblem {
    const nb_array *x, *y, *weights, *dual;
    double lambda;
    int64_t memory_limit;
} RidgeProblem;

typedef struct Device Device;
typedef struct Kernel Kernel;
typedef struct Event Event;

/* Records drain on a stream of their own while the next launch computes. */
typedef enum Stream { STREAM_COMPUTE, STREAM_DRAIN } Stream;

typedef struct DeviceOps {
    void (*close)(Device *device);
    int64_t (*free_bytes)(Device *device);

    /* Device memory, and host memory that the device copies to quickly. Neither is zeroed. */
    void *(*allocate)(Device *device, int64_t bytes);
    void (*release)(Device *device, void *memory);
    void *(*allocate_host)(Device *device, int64_t bytes);
    void (*release_host)(Device *device, void *memory);

    Kernel *(*compile)(Device *device, const KernelSource *source);
    void (*unload)(Device *device, Kernel *kernel);
    /* Copies the table of array addresses. Each Kernel has its own. */
    void (*bind)(Device *device, Kernel *kernel, void *const *arrays, int count);
    /* Copies the arguments. */
    void (*launch)(Device *device, Kernel *kernel, int64_t blocks, const void *arguments,
                   size_t bytes);
    void (*zero)(Device *device, void *memory, int64_t bytes);
    void (*copy)(Device *device, void *into, const void *from,
                 int64_t bytes); /* within its memory */

    /* convert_array() between the device's memory and a caller's array, host or NB_CUDA, in order
     * with the compute stream; finished with the caller's memory on return. A caller's NB_CUDA
     * array that is not all on this device is refused. Once warm they allocate nothing. */
    void (*write)(Device *device, const nb_array *on_device, const nb_array *from);
    void (*read)(Device *device, const nb_array *into, const nb_array *on_device);
    /* Host memory for a launch's small result, or NULL. The next operation but that launch is the
     * read() from there, which then needs no launch of its own. */
    void *(*landing)(Device *device, int64_t bytes);
    /* As read(), from host memory to a caller's NB_CUDA array, apart from all queued work. */
    void (*deliver)(Device *device, const nb_array *into, const nb_array *on_host);

    /* Queues a copy to memory from allocate_host on the drain stream. */
    void (*drain)(Device *device, void *host, const void *memory, int64_t bytes);
    Event *(*new_event)(Device *device);
    Event *(*new_timed_event)(Device *device); /* costs more to mark */
    void (*free_event)(Device *device, Event *event);
    void (*mark)(Device *device, Stream stream, Event *event);
    /* The stream, or the calling thread, waits for the event's latest mark, if it has one. */
    void (*hold)(Device *device, Stream stream, Event *event);
    void (*wait)(Device *device, Event *event);
    /* From one timed event's mark to another's. Never waits or fails: negative without an answer.
     */
    double (*seconds_between)(Device *device, Event *start, Event *stop);

    /* Adds z z^T for the first `rows` rows z of samples[simulation, capacity, width]. */
    void (*add_moments)(Device *device, double *moments, const double *samples, int64_t simulations,
                        int64_t width, int64_t rows, int64_t capacity);
    void (*solve_readout)(Device *device, const ReadoutProblem *problem);
    void (*ridge)(Device *device, const RidgeProblem *problem);
    /* Opens the linear algebra libraries now, so that a missing one is not found in mid-run. */
    void (*need_linear_algebra)(Device *device);
} DeviceOps;

/* What a device has done since it was opened, for the description. */
typedef struct Counters {
    _Atomic int64_t compilations, cache_hits, allocations, launches, bytes_in, bytes_out;
} Counters;

/* What the length of a launch depends on, and no result does. */
typedef struct Speed {
    double hertz;
    int float64_ratio; /* float32's rate over float64's */
    bool has_watchdog; /* a display ends kernels that run for seconds */
} Speed;

/* A back end's own structure starts with this. */
struct Device {
    const DeviceOps *ops;
    Target target;
    Speed speed;
    bool is_host;   /* its memory is the host's */
    int threads;    /* of the host, for its share of the work */
    char id[16];    /* "cpu", "cuda:0" */
    char name[128]; /* "NVIDIA H100 80GB HBM3" */
    Counters counters;
    char warning[512]; /* written while opening or compiling, as for an unwritable cache; or "" */
};

typedef struct DeviceOptions {
    int index;             /* of the GPU */
    int threads;           /* 0: all allowed cores */
    const char *cache_dir; /* NULL: the user's default */
} DeviceOptions;

/* The host memory that is free for this process, within its cgroup's and its own limits. */
int64_t host_free_bytes(void);

#endif
