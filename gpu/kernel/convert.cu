/* convert_array() on the GPU. Either side may be pinned host memory. Follows conversion.h. */
enum { FLOAT32 = 1, FLOAT64 = 2, INT32 = 3, INT64 = 4 };

static __device__ long long mapped(const Conversion &job, long long index) {
    long long offset = 0;
#pragma unroll
    for (int d = 0; d < CONVERSION_DIMS; d++)
        if (d < job.ndim) {
            long long rest = index / job.shape[d];
            offset += (index - rest * job.shape[d]) * job.strides[d];
            index = rest;
        }
    return offset;
}

static __device__ long long whole(double x) {
    const long long most = 0x7FFFFFFFFFFFFFFF;
    return x >= 0x1p63 ? most : x > -0x1p63 ? (long long)x : -most - 1;
}

static __device__ long long whole(long long x) {
    return x;
}

static __device__ int narrowed(long long x) {
    return x > 0x7FFFFFFF ? 0x7FFFFFFF : x < -0x80000000LL ? (int)-0x80000000LL : (int)x;
}

/* Items travel as their bits, so that a copy within one dtype changes none. */
template <typename Wide> static __device__ long long bits_as(int dtype, Wide x) {
    switch (dtype) {
    case FLOAT32: return __float_as_int((float)x);
    case FLOAT64: return __double_as_longlong((double)x);
    case INT32: return narrowed(whole(x));
    default: return whole(x);
    }
}

static __device__ long long converted(int into_dtype, int from_dtype, long long bits) {
    if (into_dtype == from_dtype)
        return bits;
    if (from_dtype == INT32 || from_dtype == INT64)
        return bits_as(into_dtype, bits);
    return bits_as(into_dtype, from_dtype == FLOAT32 ? (double)__int_as_float((int)bits)
                                                     : __longlong_as_double(bits));
}

static __device__ bool is_narrow(int dtype) {
    return dtype == FLOAT32 || dtype == INT32;
}

extern "C" __global__ void nb_kernel(const Conversion job) {
    long long step = (long long)gridDim.x * blockDim.x;
    for (long long k = (long long)blockIdx.x * blockDim.x + threadIdx.x; k < job.count; k += step) {
        long long place = mapped(job, job.first + k);
        long long into = job.into_mapped ? place : k, from = job.from_mapped ? place : k;
        if (job.into == job.from && into == from && job.into_dtype == job.from_dtype)
            continue; /* the original, when an array is filled from its own first items */
        long long bits = !job.from                   ? job.scalar
                         : is_narrow(job.from_dtype) ? ((const int *)job.from)[from]
                                                     : ((const long long *)job.from)[from];
        bits = converted(job.into_dtype, job.from_dtype, bits);
        if (is_narrow(job.into_dtype))
            ((int *)job.into)[into] = (int)bits;
        else
            ((long long *)job.into)[into] = bits;
    }
}
