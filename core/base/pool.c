/* pool_run publishes a loop by setting `unclaimed`. A thread claims items by lowering that count,
 * and may read the loop until it has lowered `unfinished` by as many. The caller waits for the
 * items rather than for the workers, so a worker that wakes late delays nobody. */
#include "core/base/pool.h"

#include "core/base/system.h"
#include "core/base/thread.h"

#include <stdatomic.h>
#include <stdlib.h>
#include <unistd.h>

/* A thread spins for about as long as waking it would take, and only then sleeps. */
enum { SPIN_NANOSECONDS = 60000, CLAIMS_PER_THREAD = 8 };

typedef struct Waiter {
    Pool *pool;
    int index; /* of a worker; the caller's is -1 */
    atomic_bool asleep;
    pthread_t thread;
} Waiter;

struct Pool {
    Loop loop;
    _Atomic int64_t unclaimed, unfinished;
    atomic_int invited; /* the workers below this index take part */
    atomic_bool closing;
    pthread_mutex_t mutex;
    pthread_cond_t work, done;
    Waiter caller;
    pid_t process;
    size_t stack_bytes;
    int wanted, started;
    Waiter workers[];
};

static void relax(void) {
#if defined(__x86_64__) || defined(__i386__)
    __builtin_ia32_pause();
#elif defined(__aarch64__)
    __asm__ volatile("yield");
#endif
}

static bool is_ready(const Waiter *waiter) {
    Pool *pool = waiter->pool;
    if (waiter->index < 0)
        return pool->unfinished == 0;
    return pool->closing || (pool->unclaimed > 0 && waiter->index < pool->invited);
}

static void await(Waiter *waiter, pthread_cond_t *condition, bool spin) {
    for (int64_t start = nanoseconds(); spin && nanoseconds() - start < SPIN_NANOSECONDS; relax())
        if (is_ready(waiter))
            return;
    pthread_mutex_lock(&waiter->pool->mutex);
    waiter->asleep = true;
    while (!is_ready(waiter))
        pthread_cond_wait(condition, &waiter->pool->mutex);
    waiter->asleep = false;
    pthread_mutex_unlock(&waiter->pool->mutex);
}

/* Costs a system call only if one of these waiters needs it. */
static void wake(Waiter *waiters, int64_t count, pthread_cond_t *condition) {
    for (Waiter *waiter = waiters; waiter < waiters + count; waiter++)
        if (waiter->asleep) {
            /* Taking the mutex first means that no waiter is between its test and its sleep, where
             * it would miss the signal. */
            pthread_mutex_lock(&waiter->pool->mutex);
            pthread_mutex_unlock(&waiter->pool->mutex);
            pthread_cond_broadcast(condition);
            return;
        }
}

/* Claims shrink towards the end, so that all threads finish together.  */
static void work(Pool *pool, int index) {
    int64_t left = pool->unclaimed;
    while (left > 0 && index < pool->invited) {
        int64_t taken = divide_up(left, (int64_t)CLAIMS_PER_THREAD * (pool->wanted + 1));
        if (!atomic_compare_exchange_weak(&pool->unclaimed, &left, left - taken))
            continue;
        int64_t first = pool->loop.count - left;
        pool->loop.body(pool->loop.context, first, first + taken);
        if (atomic_fetch_sub(&pool->unfinished, taken) == taken)
            wake(&pool->caller, 1, &pool->done);
        left = pool->unclaimed;
    }
}

static void serve(void *context) {
    Waiter *worker = context;
    Pool *pool = worker->pool;
    while (!pool->closing) {
        await(worker, &pool->work, worker->index < pool->invited);
        work(pool, worker->index);
    }
}

static void start_workers(void *context) {
    for (Pool *pool = context; pool->started < pool->wanted; pool->started++) {
        Waiter *worker = &pool->workers[pool->started];
        worker->pool = pool;
        worker->index = pool->started;
        worker->thread = thread_start(serve, worker, pool->stack_bytes);
    }
}

Pool *pool_new(int workers, size_t stack_bytes) {
    Pool *pool = allocate(sizeof *pool + (size_t)workers * sizeof(Waiter));
    pthread_mutex_init(&pool->mutex, NULL);
    pthread_cond_init(&pool->work, NULL);
    pthread_cond_init(&pool->done, NULL);
    pool->caller.pool = pool;
    pool->caller.index = -1;
    pool->process = getpid();
    pool->stack_bytes = stack_bytes;
    pool->wanted = workers;
    Failure failure;
    if (!attempt(&failure, start_workers, pool)) {
        pool_free(pool);
        fail_again(&failure);
    }
    return pool;
}

void pool_run(Pool *pool, const Loop *loop) {
    int64_t invited = min64(loop->threads, loop->count) - loop->caller_works;
    if (loop->count <= 0)
        return;
    if (invited <= 0) {
        loop->body(loop->context, 0, loop->count);
        return;
    }
    pool->loop = *loop;
    pool->invited = (int)invited;
    pool->unfinished = loop->count;
    pool->unclaimed = loop->count;
    wake(pool->workers, invited, &pool->work);
    if (loop->caller_works)
        work(pool, -1);
    await(&pool->caller, &pool->done, loop->caller_works);
}

void pool_free(Pool *pool) {
    if (pool && pool->process == getpid()) {
        pool->closing = true;
        wake(pool->workers, pool->started, &pool->work);
        for (int k = 0; k < pool->started; k++)
            pthread_join(pool->workers[k].thread, NULL);
        pthread_cond_destroy(&pool->work);
        pthread_cond_destroy(&pool->done);
        pthread_mutex_destroy(&pool->mutex);
    }
    free(pool);
}
