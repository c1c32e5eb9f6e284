#include "tests/support/tour.h"

#include <math.h>
#include <stdio.h>

enum { GAIN = 2, SHORT_TICKS = 10, CELLS = TOUR_SIMULATIONS * TOUR_NEURONS };

/* A team of one, because the stand-in driver has no barriers. */
const char *tour_config(const char *more) {
    return json_text(
        "{'version': 1, 'dt': 0.5, 'method': 'euler', 'compiler': {'team': 1},"
        " 'parameters': {'gain': 1, 'twice': '2 * gain'},"
        " 'inputs': {'ramp': {'after': 'zero',"
        "   'values': [0, 1, 2, 3, 0, 1, 2, 3, 0, 1, 2, 3, 0, 1, 2, 3, 0, 1, 2, 3]}},"
        " 'populations': {'cell': {'size': 2, 'parameters': {'rate': 1},"
        "   'state': {'x': 'twice', 'age': 0, 'hits': 0, 'seen': 0,"
        "             'walk': {'value': 'uniform(0, 1)', 'per': 'simulation'}},"
        "   'equations': ['dx/dt = gain * rate', 'dwalk/dt = xi'],"
        "   'on_tick': ['age += 1', 'seen = ramp[age, 0]'],"
        "   'spike': {'when': 'age >= 4 + i', 'reset': ['age = 0']}}},"
        " 'projections': {'syn': {'from': 'cell', 'to': 'cell', 'delay': 1, 'state': {'w': 1},"
        "                         'on_pre': ['post.hits += w']}},"
        " 'batch': [{'axis': 'speed', 'set': {'cell.rate': [1, 2, 3]}}],"
        " 'record': {'x': {'of': 'cell.x', 'to': 2048}, 'raster': {'spikes': 'cell', 'to': 2048}},"
        " 'measure': {'count': {'spikes': 'cell', 'stat': 'count'}}%s}",
        more);
}

void assert_tour_state(nb_batch *batch, double gain, int64_t tick) {
    Values x = get_values(batch, "cell.x");
    ck_assert_int_eq(json_integer_value(json_object_get(describe(batch), "tick")), tick);
    for (int64_t k = 0; k < x.count; k++)
        ck_assert_double_eq(x.at[k], tour_x(gain, k / TOUR_NEURONS, tick));
}

Tour *new_tour(const char *extra_options, bool solves) {
    /* Neuron 0's age is the ramp itself. */
    static const char readout[] = ", 'readouts': {'fit': {'of': 'cell.age', 'target': 'ramp',"
                                  " 'lambda': [1e-9], 'train': [0, 10]}}";
    Tour *tour = NEW(test_arena, Tour);
    *tour = (Tour){nb(), test_options(extra_options), tour_config(solves ? readout : ""), solves,
                   .long_ticks = TOUR_QUEUED_TICKS};
    if (strstr(tour->options, "\"cuda"))
        tour->long_ticks = TOUR_QUEUED_GPU_TICKS;
    return tour;
}

static nb_status judged(nb_status status, bool is_right) {
    return status || is_right ? status : WRONG_RESULT;
}

static nb_status get_state(const Tour *tour) {
    double x[CELLS] = {0};
    nb_status status = tour->nb->get(tour->batch, "cell.x",
                                     &(nb_array){x, NB_FLOAT64, NB_HOST, 2, {TOUR_SIMULATIONS, 2}});
    for (int k = 0; k < CELLS; k++)
        status = judged(status, x[k] == tour_x(GAIN, k / 2, 2 * SHORT_TICKS));
    return status;
}

static nb_status get_measure(const Tour *tour) {
    int32_t count[CELLS] = {0};
    nb_status status = tour->nb->get(
        tour->batch, "count", &(nb_array){count, NB_INT32, NB_HOST, 2, {TOUR_SIMULATIONS, 2}});
    for (int k = 0; k < CELLS; k++)
        status = judged(status, count[k] == 2 * SHORT_TICKS / (4 + k % 2));
    return status;
}

static nb_status get_readout(const Tour *tour) {
    double weights[TOUR_SIMULATIONS * 3] = {0};
    nb_status status =
        tour->nb->get(tour->batch, "fit.weights",
                      &(nb_array){weights, NB_FLOAT64, NB_HOST, 4, {TOUR_SIMULATIONS, 1, 3, 1}});
    for (int k = 0; k < COUNT_OF(weights); k++)
        status = judged(status, fabs(weights[k] - (k % 3 == 0)) < 1e-6);
    return status;
}

static nb_status solve_ridge(const Tour *tour) {
    double x[] = {1, 2}, y[] = {3, 6}, weight = 0;
    nb_status status = tour->nb->ridge(tour->batch, &(nb_array){x, NB_FLOAT64, NB_HOST, 2, {2, 1}},
                                       &(nb_array){y, NB_FLOAT64, NB_HOST, 2, {2, 1}}, 1,
                                       &(nb_array){&weight, NB_FLOAT64, NB_HOST, 2, {1, 1}}, NULL);
    return judged(status, fabs(weight - 15.0 / 6) < 1e-12);
}

static nb_status read_samples(const Tour *tour) {
    nb_array view;
    nb_status status = tour->nb->read(tour->batch, tour->long_frame, "x", &view);
    status = judged(status, view.shape[0] == min64(tour->long_ticks, 4096 - SHORT_TICKS));
    for (int64_t k = 0; !status && k < view.shape[0] * CELLS; k++)
        status = judged(status, ((const float *)view.data)[k] ==
                                    tour_x(GAIN, k % CELLS / 2, SHORT_TICKS + k / CELLS));
    return status;
}

static nb_status read_spikes(const Tour *tour) {
    static const int64_t rows[][3] = {{3, 0, 0}, {3, 1, 0}, {3, 2, 0},
                                      {4, 0, 1}, {4, 1, 1}, {4, 2, 1}};
    nb_array view;
    nb_status status = tour->nb->read(NULL, tour->first_frame, "raster", &view);
    return judged(status, view.shape[0] == COUNT_OF(rows) && !memcmp(view.data, rows, sizeof rows));
}

static nb_status copy_samples(const Tour *tour) {
    double x[SHORT_TICKS * CELLS] = {0};
    nb_status status =
        tour->nb->copy(NULL, tour->short_frame, "x",
                       &(nb_array){x, NB_FLOAT64, NB_HOST, 3, {SHORT_TICKS, TOUR_SIMULATIONS, 2}});
    for (int k = 0; k < COUNT_OF(x); k++)
        status = judged(status, x[k] == tour_x(GAIN, k % CELLS / 2, k / CELLS));
    return status;
}

static nb_status describe_with(const Tour *tour, const char *config, const char *words) {
    const char *text = NULL;
    nb_status status = config ? tour->nb->plan(tour->batch, config, &text)
                              : tour->nb->describe(tour->batch, &text);
    if (status && text)
        return WRONG_RESULT;
    return judged(status, text && strstr(text, words) && strstr(text, "\"dt\": 0.5,"));
}

static nb_status finalize(Tour *tour) {
    tour->nb->finalize(tour->batch);
    tour->batch = NULL;
    return NB_OK;
}

nb_status take_stage(Tour *tour, Stage stage) {
    const Library *nb = tour->nb;
    nb_batch *batch = tour->batch;
    switch (stage) {
    case TOUR_INIT: return finalize(tour), nb->init(NB_ABI, tour->options, &tour->batch);
    case TOUR_PLAN: return describe_with(tour, tour->config, "\"simulations\": 3,");
    case TOUR_CONFIGURE:
    case TOUR_CONFIGURE_AGAIN: return nb->configure(batch, tour->config);
    case TOUR_FIRST_STEP: return nb->step(batch, TOUR_FIRST_TICKS, &tour->first_frame);
    case TOUR_SET:
        return nb->set(batch, "gain", &(nb_array){&(int32_t){GAIN}, NB_INT32, NB_HOST, 0, {0}});
    case TOUR_RESET: return nb->reset(batch, 1);
    case TOUR_SHORT_STEP: return nb->step(batch, SHORT_TICKS, &tour->short_frame);
    case TOUR_SAVE:
        return nb->save(batch, tour->checkpoint, sizeof tour->checkpoint, &tour->checkpoint_size);
    case TOUR_LONG_STEP: return nb->step(batch, tour->long_ticks, &tour->long_frame);
    case TOUR_READ: return read_samples(tour);
    case TOUR_LOAD: return nb->load(batch, tour->checkpoint, tour->checkpoint_size);
    case TOUR_LAST_STEP: return nb->step(batch, SHORT_TICKS, NULL);
    case TOUR_GET_STATE: return get_state(tour);
    case TOUR_GET_MEASURE: return get_measure(tour);
    case TOUR_GET_READOUT: return tour->solves ? get_readout(tour) : NB_OK;
    case TOUR_RIDGE: return tour->solves ? solve_ridge(tour) : NB_OK;
    case TOUR_DESCRIBE: return describe_with(tour, NULL, "\"tick\": 20,");
    case TOUR_FINALIZE: return finalize(tour);
    case TOUR_READ_SPIKES: return read_spikes(tour);
    default: return copy_samples(tour);
    }
}

void end_tour(Tour *tour) {
    tour->nb->release(tour->long_frame);
    finalize(tour);
    tour->nb->release(tour->first_frame);
    tour->nb->release(tour->short_frame);
    tour->first_frame = tour->short_frame = tour->long_frame = NULL;
}

const char *take_tour(Tour *tour) {
    nb_status status = NB_OK;
    for (Stage stage = 0; stage < TOUR_STAGES && !status; stage++) {
        status = take_stage(tour, stage);
        if (status)
            snprintf(tour->trouble, sizeof tour->trouble, "stage %d gave %d: %s", stage, status,
                     status == WRONG_RESULT ? "a wrong result" : tour->nb->error(tour->batch));
    }
    end_tour(tour);
    return status ? tour->trouble : NULL;
}
