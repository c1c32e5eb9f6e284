/* Lane primitives for the CPU's kernels that work on one item at a time: the value kernel, and a
 * step kernel that runs one simulation. They have no branches, so that loops can become vectors. */
#include "cpu/kernel/frame.h"

#include "core/kernel/scalar.h"

#include <string.h>

#define f32_quick_sqrt sqrtf
#define f32_quick_sin f32_sin
#define f32_quick_cos f32_cos
#define f32_reciprocal(x) (1 / (x))

/* A NaN passes through. */
FUNCTION f32 f32_min(f32 a, f32 b) {
    return (a < b) | (a != a) ? a : b;
}

FUNCTION f32 f32_max(f32 a, f32 b) {
    return (a > b) | (a != a) ? a : b;
}

typedef union Word {
    f32 real;
    u32 bits;
} Word;
#define f32_bits(x) ((Word){.real = (x)}.bits)
#define f32_from_bits(x) ((Word){.bits = (x)}.real)

#include "cpu/kernel/exp2.h"

/* A call of the C library would keep a loop over neurons scalar. */
#if IS_STEP && FLOAT64
typedef union LongWord {
    f64 real;
    u64 bits;
} LongWord;
#define f64_bits(x) ((LongWord){.real = (x)}.bits)
#define f64_from_bits(x) ((LongWord){.bits = (x)}.real)
#define f64_select(m, a, b) ((m) ? (a) : (b))

#include "cpu/kernel/exp64.h"

#undef double_exp
#undef double_expm1
#define double_exp f64_exp
#define double_expm1 f64_expm1
#define double_exprel f64_exprel
#define double_bernoulli f64_bernoulli
#define double_sigmoid f64_sigmoid
#endif

FUNCTION u32 multiply_wide(u32 a, unsigned b, u32 *low) {
    *low = a * b;
    return (u32)((u64)a * b >> 32);
}

#define add_to(array, index, amount) ((array)[index] += (amount))

/* Visits the indices of the flags that are set. */
#define FOR_FLAGS(index, flags, count)                                                             \
    for (long index = 0, found; (found = (long)memchr(flags + index, true, count - index)) &&      \
                                (index = (const bool *)found - flags, true);                       \
         index++)

#define STEP_FRAME                                                                                 \
    const Launch launch = *(const Launch *)arguments;                                              \
    const int lane = 0;                                                                            \
    const bool live = true;                                                                        \
    const long long own = ORDER_SLOT < 0 ? block : ORDER_ENTRY(block)

#define VALUE_FRAME const Launch launch = *(const Launch *)arguments

/* Each block takes an equal stretch. */
#define FOR_ITEMS(at, count)                                                                       \
    for (long long share = ((count) + blocks - 1) / blocks, at = block * share,                    \
                   stop = at + share < (count) ? at + share : (count);                             \
         at < stop; at++)
