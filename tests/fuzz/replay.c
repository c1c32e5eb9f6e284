/* Gives each target its folder of findings and samples, whole and with seeded changes. */
#include "tests/fuzz/fuzz.h"
#include "tests/support/test.h"

#include <glob.h>
#include <sys/stat.h>

enum { ROOM_TO_GROW = 1000, CHANGES_IN_A_ROW = 3 };

static uint64_t random_state;

size_t LLVMFuzzerMutate(uint8_t *bytes, size_t count, size_t capacity) {
    static const char marks[] = "\n\r\t ,;\"#.-e0159()[]\xFF";
    (void)capacity;
    bytes[below(&random_state, count)] = (uint8_t)marks[below(&random_state, sizeof marks)];
    return below(&random_state, 8) ? count : below(&random_state, count);
}

static size_t mutate_bytes(uint8_t *bytes, size_t count, size_t capacity, unsigned seed) {
    (void)seed;
    return LLVMFuzzerMutate(bytes, count, capacity);
}

static size_t new_edits(uint8_t *bytes, size_t count, size_t capacity, unsigned seed) {
    (void)capacity, (void)seed;
    for (size_t k = 0; k < count; k++)
        bytes[k] = (uint8_t)below(&random_state, 256);
    return count;
}

static const struct {
    const char *files;
    FuzzTarget *target;
    Mutator *mutate;
    size_t changes; /* over all files */
} runs[] = {
    {"tests/fuzz/data/*", fuzz_data, mutate_bytes, 300},
    {"tests/cases/files/*.{csv,txt,npy}", fuzz_data, mutate_bytes, 5000},
    {"tests/fuzz/checkpoint/*", fuzz_checkpoint, new_edits, 500},
    {"tests/fuzz/config/*", fuzz_config, mutate_config, 600},
    {"tests/fuzz/expression/*", fuzz_expression, mutate_expression, 300},
};

static void replay(int run, const char *path, size_t changes) {
    struct stat status;
    ck_assert_int_eq(stat(path, &status), 0);
    const uint8_t *whole = (const uint8_t *)file_text(path);
    size_t size = (size_t)status.st_size, count = 0;
    uint8_t *bytes = NEW_ARRAY(test_arena, uint8_t, status.st_size + ROOM_TO_GROW);
    runs[run].target(whole, size);
    for (size_t k = 0; k < changes; k++) {
        if (k % CHANGES_IN_A_ROW == 0)
            memcpy(bytes, whole, count = size);
        unsigned seed = (unsigned)below(&random_state, UINT32_MAX);
        count = runs[run].mutate(bytes, count, size + ROOM_TO_GROW, seed);
        runs[run].target(bytes, count);
    }
}

TEST_EACH(targets_keep_their_promises, COUNT_OF(runs)) {
    glob_t files;
    accepted_inputs = 0;
    random_state = 0;
    ck_assert_int_eq(glob(source_path(runs[_i].files), GLOB_BRACE, NULL, &files), 0);
    for (size_t k = 0; k < files.gl_pathc; k++)
        replay(_i, files.gl_pathv[k], runs[_i].changes / files.gl_pathc);
    globfree(&files);
    /* The changes must leave enough inputs sound to reach past the first checks. */
    ck_assert_int_ge(accepted_inputs, _i ? (int64_t)runs[_i].changes / 20 : 0);
}
