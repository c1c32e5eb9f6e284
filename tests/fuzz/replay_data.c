/* Gives the fuzzer's findings and the sample files, whole and with seeded damage, to its target,
 * which aborts where a promise is broken. */
#include "core/base/hash.h"
#include "tests/support/test.h"

#include <glob.h>
#include <sys/stat.h>

enum { MUTATIONS = 300 };

int LLVMFuzzerTestOneInput(const uint8_t *bytes, size_t count);

static void replay(const char *path) {
    static const char marks[] = "\n\r\t ,;\"#.-e0159()[]\xFF";
    struct stat status;
    ck_assert_int_eq(stat(path, &status), 0);
    const uint8_t *whole = (const uint8_t *)file_text(path);
    size_t count = (size_t)status.st_size;
    uint8_t *damaged = NEW_ARRAY(test_arena, uint8_t, status.st_size);
    LLVMFuzzerTestOneInput(whole, count);
    for (uint64_t seed = 0; seed < MUTATIONS; seed++) {
        memcpy(damaged, whole, count);
        uint64_t random = hash_mix(seed);
        for (uint64_t k = 0; k <= seed % 4; k++, random = hash_mix(random))
            damaged[random % count] = (uint8_t)marks[(random >> 32) % sizeof marks];
        LLVMFuzzerTestOneInput(damaged, seed % 3 ? count : random % count);
    }
}

TEST_EACH(readers_keep_their_promises, 2) {
    glob_t files;
    const char *pattern = _i ? "tests/fuzz/data/*" : "tests/cases/files/*.{csv,txt,npy}";
    ck_assert_int_eq(glob(source_path(pattern), GLOB_BRACE, NULL, &files), 0);
    for (size_t k = 0; k < files.gl_pathc; k++)
        replay(files.gl_pathv[k]);
    globfree(&files);
}
