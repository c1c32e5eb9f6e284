/* What a host is told when a driver, a compiler, a cache or a resource is lacking. test_driver and
 * test_cache have the many ways in which those can fail. */
#include "core/base/system.h"
#include "tests/support/backend.h"
#include "tests/support/process.h"
#include "tests/support/tour.h"

#include <fcntl.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/resource.h>
#include <unistd.h>

static const char *described_text(nb_batch *batch, const char *key) {
    const char *text = json_string_value(json_object_get(describe(batch), key));
    return text ? text : "";
}

TEST_EACH(auto_falls_back_and_says_why_but_cuda_does_not, 3) {
    const char *const words[] = {"finds no GPU", "too old", "libnvrtc.so.12"};
    Standin *driver = use_standin();
    driver->cards = _i != 0;
    driver->version = _i == 1 ? 11080 : 12040;
    nb_batch *batch = open_batch("{\"device\": \"auto\"}"), *insisting = NULL;
    if (_i == 2 && same_text(described_text(batch, "device"), "cuda:0"))
        SKIP("NVRTC 12 is installed");
    ck_assert_str_eq(described_text(batch, "device"), "cpu");
    ASSERT_CONTAINS(described_text(batch, "device_note"), words[_i]);
    ASSERT_TOUR(new_tour("{\"device\": \"auto\"}", false));
    ASSERT_REFUSED(insisting, nb()->init(NB_ABI, "{\"device\": \"cuda\"}", &insisting),
                   _i == 2 ? NB_COMPILER : NB_DEVICE, words[_i]);
    nb()->finalize(insisting);
    ck_assert_int_eq(driver->live, 0);
}

TEST(auto_takes_a_gpu_that_works) {
    use_standin();
    nb_batch *batch = open_batch("{\"device\": \"auto\"}");
    ck_assert_str_eq(described_text(batch, "device"), "cuda:0");
    ck_assert_str_eq(described_text(batch, "device_note"), "");
}

TEST(a_failure_in_queued_work_comes_back_and_stays) {
    Standin *driver = use_standin();
    nb_batch *batch = open_batch("{\"device\": \"cuda\"}");
    nb_array view, x = as_array(values_of("[[0, 0], [0, 0], [0, 0]]"));
    configure(batch, tour_config(""));
    nb_frame *earlier = step_frame(batch, 2);
    read_record(batch, earlier, "x");
    driver->fail_with = 700;
    driver->fail_at = driver->calls + 50;
    nb_frame *lost = step_frame(batch, (int64_t)1 << 40);
    ASSERT_REFUSED(batch, nb()->read(batch, lost, "x", &view), NB_DEVICE, "start a new one");
    ASSERT_REFUSED(batch, nb()->get(batch, "cell.x", &x), NB_DEVICE, "the GPU failed");
    ASSERT_REFUSED(batch, nb()->step(batch, 0, NULL), NB_DEVICE, "the GPU failed");
    ck_assert_double_eq(read_record(batch, earlier, "x").at[11], tour_x(1, 2, 1));
}

TEST_EACH(without_a_working_compiler_plans_work_and_the_old_configuration_runs_on, 2) {
    nb_batch *batch = open_configured(tour_config(""));
    const char *plan = NULL;
    setenv("NEUROBATCH_CC", _i ? "false" : "no-such-compiler", 1);
    ASSERT_OK(batch, nb()->plan(batch, tour_config(""), &plan));
    ASSERT_REFUSED(batch, nb()->configure(batch, tour_config("")), NB_COMPILER, "NEUROBATCH_CC");
    step(batch, 2);
    assert_tour_state(batch, 1, 2);
}

static const char *tiny_config(void) {
    return json_text("{'version': 1, 'dt': 1, 'method': 'euler', 'populations': {'a': {}}}");
}

TEST(an_unusable_cache_costs_a_warning) {
    nb_batch *batch = open_batch(json_text("{'cache_dir': '%s'}", scratch_file("file", "", 0)));
    configure(batch, tiny_config());
    json_t *warnings = json_object_get(describe(batch), "warnings");
    ck_assert_uint_eq(json_array_size(warnings), 1);
    ASSERT_CONTAINS(json_string_value(json_array_get(warnings, 0)), "cache_dir");
}

static void set_soft_limit(int resource, rlim_t value) {
    struct rlimit limit;
    getrlimit(resource, &limit);
    limit.rlim_cur = value < limit.rlim_max ? value : limit.rlim_max;
    if (setrlimit(resource, &limit) != 0) /* an assertion that passes writes to a file too */
        ck_abort_msg("setrlimit failed");
}

TEST(a_lack_of_descriptors_is_named) {
    Tour *tour = new_tour(NULL, false);
    ASSERT_TOUR(tour);
    tour->long_ticks = 5;
    int before = open_descriptors(), refusals = 0;
    for (int room = 0; room < 16; room++) {
        set_soft_limit(RLIMIT_NOFILE, (rlim_t)(before - 1 + room));
        const char *trouble = take_tour(tour);
        set_soft_limit(RLIMIT_NOFILE, 1024);
        refusals += trouble != NULL;
        if (trouble)
            ASSERT_CONTAINS(trouble, "ulimit -n");
    }
    ck_assert(refusals > 0 && refusals < 16 && open_descriptors() == before);
}

/* From too little for a thread's stack to enough. Without a check, OpenBLAS hangs in between. */
TEST_EACH(a_limit_on_virtual_memory_is_explained, 8) {
    Tour *tour = new_tour("{\"threads\": 2}", true);
    setenv("OPENBLAS_NUM_THREADS", "2", 1);
    int64_t used = system_number("/proc/self", "status", "VmSize:", 0, 0) << 10;
    set_soft_limit(RLIMIT_AS, (rlim_t)(used + ((int64_t)16 << 20 << _i)));
    const char *trouble = take_tour(tour);
    ck_assert_msg(_i < 7 ? _i > 0 || trouble : !trouble, "%s", trouble ? trouble : "it fitted");
    ck_assert_msg(!trouble || strstr(trouble, "memory"), "%s", trouble);
}

TEST(a_host_without_standard_streams_compiles) {
    nb_batch *batch = open_batch(json_text("{'cache_dir': '%s'}", scratch_path("cache")));
    for (int stream = 0; stream < 3; stream++)
        close(stream);
    configure(batch, tiny_config());
    step(batch, 1);
}

/* Past this limit a write raises SIGXFSZ, which would end the host. */
TEST(a_limit_on_file_sizes_is_explained) {
    nb_batch *batch = open_batch(json_text("{'cache_dir': '%s'}", scratch_path("cache")));
    const char *config = tiny_config();
    set_soft_limit(RLIMIT_FSIZE, 1000);
    nb_status status = nb()->configure(batch, config);
    set_soft_limit(RLIMIT_FSIZE, RLIM_INFINITY);
    ASSERT_REFUSED(batch, status, NB_COMPILER, "File too large");
}
