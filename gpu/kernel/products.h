/* A matrix times the vectors of all the block's simulations, which reads each weight once.
 *
 * The matrix comes in panels of 32 targets, in squares of four sources and four targets. A column
 * is one vector of one simulation, and its result depends on no other column. A warp takes one
 * panel and a group of columns at a time. */
#define TILE (THREADS / TEAM)
#define TEAM_ITEMS (TEAM_BYTES / (int)sizeof(real))
#define PADDED(count, multiple) (((count) + (multiple)-1) / (multiple) * (multiple))

typedef struct __align__(16) Four {
    real item[4];
}
Four;

typedef struct Product {
    int sources, targets, columns;
    const real *inputs; /* the first team's, as are the outputs */
    real *outputs;
} Product;

/* Those past the last column repeat it. */
FUNCTION const real *column_inputs(Product p, int column) {
    column = column < p.columns ? column : p.columns - 1;
    return p.inputs + column % TILE * TEAM_ITEMS + column / TILE * PADDED(p.sources, 16);
}

FUNCTION real *column_outputs(Product p, int column) {
    return p.outputs + column % TILE * TEAM_ITEMS + column / TILE * PADDED(p.targets, 32);
}

#if __CUDA_ARCH__ >= 800
#define HAS_TENSOR_CORES 1
FUNCTION void multiply_fragments(float *c, const float *a, const float *b) {
    asm("mma.sync.aligned.m16n8k8.row.col.f32.tf32.tf32.f32 {%0, %1, %2, %3}, {%4, %5, %6, %7}, "
        "{%8, %9}, {%0, %1, %2, %3};"
        : "+f"(c[0]), "+f"(c[1]), "+f"(c[2]), "+f"(c[3])
        : "r"(f32_bits(a[0])), "r"(f32_bits(a[1])), "r"(f32_bits(a[2])), "r"(f32_bits(a[3])),
          "r"(f32_bits(b[0])), "r"(f32_bits(b[1])));
}

FUNCTION Four load_four(const float *items) {
    const float4 loaded = __ldg((const float4 *)items);
    const Four four = {{loaded.x, loaded.y, loaded.z, loaded.w}};
    return four;
}
#else
#define load_four(items) (*(const Four *)(items))
#endif

#if HAS_TENSOR_CORES && !FLOAT64
enum { MOST_EIGHTS = 4 };

/* Tensor cores multiply numbers of 11 bits, and ignore the other 13. So a float is cut into two
 * such parts, and three of the four products give its own accuracy (Ootomo and Yokota 2022). */
FUNCTION float high_part(float x, unsigned rounding) {
    return f32_from_bits((f32_bits(x) + rounding) & 0xFFFFE000U);
}

/* A lane's weights for 16 sources: by eight of those, and by two of its four targets. */
typedef struct Fragments {
    float high[2][2][4], low[2][2][4];
} Fragments;

/* With low parts of either sign, the product that is left out has no bias. */
FUNCTION void cut_weights(Fragments *a, const Four *weights) {
    UNROLL for (int n = 0; n < 16; n++) {
        const int step = n / 8, half = n % 4 / 2, item = n / 4 % 2 * 2 + n % 2;
        a->high[step][half][item] = high_part(weights[n / 4].item[n % 4], 0x1000U);
        a->low[step][half][item] = weights[n / 4].item[n % 4] - a->high[step][half][item];
    }
}

FUNCTION void load_weights(Four *weights, const float *panel, int first) {
    UNROLL for (int n = 0; n < 4; n++) weights[n] = load_four(panel + 32 * first + 128 * n);
}

/* Adds the sources from `first` on, of which there are `count`. The sums are taken outside the
 * tensor cores, whose own additions always round towards zero. */
FUNCTION void add_sources(float (*sums)[2][4], const Fragments *a, const real *const *inputs,
                          int eights, int first, int count) {
    const int steps = count > 8 ? 2 : 1;
    UNROLL for (int e = 0; e < eights; e++) {
        float high[4], low[4];
        UNROLL for (int n = 0; n < 2 * steps; n++) {
            high[n] = 4 * n + LANE_IN_WARP % 4 < count ? inputs[e][first + 4 * n] : 0;
            low[n] = high[n] - high_part(high[n], 0);
        }
        UNROLL for (int half = 0; half < 2; half++) {
            float part[4] = {0, 0, 0, 0};
            UNROLL for (int k = 0; k < steps; k++) {
                multiply_fragments(part, a->low[k][half], high + 2 * k);
                multiply_fragments(part, a->high[k][half], low + 2 * k);
            }
            UNROLL for (int k = 0; k < steps; k++)
                multiply_fragments(part, a->high[k][half], high + 2 * k);
            UNROLL for (int n = 0; n < 4; n++) sums[e][half][n] += part[n];
        }
    }
}

/* Weights are loaded two turns ahead, and cut one turn ahead. */
FUNCTION void multiply_panel(Product p, const real *panel, int target, int column, int eights) {
    const int g = LANE_IN_WARP / 4, t = LANE_IN_WARP % 4, last = PADDED(p.sources, 16) - 16;
    const real *inputs[MOST_EIGHTS];
    float sums[MOST_EIGHTS][2][4] = {};
    Four weights[4];
    Fragments a;
    UNROLL for (int e = 0; e < eights; e++) inputs[e] = column_inputs(p, column + 8 * e + g) + t;
    panel += 4 * LANE_IN_WARP;
    load_weights(weights, panel, 0);
    cut_weights(&a, weights);
    load_weights(weights, panel, last ? 16 : 0);
    NO_UNROLL for (int first = 0; first < last; first += 16) {
        add_sources(sums, &a, inputs, eights, first, 16);
        cut_weights(&a, weights);
        load_weights(weights, panel, first + 16 < last ? first + 32 : last);
    }
    add_sources(sums, &a, inputs, eights, last, p.sources - last);
    UNROLL for (int n = 0; n < 2 * eights; n++) {
        const int e = n / 2, odd = n % 2, own = column + 8 * e + 2 * t + odd;
        const Four four = {
            {sums[e][0][odd], sums[e][0][2 + odd], sums[e][1][odd], sums[e][1][2 + odd]}};
        if (own < p.columns)
            *(Four *)(column_outputs(p, own) + target + 4 * g) = four;
    }
}
#else
enum { MOST_EIGHTS = FLOAT64 ? 2 : 4 };

/* A lane has four targets and every fourth column. */
FUNCTION void multiply_panel(Product p, const real *panel, int target, int column, int eights) {
    const int g = LANE_IN_WARP / 4, t = LANE_IN_WARP % 4;
    const real *inputs[2 * MOST_EIGHTS];
    Four sums[2 * MOST_EIGHTS] = {};
    UNROLL for (int c = 0; c < 2 * eights; c++) inputs[c] = column_inputs(p, column + 4 * c + t);
    _Pragma("unroll 4") for (int source = 0; source < p.sources; source++) {
        const Four weights = *(const Four *)(panel + source / 4 * 128 + 16 * g + source % 4 * 4);
        UNROLL for (int n = 0; n < 8 * eights; n++) sums[n / 4].item[n % 4] =
            REAL(fma)(weights.item[n % 4], inputs[n / 4][source], sums[n / 4].item[n % 4]);
    }
    UNROLL for (int c = 0; c < 2 * eights; c++) if (column + 4 * c + t < p.columns) *
        (Four *)(column_outputs(p, column + 4 * c + t) + target + 4 * g) = sums[c];
}
#endif

/* All threads of the block call this, each with its own team's vectors. */
FUNCTION void multiply_matrix(const real *weights, int sources, int targets, int vectors,
                              const real *inputs, real *outputs) {
    const int before = TILE == 1 ? 0 : threadIdx.x / TEAM * TEAM_ITEMS, warps = THREADS / 32;
    const Product p = {sources, targets, vectors * TILE, inputs - before, outputs - before};
    const int panels = PADDED(targets, 32) / 32, all = PADDED(p.columns, 8) / 8;
    const int eights = all >= 4 && MOST_EIGHTS == 4 && 4 * panels * (all / 4) > 3 * warps ? 4
                       : all >= 2 && 4 * panels * (all / 2) > 3 * warps                   ? 2
                                                                                          : 1;
    const int groups = PADDED(all, eights) / eights;
    NO_UNROLL for (int task = threadIdx.x / 32; task < panels * groups; task += warps)
        multiply_panel(p, weights + task / groups * 32 * PADDED(sources, 16), task / groups * 32,
                       task % groups * 8 * eights, eights);
}

/* A sparse matrix, as lists by target. Eight lanes take one target, and each a few columns. */
FUNCTION void multiply_lists(const real *weights, const int *starts, const unsigned short *ends,
                             int sources, int targets, int vectors, const real *inputs,
                             real *outputs) {
    enum { SHARERS = TILE < 8 ? TILE : 8, MOST_COLUMNS = 4 * TILE / SHARERS };
    const int before = TILE == 1 ? 0 : threadIdx.x / TEAM * TEAM_ITEMS, own = threadIdx.x % SHARERS;
    const Product p = {sources, targets, vectors * TILE, inputs - before, outputs - before};
    NO_UNROLL for (int target = threadIdx.x / SHARERS; target < targets;
                   target += THREADS / SHARERS) {
        real sums[MOST_COLUMNS] = {0};
        const int stop = CONSTANT(starts[target + 1]);
        _Pragma("unroll 4") for (int at = CONSTANT(starts[target]); at < stop; at++) {
            const real weight = CONSTANT(weights[at]);
            const int source = CONSTANT(ends[at]);
            UNROLL for (int c = 0; c < p.columns / SHARERS; c++) sums[c] = REAL(fma)(
                weight, column_inputs(p, c * SHARERS)[own * TEAM_ITEMS + source], sums[c]);
        }
        UNROLL for (int c = 0; c < p.columns / SHARERS; c++)
            column_outputs(p, c * SHARERS)[own * TEAM_ITEMS + target] = sums[c];
    }
}
