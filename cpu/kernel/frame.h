/* What the CPU's kernels have in common. A team is one lane. */
#include <math.h>
#include <stdbool.h>

#define FUNCTION static inline __attribute__((always_inline))
#define SUBROUTINE static __attribute__((noinline, unused))
#define UNROLL
#define UNROLL_ROUNDS _Pragma("GCC unroll 24")
#define UNROLL_LOADS
#define NO_UNROLL
#define RARELY(condition) __builtin_expect(condition, 0)
#define CONSTANT(item) (item)
#define ENDLESS __builtin_inf()
#define NOT_A_NUMBER __builtin_nan("")
#define PICK4(four, apart, tick) (four)[((tick)&3) * (apart)]
#define to_float(x) ((float)(x))
#define to_double(x) ((double)(x))
#define TEAM_SUM(type, part) (part)
#define team_barrier()
#define tile_barrier()
#define global(array) (array)
#define lowest_bit(word) __builtin_ctz(word)

/* Neighbouring blocks may share a word. */
#define or_into(array, index, bits) __atomic_fetch_or((array) + (index), bits, __ATOMIC_RELAXED)

#define KERNEL                                                                                     \
    void nb_kernel(const void *arguments, void *const *nb_arrays, long long block, long long blocks)
