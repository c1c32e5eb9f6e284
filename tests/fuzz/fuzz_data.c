/* libFuzzer's target for data files: tables and .npy, which their first bytes tell apart. */
#include "core/config/data.h"
#include "tests/fuzz/fuzz.h"

#include <math.h>
#include <sys/mman.h>
#include <unistd.h>

typedef struct Input {
    Arena arena;
    int descriptor;
    bool needs_header;
} Input;

static void read_input(void *context) {
    Input *input = context;
    const char *path = formatted(&input->arena, "/proc/self/fd/%d", input->descriptor);
    FileAccess access = {.allowed = true, .memory_limit = 1 << 24};
    Data data = read_data_file(&input->arena, &access, "/file", path, input->needs_header);
    int64_t count = 1;
    for (int d = 0; d < data.ndim; d++)
        count *= data.shape[d];
    REQUIRE(count == data.count && count > 0);
    for (int64_t k = 0; k < count; k++)
        REQUIRE(isfinite(data.values[k]));
    REQUIRE(data.header.count ? data.header.count == data.shape[1] : !input->needs_header);
    accepted_inputs++;
}

int fuzz_data(const uint8_t *bytes, size_t count) {
    Input input = {.descriptor = memfd_create("input", 0), .needs_header = count % 4 == 0};
    REQUIRE(write(input.descriptor, bytes, count) == (ssize_t)count);
    Failure failure;
    if (!attempt(&failure, read_input, &input))
        REQUIRE(failure.status != NB_IO && strstr(failure.message, "/file: '") == failure.message);
    arena_free(&input.arena);
    close(input.descriptor);
    return 0;
}
