// Hand-written kernels for the workloads whose synapses work only when a spike reaches them.
#include "handwritten.h"

// One warp a neuron. A synapse is touched only when a spike reaches it, and its trace is brought up
// to date then.
__global__ void __launch_bounds__(32) song(float3 *all, float *out) {
    const uint32_t s = blockIdx.x, lane = threadIdx.x;
    const float a_plus = 0.00005f + 0.00015f * s / 4095, decay = log2f(0.995f);
    float3 *syn = all + s * 1024; // weight, trace, tick of the trace
    float v = -60, ge = 0, y = 0, count = 0;
    for (int i = lane; i < 1000; i += 32)
        syn[i] = {0.01f * (37 * i % 97) / 96, 0, 0};
    for (uint32_t k = 0; k < 5000; k++) {
        v += 0.01f * (-ge * v - 74 - v), ge *= 0.98f, y *= 0.995f;
        uint32_t fired = 0, below = 0.0015 * 0x1p32;
        UNROLLED (q, 8) {
            uint4 u = philox({k, lane, s, uint32_t(q)});
            fired |= ((u.x < below) | (u.y < below) << 1 | (u.z < below) << 2 | (u.w < below) << 3)
                     << 4 * q;
        }
        float arrived = 0;
        for (fired &= lane < 8 ? ~0u : ~0u >> 1; fired; fired &= fired - 1) {
            float3 &mine = syn[32 * (__ffs(fired) - 1) + lane], old = mine;
            arrived += old.x;
            mine = {fminf(fmaxf(old.x + y, 0), 0.01f), old.y * exp2f(decay * (k - old.z)) + a_plus,
                    float(k)};
        }
        UNROLLED (d, 5)
            arrived += __shfl_xor_sync(~0u, arrived, 1 << d);
        ge += arrived;
        if (v > -54) {
            for (int i = lane; i < 1000; i += 32)
                syn[i].x = fminf(syn[i].x + syn[i].y * exp2f(decay * (k - syn[i].z)), 0.01f);
            v = -60, y -= 1.05f * a_plus, count++;
        }
    }
    out[s] = count;
}

// Sparse networks: a block each, four neurons a thread. A warp takes a spike and walks its row.
// Amounts are added as integers in shared memory, so their order does not matter.
struct Rows {
    const int *start;
    const uint16_t *other;
    const int *synapse;
};

__global__ void __launch_bounds__(1024) brunel(Rows rows, float *out) {
    __shared__ uint32_t arrived[2][4096]; // two counts of 16 bits
    __shared__ uint16_t queue[17][400];
    __shared__ int queued[17];
    const uint32_t s = blockIdx.x, me = threadIdx.x;
    const float inhibit = 0.1f * (4 + 4.f * s / 1023);
    float v[4];
    int wait[4] = {}, count = 0;
    UNROLLED (i, 4)
        v[i] = 20.f * (53 * (me + 1024 * i) % 101) / 101,
        arrived[0][me + 1024 * i] = arrived[1][me + 1024 * i] = 0;
    if (me < 17)
        queued[me] = 0;
    __syncthreads();
    for (uint32_t k = 0; k < 2000; k++) {
        const int now = k % 17, soon = (k + 3) % 17; // the spikes that arrive in the next tick
        for (int q = me / 128; q < min(queued[soon], 400); q += 8)
            for (int pre = queue[soon][q], at = rows.start[pre] + me % 128,
                     end = rows.start[pre + 1];
                 at < end; at += 128)
                atomicAdd(&arrived[~k & 1][rows.other[at]], pre < 3200 ? 1 : 1 << 16);
        const float4 z4 = normals({k, me, s, 0});
        const float z[4] = {z4.x, z4.y, z4.z, z4.w};
        UNROLLED (i, 4) {
            const uint32_t n = me + 1024 * i, got = arrived[k & 1][n];
            arrived[k & 1][n] = 0;
            if (wait[i]-- > 0)
                continue;
            v[i] += 0.005f * (25 - v[i]) + 0.158114f * z[i];
            if (v[i] > 20 && n < 4000)
                v[i] = 10, wait[i] = 19, count++,
                queue[now][min(atomicAdd(queued + now, 1), 399)] = n;
            else
                v[i] += 0.1f * (got & 0xffff) - inhibit * (got >> 16);
        }
        if (me == 0)
            queued[(k + 1) % 17] = 0;
        __syncthreads();
    }
    atomicAdd(out + s, count / 4000.f);
}

// Traces that are equal in all synapses of a neuron live in that neuron.
__global__ void __launch_bounds__(256)
    plastic(Rows rows, Rows columns, int synapses, float *all, float *out) {
    __shared__ int to_ge[1024], to_gi[1024], queued[2];
    __shared__ float trace[1024];
    __shared__ uint16_t queue[1024];
    const int s = blockIdx.x, me = threadIdx.x, lane = me % 32;
    const float eta = 0.001f + 0.019f * s / 511, unit = 0x1p20f;
    float *w = all + s * synapses, v[4], ge[4] = {}, gi[4] = {}, x[4] = {};
    int wait[4] = {}, count = 0;
    for (int at = me; at < synapses; at += 256)
        w[at] = 0.1f;
    UNROLLED (i, 4)
        v[i] = -60 + 10.f * (53 * ((me + 256 * i) % 800) % 101) / 101,
        to_ge[me + 256 * i] = to_gi[me + 256 * i] = 0;
    if (me < 2)
        queued[me] = 0;
    __syncthreads();
    for (int k = 0; k < 2000; k++) {
        UNROLLED (i, 4) {
            const int n = me + 256 * i;
            ge[i] += 0.03f * to_ge[n], gi[i] += to_gi[n] / unit, to_ge[n] = to_gi[n] = 0;
            if (wait[i]-- <= 0)
                v[i] += 0.005f * (-40 - v[i] - ge[i] * v[i] - gi[i] * (v[i] + 80));
            ge[i] *= 0.98f, gi[i] *= 0.99f, trace[n] = x[i] *= 0.995f;
            if (v[i] > -50 && n < 1000) {
                v[i] = -60, wait[i] = 49, count += n < 800, x[i]++,
                queue[atomicAdd(queued + k % 2, 1)] = n;
                if (n >= 800)
                    trace[n] = x[i];
            }
        }
        __syncthreads();
        const int spikes = queued[k % 2];
        if (me == 0)
            queued[1 - k % 2] = 0;
        for (int q = me / 32; q < spikes; q += 8)
            for (int pre = queue[q], at = rows.start[pre] + lane; at < rows.start[pre + 1];
                 at += 32) {
                const int post = rows.other[at];
                if (pre < 800)
                    atomicAdd(to_ge + post, 1);
                else if (post >= 800)
                    atomicAdd(to_gi + post, 0.3f * unit);
                else {
                    float &mine = w[rows.synapse[at]];
                    atomicAdd(to_gi + post,
                              (mine = fminf(fmaxf(mine + eta * (trace[post] - 0.2f), 0), 10)) *
                                  unit);
                }
            }
        __syncthreads();
        for (int q = me / 32; q < spikes; q += 8)
            for (int post = queue[q], at = columns.start[post] + lane; at < columns.start[post + 1];
                 at += 32)
                w[columns.synapse[at]] =
                    fminf(w[columns.synapse[at]] + eta * trace[columns.other[at]], 10);
        __syncthreads();
    }
    atomicAdd(out + s, count / 800.f);
}

using Lists = std::vector<std::vector<std::pair<int, int>>>; // for each neuron: the other end, and
                                                             // the synapse
static Rows upload_rows(const Lists &lists) {
    std::vector<int> start{0}, synapse;
    std::vector<uint16_t> other;
    for (auto &list : lists) {
        for (auto [end, index] : list)
            other.push_back(end), synapse.push_back(index);
        start.push_back(other.size());
    }
    return {upload(start), upload(other), upload(synapse)};
}

void run_song() {
    float3 *synapses = upload(std::vector<float3>(4096 * 1024));
    report("song", 4096, 1001 * 5000, [&](float *out) { song<<<4096, 32>>>(synapses, out); });
}
void run_brunel() {
    std::mt19937 rng(1);
    std::uniform_real_distribution<float> unit(0, 1);
    Lists wide(4000);
    for (auto &list : wide)
        for (int post = 0; post < 4000; post++)
            if (unit(rng) < 0.1f)
                list.push_back({post, 0});
    Rows rows = upload_rows(wide);
    report("brunel", 1024, 4000 * 2000, [&](float *out) { brunel<<<1024, 1024>>>(rows, out); });
}
void run_plastic() {
    std::mt19937 rng(1);
    std::uniform_real_distribution<float> unit(0, 1);
    Lists outgoing(1000), incoming(1000);
    int learning = 0;
    for (int pre = 0; pre < 1000; pre++)
        for (int post = 0; post < 1000; post++) {
            if (unit(rng) >= 0.05f)
                continue;
            outgoing[pre].push_back({post, learning});
            if (pre >= 800 && post < 800)
                incoming[post].push_back({pre, learning++});
        }
    Rows by_source = upload_rows(outgoing), by_target = upload_rows(incoming);
    float *weights = upload(std::vector<float>(512 * learning));
    report("plastic", 512, 1000 * 2000, [&](float *out) {
        plastic<<<512, 256>>>(by_source, by_target, learning, weights, out);
    });
}
