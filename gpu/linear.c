/* The primitives of core/linear on the GPU, from cuBLAS and cuSOLVER. */
#include "core/linear/matrix.h"
#include "gpu/cublas.h"
#include "gpu/device.h"
#include "gpu/libraries.h"

#include <stdlib.h>
#include <string.h>

enum {
    STEP_THREADS = 128,
    /* Below this order gemm is faster, because it alone splits a long sum among the processors. */
    SYRK_ORDER = 1024
};

typedef struct Buffer {
    void *data;
    size_t bytes;
} Buffer;

struct Solvers {
#define DECLARE(name, ...) int (*(name))(__VA_ARGS__);
    CUBLAS_FUNCTIONS(DECLARE)
    CUSOLVER_FUNCTIONS(DECLARE)
#undef DECLARE
    void *blas, *solver, *parameters;
    Kernel *steps;
    double **pointers; /* on the GPU: a batch of matrices, one of sides, and an unread status */
    Buffer on_device, on_host; /* for cuSOLVER */
    bool ready;
};

static void check(int status, const char *name) {
    bool is_blas = strncmp(name, "cublas", strlen("cublas")) == 0;
    if (status == (is_blas ? BLAS_NO_MEMORY : SOLVER_NO_MEMORY))
        fail(NB_NO_MEMORY,
             "the GPU is out of memory (in %s); lower 'memory_limit', or end other "
             "programs that use it",
             name);
    if (status == (is_blas ? BLAS_WRONG_ARCHITECTURE : SOLVER_WRONG_ARCHITECTURE))
        fail(NB_DEVICE,
             "%s has no code for this GPU; install the cuBLAS and cuSOLVER of a CUDA that lists "
             "it, " LIBRARY_ADVICE,
             name);
    if (status)
        fail(NB_DEVICE, "the GPU failed in %s, with status %d; nvidia-smi shows its state", name,
             status);
}

#define CALL(gpu, name, ...) check(IN_CONTEXT(gpu, (gpu)->solvers->name(__VA_ARGS__)), #name)

/* cuSOLVER links to the other three, and would not find them outside the loader's path. */
static void open_libraries(Gpu *gpu, Solvers *solvers) {
    CudaRange range = cuda_range(gpu->architecture, gpu->driver.cuda);
    for (int cuda = range.newest; cuda >= range.oldest; cuda--) {
        void *blas = open_nvidia_library(&gpu->arena, LIBRARY_CUBLAS, cuda);
        if (!blas)
            continue;
        open_nvidia_library(&gpu->arena, LIBRARY_NVJITLINK, cuda);
        open_nvidia_library(&gpu->arena, LIBRARY_CUSPARSE, cuda);
        void *solver = open_nvidia_library(&gpu->arena, LIBRARY_CUSOLVER, cuda);
        if (!solver)
            continue;
#define FIND(name, ...)                                                                            \
    solvers->name = (int (*)(__VA_ARGS__))nvidia_function(library, #name, NB_DEVICE);
        void *library = blas;
        CUBLAS_FUNCTIONS(FIND)
        library = solver;
        CUSOLVER_FUNCTIONS(FIND)
#undef FIND
        return;
    }
    fail(NB_DEVICE,
         "readouts, corr and nb_ridge need cuBLAS and cuSOLVER, and none for this GPU (sm_%d) were "
         "found; install those of %s, " LIBRARY_ADVICE,
         gpu->architecture, cuda_advice(&gpu->arena, range, "nvidia-cusolver"));
}

/* Each part is made once, so that a call after a failure goes on where that stopped. */
void gpu_need_linear_algebra(Device *device) {
    static const char *const files[] = {"core/linear/step.h", "core/linear/steps.h",
                                        "gpu/kernel/step.cu"};
    Gpu *gpu = gpu_of(device);
    if (!gpu->solvers)
        gpu->solvers = NEW(&gpu->arena, Solvers);
    Solvers *solvers = gpu->solvers;
    if (solvers->ready)
        return;
    open_libraries(gpu, solvers);
    void *handle = NULL;
#define CREATE(field, name)                                                                        \
    if (!solvers->field) {                                                                         \
        CALL(gpu, name, &handle);                                                                  \
        solvers->field = handle;                                                                   \
    }
    CREATE(blas, cublasCreate_v2)
    CREATE(solver, cusolverDnCreate)
    CREATE(parameters, cusolverDnCreateParams)
#undef CREATE
    CALL(gpu, cublasSetStream_v2, solvers->blas, gpu->compute.stream);
    CALL(gpu, cusolverDnSetStream, solvers->solver, gpu->compute.stream);
    KernelSource source = {.name = "linear algebra", .threads = STEP_THREADS, .hot = true};
    if (!solvers->steps)
        solvers->steps = compile_files(gpu, source, files, COUNT_OF(files));
    solvers->pointers = (double **)gpu_allocate(device, (2 * LARGEST_BATCH + 1) * sizeof(double *));
    solvers->ready = true;
}

void close_solvers(Gpu *gpu) {
    Solvers *solvers = gpu->solvers;
    if (!solvers)
        return;
    gpu_unload(&gpu->device, solvers->steps);
    FREE_WITH(gpu, solvers->cusolverDnDestroyParams, solvers->parameters);
    FREE_WITH(gpu, solvers->cusolverDnDestroy, solvers->solver);
    FREE_WITH(gpu, solvers->cublasDestroy_v2, solvers->blas);
    gpu_release(&gpu->device, (void *)solvers->pointers);
    gpu_release(&gpu->device, solvers->on_device.data);
    gpu_release_host(&gpu->device, solvers->on_host.data);
    release_spare(gpu);
}

static void queue_step(Device *device, const Step *step) {
    Gpu *gpu = gpu_of(device);
    queue_items(gpu, gpu->compute.stream, gpu->solvers->steps, step->count, step);
}

static void queue_product(Device *device, const Product *p) {
    Gpu *gpu = gpu_of(device);
    void *blas = gpu->solvers->blas;
    int a_op = p->a.transposed ? BLAS_TRANSPOSED : BLAS_PLAIN,
        b_op = p->b.transposed ? BLAS_TRANSPOSED : BLAS_PLAIN;
    if (p->count > 1)
        CALL(gpu, cublasDgemmStridedBatched, blas, a_op, b_op, p->rows, p->columns, p->depth,
             &p->alpha, p->a.data, p->a.lead, p->a.batch_step, p->b.data, p->b.lead,
             p->b.batch_step, &p->beta, p->c.data, p->c.lead, p->c.batch_step, p->count);
    else if (p->wanted == WANT_LOWER && p->rows >= SYRK_ORDER)
        CALL(gpu, cublasDsyrk_v2, blas, BLAS_LOWER, a_op, p->rows, p->depth, &p->alpha, p->a.data,
             p->a.lead, &p->beta, p->c.data, p->c.lead);
    else
        CALL(gpu, cublasDgemm_v2, blas, a_op, b_op, p->rows, p->columns, p->depth, &p->alpha,
             p->a.data, p->a.lead, p->b.data, p->b.lead, &p->beta, p->c.data, p->c.lead);
}

/* Batched routines take a table of addresses: the first is for matrices, the second for sides. */
static double **point_at(Gpu *gpu, int table, const Systems *systems) {
    Step step = {.kind = STEP_POINT,
                 .count = systems->count,
                 .matrix = table ? by_columns(systems->sides, systems->order, systems->columns)
                                 : by_columns(systems->matrices, systems->order, systems->order),
                 .pointers = gpu->solvers->pointers + (ptrdiff_t)table * LARGEST_BATCH};
    queue_step(&gpu->device, &step);
    return step.pointers;
}

static void grow(Gpu *gpu, Buffer *buffer, size_t bytes, bool on_host) {
    if (bytes <= buffer->bytes)
        return;
    channel_settle(gpu, &gpu->compute);
    (on_host ? gpu_release_host : gpu_release)(&gpu->device, buffer->data);
    *buffer = (Buffer){0};
    buffer->data = (on_host ? gpu_allocate_host : gpu_allocate)(&gpu->device, (int64_t)bytes);
    buffer->bytes = bytes;
}

static void factor(Device *device, const Systems *systems) {
    Gpu *gpu = gpu_of(device);
    Solvers *solvers = gpu->solvers;
    int order = (int)systems->order;
    /* Not every version writes the status of a system that succeeds. */
    CUDA(gpu, MemsetD8Async, address_of(systems->singular), 0, (size_t)systems->count * sizeof(int),
         gpu->compute.stream);
    if (systems->count > 1) {
        double **matrices = point_at(gpu, 0, systems);
        CALL(gpu, cusolverDnDpotrfBatched, solvers->solver, BLAS_LOWER, order, matrices, order,
             systems->singular, (int)systems->count);
        return;
    }
    size_t device_bytes = 0, host_bytes = 0;
    CALL(gpu, cusolverDnXpotrf_bufferSize, solvers->solver, solvers->parameters, BLAS_LOWER, order,
         BLAS_FLOAT64, systems->matrices, order, BLAS_FLOAT64, &device_bytes, &host_bytes);
    grow(gpu, &solvers->on_device, device_bytes, false);
    grow(gpu, &solvers->on_host, host_bytes, true);
    CALL(gpu, cusolverDnXpotrf, solvers->solver, solvers->parameters, BLAS_LOWER, order,
         BLAS_FLOAT64, systems->matrices, order, BLAS_FLOAT64, solvers->on_device.data,
         device_bytes, solvers->on_host.data, host_bytes, systems->singular);
}

static void substitute(Device *device, const Systems *systems) {
    Gpu *gpu = gpu_of(device);
    Solvers *solvers = gpu->solvers;
    int order = (int)systems->order, columns = (int)systems->columns;
    if (systems->count == 1) {
        CALL(gpu, cusolverDnXpotrs, solvers->solver, solvers->parameters, BLAS_LOWER, order,
             columns, BLAS_FLOAT64, systems->matrices, order, BLAS_FLOAT64, systems->sides, order,
             (int *)(solvers->pointers + (ptrdiff_t)2 * LARGEST_BATCH));
        return;
    }
    const double one = 1;
    double **matrices = point_at(gpu, 0, systems), **sides = point_at(gpu, 1, systems);
    for (int op = BLAS_PLAIN; op <= BLAS_TRANSPOSED; op++)
        CALL(gpu, cublasDtrsmBatched, solvers->blas, BLAS_LEFT, BLAS_LOWER, op, BLAS_NON_UNIT,
             order, columns, &one, matrices, order, sides, order, (int)systems->count);
}

static bool reaches(Device *device, const nb_array *array) {
    check_location(gpu_of(device), array);
    return array->memory == NB_CUDA;
}

static void *borrow(Device *device, int64_t bytes, int64_t limit) {
    Gpu *gpu = gpu_of(device);
    void *spare = atomic_exchange(&gpu->spare, NULL);
    if (spare && gpu->spare_bytes >= bytes && gpu->spare_bytes <= limit)
        return spare;
    gpu_release(device, spare);
    gpu->spare_bytes = bytes;
    return gpu_allocate(device, bytes);
}

static void give_back(Device *device, void *memory) {
    gpu_of(device)->spare = memory;
}

void release_spare(Gpu *gpu) {
    gpu_release(&gpu->device, atomic_exchange(&gpu->spare, NULL));
}

static Linear linear_of(Device *device) {
    static const LinearOps primitives = {queue_step, queue_product, factor,   substitute,
                                         reaches,    borrow,        give_back};
    gpu_need_linear_algebra(device);
    return (Linear){device, &primitives};
}

void gpu_add_moments(Device *device, double *moments, const double *samples, int64_t simulations,
                     int64_t width, int64_t rows, int64_t capacity) {
    linear_add_moments(linear_of(device), moments, samples, simulations, width, rows, capacity);
}

void gpu_solve_readout(Device *device, const ReadoutProblem *problem) {
    linear_solve_readout(linear_of(device), problem);
}

void gpu_ridge(Device *device, const RidgeProblem *problem) {
    linear_ridge(linear_of(device), problem);
}
