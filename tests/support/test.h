/* What every test program includes. Tests register themselves, and main() is common:
 *
 *     TEST(adds) {
 *         ck_assert_int_eq(1 + 1, 2);
 *     }
 *
 * `PROGRAM WORD...` runs only the tests whose names contain one of the words. */
#ifndef NB_TESTS_SUPPORT_TEST_H
#define NB_TESTS_SUPPORT_TEST_H

#include <check.h>

/* Runs once for each `_i` from 0 to count - 1. */
#define TEST_EACH(name, count)                                                                     \
    static void name##_body(int _i);                                                               \
    __attribute__((constructor)) static void name##_add(void) {                                    \
        add_test(#name, name##_body, 0, count);                                                    \
    }                                                                                              \
    static void name##_body(int _i __attribute__((unused)))

#define TEST(name) TEST_EACH(name, 1)

/* Registers body(first) to body(stop - 1); for constructors that find their tests at run time. */
void add_test(const char *name, void (*body)(int), int first, int stop);

/* Ends the test, which counts as skipped. */
#define SKIP_PREFIX "skipped: "
#define SKIP(reason) ck_abort_msg(SKIP_PREFIX "%s", reason)

#endif
