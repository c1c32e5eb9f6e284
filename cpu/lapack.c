/* The primitives of core/linear on the CPU, from OpenBLAS or another LAPACK. */
#include "core/base/conda.h"
#include "core/base/system.h"
#include "core/base/text.h"
#include "core/base/thread.h"
#include "core/linear/steps.h"
#include "cpu/device.h"

#include <dlfcn.h>
#include <inttypes.h>
#include <pthread.h>
#include <stdlib.h>

enum {
    LAPACK_STACK = 2 << 20,
    TILE = 64,             /* OpenBLAS leaves a product of this size cubed on the calling thread */
    UNBLOCKED_ORDER = 512, /* and dpotf2 too, which is quick while a matrix fits the cache */
    ITEMS_TOGETHER = 512,  /* of a step, where an item is a few operations */
    MOST_CALLERS = 48      /* OpenBLAS has only so many buffers */
};

/* Fortran takes all by address, and then the length of each string. */
typedef const char *Letter;
typedef const int *Count;
typedef const double *Reals;

typedef struct Lapack {
    void (*dgemm)(Letter, Letter, Count, Count, Count, Reals, Reals, Count, Reals, Count, Reals,
                  double *, Count, size_t, size_t);
    void (*dsyrk)(Letter, Letter, Count, Count, Reals, Reals, Count, Reals, double *, Count, size_t,
                  size_t);
    void (*dpotrf)(Letter, Count, double *, Count, int *, size_t);
    void (*dpotf2)(Letter, Count, double *, Count, int *, size_t);
    void (*dtrsm)(Letter, Letter, Letter, Letter, Count, Count, Reals, Reals, Count, double *,
                  Count, size_t, size_t, size_t, size_t);
    bool is_serial;
} Lapack;

/* A serial OpenBLAS hands out its buffers without a lock, and two callers then get wrong numbers.
 * All batches share the library, so they share this. */
static pthread_mutex_t serial_turn = PTHREAD_MUTEX_INITIALIZER;

/* The thread that held it is not in a forked child. */
static void free_serial_turn(void) {
    pthread_mutex_init(&serial_turn, NULL);
}

static void watch_forks(void) {
    pthread_atfork(NULL, NULL, free_serial_turn);
}

static bool load_lapack(Lapack *lapack, const char *path) {
    static pthread_once_t once = PTHREAD_ONCE_INIT;
    void *library = dlopen(path, RTLD_NOW | RTLD_LOCAL | RTLD_NODELETE);
#define FIND(name) (lapack->name = (__typeof__(lapack->name))dlsym(library, #name "_"))
    if (!library || !(FIND(dgemm) && FIND(dsyrk) && FIND(dpotrf) && FIND(dpotf2) && FIND(dtrsm)))
        return false;
    int (*parallel)(void) = (int (*)(void))dlsym(library, "openblas_get_parallel");
    lapack->is_serial = parallel && !parallel();
    if (lapack->is_serial)
        pthread_once(&once, watch_forks);
    return true;
}

static void open_lapack(void *context) {
    static const char *const names[] = {"libopenblas.so.0", "liblapack.so.3"};
    Cpu *cpu = context;
    Arena *arena = &cpu->arena;
    Lapack *lapack = NEW(arena, Lapack);
    Strings folders = {0}, environments = conda_environments(arena);
    PUSH(arena, folders, ""); /* the loader's path */
    FOR_EACH (environment, environments)
        PUSH(arena, folders, formatted(arena, "%s/lib/", environment));
    FOR_EACH (folder, folders)
        for (int k = 0; k < COUNT_OF(names); k++)
            if (load_lapack(lapack, formatted(arena, "%s%s", folder, names[k]))) {
                cpu->lapack = lapack;
                return;
            }
    fail(NB_DEVICE,
         "readouts, corr and nb_ridge need LAPACK on the CPU, and neither "
         "libopenblas.so.0 nor liblapack.so.3 was found; install OpenBLAS (Debian and Ubuntu: apt "
         "install libopenblas0-pthread; conda: install libopenblas)");
}

/* The threads that OpenBLAS will start as it loads. */
static int64_t threads_to_come(void) {
    static const char *const settings[] = {"OPENBLAS_NUM_THREADS", "OMP_NUM_THREADS"};
    void *loaded = dlopen("libopenblas.so.0", RTLD_LAZY | RTLD_NOLOAD);
    int64_t wanted = loaded ? 1 : 0;
    if (loaded)
        dlclose(loaded);
    for (int k = 0; k < COUNT_OF(settings) && wanted <= 0; k++) {
        const char *text = secure_getenv(settings[k]);
        wanted = text ? strtol(text, NULL, 10) : 0;
    }
    return min64(wanted > 0 ? wanted : INT64_MAX, cores_in_mask()) - 1;
}

/* OpenBLAS maps a buffer for each of its threads and callers. Where it cannot, it tries forever. */
static void check_address_room(const Cpu *cpu) {
    enum { MIB_PER_THREAD = 128 + 8, MIB_TO_LOAD = 192 };
    int64_t threads = threads_to_come() + min64(cpu->device.threads, MOST_CALLERS);
    int64_t needed = MIB_TO_LOAD + threads * MIB_PER_THREAD,
            room = free_address_bytes() / (1 << 20);
    if (needed > room)
        fail(NB_NO_MEMORY,
             "OpenBLAS reserves up to %" PRId64
             " MiB of virtual memory, but the process's limit leaves %" PRId64
             "; raise `ulimit -v`, or set OPENBLAS_NUM_THREADS=1 and lower the option 'threads'",
             needed, room);
}

void cpu_need_linear_algebra(Device *device) {
    Cpu *cpu = cpu_of(device);
    if (cpu->lapack)
        return;
    check_address_room(cpu);
    /* OpenBLAS starts threads as it loads. From one of ours they inherit nothing of the host's. */
    run_on_deep_stacks(open_lapack, cpu, NULL, LAPACK_STACK);
}

typedef struct Work {
    void (*body)(const Lapack *lapack, const void *task, int64_t index);
    const Lapack *lapack; /* NULL if the body calls none */
    const void *task;
} Work;

static bool takes_turns(const Work *work) {
    return work->lapack && work->lapack->is_serial;
}

static void do_work(void *context, int64_t first, int64_t stop) {
    const Work *work = context;
    FloatMode before = float_mode_enter(false);
    if (takes_turns(work))
        pthread_mutex_lock(&serial_turn);
    for (int64_t index = first; index < stop; index++)
        work->body(work->lapack, work->task, index);
    if (takes_turns(work))
        pthread_mutex_unlock(&serial_turn);
    float_mode_restore(before);
}

static void share_out(Device *device, Work work, int64_t count) {
    Cpu *cpu = cpu_of(device);
    int threads = takes_turns(&work) ? 1 : (int)min64(cpu->device.threads, MOST_CALLERS);
    cpu_run(cpu, (Loop){.body = do_work, .context = &work, .count = count, .threads = threads},
            LAPACK_STACK);
}

static int64_t items_together(const Step *step) {
    return step->kind == STEP_COPY || step->kind == STEP_FIND_FAULT ? ITEMS_TOGETHER : 1;
}

static void step_items(const Lapack *lapack, const void *task, int64_t index) {
    const Step *step = task;
    int64_t together = items_together(step);
    (void)lapack;
    for (int64_t item = index * together; item < min64((index + 1) * together, step->count); item++)
        do_step(step, item);
}

static void run_step(Device *device, const Step *step) {
    share_out(device, (Work){.body = step_items, .task = step},
              divide_up(step->count, items_together(step)));
}

static Letter letter_of(const Operand *operand) {
    return operand->transposed ? "T" : "N";
}

static double *item_at(const Operand *operand, int64_t batch, int64_t row, int64_t column) {
    return operand->data + batch * operand->batch_step +
           (operand->transposed ? row * operand->lead + column : column * operand->lead + row);
}

/* The part of a product that starts at this row and column, and has at most `size` of each. */
static void multiply_part(const Lapack *lapack, const Product *p, int64_t batch, int row,
                          int column, int size) {
    int rows = (int)min64(size, p->rows - row), columns = (int)min64(size, p->columns - column);
    int stride = (int)max64(size, (int64_t)TILE * TILE * TILE / rows / columns);
    for (int64_t first = 0; first < p->depth; first += stride) {
        int depth = (int)min64(stride, p->depth - first);
        double beta = first ? 1 : p->beta;
        lapack->dgemm(letter_of(&p->a), letter_of(&p->b), &rows, &columns, &depth, &p->alpha,
                      item_at(&p->a, batch, row, first), &p->a.lead,
                      item_at(&p->b, batch, first, column), &p->b.lead, &beta,
                      item_at(&p->c, batch, row, column), &p->c.lead, 1, 1);
    }
}

/* A batch is shared among our own threads, which OpenBLAS's would only hinder. */
static void multiply_one(const Lapack *lapack, const void *task, int64_t batch) {
    const Product *p = task;
    int size = p->count > 1 ? TILE : INT32_MAX;
    if (p->wanted != WANT_ALL && p->count == 1)
        lapack->dsyrk("L", letter_of(&p->a), &p->rows, &p->depth, &p->alpha, p->a.data, &p->a.lead,
                      &p->beta, p->c.data, &p->c.lead, 1, 1);
    else
        for (int column = 0; column < p->columns; column += size)
            for (int row = p->wanted == WANT_ALL ? 0 : column; row < p->rows; row += size)
                multiply_part(lapack, p, batch, row, column, size);
    for (int column = 0; p->wanted == WANT_SYMMETRIC && column < p->columns; column++)
        for (int row = 0; row < column; row++)
            *item_at(&p->c, batch, row, column) = item_at(&p->c, batch, 0, row)[column];
}

static void multiply(Device *device, const Product *product) {
    share_out(device, (Work){multiply_one, cpu_of(device)->lapack, product}, product->count);
}

static void factor_one(const Lapack *lapack, const void *task, int64_t index) {
    const Systems *systems = task;
    int order = (int)systems->order;
    bool alone = systems->count > 1 && order <= UNBLOCKED_ORDER;
    (alone ? lapack->dpotf2 : lapack->dpotrf)("L", &order,
                                              systems->matrices + index * order * order, &order,
                                              systems->singular + index, 1);
}

static void factor(Device *device, const Systems *systems) {
    share_out(device, (Work){factor_one, cpu_of(device)->lapack, systems}, systems->count);
}

static void substitute_one(const Lapack *lapack, const void *task, int64_t index) {
    const Systems *systems = task;
    const int order = (int)systems->order, columns = (int)systems->columns;
    const double one = 1;
    for (Letter letter = "NT"; *letter && !systems->singular[index]; letter++)
        lapack->dtrsm("L", "L", letter, "N", &order, &columns, &one,
                      systems->matrices + index * order * order, &order,
                      systems->sides + index * order * columns, &order, 1, 1, 1, 1);
}

static void substitute(Device *device, const Systems *systems) {
    share_out(device, (Work){substitute_one, cpu_of(device)->lapack, systems}, systems->count);
}

static bool reaches(Device *device, const nb_array *array) {
    (void)device;
    check_on_host(array);
    return true;
}

static void *borrow(Device *device, int64_t bytes, int64_t limit) {
    (void)limit;
    return cpu_allocate(device, bytes);
}

static Linear linear_of(Device *device) {
    static const LinearOps primitives = {run_step, multiply, factor,     substitute,
                                         reaches,  borrow,   cpu_release};
    cpu_need_linear_algebra(device);
    return (Linear){device, &primitives};
}

void cpu_add_moments(Device *device, double *moments, const double *samples, int64_t simulations,
                     int64_t width, int64_t rows, int64_t capacity) {
    linear_add_moments(linear_of(device), moments, samples, simulations, width, rows, capacity);
}

void cpu_solve_readout(Device *device, const ReadoutProblem *problem) {
    linear_solve_readout(linear_of(device), problem);
}

void cpu_ridge(Device *device, const RidgeProblem *problem) {
    linear_ridge(linear_of(device), problem);
}
