/* Batches and frames on several threads. ThreadSanitizer fails the test at the first race. It
 * watches the code that threads share; tests/abi/test_exports.sh shows that the rest has no
 * globals. */
#include "core/base/pool.h"
#include "tests/support/backend.h"
#include "tests/support/tour.h"

#include <pthread.h>

enum { THREADS = 4 };

#define OWN(name) nb_##name,
static const Library watched = {NB_FUNCTIONS(OWN)};

const char *__tsan_default_options(void) {
    return "halt_on_error=1 atexit_sleep_ms=0";
}

static void run_threads(void *(*body)(void *), void **contexts) {
    pthread_t threads[THREADS];
#ifndef __SANITIZE_THREAD__
    SKIP("the compiler has no ThreadSanitizer that runs here");
#endif
    for (int k = 0; k < THREADS; k++)
        ck_assert_int_eq(pthread_create(&threads[k], NULL, body, contexts[k]), 0);
    for (int k = 0; k < THREADS; k++) {
        void *trouble = NULL;
        pthread_join(threads[k], &trouble);
        ck_assert_msg(!trouble, "%s", (char *)trouble);
    }
}

static const char *options_for(int turn) {
    if (turn)
        use_standin();
    return json_text("{'device': '%s', 'threads': 3}", turn ? "cuda" : "cpu");
}

static void *take_tours(void *tour) {
    const char *trouble = NULL;
    for (int k = 0; k < 3 && !trouble; k++)
        trouble = take_tour(tour);
    return (void *)trouble;
}

TEST_EACH(each_thread_has_its_batches, 2) {
    const char *options = options_for(_i);
    void *tours[THREADS];
    for (int k = 0; k < THREADS; k++) {
        Tour *tour = tours[k] = new_tour(options, _i == 0);
        tour->nb = &watched;
        if (k == 0)
            ASSERT_TOUR(tour); /* so that the others find the kernels compiled */
    }
    run_threads(take_tours, tours);
}

enum { FRAMES = 12 };

typedef struct Sharing {
    nb_batch *batch;
    pthread_barrier_t stepped;
    nb_frame *frames[FRAMES];
    _Atomic int turns[FRAMES], visits[FRAMES];
} Sharing;

static bool step_anew(Sharing *shared, int k) {
    bool is_done = !nb_reset(shared->batch, k) &&
                   !nb_step(shared->batch, TOUR_QUEUED_GPU_TICKS, &shared->frames[k]);
    if (k == FRAMES - 1)
        nb_finalize(shared->batch);
    return is_done;
}

/* The threads take turns with the batch. All read two frames in three while they are computed,
 * and the last to pass a frame releases it. */
static void *read_and_release(void *context) {
    Sharing *shared = context;
    bool is_right = true;
    for (int k = 0; k < FRAMES; k++) {
        nb_array spikes = {0};
        double x[4096][TOUR_SIMULATIONS][TOUR_NEURONS];
        nb_array into = {x, NB_FLOAT64, NB_HOST, 3, {4096, TOUR_SIMULATIONS, TOUR_NEURONS}};
        if (shared->turns[k]++ == 0)
            is_right &= step_anew(shared, k);
        pthread_barrier_wait(&shared->stepped);
        if (k % 3)
            is_right &= !nb_read(NULL, shared->frames[k], "raster", &spikes) &&
                        spikes.shape[0] == TOUR_SIMULATIONS * (4096 / 4 + 4096 / 5) &&
                        !nb_copy(NULL, shared->frames[k], "x", &into) &&
                        x[4095][2][1] == tour_x(1, 2, 4095);
        if (++shared->visits[k] == THREADS)
            nb_release(shared->frames[k]);
    }
    return is_right ? NULL : "a frame was wrong";
}

TEST_EACH(threads_share_one_batch_and_its_frames, 2) {
    Sharing *shared = NEW(test_arena, Sharing);
    void *contexts[THREADS] = {shared, shared, shared, shared};
    ck_assert_int_eq(nb_init(NB_ABI, test_options(options_for(_i)), &shared->batch), NB_OK);
    ck_assert_int_eq(nb_configure(shared->batch, tour_config("")), NB_OK);
    pthread_barrier_init(&shared->stepped, NULL, THREADS);
    run_threads(read_and_release, contexts);
}

static void count_items(void *items, int64_t first, int64_t stop) {
    for (int64_t k = first; k < stop; k++)
        ((int *)items)[k]++;
}

static void run_loops(void *context) {
    Pool *pool = pool_new(3, 1 << 20);
    for (int k = 0; k < 500; k++)
        pool_run(pool, &(Loop){.body = count_items,
                               .context = context,
                               .count = 50,
                               .threads = 1 + k % 3,
                               .caller_works = k % 2});
    pool_free(pool);
}

static void *use_pool(void *items) {
    Failure failure;
    return attempt(&failure, run_loops, items) && ((int *)items)[49] == 500 ? NULL
                                                                            : "items were lost";
}

/* The tour's three simulations are one block, which a pool does not share out. */
TEST(pools_share_out_loops) {
    int items[THREADS][50] = {0};
    run_threads(use_pool, (void *[]){items[0], items[1], items[2], items[3]});
}
