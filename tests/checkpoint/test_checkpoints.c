/* Checkpoints between devices and between releases. format_1.bin must never be made anew. */
#include "tests/support/host.h"
#include "tests/support/networks.h"

#include <sys/stat.h>

enum { SAVED_TICK = 40, LATER_TICKS = 50, RUN = 3 };

static nb_batch *open_network(const char *options) {
    nb_batch *batch = open_batch(options);
    configure(batch, file_text(source_path("tests/checkpoint/network.json")));
    return batch;
}

static nb_batch *run_to_saved_tick(const char *options) {
    nb_batch *batch = open_network(options);
    ASSERT_OK(batch, nb()->reset(batch, RUN));
    set_values(batch, "gain", values_of("1.25"));
    step(batch, SAVED_TICK);
    return batch;
}

static void assert_same_arrays(nb_batch *loaded, nb_batch *unbroken) {
    const char *name = NULL;
    json_t *arrays = json_object_get(describe(unbroken), "arrays"), *array = NULL;
    ck_assert_uint_ge(json_object_size(arrays), 29);
    json_object_foreach (arrays, name, array)
        assert_close(name, get_values(loaded, name), get_values(unbroken, name), 1e-9, 1e-9);
}

/* And after a reset, which shows that the parameter that was set came along. */
static void assert_goes_on_alike(nb_batch *loaded) {
    nb_batch *both[] = {loaded, run_to_saved_tick(NULL)};
    for (int k = 0; k < COUNT_OF(both); k++)
        step(both[k], LATER_TICKS);
    assert_same_arrays(both[0], both[1]);
    for (int k = 0; k < COUNT_OF(both); k++) {
        ASSERT_OK(both[k], nb()->reset(both[k], 1));
        step(both[k], LATER_TICKS);
    }
    assert_same_arrays(both[0], both[1]);
}

TEST(a_checkpoint_of_format_1_goes_on_as_an_unbroken_run) {
    const char *path = source_path("tests/checkpoint/format_1.bin");
    struct stat file;
    ck_assert_int_eq(stat(path, &file), 0);
    nb_batch *batch = open_network(NULL);
    ASSERT_OK(batch, nb()->load(batch, file_text(path), file.st_size));
    ck_assert_int_eq(json_integer_value(json_object_get(describe(batch), "tick")), SAVED_TICK);
    ck_assert_int_eq(json_integer_value(json_object_get(describe(batch), "run")), RUN);
    assert_goes_on_alike(batch);
}

/* The fixture came from the CPU. This is the other way. */
TEST(a_checkpoint_moves_to_the_cpu) {
    nb_batch *saver = run_to_saved_tick(NULL), *loader = open_network(cpu_options());
    int64_t size = 0;
    ASSERT_OK(saver, nb()->save(saver, NULL, 0, &size));
    char *checkpoint = NEW_ARRAY(test_arena, char, size);
    ASSERT_OK(saver, nb()->save(saver, checkpoint, size, &size));
    ASSERT_OK(loader, nb()->load(loader, checkpoint, size));
    assert_goes_on_alike(loader);
}
