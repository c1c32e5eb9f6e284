/* A matrix times vectors. The matrix comes in panels of 32 targets, each with a row for every
 * source. As many sums as the registers hold are kept there while the sources go by. */
#if FLOAT64
typedef double weight;
#else
typedef float weight;
#endif

#define PADDED(count, multiple) (((count) + (multiple)-1) / (multiple) * (multiple))

#if LANES == 1
enum { TOGETHER = 32 }; /* which the compiler makes vectors of */
#elif defined(__AVX512F__) || defined(__aarch64__)
enum { TOGETHER = 16 };
#else
enum { TOGETHER = 8 };
#endif

FUNCTION void multiply_stripe(const weight *stripe, int sources, const real *inputs,
                              real *outputs) {
    real sums[TOGETHER] = {0};
    for (int source = 0; source < sources; source++) {
        const real x = inputs[source];
        _Pragma("GCC unroll 32") for (int n = 0; n < TOGETHER; n++) sums[n] =
            REAL(fma)(REAL(all)(stripe[32 * source + n]), x, sums[n]);
    }
    _Pragma("GCC unroll 32") for (int n = 0; n < TOGETHER; n++) outputs[n] = sums[n];
}

SUBROUTINE void multiply_matrix(const weight *weights, int sources, int targets, int vectors,
                                const real *inputs, real *outputs) {
    for (int target = 0; target < targets; target += TOGETHER)
        for (int v = 0; v < vectors; v++)
            multiply_stripe(weights + target / 32 * 32L * PADDED(sources, 16) + target % 32,
                            sources, inputs + v * PADDED(sources, 16),
                            outputs + v * PADDED(targets, 32) + target);
}
