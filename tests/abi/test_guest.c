/* The library in hosts with habits of their own. On a GPU all tests share one process, so each
 * puts back what it has changed. */
#include "tests/support/tour.h"

#include <dlfcn.h>
#include <fcntl.h>
#include <fenv.h>
#include <float.h>
#include <locale.h>
#include <pthread.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/resource.h>
#include <sys/stat.h>
#include <sys/time.h>
#include <sys/wait.h>
#include <ucontext.h>
#include <unistd.h>

#if defined(__x86_64__)
#include <xmmintrin.h>
#endif

static Tour *cold_tour(bool solves) {
    return new_tour(json_text("{'cache_dir': '%s'}", scratch_path("cache")), solves);
}

/* A quick kernel with fractions in its source, its description and a file. */
static const char *fractions_config(void) {
    return json_text("{'version': 1, 'dt': 0.1, 'method': 'euler', 'precision': 'float64',"
                     " 'populations': {'a': {'size': 2, 'state': {'v': {'file': '%s'}},"
                     " 'equations': ['dv/dt = -v / 0.3 + 1e-310']}}}",
                     scratch_file("v.csv", "0.7\n1.1e-308\n", 13));
}

/* The description, without what varies, and the bits of the state. */
static const char *fractions_outcome(const char *options, const char *config) {
    nb_batch *batch = NULL;
    const char *text = NULL;
    uint64_t bits[2];
    ASSERT_OK(batch, nb()->init(NB_ABI, options, &batch));
    configure(batch, config);
    step(batch, 3);
    ASSERT_OK(batch, nb()->get(batch, "a.v", &(nb_array){bits, NB_FLOAT64, NB_HOST, 2, {1, 2}}));
    ASSERT_OK(batch, nb()->describe(batch, &text));
    const char *outcome = formatted(test_arena, "%llx %llx %s", (unsigned long long)bits[0],
                                    (unsigned long long)bits[1], strstr(text, "\"simulations\":"));
    nb()->finalize(batch);
    return outcome;
}

static void restore_locale(void *unused) {
    (void)unused;
    setlocale(LC_ALL, "C");
    unsetenv("LOCPATH");
}

TEST(a_decimal_comma_changes_nothing_and_stays) {
    const char *options = test_options(NULL), *config = fractions_config();
    const char *usual = fractions_outcome(options, config);
    Tour *tour = new_tour(NULL, false);
    const char *command = formatted(test_arena, "localedef -i de_DE -f ISO-8859-1 '%s' 2>/dev/null",
                                    scratch_path("de_DE"));
    arena_defer(test_arena, restore_locale, NULL);
    setenv("LOCPATH", scratch_path(""), 1);
    if (system(command) != 0 || !setlocale(LC_ALL, "de_DE"))
        SKIP("the package 'locales' is not installed");
    ck_assert_str_eq(fractions_outcome(options, config), usual);
    ASSERT_TOUR(tour);
    ck_assert_str_eq(formatted(test_arena, "%.1f", 0.5), "0,5");
    ck_assert(uselocale((locale_t)0) == LC_GLOBAL_LOCALE);
}

static void restore_float_mode(void *unused) {
    (void)unused;
    fesetenv(FE_DFL_ENV);
}

static bool flushes_denormals(void) {
    volatile float least = FLT_MIN;
    return least / 2 == 0;
}

TEST(the_hosts_denormals_and_flags_stay) {
    Tour *tour = new_tour(NULL, true);
    feclearexcept(FE_ALL_EXCEPT);
    for (Stage stage = 0; stage <= TOUR_LONG_STEP; stage++)
        ASSERT_OK(tour->batch, take_stage(tour, stage));
    ck_assert_int_eq(fetestexcept(FE_ALL_EXCEPT), 0);
    end_tour(tour);
    ASSERT_TOUR(tour);
    ck_assert(!flushes_denormals());
}

TEST(the_hosts_rounding_flushing_and_traps_change_nothing_and_stay) {
    const char *options = test_options(NULL), *config = fractions_config();
    const char *usual = fractions_outcome(options, config);
    const int traps = FE_INVALID | FE_DIVBYZERO | FE_OVERFLOW | FE_UNDERFLOW;
    arena_defer(test_arena, restore_float_mode, NULL);
#if defined(__x86_64__)
    _mm_setcsr(_mm_getcsr() | 0x8040);
#endif
    bool flushes = flushes_denormals();
    feclearexcept(FE_ALL_EXCEPT);
    feenableexcept(traps);
    int enabled = fegetexcept();
    const int modes[] = {FE_UPWARD, FE_DOWNWARD};
    for (int k = 0; k < COUNT_OF(modes); k++) {
        fesetround(modes[k]);
        ck_assert_str_eq(fractions_outcome(options, config), usual);
        ck_assert(fegetround() == modes[k] && fegetexcept() == enabled);
    }
    fedisableexcept(traps);
    ck_assert(flushes_denormals() == flushes);
}

typedef struct Habits {
    struct rlimit limits[RLIM_NLIMITS];
    void (*handlers[NSIG])(int);
    bool blocked[NSIG];
    mode_t umask;
    char folder[4096];
    cpu_set_t cores;
    int variables;
} Habits;

static const Habits *habits(void) {
    Habits *now = NEW(test_arena, Habits);
    sigset_t mask;
    pthread_sigmask(SIG_SETMASK, NULL, &mask);
    for (int k = 0; k < RLIM_NLIMITS; k++)
        getrlimit(k, &now->limits[k]);
    for (int k = 1; k < NSIG; k++) {
        struct sigaction action = {0};
        sigaction(k, NULL, &action);
        now->handlers[k] = action.sa_handler;
        now->blocked[k] = sigismember(&mask, k) == 1;
    }
    umask(now->umask = umask(0));
    ck_assert_ptr_nonnull(getcwd(now->folder, sizeof now->folder));
    sched_getaffinity(0, sizeof now->cores, &now->cores);
    while (environ[now->variables])
        now->variables++;
    return now;
}

static void swap_output(int *descriptors) {
    fflush(NULL);
    for (int k = 0; k < 2; k++) {
        int old = dup(STDOUT_FILENO + k);
        dup2(descriptors[k], STDOUT_FILENO + k);
        close(descriptors[k]);
        descriptors[k] = old;
    }
}

static void ignore_signal(int number) {
    (void)number;
}

static void stop_signalling(void *unused) {
    (void)unused;
    setitimer(ITIMER_REAL, &(struct itimerval){0}, NULL);
    signal(SIGCHLD, SIG_DFL);
}

/* The timer interrupts system calls, as a profiler's does. */
TEST(under_signals_it_compiles_prints_nothing_and_changes_no_habit) {
    Tour *tour = cold_tour(true);
    int log = open(scratch_path("log"), O_WRONLY | O_CREAT, 0600), output[] = {log, dup(log)};
    arena_defer(test_arena, stop_signalling, NULL);
    signal(SIGCHLD, SIG_IGN);
    sigaction(SIGALRM, &(struct sigaction){.sa_handler = ignore_signal}, NULL);
    setitimer(ITIMER_REAL, &(struct itimerval){{0, 1000}, {0, 1000}}, NULL);
    const Habits *before = habits();
    swap_output(output);
    const char *trouble = take_tour(tour);
    swap_output(output);
    close(output[0]), close(output[1]);
    ck_assert_msg(!trouble, "%s", trouble);
    ck_assert_mem_eq(habits(), before, sizeof *before);
    ck_assert_str_eq(file_text(scratch_path("log")), "");
}

static void unblock(void *signals) {
    pthread_sigmask(SIG_UNBLOCK, signals, NULL);
}

/* A thread that did not block the signal would be ended by it, and the process with it. */
TEST(the_librarys_threads_take_no_signal) {
    static sigset_t signals;
    nb_batch *batch = open_configured(tour_config(""));
    step(batch, TOUR_QUEUED_TICKS);
    ASSERT_TOUR(new_tour(NULL, true));
    if (on_gpu())
        SKIP("the driver has threads of its own");
    sigemptyset(&signals);
    sigaddset(&signals, SIGUSR1);
    pthread_sigmask(SIG_BLOCK, &signals, NULL);
    arena_defer(test_arena, unblock, &signals);
    kill(getpid(), SIGUSR1);
    assert_tour_state(batch, 1, TOUR_QUEUED_TICKS);
    ck_assert_int_eq(sigwaitinfo(&signals, NULL), SIGUSR1);
}

/* Returns the number of the first step that went wrong, or 0. */
static int live_as_child(nb_batch *inherited, nb_frame *frame, Tour *tour) {
    nb_array view;
    const char *text = NULL;
    if (nb()->step(inherited, 1, NULL) != NB_WRONG_STATE || !strstr(nb()->error(inherited), "fork"))
        return 1;
    if (nb()->configure(inherited, tour->config) != NB_WRONG_STATE ||
        nb()->describe(inherited, &text) != NB_WRONG_STATE ||
        nb()->read(NULL, frame, "x", &view) != NB_WRONG_STATE)
        return 2;
    nb()->release(frame);
    nb()->finalize(inherited);
    return take_tour(tour) ? 3 : 0;
}

TEST(a_forked_child_finalizes_and_starts_anew) {
    enum { FORKS = 5 };
    Tour *tour = new_tour(on_gpu() ? "{\"device\": \"auto\"}" : NULL, true);
    nb_batch *batch = open_configured(tour->config);
    for (int k = 0; k < FORKS; k++) {
        nb_frame *frame = step_frame(batch, TOUR_QUEUED_TICKS);
        int status = -1;
        pid_t child = fork();
        if (!child)
            _exit(live_as_child(batch, frame, tour));
        ck_assert_int_eq(waitpid(child, &status, 0), child);
        ck_assert_int_eq(status, 0);
    }
    assert_tour_state(batch, 1, FORKS * TOUR_QUEUED_TICKS);
}

TEST(a_host_may_exit_while_work_is_queued) {
    const char *options = test_options("{\"device\": \"cpu\"}"), *config = tour_config("");
    int status = -1;
    fflush(NULL);
    pid_t child = fork();
    if (!child) {
        nb_batch *batch = NULL;
        exit(nb()->init(NB_ABI, options, &batch) || nb()->configure(batch, config) ||
             nb()->step(batch, (int64_t)1 << 52, NULL));
    }
    ck_assert(waitpid(child, &status, 0) == child && status == 0);
}

enum { SMALL_STACK = 256 << 10 };

static void *tour_on_thread(void *tour) {
    return (void *)take_tour(tour);
}

TEST(a_thread_with_a_small_stack_suffices) {
    pthread_attr_t attributes;
    pthread_t thread;
    void *trouble = NULL;
    pthread_attr_init(&attributes);
    pthread_attr_setstacksize(&attributes, SMALL_STACK);
    ck_assert_int_eq(pthread_create(&thread, &attributes, tour_on_thread, new_tour(NULL, true)), 0);
    pthread_join(thread, &trouble);
    ck_assert_msg(!trouble, "%s", (char *)trouble);
}

static struct {
    Tour *tour;
    const char *trouble;
} fibre;

static void tour_on_fibre(void) {
    fibre.trouble = take_tour(fibre.tour);
}

/* As in Go, Julia and hosts with coroutines. Half the stack lies below as a witness. */
TEST(a_fibre_with_a_small_stack_suffices) {
    char *memory = NEW_ARRAY(test_arena, char, 2 * SMALL_STACK);
    ucontext_t host, guest;
    fibre.tour = new_tour(NULL, true);
    getcontext(&guest);
    guest.uc_stack = (stack_t){.ss_sp = memory + SMALL_STACK, .ss_size = SMALL_STACK};
    guest.uc_link = &host;
    makecontext(&guest, tour_on_fibre, 0);
    swapcontext(&host, &guest);
    ck_assert_msg(!fibre.trouble, "%s", fibre.trouble);
    ck_assert(!memory[0] && !memcmp(memory, memory + 1, SMALL_STACK - 1));
}

TEST(the_hosts_cuda_context_stays_current) {
    if (!on_gpu())
        SKIP("it needs a GPU");
    open_batch(NULL);
    void *driver = dlopen("libcuda.so.1", RTLD_NOW), *own = NULL, *current = &own;
    int (*create)(void **, unsigned, int) = dlsym(driver, "cuCtxCreate_v2");
    int (*get_current)(void **) = dlsym(driver, "cuCtxGetCurrent");
    int (*destroy)(void *) = dlsym(driver, "cuCtxDestroy_v2");
    Tour *tour = new_tour(NULL, true);
    for (int has_own = 0; has_own < 2; has_own++) {
        ck_assert_int_eq(has_own ? create(&own, 0, 0) : 0, 0);
        for (Stage stage = 0; stage < TOUR_STAGES; stage++) {
            ASSERT_OK(tour->batch, take_stage(tour, stage));
            ck_assert_msg(!get_current(&current) && current == own, "after stage %d", stage);
        }
        end_tour(tour);
        ck_assert(!get_current(&current) && current == own);
    }
    ck_assert_int_eq(destroy(own), 0);
}
