/* What every test program includes. Tests register themselves, and main() is common:
 *
 *     TEST(adds) {
 *         ck_assert_int_eq(1 + 1, 2);
 *     }
 *
 * `PROGRAM WORD...` runs only the tests whose names contain one of the words. */
#ifndef NB_TESTS_SUPPORT_TEST_H
#define NB_TESTS_SUPPORT_TEST_H

#include "core/base/text.h"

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

#define ASSERT_CONTAINS(text, word)                                                                \
    ck_assert_msg(strstr(text, word), "'%s' is not in: %.1500s", word, text)

/* Freed after each test, passed or not. What the support functions return lives here. */
extern Arena *const test_arena;

/* An environment variable that is set and not empty, or the fallback. */
const char *setting(const char *name, const char *fallback);

/* Paths in the source tree and in the build tree; a bundle is both. */
const char *source_path(const char *path);
const char *build_path(const char *path);

/* A path in a folder that is removed after the test; scratch_path("") is the folder. */
const char *scratch_path(const char *name);
/* Writes a file there and returns its path. */
const char *scratch_file(const char *name, const void *bytes, size_t count);

/* A whole file, with a '\0' after it. */
char *file_text(const char *path);

/* printf for JSON that is readable in C: each ' or ` becomes ". */
const char *json_text(const char *format, ...) PRINTF_LIKE(1, 2);

#endif
