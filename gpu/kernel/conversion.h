/* The argument of the kernel in convert.cu, as the host and the GPU both see it. */
#ifndef NB_GPU_KERNEL_CONVERSION_H
#define NB_GPU_KERNEL_CONVERSION_H

enum { CONVERSION_DIMS = 6, CONVERSION_THREADS = 256 };

/* Item k of a side that is not mapped is its k-th. On a mapped side, `first + k` is taken as an
 * index into `shape`, and `strides` lead to the item. */
typedef struct Conversion {
    void *into;
    const void *from; /* NULL: `scalar` holds the bits of the one item */
    long long scalar, first, count;
    long long shape[CONVERSION_DIMS], strides[CONVERSION_DIMS]; /* the fastest axis first */
    int ndim, into_dtype, from_dtype, into_mapped, from_mapped;
} Conversion;

#endif
