// Hand-written kernels for the workloads with one shared matrix. A block runs a tile of
// simulations, so that a weight is read once for all of them. Each float is cut into two TF32
// parts, and three products on the tensor cores give nearly float32's accuracy.
#include "handwritten.h"

struct Split {
    uint32_t high, low;
};
DEV Split split(float x) {
    uint32_t high = __float_as_uint(x) & 0xffffe000;
    return {high, __float_as_uint(x - __uint_as_float(high))};
}
DEV void mma(float *c, uint32_t a0, uint32_t a1, uint32_t a2, uint32_t a3, uint32_t b0,
             uint32_t b1) {
#if __CUDA_ARCH__ >= 800
    asm("mma.sync.aligned.m16n8k8.row.col.f32.tf32.tf32.f32 "
        "{%0,%1,%2,%3},{%4,%5,%6,%7},{%8,%9},{%0,%1,%2,%3};"
        : "+f"(c[0]), "+f"(c[1]), "+f"(c[2]), "+f"(c[3])
        : "r"(a0), "r"(a1), "r"(a2), "r"(a3), "r"(b0), "r"(b1));
#endif
}
// A warp has ROWS x 16 neurons of COLUMNS x 8 simulations. Each neuron publishes TERMS values, and
// gets as many sums.
struct Reservoir {
    enum { N = 512, ROWS = 2, COLUMNS = 4, TERMS = 1, TICKS = 500, SIMS = 4096, NOISY = 0 };
    static float weight(int i, int j) {
        return ((i * i + 3 * j * j + 7 * i * j + i) % 1009 / 504. - 1) * sqrt(3. / 512);
    }
    DEV float start(int) {
        return 0;
    }
    DEV float term(float x, int) {
        return 1 - 2 / (1 + expf(2 * x));
    }
    DEV float sample(float x, float, float) {
        return term(x, 0) * term(x, 0);
    }
    DEV float next(float x, float sum, float, float, int n, float place, int k) {
        return x + ((0.2f + place) * sum + cosf(n) * sinf(0.05f * k) - x) / 4;
    }
};
struct WholeBrain {
    enum { N = 200, ROWS = 1, COLUMNS = 8, TERMS = 1, TICKS = 2000, SIMS = 8192, NOISY = 1 };
    static float weight(int i, int j) {
        return (37 * i + 101 * j + i * j) % 97 / 9700.;
    }
    DEV float start(int) {
        return 0.05f;
    }
    DEV float term(float s, int) {
        return s;
    }
    DEV float sample(float s, float, float) {
        return s;
    }
    DEV float next(float s, float sum, float, float z, int, float place, int) {
        float u = 270 * 0.2609f * (0.9f * s + 2 * place * sum) - 27;
        return 0.99f * s +
               0.000641f * (1 - s) *
                   (fabsf(u) < 0.1f ? 1 / 0.154f + u / 2 : u / (1 - expf(-0.154f * u))) +
               0.001f * z;
    }
};
struct Kuramoto { // sin(a - b) = sin a cos b - cos a sin b
    enum { N = 64, ROWS = 4, COLUMNS = 1, TERMS = 2, TICKS = 1000, SIMS = 32768, NOISY = 0 };
    static float weight(int i, int j) {
        return (37 * i + 101 * j) % 97 / 3104.;
    }
    DEV float start(int n) {
        return 0.05f * (29 * n % 64);
    }
    DEV float term(float x, int which) {
        return which ? cosf(x) : sinf(x);
    }
    DEV float pull(float x, float s, float c) {
        return cosf(x) * s - sinf(x) * c;
    }
    DEV float sample(float x, float s, float c) {
        return pull(x, s, c) * pull(x, s, c);
    }
    DEV float next(float x, float s, float c, float, int n, float place, int) {
        return x + 0.02f * (n / 32.f - 1 + 3 * place * pull(x, s, c));
    }
};
template <class M> struct Tile {
    enum {
        WARPS = (M::N + 16 * M::ROWS - 1) / (16 * M::ROWS),
        PADDED = 16 * M::ROWS * WARPS,
        SIMS = 8 * M::COLUMNS,
        STRIDE = SIMS | 8,
        BYTES = 4 * M::TERMS * PADDED * STRIDE
    };
};
template <class M>
__global__ void __launch_bounds__(32 * Tile<M>::WARPS)
    dense(const float4 *__restrict__ w, float *out) {
    using T = Tile<M>;
    extern __shared__ float terms[];
    const int lane = threadIdx.x % 32, warp = threadIdx.x / 32, g = lane / 4, t = lane % 4;
    auto neuron = [&](int r, int e) { return (warp * M::ROWS + r) * 16 + g + e / 2 * 8; };
    float x[M::ROWS][M::COLUMNS][4], total = 0;
    UNROLLED (r, M::ROWS)
        UNROLLED (c, M::COLUMNS)
            UNROLLED (e, 4)
                x[r][c][e] = M::start(neuron(r, e));
    for (int k = 0; k < M::TICKS; k++) {
        UNROLLED (v, M::TERMS)
            UNROLLED (r, M::ROWS)
                UNROLLED (c, M::COLUMNS)
                    UNROLLED (e, 4)
                        terms[(v * T::PADDED + neuron(r, e)) * T::STRIDE + 8 * c + 2 * t + e % 2] =
                            M::term(x[r][c][e], v);
        __syncthreads();
        float sum[M::TERMS][M::ROWS][M::COLUMNS][4] = {};
#pragma unroll 2
        for (int step = 0; step < M::N / 8; step++) {
            Split a[M::ROWS][4];
            UNROLLED (r, M::ROWS) {
                float4 q = w[((warp * M::ROWS + r) * (M::N / 8) + step) * 32 + lane];
                a[r][0] = split(q.x), a[r][1] = split(q.y), a[r][2] = split(q.z),
                a[r][3] = split(q.w);
            }
            UNROLLED (v, M::TERMS)
                UNROLLED (c, M::COLUMNS) {
                    const float *at =
                        terms + (v * T::PADDED + 8 * step + t) * T::STRIDE + 8 * c + g;
                    Split b0 = split(at[0]), b1 = split(at[4 * T::STRIDE]);
                    UNROLLED (r, M::ROWS) {
                        mma(sum[v][r][c], a[r][0].low, a[r][1].low, a[r][2].low, a[r][3].low,
                            b0.high, b1.high);
                        mma(sum[v][r][c], a[r][0].high, a[r][1].high, a[r][2].high, a[r][3].high,
                            b0.low, b1.low);
                        mma(sum[v][r][c], a[r][0].high, a[r][1].high, a[r][2].high, a[r][3].high,
                            b0.high, b1.high);
                    }
                }
        }
        __syncthreads();
        UNROLLED (r, M::ROWS)
            UNROLLED (c, M::COLUMNS) {
                const uint4 counter = {uint32_t(k), threadIdx.x, blockIdx.x,
                                       uint32_t(r * M::COLUMNS + c)};
                const float4 z4 = M::NOISY ? normals(counter) : float4{};
                const float z[4] = {z4.x, z4.y, z4.z, z4.w};
                UNROLLED (e, 4) {
                    const float place =
                        (blockIdx.x * T::SIMS + 8 * c + 2 * t + e % 2) * (1.f / (M::SIMS - 1));
                    const float first = sum[0][r][c][e], second = sum[M::TERMS - 1][r][c][e];
                    if (k % 10 == 0 && neuron(r, e) < M::N)
                        total += M::sample(x[r][c][e], first, second);
                    x[r][c][e] = M::next(x[r][c][e], first, second, z[e], neuron(r, e), place, k);
                }
            }
    }
    atomicAdd(out + blockIdx.x, total / (M::N * (M::TICKS / 10)));
}

template <class M> static void report_dense(const char *name) {
    using T = Tile<M>;
    cudaDeviceProp card;
    CK(cudaGetDeviceProperties(&card, 0));
    if (card.major < 8) // no TF32
        return;
    std::vector<float> w; // in the order in which the lanes hold it
    for (int row = 0; row < T::PADDED; row += 16)
        for (int pre = 0; pre < M::N; pre += 8)
            for (int lane = 0; lane < 32; lane++)
                for (int e = 0; e < 4; e++)
                    w.push_back(M::weight(pre + lane % 4 + e / 2 * 4, row + lane / 4 + e % 2 * 8));
    const float4 *weights = (float4 *)upload(w);
    CK(cudaFuncSetAttribute(dense<M>, cudaFuncAttributeMaxDynamicSharedMemorySize, T::BYTES));
    report(name, M::SIMS, M::N * M::TICKS, [&](float *out) {
        dense<M><<<M::SIMS / T::SIMS, 32 * T::WARPS, T::BYTES>>>(weights, out);
    });
}

void run_reservoir() {
    report_dense<Reservoir>("reservoir");
}
void run_whole_brain() {
    report_dense<WholeBrain>("whole_brain");
}
void run_kuramoto() {
    report_dense<Kuramoto>("kuramoto");
}
