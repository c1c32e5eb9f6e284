/* Runs a program's tests, prints those that did not pass, and ends with the totals.
 * With NEUROBATCH_SKIP set to a reason, it only counts them as skipped. */
#include "tests/support/test.h"

#include <stdbool.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

enum { MOST_TESTS = 1024, TIMEOUT_SECONDS = 600, LONGEST_MESSAGE = 16 << 10 };

static struct {
    TTest test;
    int first, stop;
} tests[MOST_TESTS];
static int test_count;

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

/* A result does not tell its test's name, so each test has a case of that name. */
static Suite *chosen_tests(char **words) {
    Suite *suite = suite_create("neurobatch");
    for (int k = 0; k < test_count; k++) {
        if (!is_chosen(tests[k].test.name, words))
            continue;
        if (setting("NEUROBATCH_SKIP", NULL))
            tests[k].test.fn = skip_all;
        TCase *group = tcase_create(tests[k].test.name);
        tcase_set_timeout(group, TIMEOUT_SECONDS);
        tcase_add_checked_fixture(group, free_test_arena, free_test_arena);
        tcase_add_loop_test(group, &tests[k].test, tests[k].first, tests[k].stop);
        suite_add_tcase(suite, group);
    }
    return suite;
}

static int report(SRunner *runner) {
    TestResult **results = srunner_results(runner);
    int passed = 0, failed = 0, skipped = 0, turn = 0;
    for (int k = 0; k < srunner_ntests_run(runner); k++) {
        TestResult *result = results[k];
        turn = k && tr_tcname(result) == tr_tcname(results[k - 1]) ? turn + 1 : 0;
        if (tr_rtype(result) == CK_PASS) {
            passed++;
        } else if (strncmp(tr_msg(result), SKIP_PREFIX, strlen(SKIP_PREFIX)) == 0) {
            skipped++;
            printf("SKIP %s: %s\n", tr_tcname(result), tr_msg(result) + strlen(SKIP_PREFIX));
        } else {
            failed++;
            printf("FAIL %s[%d] %s:%d: %s\n", tr_tcname(result), turn, tr_lfile(result),
                   tr_lno(result), tr_msg(result));
        }
    }
    free((void *)results);
    printf("%d passed, %d failed, %d skipped\n", passed, failed, skipped);
    return failed > 0;
}

int main(int argc, char **argv) {
    (void)argc;
    check_set_max_msg_size(LONGEST_MESSAGE);
    SRunner *runner = srunner_create(chosen_tests(argv + 1));
    /* One process keeps one CUDA context, which takes long to make. */
    if (strncmp(setting("NEUROBATCH_TEST_DEVICE", ""), "cuda", 4) == 0)
        srunner_set_fork_status(runner, CK_NOFORK);
    srunner_run_all(runner, CK_SILENT);
    int status = report(runner);
    srunner_free(runner);
    free_test_arena();
    return status;
}
