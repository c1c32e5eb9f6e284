/* What we use of cuBLAS and cuSOLVER. It is declared here so that building needs neither. */
#ifndef NB_GPU_CUBLAS_H
#define NB_GPU_CUBLAS_H

#include <stddef.h>
#include <stdint.h>

enum { BLAS_LOWER = 0, BLAS_LEFT = 0, BLAS_NON_UNIT = 0, BLAS_PLAIN = 0, BLAS_TRANSPOSED = 1 };
enum {
    BLAS_FLOAT64 = 1,
    BLAS_WRONG_ARCHITECTURE = 8,
    SOLVER_WRONG_ARCHITECTURE = 4,
    BLAS_NO_MEMORY = 3,
    SOLVER_NO_MEMORY = 2
};

/* Each returns a status, which is 0 for success. */
#define CUBLAS_FUNCTIONS(X)                                                                        \
    X(cublasCreate_v2, void **handle)                                                              \
    X(cublasDestroy_v2, void *handle)                                                              \
    X(cublasSetStream_v2, void *handle, void *stream)                                              \
    X(cublasDgemm_v2, void *handle, int a_op, int b_op, int m, int n, int k, const double *alpha,  \
      const double *a, int lda, const double *b, int ldb, const double *beta, double *c, int ldc)  \
    X(cublasDgemmStridedBatched, void *handle, int a_op, int b_op, int m, int n, int k,            \
      const double *alpha, const double *a, int lda, long long a_step, const double *b, int ldb,   \
      long long b_step, const double *beta, double *c, int ldc, long long c_step, int count)       \
    X(cublasDsyrk_v2, void *handle, int fill, int op, int n, int k, const double *alpha,           \
      const double *a, int lda, const double *beta, double *c, int ldc)                            \
    X(cublasDtrsmBatched, void *handle, int side, int fill, int op, int diagonal, int m, int n,    \
      const double *alpha, double *const *a, int lda, double *const *b, int ldb, int count)

#define CUSOLVER_FUNCTIONS(X)                                                                      \
    X(cusolverDnCreate, void **handle)                                                             \
    X(cusolverDnDestroy, void *handle)                                                             \
    X(cusolverDnSetStream, void *handle, void *stream)                                             \
    X(cusolverDnCreateParams, void **params)                                                       \
    X(cusolverDnDestroyParams, void *params)                                                       \
    X(cusolverDnDpotrfBatched, void *handle, int fill, int n, double **a, int lda, int *info,      \
      int count)                                                                                   \
    X(cusolverDnXpotrf_bufferSize, void *handle, void *params, int fill, int64_t n, int a_type,    \
      const void *a, int64_t lda, int compute_type, size_t *device_bytes, size_t *host_bytes)      \
    X(cusolverDnXpotrf, void *handle, void *params, int fill, int64_t n, int a_type, void *a,      \
      int64_t lda, int compute_type, void *on_device, size_t device_bytes, void *on_host,          \
      size_t host_bytes, int *info)                                                                \
    X(cusolverDnXpotrs, void *handle, void *params, int fill, int64_t n, int64_t columns,          \
      int a_type, const void *a, int64_t lda, int b_type, void *b, int64_t ldb, int *info)

#endif
