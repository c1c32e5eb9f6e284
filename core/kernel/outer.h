/* Sums of outer products: see OuterProduct. A task has one tile of one part's matrix. */
typedef struct __attribute__((aligned(16))) Sources {
    real item[TILE_SOURCES];
} Sources;

typedef struct __attribute__((aligned(16))) Targets {
    real item[TILE_TARGETS];
} Targets;

typedef struct Outer {
    int sources, targets; /* padded to whole tiles */
    long long rows, part_rows;
} Outer;

FUNCTION void add_outer_products(Outer o, long long task, const real *a, const real *b,
                                 double *sums) {
    const int across = o.targets / TILE_TARGETS, tiles = o.sources / TILE_SOURCES * across;
    const int i = task % tiles / across * TILE_SOURCES, j = task % across * TILE_TARGETS;
    const long long part = task / tiles, first = part * o.part_rows;
    const int rows = (int)(first + o.part_rows < o.rows ? o.part_rows : o.rows - first);
    real tile[TILE_SOURCES][TILE_TARGETS] = {{0}};
    a += first * o.sources + i;
    b += first * o.targets + j;
    UNROLL_LOADS for (int row = 0; row < rows; row++, a += o.sources, b += o.targets) {
        const Sources x = *(const Sources *)a;
        const Targets y = *(const Targets *)b;
        UNROLL_ROUNDS for (int m = 0; m < TILE_SOURCES; m++) {
            UNROLL for (int n = 0; n < TILE_TARGETS; n++) tile[m][n] =
                REAL(fma)(x.item[m], y.item[n], tile[m][n]);
        }
    }
    sums += (part * o.sources + i) * o.targets + j;
    UNROLL_ROUNDS for (int m = 0; m < TILE_SOURCES; m++) {
        UNROLL for (int n = 0; n < TILE_TARGETS; n++) sums[m * o.targets + n] += tile[m][n];
    }
}
