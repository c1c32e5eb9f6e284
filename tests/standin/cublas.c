/* cuBLAS and cuSOLVER by the textbook, with their checks on leading dimensions. */
#include "gpu/cublas.h"
#include "tests/standin/standin.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

#define DECLARE(name, ...) int name(__VA_ARGS__);
CUBLAS_FUNCTIONS(DECLARE)
CUSOLVER_FUNCTIONS(DECLARE)

enum { EXECUTION_FAILED = 13, WORKSPACE_BYTES = 64 };

/* A handle holds its stream. */
static int enter(void *handle, bool valid) {
    if (standin_enter(true))
        return EXECUTION_FAILED;
    standin_run_all();
    return valid && *(void **)handle ? 0 : standin_misuse();
}

#define HANDLE(create, destroy)                                                                    \
    int create(void **handle) {                                                                    \
        if (standin_enter(true))                                                                   \
            return EXECUTION_FAILED;                                                               \
        *handle = calloc(1, sizeof(void *));                                                       \
        standin.live++;                                                                            \
        return 0;                                                                                  \
    }                                                                                              \
    int destroy(void *handle) {                                                                    \
        free(handle);                                                                              \
        standin.live--;                                                                            \
        return 0;                                                                                  \
    }

HANDLE(cublasCreate_v2, cublasDestroy_v2)
HANDLE(cusolverDnCreate, cusolverDnDestroy)
HANDLE(cusolverDnCreateParams, cusolverDnDestroyParams)

int cublasSetStream_v2(void *handle, void *stream) {
    *(void **)handle = stream;
    return enter(handle, true);
}

int cusolverDnSetStream(void *handle, void *stream) {
    return cublasSetStream_v2(handle, stream);
}

static double at(const double *matrix, int64_t lead, int op, int64_t row, int64_t column) {
    return op == BLAS_TRANSPOSED ? matrix[row * lead + column] : matrix[column * lead + row];
}

static void accumulate(double *item, double sum, const double *alpha, const double *beta) {
    *item = *alpha * sum + (*beta == 0 ? 0 : *beta * *item);
}

int cublasDgemmStridedBatched(void *handle, int a_op, int b_op, int m, int n, int k,
                              const double *alpha, const double *a, int lda, long long a_step,
                              const double *b, int ldb, long long b_step, const double *beta,
                              double *c, int ldc, long long c_step, int count) {
    int status = enter(handle, lda >= (a_op ? k : m) && ldb >= (b_op ? n : k) && ldc >= m);
    for (; !status && count; count--, a += a_step, b += b_step, c += c_step)
        for (int64_t item = 0; item < (int64_t)m * n; item++) {
            double sum = 0;
            for (int z = 0; z < k; z++)
                sum += at(a, lda, a_op, item % m, z) * at(b, ldb, b_op, z, item / m);
            accumulate(c + item / m * ldc + item % m, sum, alpha, beta);
        }
    return status;
}

int cublasDgemm_v2(void *handle, int a_op, int b_op, int m, int n, int k, const double *alpha,
                   const double *a, int lda, const double *b, int ldb, const double *beta,
                   double *c, int ldc) {
    return cublasDgemmStridedBatched(handle, a_op, b_op, m, n, k, alpha, a, lda, 0, b, ldb, 0, beta,
                                     c, ldc, 0, 1);
}

int cublasDsyrk_v2(void *handle, int fill, int op, int n, int k, const double *alpha,
                   const double *a, int lda, const double *beta, double *c, int ldc) {
    int status = enter(handle, fill == BLAS_LOWER && lda >= (op ? k : n) && ldc >= n);
    for (int64_t column = 0; !status && column < n; column++)
        for (int64_t row = column; row < n; row++) {
            double sum = 0;
            for (int z = 0; z < k; z++)
                sum += at(a, lda, op, row, z) * at(a, lda, op, column, z);
            accumulate(c + column * ldc + row, sum, alpha, beta);
        }
    return status;
}

static void solve_triangle(const double *a, int64_t lda, int op, int64_t order, double *b) {
    for (int64_t step = 0; step < order; step++) {
        int64_t row = op ? order - 1 - step : step;
        for (int64_t known = op ? row + 1 : 0; known < (op ? order : row); known++)
            b[row] -= at(a, lda, op, row, known) * b[known];
        b[row] /= at(a, lda, op, row, row);
    }
}

int cublasDtrsmBatched(void *handle, int side, int fill, int op, int diagonal, int m, int n,
                       const double *alpha, double *const *a, int lda, double *const *b, int ldb,
                       int count) {
    int status =
        enter(handle, side == BLAS_LEFT && fill == BLAS_LOWER && diagonal == BLAS_NON_UNIT &&
                          *alpha == 1 && lda >= m && ldb >= m);
    for (int64_t k = 0; !status && k < (int64_t)count * n; k++)
        solve_triangle(a[k / n], lda, op, m, b[k / n] + k % n * ldb);
    return status;
}

static int cholesky(double *a, int64_t lda, int64_t order) {
    for (int64_t column = 0; column < order; column++) {
        double *own = a + column * lda;
        for (const double *earlier = a; earlier < own; earlier += lda)
            for (int64_t row = column; row < order; row++)
                own[row] -= earlier[row] * earlier[column];
        if (!(own[column] > 0))
            return (int)column + 1;
        double root = sqrt(own[column]);
        for (int64_t row = column; row < order; row++)
            own[row] /= root;
    }
    return 0;
}

int cusolverDnDpotrfBatched(void *handle, int fill, int n, double **a, int lda, int *info,
                            int count) {
    int status = enter(handle, fill == BLAS_LOWER && lda >= n);
    for (int k = 0; !status && k < count; k++)
        info[k] = cholesky(a[k], lda, n);
    return status;
}

int cusolverDnXpotrf_bufferSize(void *handle, void *params, int fill, int64_t n, int a_type,
                                const void *a, int64_t lda, int compute_type, size_t *device_bytes,
                                size_t *host_bytes) {
    *device_bytes = *host_bytes = WORKSPACE_BYTES;
    return enter(handle, params && a && fill == BLAS_LOWER && lda >= n && a_type == BLAS_FLOAT64 &&
                             compute_type == a_type);
}

int cusolverDnXpotrf(void *handle, void *params, int fill, int64_t n, int a_type, void *a,
                     int64_t lda, int compute_type, void *on_device, size_t device_bytes,
                     void *on_host, size_t host_bytes, int *info) {
    if (!params || compute_type != a_type || !on_device || !on_host ||
        device_bytes < WORKSPACE_BYTES || host_bytes < WORKSPACE_BYTES)
        return standin_misuse();
    return cusolverDnDpotrfBatched(handle, fill, (int)n, (double *[]){a}, (int)lda, info, 1);
}

int cusolverDnXpotrs(void *handle, void *params, int fill, int64_t n, int64_t columns, int a_type,
                     const void *a, int64_t lda, int b_type, void *b, int64_t ldb, int *info) {
    int status = enter(handle, params && fill == BLAS_LOWER && a_type == BLAS_FLOAT64 &&
                                   b_type == a_type && lda >= n && ldb >= n);
    for (int64_t k = 0; !status && k < 2 * columns; k++)
        solve_triangle(a, lda, (int)(k % 2), n, (double *)b + k / 2 * ldb);
    *info = 0;
    return status;
}
