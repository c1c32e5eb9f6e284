/* Fails each allocation and each call of the driver in turn, during a tour of the library.
 *
 * Each fails in one way. The other ways, and Jansson's thousands of allocations, are only sampled
 * unless NEUROBATCH_TEST_EVERY_FAULT is set. */
#include "tests/support/backend.h"
#include "tests/support/process.h"
#include "tests/support/tour.h"

#include <dlfcn.h>
#include <errno.h>
#include <regex.h>
#include <stdio.h>
#include <stdlib.h>

/* This program's malloc stands in for the C library's, for every library in the process. */
typedef enum Victim { OWN_ALLOCATION, JANSSON_ALLOCATION, DRIVER_CALL } Victim;

static struct {
    Victim victim;
    _Atomic int calls, fail_at;
    bool persists; /* every later allocation fails too, until the host has noticed */
    _Atomic long live_blocks;
    Standin *driver;
} fault;

static _Thread_local bool is_spared;

static bool must_fail(Victim victim) {
    if (!fault.fail_at || is_spared)
        return false;
    int call = victim == fault.victim ? ++fault.calls : fault.calls;
    bool fails =
        fault.persists ? call >= fault.fail_at : victim == fault.victim && call == fault.fail_at;
    if (fails)
        errno = ENOMEM;
    return fails;
}

static void *counted(void *block) {
    fault.live_blocks += block != NULL;
    return block;
}

void *malloc(size_t size) {
    return must_fail(OWN_ALLOCATION) ? NULL : counted(__libc_malloc(size));
}

static void *malloc_for_jansson(size_t size) {
    return must_fail(JANSSON_ALLOCATION) ? NULL : counted(__libc_malloc(size));
}

void *calloc(size_t count, size_t size) {
    return must_fail(OWN_ALLOCATION) ? NULL : counted(__libc_calloc(count, size));
}

void *realloc(void *block, size_t size) {
    if (!block)
        return malloc(size);
    return must_fail(OWN_ALLOCATION) ? NULL : __libc_realloc(block, size);
}

int posix_memalign(void **block, size_t alignment, size_t size) {
    *block = must_fail(OWN_ALLOCATION) ? NULL : counted(__libc_memalign(alignment, size));
    return *block ? 0 : ENOMEM;
}

void free(void *block) {
    fault.live_blocks -= block != NULL;
    __libc_free(block);
}

/* Without memory, glibc's regular expressions leak, or report that nothing matches. */
#define SPARED(function, ...)                                                                      \
    is_spared = true;                                                                              \
    int result = ((__typeof__(function) *)dlsym(RTLD_NEXT, #function))(__VA_ARGS__);               \
    is_spared = false;                                                                             \
    return result

int regcomp(regex_t *pattern, const char *text, int flags) {
    SPARED(regcomp, pattern, text, flags);
}

int regexec(const regex_t *pattern, const char *text, size_t count, regmatch_t found[count],
            int flags) {
    SPARED(regexec, pattern, text, count, found, flags);
}

static void arm(int call) {
    fault.fail_at = fault.victim == DRIVER_CALL ? 0 : call;
    if (fault.driver)
        fault.driver->fail_at = call;
    if (call)
        fault.calls = 0;
    if (call && fault.driver)
        fault.driver->calls = 0;
}

static int calls_made(void) {
    return fault.driver ? fault.driver->calls : fault.calls;
}

/* Unlike ck_assert, this neither allocates nor writes while all is well. */
#define REQUIRE(condition)                                                                         \
    do {                                                                                           \
        if (!(condition)) {                                                                        \
            arm(0);                                                                                \
            ck_abort_msg("fault %d, stage %d, status %d: not %s; the message is: %s", call, stage, \
                         status, #condition, nb()->error(tour->batch));                            \
        }                                                                                          \
    } while (0)

static bool is_clear(const Tour *tour, nb_status status) {
    const char *message = nb()->error(tour->batch);
    if (status == NB_NO_MEMORY)
        return !tour->batch || strstr(message, "memory");
    return fault.driver && status == NB_DEVICE && (!tour->batch || *message);
}

static bool old_configuration_runs_on(const Tour *tour) {
    float x[TOUR_SIMULATIONS][TOUR_NEURONS];
    nb_array into = {x, NB_FLOAT32, NB_HOST, 2, {TOUR_SIMULATIONS, TOUR_NEURONS}};
    return !nb()->step(tour->batch, 1, NULL) && !nb()->get(tour->batch, "cell.x", &into) &&
           x[2][1] == tour_x(1, 2, TOUR_FIRST_TICKS + 1);
}

static bool failure_stays(const Tour *tour) {
    const char *description = NULL;
    return nb()->step(tour->batch, 1, NULL) == NB_DEVICE &&
           nb()->reset(tour->batch, 0) == NB_DEVICE &&
           nb()->configure(tour->batch, tour->config) == NB_DEVICE &&
           strstr(nb()->error(tour->batch), "start a new one") &&
           nb()->describe(tour->batch, &description) == NB_OK;
}

/* After a failure the host tries again, and must get the right results or be told that the batch
 * is lost. Returns whether the failure came to its notice. */
static bool tour_with_fault(Tour *tour, int call) {
    bool is_noticed = false;
    int64_t long_ticks = fault.driver ? TOUR_QUEUED_GPU_TICKS : TOUR_QUEUED_TICKS;
    arm(call);
    for (Stage stage = 0; stage < TOUR_STAGES; stage++) {
        /* A long step takes most of the time, and shows nothing once the fault is past. */
        if (stage == TOUR_LONG_STEP)
            tour->long_ticks = calls_made() < call ? long_ticks : 5;
        nb_status status = take_stage(tour, stage);
        if (status == NB_OK)
            continue;
        arm(0);
        REQUIRE(!is_noticed && is_clear(tour, status));
        is_noticed = true;
        if (status == NB_DEVICE && stage > TOUR_FINALIZE)
            break;
        if (strstr(nb()->error(tour->batch), "state is lost")) {
            REQUIRE(fault.driver && failure_stays(tour));
            break;
        }
        REQUIRE(stage != TOUR_CONFIGURE_AGAIN || old_configuration_runs_on(tour));
        status = take_stage(tour, stage);
        REQUIRE(status == NB_OK);
    }
    end_tour(tour);
    arm(0);
    return is_noticed;
}

/* The C library keeps some blocks for later, but only a leak grows every time. */
static bool leaks(Tour *tour, int call) {
    long before = fault.live_blocks;
    tour_with_fault(tour, call);
    return fault.live_blocks > before;
}

static void try_each_fault(Tour *tour, int stride, int least_noticed) {
    json_set_alloc_funcs(malloc_for_jansson, free);
    ASSERT_TOUR(tour);
    int descriptors = open_descriptors(), threads = running_threads(), noticed = 0, tried = 0;
    for (int call = 1;; call += stride, tried++) {
        long before = fault.live_blocks;
        noticed += tour_with_fault(tour, call);
        if (calls_made() < call)
            break;
        if (fault.live_blocks > before && leaks(tour, call) && leaks(tour, call))
            ck_abort_msg("fault %d leaks memory", call);
        const Standin *driver = fault.driver;
        if (driver && (driver->live || driver->pushed || driver->misuses))
            ck_abort_msg("fault %d left %d live, %d pushed, %d misused", call, driver->live,
                         driver->pushed, driver->misuses);
    }
    printf("%d faults, of which the host was told of %d\n", tried, noticed);
    fflush(stdout);
    ck_assert_int_eq(open_descriptors(), descriptors);
    ck_assert(threads_fall_to(threads));
    ck_assert_int_ge(noticed, least_noticed);
}

static int stride_of(int usual) {
    return setting("NEUROBATCH_TEST_EVERY_FAULT", NULL) ? 1 : usual;
}

TEST_EACH(each_allocation_fails_in_turn, 2) {
    fault.persists = _i;
    try_each_fault(new_tour("{\"threads\": 2}", true), _i ? stride_of(5) : 1, 100);
}

TEST_EACH(janssons_allocations_fail_in_turn, 2) {
    fault.victim = JANSSON_ALLOCATION;
    fault.persists = _i;
    try_each_fault(new_tour("{\"threads\": 2}", false), stride_of(199), 40);
}

/* Jansson's buffer for a token first grows within this number. */
TEST(no_digit_is_lost_in_silence) {
    const char *config = json_text(
        "{'version': 1, 'dt': 0.00000000000000125, 'method': 'euler', 'populations': {'a': {}}}");
    nb_batch *batch = open_batch(NULL);
    json_set_alloc_funcs(malloc_for_jansson, free);
    fault.victim = JANSSON_ALLOCATION;
    for (int call = 1; call < 30; call++) {
        const char *plan = NULL;
        arm(call);
        nb_status status = nb()->plan(batch, config, &plan);
        arm(0);
        if (status != NB_NO_MEMORY)
            ASSERT_CONTAINS(plan ? plan : nb()->error(batch), "\"dt\": 1.25e-15,");
    }
}

/* With CUDA_ERROR_OUT_OF_MEMORY and with CUDA_ERROR_ILLEGAL_ADDRESS. */
TEST_EACH(each_driver_call_fails_in_turn, 2) {
    fault.victim = DRIVER_CALL;
    fault.driver = use_standin();
    fault.driver->fail_with = _i ? 700 : 2;
    try_each_fault(new_tour("{\"device\": \"cuda\"}", false), _i ? 1 : stride_of(5), 100);
}
