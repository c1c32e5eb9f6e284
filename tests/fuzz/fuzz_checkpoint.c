/* libFuzzer's target for checkpoints. An input is a list of edits to a sound one. Its size and its
 * checksum are then mended, so that the damage reaches what lies behind them. */
#include "core/base/crc.h"
#include "tests/fuzz/fuzz.h"

enum { SIZE_OFFSET = 16, CUT = 0xFFFF };

/* Writes the bytes at the offset; at CUT, drops as many from the end as the first says. */
typedef struct Edit {
    uint16_t offset;
    uint8_t bytes[2];
} Edit;

typedef struct Checkpoint {
    uint8_t *bytes;
    int64_t size;
} Checkpoint;

static Checkpoint saved(void) {
    Checkpoint checkpoint = {0};
    REQUIRE(nb_save(trial_batch(), NULL, 0, &checkpoint.size) == NB_OK);
    checkpoint.bytes = malloc((size_t)checkpoint.size);
    REQUIRE(nb_save(trial_batch(), checkpoint.bytes, checkpoint.size, &checkpoint.size) == NB_OK);
    return checkpoint;
}

static Checkpoint sound_checkpoint(void) {
    static Checkpoint sound;
    if (!sound.bytes) {
        char *config = json_dumps(everything(), 0);
        REQUIRE(nb_configure(trial_batch(), config) == NB_OK);
        free(config);
        run_briefly();
        sound = saved();
    }
    return sound;
}

/* In an allocation of its own size, so that a read past the end is caught. */
static Checkpoint edited(Checkpoint sound, const uint8_t *edits, size_t count) {
    uint8_t *bytes = memcpy(malloc((size_t)sound.size), sound.bytes, (size_t)sound.size);
    int64_t size = sound.size;
    for (Edit edit; count >= sizeof edit; count -= sizeof edit) {
        memcpy(&edit, edits + count - sizeof edit, sizeof edit);
        if (edit.offset == CUT)
            size = max64(size - edit.bytes[0], SIZE_OFFSET + sizeof size);
        else
            memcpy(bytes + edit.offset % (size - 1), edit.bytes, sizeof edit.bytes);
    }
    memcpy(bytes + SIZE_OFFSET, &size, sizeof size);
    uint32_t checksum = crc32_of(bytes, (size_t)size - sizeof checksum);
    memcpy(bytes + size - sizeof checksum, &checksum, sizeof checksum);
    return (Checkpoint){realloc(bytes, (size_t)size), size};
}

int fuzz_checkpoint(const uint8_t *bytes, size_t count) {
    Checkpoint sound = sound_checkpoint(), damaged = edited(sound, bytes, count);
    REQUIRE(nb_load(trial_batch(), sound.bytes, sound.size) == NB_OK);
    nb_status status = nb_load(trial_batch(), damaged.bytes, damaged.size);
    free(damaged.bytes);
    if (status == NB_OK) {
        accepted_inputs++;
        run_briefly();
        return 0;
    }
    REQUIRE(status == NB_INVALID || status == NB_WRONG_VERSION);
    Checkpoint after = saved();
    REQUIRE(memcmp(after.bytes, sound.bytes, (size_t)sound.size) == 0);
    free(after.bytes);
    return 0;
}
