/* Same bits, agreement between devices, and indifference to names, on random networks. */
#include "tests/support/host.h"
#include "tests/support/networks.h"

enum { TICKS = 45, MOST_ARRAYS = 64 };

/* A run's states, measures and records. */
typedef struct Outcome {
    const char *names[MOST_ARRAYS];
    Values values[MOST_ARRAYS];
    int simulation_axis[MOST_ARRAYS]; /* -1 for spikes */
    int count;
} Outcome;

static Values joined(Values first, Values second) {
    Values all = second;
    all.count += first.count;
    all.shape[0] += first.shape[0];
    all.at = NEW_ARRAY(test_arena, double, all.count);
    for (int64_t k = 0; k < all.count; k++)
        all.at[k] = k < first.count ? first.at[k] : second.at[k - first.count];
    return all;
}

static int position_of(const Outcome *outcome, const char *name) {
    int k = 0;
    while (k < outcome->count && !same_text(outcome->names[k], name))
        k++;
    return k;
}

/* The frame's records, or without a frame, the states and measures. */
static void gather(Outcome *outcome, nb_batch *batch, nb_frame *frame) {
    const char *name = NULL;
    json_t *arrays = json_object_get(describe(batch), "arrays"), *array = NULL;
    json_object_foreach (arrays, name, array) {
        const char *kind = json_string_value(json_object_get(array, "kind"));
        if (!strstr(frame ? "record spikes" : "state measure status", kind))
            continue;
        int k = position_of(outcome, name);
        outcome->count += k == outcome->count;
        outcome->names[k] = name;
        outcome->simulation_axis[k] = same_text(kind, "spikes") ? -1 : frame != NULL;
        outcome->values[k] = frame ? joined(outcome->values[k], read_record(batch, frame, name))
                                   : get_values(batch, name);
    }
}

static nb_batch *open_variant(Variant variant, const char *options) {
    nb_batch *batch = open_batch(options ? json_text("%s", options) : NULL);
    configure(batch, random_network(variant));
    return batch;
}

static Outcome run_whole(Variant variant, const char *options) {
    Outcome outcome = {0};
    nb_batch *batch = open_variant(variant, options);
    gather(&outcome, batch, step_frame(batch, TICKS));
    gather(&outcome, batch, NULL);
    close_batch(batch);
    return outcome;
}

static nb_batch *moved_through_checkpoint(nb_batch *batch, Variant variant) {
    int64_t size = 0;
    ASSERT_OK(batch, nb()->save(batch, NULL, 0, &size));
    char *unaligned = NEW_ARRAY(test_arena, char, size + 1) + 1;
    ASSERT_OK(batch, nb()->save(batch, unaligned, size, &size));
    close_batch(batch);
    batch = open_variant(variant, "{'threads': 3}");
    ASSERT_OK(batch, nb()->load(batch, unaligned, size));
    return batch;
}

/* After another run, in uneven steps, on other threads, and with a save and a load. */
static Outcome run_in_pieces(Variant variant) {
    Outcome outcome = {0};
    uint64_t stream = (uint64_t)variant.seed;
    nb_batch *batch = open_variant(variant, "{'threads': 1}");
    ASSERT_OK(batch, nb()->reset(batch, 5));
    step(batch, 7);
    get_values(batch, "count");
    ASSERT_OK(batch, nb()->reset(batch, 0));
    for (int64_t done = 0, steps = 0; done < TICKS; steps++) {
        int64_t ticks = min64(pick(&stream, 10), TICKS - done);
        gather(&outcome, batch, step_frame(batch, ticks));
        done += ticks;
        if (steps == 3)
            batch = moved_through_checkpoint(batch, variant);
    }
    gather(&outcome, batch, NULL);
    close_batch(batch);
    return outcome;
}

static bool is_held(unsigned held, int64_t simulation) {
    return held >> simulation & 1;
}

/* The part of the whole batch's array that belongs to the simulations whose bits are set. */
static Values part_of(Values whole, int axis, unsigned held) {
    Values part = whole;
    int64_t inner = 1;
    for (int64_t d = axis + 1; d < whole.ndim; d++)
        inner *= whole.shape[d];
    part.at = NEW_ARRAY(test_arena, double, whole.count);
    part.count = 0;
    for (int64_t k = 0; k < whole.count; k++)
        if (is_held(held,
                    axis < 0 ? (int64_t)whole.at[k / 3 * 3 + 1] : k / inner % NETWORK_SIMULATIONS))
            part.at[part.count++] = whole.at[k];
    part.shape[max64(axis, 0)] = axis < 0 ? part.count / 3 : __builtin_popcount(held);
    return part;
}

static void assert_part_of(const char *what, const Outcome *got, const Outcome *whole,
                           unsigned held, double tolerance) {
    ck_assert_int_ge(got->count, 7);
    for (int k = 0; k < got->count; k++) {
        int at = position_of(whole, got->names[k]);
        assert_close(formatted(test_arena, "%s, %s", what, got->names[k]), got->values[k],
                     part_of(whole->values[at], whole->simulation_axis[at], held), tolerance,
                     tolerance);
    }
}

static double total_of(const Outcome *outcome, const char *name) {
    Values values = outcome->values[position_of(outcome, name)];
    double total = 0;
    for (int64_t k = 0; k < values.count; k++)
        total += values.at[k];
    return total;
}

static const unsigned ALL = (1U << NETWORK_SIMULATIONS) - 1;

static void same_bits(int seed) {
    Variant variant = {.seed = seed, .is_float64 = seed % 3 == 2};
    Outcome whole = run_whole(variant, NULL), other = run_in_pieces(variant);
    ck_assert(total_of(&whole, "status") == 0 && total_of(&whole, "count") > 0);
    assert_part_of("in pieces", &other, &whole, ALL, 0);

    variant.selection = "'slice': [2, 20]";
    other = run_whole(variant, NULL);
    assert_part_of("slice", &other, &whole, ALL >> 3 << 2, 0);

    variant.selection = "'only': [5, 20]";
    variant.has_few_outputs = true;
    other = run_whole(variant, NULL);
    assert_part_of("only, with fewer outputs", &other, &whole, 1U << 5 | 1U << 20, 0);
}

static void agrees_with_the_plain_cpu(int seed) {
    Variant variant = {.seed = seed, .is_float64 = true};
    Outcome got = run_whole(variant, NULL);
    variant.is_plain = true;
    Outcome plain = run_whole(variant, cpu_options());
    assert_part_of("against the plain CPU", &got, &plain, ALL, 1e-9);
}

/* Sums are added up in the order of the names, so the last bits may differ. */
static void names_do_not_matter(int seed) {
    Variant variant = {.seed = seed, .is_float64 = true, .has_no_draws = true};
    Outcome named = run_whole(variant, NULL);
    for (int k = 0; k < named.count; k++)
        named.names[k] = renamed(named.names[k]);
    variant.is_renamed = true;
    Outcome other = run_whole(variant, NULL);
    assert_part_of("renamed", &other, &named, ALL, 1e-9);
}

__attribute__((constructor)) static void add_seeds(void) {
    add_seeded_test("same_bits", same_bits, 0, 3);
    add_seeded_test("agrees_with_the_plain_cpu", agrees_with_the_plain_cpu, 2, 6);
    add_seeded_test("names_do_not_matter", names_do_not_matter, 0, 2);
}
