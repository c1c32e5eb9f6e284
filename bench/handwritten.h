// What the hand-written kernels share: noise, and how they are timed.
#ifndef NB_BENCH_HANDWRITTEN_H
#define NB_BENCH_HANDWRITTEN_H

#include <algorithm>
#include <chrono>
#include <cstdint>
#include <cstdio>
#include <cstring>
#include <random>
#include <vector>
#define CK(x)                                                                                      \
    do {                                                                                           \
        if (cudaError_t e = (x)) {                                                                 \
            printf("%s: %s\n", #x, cudaGetErrorString(e));                                         \
            exit(1);                                                                               \
        }                                                                                          \
    } while (0)
#define DEV static __device__ __forceinline__
#define UNROLLED(i, n) _Pragma("unroll") for (int i = 0; i < (n); i++)

DEV uint4 philox(uint4 c) { // Philox4x32-10
    uint2 k = {1, 2};
    UNROLLED (r, 10) {
        uint64_t a = 0xD2511F53ull * c.x, b = 0xCD9E8D57ull * c.z;
        c = {uint32_t(b >> 32) ^ c.y ^ k.x, uint32_t(b), uint32_t(a >> 32) ^ c.w ^ k.y,
             uint32_t(a)};
        k.x += 0x9E3779B9, k.y += 0xBB67AE85;
    }
    return c;
}
DEV float4 normals(uint4 counter) { // Box-Muller
    const uint4 c = philox(counter);
    const float u = 0x1p-32f, turn = 6.2831853f * u;
    float r0 = sqrtf(-2 * logf(c.x * u + 0x1p-33f)), r1 = sqrtf(-2 * logf(c.z * u + 0x1p-33f));
    return {r0 * cosf(c.y * turn), r0 * sinf(c.y * turn), r1 * cosf(c.w * turn),
            r1 * sinf(c.w * turn)};
}

template <class T> static T *upload(const std::vector<T> &host) {
    T *device;
    CK(cudaMalloc(&device, sizeof(T) * host.size()));
    CK(cudaMemcpy(device, host.data(), sizeof(T) * host.size(), cudaMemcpyHostToDevice));
    return device;
}
// `work` is the neuron-ticks of one simulation.
template <class Launch> static void report(const char *name, int sims, double work, Launch launch) {
    std::vector<float> host(sims), times;
    float *out = upload(host), ms;
    cudaEvent_t begin, end;
    CK(cudaEventCreate(&begin));
    CK(cudaEventCreate(&end));
    for (int i = 0; i < 6; i++) {
        CK(cudaMemset(out, 0, 4 * sims));
        CK(cudaEventRecord(begin));
        launch(out);
        CK(cudaGetLastError());
        CK(cudaEventRecord(end));
        CK(cudaEventSynchronize(end));
        CK(cudaEventElapsedTime(&ms, begin, end));
        if (i)
            times.push_back(ms);
    }
    std::sort(times.begin(), times.end());
    CK(cudaMemcpy(host.data(), out, 4 * sims, cudaMemcpyDeviceToHost));
    double mean = 0;
    for (float x : host)
        mean += x / sims;
    printf("cuda %-16s %9.2f ms %8.2f G neuron-ticks/s  check %.4f\n", name, times[2],
           sims * work / times[2] / 1e6, mean);
}

// Each runs a workload at its full size and prints a line.
void run_reservoir(), run_whole_brain(), run_kuramoto(); // handwritten_tiles.cu
void run_song(), run_plastic(), run_brunel();            // handwritten_events.cu

#endif
