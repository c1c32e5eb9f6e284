/* What a training cycle and a configuration cost, by counting. */
#include "tests/support/host.h"

#include <malloc.h>
#include <math.h>

enum { UNITS = 8, WEIGHTS = UNITS * UNITS };

static const char *network(int64_t simulations) {
    return json_text(
        "{'version': 1, 'dt': 1, 'method': 'euler', 'parameters': {'gain': 1, 'twice': '2 * gain'},"
        "'inputs': {'series': {'shape': [10000]}},"
        "'populations': {'unit': {'size': 8, 'state': {'x': 'cos(i)'}, 'receives': ['sum'],"
        "'equations': ['dx/dt = (twice * sum + series - x) / 10']}},"
        "'projections': {'syn': {'from': 'unit', 'to': 'unit',"
        "'parameters': {'w': {'value': 0, 'per': 'simulation'}},"
        "'equations': ['post.sum += w * tanh(pre.x)']}},"
        "'batch': [{'axis': 'candidate', 'count': %lld}], 'record': {'x': {'of': 'unit.x'}},"
        "'measure': {'loss': {'of': 'unit.x^2', 'across': 'mean', 'stat': 'mean'}}}",
        (long long)simulations);
}

static int64_t figure(const json_t *description, const char *section, const char *name) {
    return json_integer_value(json_object_get(json_object_get(description, section), name));
}

static void run_cycle(nb_batch *batch, Values weights, bool records) {
    nb_frame *frame = NULL;
    ASSERT_OK(batch, nb()->reset(batch, 0));
    set_values(batch, "syn.w", weights);
    set_values(batch, "gain", values_of("0.5"));
    set_values(batch, "unit.x", values_of("[[1, 2, 3, 4, 5, 6, 7, 8]]"));
    ASSERT_OK(batch, nb()->step(batch, 10, records ? &frame : NULL));
    get_values(batch, "loss");
    nb()->release(frame);
}

TEST_EACH(a_warm_cycle_compiles_and_allocates_nothing_and_moves_only_what_is_named, 2) {
    enum { SIMULATIONS = 20, CYCLES = 5 };
    nb_batch *batch = open_configured(network(SIMULATIONS));
    Values weights = get_values(batch, "syn.w");
    run_cycle(batch, weights, _i);
    const json_t *before = describe(batch);
    for (int k = 0; k < CYCLES; k++)
        run_cycle(batch, weights, _i);
    const json_t *after = describe(batch);
#define GROWTH(name) (figure(after, "counters", name) - figure(before, "counters", name))
    ck_assert_int_eq(GROWTH("compilations") + GROWTH("cache_hits"), 0);
    ck_assert_int_eq(GROWTH("allocations"), 0);
    ck_assert_int_eq(GROWTH("bytes_in"),
                     CYCLES * (SIMULATIONS * WEIGHTS + 1 + UNITS) * sizeof(double));
    ck_assert_int_le(GROWTH("launches"), CYCLES * 5);
    if (!_i)
        ck_assert_int_eq(GROWTH("bytes_out"), CYCLES * SIMULATIONS * sizeof(double));
}

/* A new batch's limit is 90% of what is free. */
static double bytes_in_use(void) {
    if (!on_gpu())
        return (double)(mallinfo2().uordblks + mallinfo2().hblkhd);
    nb_batch *probe = open_batch(NULL);
    double limit = (double)figure(describe(probe), "memory", "limit");
    close_batch(probe);
    return -limit / 0.9;
}

static double used_over_planned(void) {
    nb_batch *batch = open_configured(network(1));
    const char *config = network(on_gpu() ? 1000000 : 50000), *plan = NULL;
    ASSERT_OK(batch, nb()->plan(batch, config, &plan));
    double planned = (double)figure(parse_json(plan), "memory", "device_bytes");
    double before = bytes_in_use();
    configure(batch, config);
    step(batch, 1);
    get_values(batch, "status");
    double used = bytes_in_use() - before;
    close_batch(batch);
    return (used - (on_gpu() ? 0 : sizeof(double) * 50000.0)) / planned;
}

/* Other programs may allocate on the GPU meanwhile. */
TEST(the_plan_is_within_a_tenth_of_what_is_used) {
    double ratio = used_over_planned();
    for (int k = 0; on_gpu() && k < 5 && fabs(ratio - 1) > 0.1; k++)
        ratio = used_over_planned();
    ck_assert_double_eq_tol(ratio, 1, 0.1);
}

TEST(a_refusal_names_the_largest_array_and_as_many_simulations_as_do_fit) {
    nb_batch *batch = open_batch(json_text("{'memory_limit': 1000000}"));
    const char *plan = NULL;
    ASSERT_OK(batch, nb()->plan(batch, network(100000), &plan));
    int64_t fit = figure(parse_json(plan), "memory", "simulations_that_fit");
    ASSERT_REFUSED(batch, nb()->configure(batch, network(100000)), NB_NO_MEMORY, "are 'syn.w'");
    ASSERT_CONTAINS(nb()->error(batch),
                    formatted(test_arena, " %lld simulations would fit", (long long)fit));
    ASSERT_REFUSED(batch, nb()->configure(batch, network(fit * 11 / 10)), NB_NO_MEMORY, "limit");
    configure(batch, network(fit));
}
