/* How long launches take on cards of all speeds, by the stand-in's clock. */
#include "core/kernel/launch.h"
#include "tests/support/backend.h"
#include "tests/support/host.h"

#include <math.h>

static const Card H200 = {.processors = 132, .kilohertz = 1980000, .float64_ratio = 2};
static const Card RTX_3060 = {
    .processors = 28, .kilohertz = 1777000, .float64_ratio = 64, .has_watchdog = true};

/* A tick of 65,536 Hodgkin-Huxley cells. An H200 was measured at 0.22 us in float32 and 5.9 times
 * that in float64. By their data sheets, an RTX 3060 has 1/168 of its speed in float64. */
static const double H200_TICK = 0.22e-6, RTX_3060_FLOAT64_TICK = 0.22e-6 * 5.9 * 168;

static struct Scene {
    double tick_seconds;
    int64_t quiet_from, quiet_to; /* these ticks cost next to nothing */
    int launches;
    double first, longest, total;
} scene;

static double launch_seconds(const void *arguments) {
    const Launch *launch = arguments;
    if (!launch->ticks)
        return 0;
    int64_t quiet = max64(0, min64(launch->tick + launch->ticks, scene.quiet_to) -
                                 max64(launch->tick, scene.quiet_from));
    double seconds = scene.tick_seconds * (launch->ticks - 0.999 * (double)quiet);
    scene.first = scene.launches++ ? scene.first : seconds;
    scene.longest = fmax(scene.longest, seconds);
    scene.total += seconds;
    return seconds;
}

static Standin *driver;

static nb_batch *open_cells(Card card, const char *precision, double tick_seconds) {
    driver = use_standin();
    driver->card = card;
    nb_batch *batch = open_batch(json_text("{'device': 'cuda'}"));
    configure(batch,
              json_text("{'version': 1, 'dt': 0.025, 'method': 'exp_euler', 'precision': '%s',"
                        "'populations': {'cell': {'model': 'hodgkin_huxley'}},"
                        "'batch': [{'axis': 'trial', 'count': 65536}]}",
                        precision));
    get_values(batch, "status");
    scene = (struct Scene){.tick_seconds = tick_seconds};
    driver->launch_seconds = launch_seconds;
    return batch;
}

static void run(nb_batch *batch, int64_t ticks) {
    ASSERT_OK(batch, nb()->reset(batch, 0));
    step(batch, ticks);
    get_values(batch, "status");
}

TEST(float64_on_a_gaming_card_starts_short_and_stays_short) {
    run(open_cells(RTX_3060, "float64", RTX_3060_FLOAT64_TICK), 100000);
    ck_assert_double_eq_tol(scene.total, 100000 * RTX_3060_FLOAT64_TICK, 1e-6);
    ck_assert_double_lt(scene.first, 0.03);
    ck_assert_double_lt(scene.longest, 0.21);
    ck_assert_double_gt(scene.total / scene.launches, 0.04);
}

/* As when a float32 model has float64 in its measures. */
TEST(a_tick_far_slower_than_its_guess_is_found_out_before_the_watchdog_acts) {
    nb_batch *batch = open_cells(RTX_3060, "float32", RTX_3060_FLOAT64_TICK / 2);
    run(batch, 200000);
    ck_assert_double_lt(scene.longest, 1);
    scene.longest = 0;
    run(batch, 200000);
    ck_assert_double_lt(scene.longest, 0.21);
}

TEST_EACH(slow_ticks_share_a_launch_only_as_far_as_the_card_allows, 2) {
    Card card = RTX_3060;
    card.has_watchdog = _i;
    run(open_cells(card, "float64", 0.01), 5000);
    double late = scene.total / scene.launches;
    ck_assert(_i ? late < 0.22 : late > 0.8 && late < 1.01);
}

TEST_EACH(a_fast_card_settles_on_launches_of_50_ms, 2) {
    double tick_seconds = _i ? H200_TICK / 30 : H200_TICK;
    int64_t ticks = (int64_t)(0.04 / tick_seconds);
    nb_batch *batch = open_cells(H200, "float32", tick_seconds);
    run(batch, 20 * ticks);
    run(batch, 20 * ticks);
    ck_assert_double_lt(scene.longest, 0.051);
    scene.launches = 0;
    run(batch, min64(ticks, 1 << 16));
    ck_assert_int_eq(scene.launches, 1);
}

TEST(a_silence_does_not_lengthen_launches_up_to_the_watchdog) {
    nb_batch *batch = open_cells(RTX_3060, "float64", RTX_3060_FLOAT64_TICK);
    scene.quiet_to = 1000000;
    run(batch, 1100000);
    ck_assert_double_lt(scene.longest, 0.5);
}

TEST(a_new_run_is_not_sized_by_the_silent_end_of_the_last) {
    nb_batch *batch = open_cells(H200, "float64", 1e-4);
    scene.quiet_from = 10000, scene.quiet_to = INT64_MAX;
    run(batch, 2000000);
    scene.longest = 0;
    run(batch, 10000);
    ck_assert_double_lt(scene.longest, 0.06);
}

TEST(short_steps_are_not_timed) {
    nb_batch *batch = open_cells(H200, "float32", H200_TICK);
    for (int k = 0; k < 20; k++)
        run(batch, 10);
    ck_assert_int_eq(scene.launches, 20);
    ck_assert_int_eq(driver->timings, 0);
}
