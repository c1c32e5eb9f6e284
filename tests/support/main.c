/* Runs a program's tests, prints those that did not pass, and ends with the totals.
 * With NEUROBATCH_SKIP set to a reason, it only counts them as skipped.
 * A test fails after $TEST_SECONDS, which is 600 by default. */
#include "tests/support/test.h"

#include <signal.h>
#include <stdbool.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>
#include <unistd.h>

enum { MOST_TESTS = 1024, LONGEST_MESSAGE = 16 << 10 };

typedef struct Test {
    TTest test;
    int first, stop;
} Test;

static Test tests[MOST_TESTS];
static int test_count, passed, failed, skipped;
static timer_t watchdog;
static char overdue[512]; /* what to print if the running test does not end */

void add_test(const char *name, void (*body)(int), int first, int stop) {
    if (test_count == MOST_TESTS)
        abort();
    tests[test_count].test = (TTest){.name = name, .fn = body, .file = name};
    tests[test_count].first = first;
    tests[test_count++].stop = stop;
}

static bool is_chosen(const char *name, char **words) {
    for (char **word = words; *word; word++)
        if (strstr(name, *word))
            return true;
    return !*words;
}

static void skip_all(int turn) {
    (void)turn;
    SKIP(getenv("NEUROBATCH_SKIP"));
}

static void free_test_arena(void) {
    arena_free(test_arena);
}

static unsigned time_limit(void) {
    return (unsigned)strtoul(setting("TEST_SECONDS", "600"), NULL, 10);
}

static void give_up(int signal_number) {
    (void)signal_number;
    ssize_t written = write(STDOUT_FILENO, overdue, strlen(overdue));
    _exit(written < 0 ? 2 : 1);
}

/* Check enforces its time limit only on tests that it forks. SIGALRM is left to the tests. */
static void start_watchdog(void) {
    timer_settime(watchdog, 0, &(struct itimerspec){.it_value.tv_sec = time_limit()}, NULL);
}

static void report(const char *name, int turn, TestResult *result) {
    const char *message = tr_msg(result);
    if (tr_rtype(result) == CK_PASS) {
        passed++;
    } else if (strncmp(message, SKIP_PREFIX, strlen(SKIP_PREFIX)) == 0) {
        skipped++;
        printf("SKIP %s: %s\n", name, message + strlen(SKIP_PREFIX));
    } else {
        failed++;
        printf("FAIL %s[%d] %s:%d: %s\n", name, turn, tr_lfile(result), tr_lno(result), message);
    }
    fflush(stdout);
}

/* Each test has a runner of its own, so that its result is printed before the next can hang. */
static void run(const Test *test) {
    const char *name = test->test.name;
    TCase *group = tcase_create(name);
    tcase_set_timeout(group, time_limit());
    tcase_add_checked_fixture(group, free_test_arena, free_test_arena);
    tcase_add_loop_test(group, &test->test, test->first, test->stop);
    Suite *suite = suite_create("neurobatch");
    suite_add_tcase(suite, group);
    SRunner *runner = srunner_create(suite);
    /* One process keeps one CUDA context, which takes long to make. */
    if (strncmp(setting("NEUROBATCH_TEST_DEVICE", ""), "cuda", 4) == 0)
        srunner_set_fork_status(runner, CK_NOFORK);
    if (srunner_fork_status(runner) == CK_NOFORK)
        tcase_add_checked_fixture(group, start_watchdog, NULL);
    snprintf(overdue, sizeof overdue,
             "FAIL %s: it ran for over %u s, and the later tests were not run\n"
             "%d passed, %d failed, %d skipped\n",
             name, time_limit(), passed, failed + 1, skipped);
    srunner_run_all(runner, CK_SILENT);
    TestResult **results = srunner_results(runner);
    for (int k = 0; k < srunner_ntests_run(runner); k++)
        report(name, k, results[k]);
    free((void *)results);
    srunner_free(runner);
}

int main(int argc, char **argv) {
    (void)argc;
    check_set_max_msg_size(LONGEST_MESSAGE);
    struct sigevent expiry = {.sigev_notify = SIGEV_SIGNAL, .sigev_signo = SIGRTMAX};
    if (signal(SIGRTMAX, give_up) == SIG_ERR || timer_create(CLOCK_MONOTONIC, &expiry, &watchdog))
        abort();
    for (Test *test = tests; test < tests + test_count; test++) {
        if (setting("NEUROBATCH_SKIP", NULL))
            test->test.fn = skip_all;
        if (is_chosen(test->test.name, argv + 1))
            run(test);
    }
    printf("%d passed, %d failed, %d skipped\n", passed, failed, skipped);
    free_test_arena();
    return failed > 0;
}
