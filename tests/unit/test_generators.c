/* The kernels' random generators against their published check values. */
#include "tests/support/test.h"

#define FLOAT64 1
#define LANES 1
#include "cpu/kernel/scalar.h"

#include "core/kernel/draws.h"
#include "core/kernel/ranlux.h"

TEST(philox_gives_the_published_blocks) {
    u32 zeros[4] = {0}, ones[4] = {~0U, ~0U, ~0U, ~0U};
    philox(zeros, 0, 0);
    philox(ones, ~0U, ~0U);
    ck_assert_mem_eq(zeros, ((u32[]){0x6627e8d5, 0xe169c58d, 0xbc57ac4c, 0x9b00dbd8}), 16);
    ck_assert_mem_eq(ones, ((u32[]){0x408f276d, 0x41c83b0e, 0xa20bc7c6, 0x6d5451fd}), 16);
}

TEST(every_bit_of_the_stream_element_and_tick_selects_another_block) {
    enum { STREAM_BITS = 40, ELEMENT_BITS = 24, TICK_BITS = 56 };
    enum { BITS = STREAM_BITS + ELEMENT_BITS + TICK_BITS };
    u32 blocks[BITS + 1][4];
    for (int bit = 0; bit <= BITS; bit++) {
        int element = bit - STREAM_BITS, tick = element - ELEMENT_BITS;
        random_block(blocks[bit], 0, element < 0 ? ldexp(1, bit) : 0,
                     element >= 0 && tick < 0 ? 1 << element : 0,
                     tick >= 0 && tick < TICK_BITS ? 4LL << tick : 0);
        for (int earlier = 0; earlier < bit; earlier++)
            ck_assert_mem_ne(blocks[bit], blocks[earlier], sizeof blocks[bit]);
    }
}

/* GSL's ranlux389 from the seed 314159265. It fills the lags, newest first, from L'Ecuyer's
 * congruential generator, and then gives the 24 numbers that follow them. */
TEST(ranlux_gives_the_published_ten_thousandth_number) {
    int stream[RANLUX_LAGS + 2] = {0};
    int64_t seed = 314159265;
    for (int n = RANLUX_LAGS - 1; n >= 0; n--) {
        seed = seed * 40014 % 2147483563;
        stream[n] = (int)(seed % (1 << 24));
    }
    for (int n = 0; n < RANLUX_LAGS; n++)
        ranlux_step(stream, n, &stream[RANLUX_LAGS]);
    for (int n = 1; n < 10000; n++)
        ranlux_next(stream, 1);
    ck_assert_uint_eq(ranlux_next(stream, 1), 165942);
}
