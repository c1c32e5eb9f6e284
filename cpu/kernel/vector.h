/* Lane primitives for the CPU's step kernel: a value is a vector across LANES simulations. Each
 * lane's result depends on that lane alone, so a simulation's bits do not depend on its tile. */
#include "cpu/kernel/frame.h"

#include "core/kernel/float64.h"

#define VECTOR(type) type __attribute__((vector_size(LANES * sizeof(type))))
typedef VECTOR(int) i32;
typedef VECTOR(unsigned) u32;
typedef VECTOR(long long) i64;
typedef VECTOR(unsigned long long) u64;
typedef VECTOR(float) f32;
typedef VECTOR(double) f64;
#if FLOAT64
typedef i64 mask;
#else
typedef i32 mask;
#endif

#define CONVERT(type, x) __builtin_convertvector(x, type)
#define MASK(comparison) CONVERT(mask, comparison)
#define LANE(x, index) (x)[index]
#define ALL_LANES (~(mask){0})
#define FOR_LANES(n) for (int n = 0; n < LANES; n++)
#define row_number(row) CONVERT(f64, row)
#define mask_not(m) (~(m))
#define mask_all(condition) ((mask){0} - (int)(condition))
#define mask_any(m) (mask_bits(m) != 0)

/* GCC's names for the few x86 instructions that it does not find by itself. They spare the
 * compiler the reading of immintrin.h, which takes longer than most kernels. */
#if defined(__x86_64__) && !defined(__clang__)
#define X86_BYTES (LANES * (FLOAT64 ? 8 : 4))
#else
#define X86_BYTES 0
#endif

FUNCTION unsigned mask_bits(mask m) {
#if X86_BYTES == 64 && FLOAT64
    return __builtin_ia32_cvtq2mask512(m);
#elif X86_BYTES == 64
    return __builtin_ia32_cvtd2mask512(m);
#elif X86_BYTES == 32 && FLOAT64
    return __builtin_ia32_movmskpd256((f64)m);
#elif X86_BYTES == 32
    return __builtin_ia32_movmskps256((f32)m);
#else
    unsigned bits = 0;
    FOR_LANES(n) bits |= (unsigned)(m[n] & 1) << n;
    return bits;
#endif
}

/* Subtracting zero keeps a negative zero as it is. */
#define BASICS(type, item, whole)                                                                  \
    FUNCTION type type##_all(item x) {                                                             \
        return x - (type){0};                                                                      \
    }                                                                                              \
    FUNCTION type type##_select(mask m, type a, type b) {                                          \
        return (type)((CONVERT(whole, m) & (whole)a) | (~CONVERT(whole, m) & (whole)b));           \
    }                                                                                              \
    SUBROUTINE type type##_load(const item *array, i64 at, mask m) {                               \
        type x = {0};                                                                              \
        FOR_BITS(n, mask_bits(m)) x = type##_select(lane_mask(n), type##_all(array[at[n]]), x);    \
        return x;                                                                                  \
    }                                                                                              \
    FUNCTION type type##_at(const item *items) {                                                   \
        type x;                                                                                    \
        __builtin_memcpy(&x, items, sizeof x);                                                     \
        return x;                                                                                  \
    }                                                                                              \
    FUNCTION void type##_put(item *items, type x) {                                                \
        __builtin_memcpy(items, &x, sizeof x);                                                     \
    }                                                                                              \
    /* Each lane's own item of an array of vectors. */                                             \
    FUNCTION type type##_pick(const type *vectors, i32 index) {                                    \
        type x;                                                                                    \
        FOR_LANES(n) x[n] = vectors[index[n]][n];                                                  \
        return x;                                                                                  \
    }                                                                                              \
    SUBROUTINE void type##_add_to(item *array, i64 at, type x, mask m) {                           \
        FOR_BITS(n, mask_bits(m)) array[at[n]] += x[n];                                            \
    }                                                                                              \
    SUBROUTINE void type##_store(item *array, i64 at, type x, mask m) {                            \
        FOR_BITS(n, mask_bits(m)) array[at[n]] = x[n];                                             \
    }

FUNCTION mask lane_numbers(void) {
    mask numbers;
    UNROLL_ROUNDS FOR_LANES(n) numbers[n] = n;
    return numbers;
}

FUNCTION mask lane_mask(int n) {
    return lane_numbers() == n;
}

BASICS(i32, int, i32)
BASICS(f32, float, i32)
BASICS(f64, double, i64)

FUNCTION mask mask_select(mask m, mask a, mask b) {
    return (m & a) | (~m & b);
}

FUNCTION i32 i32_larger(i32 a, i32 b) {
    return i32_select(MASK(a < b), b, a);
}

SUBROUTINE void i32_or_into(int *array, i64 at, i32 x, mask m) {
    FOR_BITS(n, mask_bits(m)) or_into(array, at[n], x[n]);
}

FUNCTION void i32_set_bit(int *array, i64 at, i32 one, mask m) {
    i32_or_into(array, at >> 5, (i32)((u32)one << CONVERT(u32, at & 31)), m);
}

FUNCTION mask mask_of(unsigned bits) {
    return (((mask){0} + 1) << lane_numbers() & (int)bits) != 0;
}

/* Without a branch: the list's next place is always written, and kept only after a spike. */
#define NOTE_FIRED(fired, slot, who)                                                               \
    (fired.list[fired##_count] = slot, fired##_count += (fired.bits[slot] = mask_bits(who)) != 0)

/* Goes through the distinct rows of the active lanes, so that those which share one act as one. */
#define FOR_ROWS(row, same, rows, active)                                                          \
    for (long long left = mask_bits(active), row = 0, same = 0;                                    \
         left && (row = (rows)[lowest_bit(left)],                                                  \
                 same = left & mask_bits(MASK((rows) == (__typeof__((rows)[0]))row)));             \
         left &= ~same)

FUNCTION mask i32_bit(i32 word, i32 index) {
    return MASK(((u32)word >> (u32)(index & 31) & 1) != 0);
}

/* The bits that are set in any lane. */
FUNCTION unsigned any_bits(i32 word) {
    unsigned bits = 0;
    FOR_BITS(n, mask_bits(MASK(word != 0))) bits |= (unsigned)word[n];
    return bits;
}

FUNCTION i32 spike_bit(mask fired, int shift) {
    return CONVERT(i32, fired) & (int)(1U << shift);
}

/* Even and odd lanes apart, as the hardware multiplies them. */
FUNCTION u32 multiply_wide(u32 a, unsigned b, u32 *low) {
    typedef unsigned long long pairs __attribute__((vector_size(sizeof(u32))));
#if X86_BYTES == 64 && !FLOAT64
    typedef long long signed_pairs __attribute__((vector_size(sizeof(u32))));
#define LOW_PRODUCTS(x)                                                                            \
    (pairs) __builtin_ia32_pmuludq512_mask((i32)(x), i32_all(b), (signed_pairs){0}, -1)
#elif X86_BYTES == (FLOAT64 ? 64 : 32)
#define LOW_PRODUCTS(x) (pairs) __builtin_ia32_pmuludq256((i32)(x), i32_all(b))
#else
#define LOW_PRODUCTS(x) (((x)&0xFFFFFFFFU) * b)
#endif
    const pairs even = LOW_PRODUCTS((pairs)a), odd = LOW_PRODUCTS((pairs)a >> 32);
    *low = (u32)((even & 0xFFFFFFFFU) | odd << 32);
    return (u32)(even >> 32 | (odd & 0xFFFFFFFF00000000ULL));
}

#if ORDER_SLOT < 0
#define OWN_SIMULATIONS                                                                            \
    const long long left = launch.held - block * LANES;                                            \
    const int last = left < LANES ? (int)left - 1 : LANES - 1;                                     \
    const mask live = lane_numbers() <= last;                                                      \
    const i64 own =                                                                                \
        block * LANES + CONVERT(i64, mask_select(live, lane_numbers(), (mask){0} + last))
#else
#define OWN_SIMULATIONS                                                                            \
    i32 ordered;                                                                                   \
    FOR_LANES(n) ordered[n] = ORDER_ENTRY(block * LANES + n);                                      \
    const mask live = MASK(ordered >= 0);                                                          \
    const i64 own = CONVERT(i64, i32_select(live, ordered, ~ordered))
#endif

#define STEP_FRAME                                                                                 \
    const Launch launch = *(const Launch *)arguments;                                              \
    const int lane = 0;                                                                            \
    OWN_SIMULATIONS

#include "cpu/kernel/vector_math.h"
