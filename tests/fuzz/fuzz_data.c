/* libFuzzer's target for data files: tables and .npy, which their first bytes tell apart. */
#include "core/config/data.h"
#include "tests/fuzz/fuzz.h"

#include <math.h>
#include <sys/mman.h>
#include <unistd.h>

typedef struct Input {
    Arena arena;
    int descriptor;
    DataOptions options;
} Input;

static void read_input(void *context) {
    Input *input = context;
    const char *path = formatted(&input->arena, "/proc/self/fd/%d", input->descriptor);
    FileAccess access = {.allowed = true, .memory_limit = 1 << 24};
    Data data = read_data_file(&input->arena, &access, "/file", path, &input->options);
    int64_t count = 1;
    for (int d = 0; d < data.ndim; d++)
        count *= data.shape[d];
    REQUIRE(count == data.count && (count > 0 || data.labels.count));
    for (int64_t k = 0; k < count; k++)
        REQUIRE(isfinite(data.values[k]));
    REQUIRE(data.header.count ? data.header.count == data.shape[1]
                              : !input->options.needs_header || !count);
    FOR_EACH (labels, data.labels)
        REQUIRE(labels->texts.count == data.shape[0]);
    accepted_inputs++;
}

int fuzz_data(const uint8_t *bytes, size_t count) {
    /* The length picks the options, so that any file serves as a sample. */
    Pick *picks[] = {&(Pick){.place = 1}, &(Pick){.place = 0}, &(Pick){.name = "tau"}};
    Input input = {.descriptor = memfd_create("input", 0),
                   .options = {.needs_header = count % 4 == 0,
                               .columns = {picks, count % 3 ? 0 : (int)(count % 9 / 3) + 1},
                               .transpose = count % 5 == 0,
                               .tick = 0.1}};
    REQUIRE(write(input.descriptor, bytes, count) == (ssize_t)count);
    Failure failure;
    if (!attempt(&failure, read_input, &input))
        REQUIRE(failure.status != NB_IO && strstr(failure.message, "/file: '") == failure.message);
    arena_free(&input.arena);
    close(input.descriptor);
    return 0;
}
