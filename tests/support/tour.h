/* A tour of every entry point, on a network whose results are known in closed form. It makes no
 * allocation and no assertion of its own, so it can run on any thread and while calls fail.
 *
 * The network has 3 simulations s of 2 neurons i. After k ticks of 0.5,
 *     cell.x = 2 gain + gain (s + 1) k / 2,
 * and neuron i has fired in every (4 + i)th tick. Records end at tick 4096. */
#ifndef NB_TESTS_SUPPORT_TOUR_H
#define NB_TESTS_SUPPORT_TOUR_H

#include "tests/support/host.h"

enum { TOUR_SIMULATIONS = 3, TOUR_NEURONS = 2 };

/* `more` is "" or further top-level keys, each after a comma, as for json_text(). */
const char *tour_config(const char *more);

static inline double tour_x(double gain, int64_t simulation, int64_t tick) {
    return 2 * gain + gain * (double)(simulation + 1) * (double)tick / 2;
}

/* Asserts that the batch stands at this tick, and that cell.x is right for it. */
void assert_tour_state(nb_batch *batch, double gain, int64_t tick);

// clang-format off
typedef enum Stage {
    TOUR_INIT, TOUR_PLAN, TOUR_CONFIGURE, TOUR_FIRST_STEP, TOUR_CONFIGURE_AGAIN, TOUR_SET,
    TOUR_RESET, TOUR_SHORT_STEP, TOUR_SAVE, TOUR_LONG_STEP, TOUR_READ, TOUR_LOAD, TOUR_LAST_STEP,
    TOUR_GET_STATE, TOUR_GET_MEASURE, TOUR_GET_READOUT, TOUR_RIDGE, TOUR_DESCRIBE, TOUR_FINALIZE,
    TOUR_READ_SPIKES, TOUR_COPY, TOUR_STAGES
} Stage;
// clang-format on

/* Enough ticks for a step to go to the batch's own thread, on the CPU and on a GPU. */
enum { TOUR_FIRST_TICKS = 6, TOUR_QUEUED_TICKS = 50000, TOUR_QUEUED_GPU_TICKS = 150000 };

typedef struct Tour {
    const Library *nb;
    const char *options, *config;
    bool solves; /* a readout and a ridge regression; the readout needs barriers on a GPU */
    int64_t long_ticks;

    nb_batch *batch;
    nb_frame *first_frame, *short_frame, *long_frame;
    int64_t checkpoint_size;
    char checkpoint[8 << 10], trouble[1024];
} Tour;

/* On the test's device, unless `extra_options` says otherwise: see test_options(). */
Tour *new_tour(const char *extra_options, bool solves);

/* Gives a call's status, or WRONG_RESULT. A stage that has failed may be taken again. */
enum { WRONG_RESULT = -1 };
nb_status take_stage(Tour *tour, Stage stage);

/* Gives back what the tour holds, after which it may start again. */
void end_tour(Tour *tour);

/* Takes all stages and ends. Returns NULL, or what went wrong. */
const char *take_tour(Tour *tour);

#define ASSERT_TOUR(tour)                                                                          \
    do {                                                                                           \
        const char *trouble = take_tour(tour);                                                     \
        if (trouble)                                                                               \
            ck_abort_msg("%s", trouble);                                                           \
    } while (0)

#endif
