/* Lane primitives for the CPU's value kernel, which works on one item at a time. */
#include "cpu/kernel/frame.h"

#include "core/kernel/scalar.h"

#define f32_exp2 exp2f
#define f32_log2 log2f
#define f32_quick_sqrt sqrtf
#define f32_quick_sin sinf
#define f32_quick_cos cosf
#define f32_reciprocal(x) (1 / (x))
#define f32_min(a, b) ((float)double_min(a, b))
#define f32_max(a, b) ((float)double_max(a, b))

typedef union Word {
    f32 real;
    u32 bits;
} Word;
#define f32_bits(x) ((Word){.real = (x)}.bits)
#define f32_from_bits(x) ((Word){.bits = (x)}.real)

FUNCTION u32 multiply_wide(u32 a, unsigned b, u32 *low) {
    *low = a * b;
    return (u32)((u64)a * b >> 32);
}

#define VALUE_FRAME const Launch launch = *(const Launch *)arguments

/* Each block takes an equal stretch. */
#define FOR_ITEMS(at, count)                                                                       \
    for (long long share = ((count) + blocks - 1) / blocks, at = block * share,                    \
                   stop = at + share < (count) ? at + share : (count);                             \
         at < stop; at++)
