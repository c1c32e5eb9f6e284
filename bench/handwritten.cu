// Hand-written kernels for the speed workloads: what a CUDA programmer gets by writing each
// model out, with state in registers and the approximate special-function instructions.
// The *_algebra kernels add rewrites that a compiler can make; they show the room above that.
// Build: nvcc -O3 -arch=sm_90 --use_fast_math handwritten*.cu
// Usage: handwritten [WORKLOAD]...
#include "handwritten.h"

DEV float inv_exprel(float x) {
    return fabsf(x) < 0.01f ? 1.f - 0.5f * x : x / (expf(x) - 1.f);
}
DEV float relax(float x, float inf, float rate_dt) {
    return inf + (x - inf) * expf(-rate_dt);
}
DEV float gate(float x, float a, float b, float dt) {
    return relax(x, a / (a + b), (a + b) * dt);
}

__global__ void hh(int ticks, float *out) {
    int s = blockIdx.x * blockDim.x + threadIdx.x, count = 0;
    const float dt = 0.025f, i_ext = (s >> 10) * (20.f / 1023),
                g_k = 20 + (s & 1023) * (30.f / 1023);
    float v = -65, m = 0.0529f, h = 0.5961f, n = 0.3177f;
    for (int k = 0; k < ticks; k++) {
        float na = 120 * m * m * m * h, kd = g_k * n * n * n * n, g = na + kd + 0.3f;
        float next = relax(v, (i_ext + 50 * na - 77 * kd - 0.3f * 54.387f) / g, g * dt);
        m = gate(m, inv_exprel((v + 40) * -0.1f), 4 * expf((v + 65) * (-1.f / 18)), dt);
        h = gate(h, 0.07f * expf((v + 65) * -0.05f), 1 / (1 + expf((v + 35) * -0.1f)), dt);
        n = gate(n, 0.1f * inv_exprel((v + 55) * -0.1f), 0.125f * expf((v + 65) * -0.0125f), dt);
        count += v <= 0 && next > 0;
        v = next;
    }
    out[s] = count;
}

// One exponential serves five rates, and one reciprocal serves several divisions.
__global__ void hh_algebra(int ticks, float *out) {
    int s = blockIdx.x * blockDim.x + threadIdx.x, count = 0;
    const float dt = 0.025f, i_ext = (s >> 10) * (20.f / 1023),
                g_k = 20 + (s & 1023) * (30.f / 1023), c = -dt * 1.442695f;
    float v = -65, m = 0.0529f, h = 0.5961f, n = 0.3177f;
    for (int k = 0; k < ticks; k++) {
        float e80 = exp2f(v * (-1.442695f / 80)), e20 = e80 * e80 * (e80 * e80), e10 = e20 * e20;
        float xm = v * -0.1f - 4, xn = v * -0.1f - 5.5f, dm = e10 * 0.01831564f - 1,
              dn = e10 * 0.004086771f - 1, dh = e10 * 0.03019738f + 1;
        if (fabsf(xm) < 0.02f)
            dm = 1 + 0.5f * xm, xm = 1;
        if (fabsf(xn) < 0.02f)
            dn = 1 + 0.5f * xn, xn = 1;
        float mn = dm * dn, r = 1 / (mn * dh), rh = r * dh;
        float am = xm * rh * dn, an = 0.1f * xn * rh * dm, ah = 0.002714195f * e20;
        float sm = am + exp2f(v * (-1.442695f / 18) - 3.209732f), sh = ah + r * mn,
              sn = an + 0.05546841f * e80;
        float na = 120 * m * m * m * h, kd = g_k * (n * n) * (n * n), g = na + kd + 0.3f;
        float p = 1 / (sm * sh), q = 1 / (sn * g);
        float im = am * p * sh, ih = ah * p * sm, in = an * q * g,
              iv = (i_ext - 0.3f * 54.387f + 50 * na - 77 * kd) * q * sn;
        float next = iv + (v - iv) * exp2f(c * g);
        m = im + (m - im) * exp2f(c * sm), h = ih + (h - ih) * exp2f(c * sh),
        n = in + (n - in) * exp2f(c * sn);
        count += v <= 0 && next > 0;
        v = next;
    }
    out[s] = count;
}

DEV float ex(float v, float a, float b) {
    return exp2f(v * (1.442695f / b) + 1.442695f * a / b);
}
DEV float sig(float v, float a, float b) {
    return 1 / (1 + ex(v, a, b));
}
// A gate with x_inf = top / under and 1 / tau = up / down. The algebra takes one reciprocal for
// both, and a polynomial for 1 - exp(-dt / tau) where tau is known to be long.
template <bool algebra, bool slow>
DEV float relax_gate(float x, float top, float under, float up, float down) {
    if (!algebra)
        return relax(x, top / under, 0.025f * up / down);
    float r = 1 / (under * down), inf = top * r * down, z = 0.025f * up * r * under;
    return slow ? x + (inf - x) * z * (1 + z * (z * (1.f / 6) - 0.5f)) : relax(x, inf, z);
}
template <bool algebra, bool slow = true>
DEV float sigmoid_gate(float x, float top, float under, float a, float b, float e) {
    return algebra ? relax_gate<true, slow>(x, top, under, 1 + e, a + b + a * e)
                   : relax_gate<false, slow>(x, top, under, 1, a + b / (1 + e));
}
template <bool algebra> DEV float bell_gate(float x, float under, float a, float b, float e) {
    return algebra ? relax_gate<true, true>(x, 1, under, e, a * e + b)
                   : relax_gate<false, true>(x, 1, under, 1, a + b / e);
}
template <bool A>
__global__ void __launch_bounds__(128) pyloric(int sims, int ticks, const float *p, float *out) {
    int s = blockIdx.x * blockDim.x + threadIdx.x, count = 0;
    const int pre[7] = {0, 0, 0, 0, 1, 1, 2}, post[7] = {1, 1, 2, 2, 0, 2, 1};
    const float es[7] = {-70, -80, -70, -80, -70, -70, -70}, km[7] = {40, 100, 40, 100, 40, 40, 40},
                dt = 0.025f;
    float g[31], v[3] = {-50, -50, -50}, ca[3] = {.05f, .05f, .05f}, x[3][11] = {}, syn[7] = {};
#pragma unroll
    for (int i = 0; i < 31; i++)
        g[i] = p[i * sims + s];
    for (int k = 0; k < ticks; k++) {
        float gs[3] = {}, ge[3] = {};
#pragma unroll
        for (int j = 0; j < 7; j++) {
            gs[post[j]] += g[24 + j] * syn[j], ge[post[j]] += g[24 + j] * syn[j] * es[j];
            float inf = sig(v[pre[j]], 35, -5);
            syn[j] = relax(syn[j], inf, dt / (km[j] * (1 - inf) + 1e-6f));
        }
#pragma unroll
        for (int c = 0; c < 3; c++) {
            float *y = x[c], *q = g + 8 * c, u = v[c], e_ca = 12.1936f * (8.006368f - logf(ca[c]));
            float na = q[0] * y[0] * y[0] * y[0] * y[7],
                  gca = q[1] * y[1] * y[1] * y[1] * y[8] + q[2] * y[2] * y[2] * y[2] * y[9];
            float gk = q[3] * y[3] * y[3] * y[3] * y[10] + q[4] * y[4] * y[4] * y[4] * y[4] +
                       q[5] * y[5] * y[5] * y[5] * y[5];
            float gh = q[6] * y[6], all = gs[c] + na + gca + gk + gh + (q[7] + 1e-20f),
                  slope = 1 + ex(u, 34.9f, 3.6f);
            v[c] = relax(u, (ge[c] + 50 * na + e_ca * gca - 80 * gk - 20 * gh - 50 * q[7]) / all,
                         all * (dt / 0.6283e-3f));
            count += u <= -10 && v[c] > -10;
            y[0] = sigmoid_gate<A, false>(y[0], 1, 1 + ex(u, 25.5f, -5.29f), 2.64f, -2.52f,
                                          ex(u, 120, -25));
            y[1] = sigmoid_gate<A>(y[1], 1, 1 + ex(u, 27.1f, -7.2f), 43.4f, -42.6f,
                                   ex(u, 68.1f, -20.5f));
            y[2] =
                bell_gate<A>(y[2], 1 + ex(u, 33, -8.1f), 2.8f, 14, ex(u, 27, 10) + ex(u, 70, -13));
            y[3] = sigmoid_gate<A>(y[3], 1, 1 + ex(u, 27.2f, -8.7f), 23.2f, -20.8f,
                                   ex(u, 32.9f, -15.2f));
            y[4] = sigmoid_gate<A>(y[4], ca[c], (ca[c] + 3) * (1 + ex(u, 28.3f, -12.6f)), 180.6f,
                                   -150.2f, ex(u, 46, -22.7f));
            y[5] = sigmoid_gate<A>(y[5], 1, 1 + ex(u, 12.3f, -11.8f), 14.4f, -12.8f,
                                   ex(u, 28.3f, -19.2f));
            y[6] = relax(y[6], sig(u, 75, 5.5f),
                         0.5f * dt * (expf(-14.59f - 0.086f * u) + expf(-1.87f + 0.0701f * u)));
            y[7] =
                relax_gate<A, false>(y[7], 1, 1 + ex(u, 48.9f, 5.18f),
                                     (1 + ex(u, 62.9f, -10)) * slope, 1.34f * (1.5f * slope + 1));
            y[8] =
                sigmoid_gate<A>(y[8], 1, 1 + ex(u, 32.1f, 5.5f), 210, -179.6f, ex(u, 55, -16.9f));
            y[9] = bell_gate<A>(y[9], 1 + ex(u, 60, 6.2f), 120, 300, ex(u, 55, 9) + ex(u, 65, -16));
            y[10] = sigmoid_gate<A>(y[10], 1, 1 + ex(u, 56.9f, 4.9f), 77.2f, -58.4f,
                                    ex(u, 38.9f, -26.5f));
            ca[c] = relax(ca[c], 0.05f - 14961 * gca * (u - e_ca), dt / 200);
        }
    }
    out[s] = count / 3.f;
}

// One warp a network, four neurons a lane; w[pre][lane] holds that lane's four targets.
__global__ void __launch_bounds__(256)
    izhikevich(int sims, int ticks, const float4 *w, float *out) {
    unsigned s = (blockIdx.x * blockDim.x + threadIdx.x) / 32, lane = threadIdx.x % 32;
    bool exc = lane < 20;
    const float a = exc ? .02f : .1f, d = exc ? 8 : 2, noise = exc ? 7 : 3,
                gain = 0.5f + 1.5f * s / (sims - 1);
    float v[4] = {-65, -65, -65, -65}, u[4] = {-13, -13, -13, -13}, count = 0;
    for (unsigned k = 0; k < ticks; k++) {
        float4 z4 = normals({k, lane, s, 0}), in = {};
        float z[4] = {z4.x, z4.y, z4.z, z4.w};
        bool fired[4];
#pragma unroll
        for (int i = 0; i < 4; i++) {
            float dv = (0.04f * v[i] + 5) * v[i] + 140 - u[i] + noise * z[i];
            u[i] += 0.5f * a * (0.2f * v[i] - u[i]), v[i] += 0.5f * dv;
            fired[i] = v[i] >= 30 && lane < 25;
            for (unsigned m = __ballot_sync(~0u, fired[i]); m; m &= m - 1) {
                float4 r = w[((__ffs(m) - 1) * 4 + i) * 32 + lane];
                in.x += r.x, in.y += r.y, in.z += r.z, in.w += r.w;
            }
        }
        float add[4] = {in.x, in.y, in.z, in.w};
#pragma unroll
        for (int i = 0; i < 4; i++)
            v[i] = fired[i] ? -65 : v[i] + gain * add[i], u[i] += fired[i] * d, count += fired[i];
    }
    atomicAdd(out + s, count / 100);
}

// One warp a network; each lane keeps its 32 weights in registers.
__global__ void __launch_bounds__(128)
    ctrnn(int ticks, const float *w, const float *w_in, const float2 *series, float *out) {
    __shared__ float4 rates[2][4][8];
    int s = (blockIdx.x * blockDim.x + threadIdx.x) / 32, lane = threadIdx.x % 32,
        warp = threadIdx.x / 32;
    float row[32], x = 0, loss = 0, in = w_in[lane];
#pragma unroll
    for (int j = 0; j < 32; j++)
        row[j] = w[(s * 32 + j) * 32 + lane];
    for (int k = 0; k < ticks; k++) {
        float r = 1 - 2 / (1 + expf(2 * x));
        float2 now = series[k];
        ((float *)rates[k & 1][warp])[lane] = r;
        __syncwarp();
        float sum = in * now.x - x;
#pragma unroll
        for (int j = 0; j < 8; j++) {
            float4 q = rates[k & 1][warp][j];
            sum += row[4 * j] * q.x + row[4 * j + 1] * q.y + row[4 * j + 2] * q.z +
                   row[4 * j + 3] * q.w;
        }
        x += 0.1f * sum, loss += (r - now.y) * (r - now.y);
    }
    if (lane == 0)
        out[s] = loss / ticks;
}

// One block a network, four neurons a thread. A delayed spike costs each thread one load of its
// four targets' bits.
__global__ void __launch_bounds__(256)
    sparse(int ticks, const uint32_t *wiring, const float *v0, float *out) {
    __shared__ uint16_t queue[12][1000];
    __shared__ int queued[12];
    int s = blockIdx.x, me = threadIdx.x, wait[4] = {}, count = 0;
    const uint32_t *rows = wiring + s / 128 * 1000 * 256 + me;
    float v[4], ge[4] = {}, gi[4] = {}, w_inh = 6 + 6.f * (s % 128) / 127;
    for (int i = 0; i < 4; i++)
        v[i] = v0[s * 1024 + me * 4 + i];
    if (me < 12)
        queued[me] = 0;
    __syncthreads();
    for (int k = 0, now = 0, due = 2, next = 1; k < ticks;
         k++, now = next, next = due, due = due == 11 ? 0 : due + 1) {
        uint32_t exc = 0, inh = 0; // four counts, a byte each
        for (int q = 0; q < queued[due]; q++) {
            int pre = queue[due][q];
            (pre < 800 ? exc : inh) += rows[pre * 256];
        }
#pragma unroll
        for (int i = 0; i < 4; i++) {
            if (wait[i]-- <= 0)
                v[i] += (ge[i] + gi[i] - 49 - v[i]) * 0.00498752f;
            ge[i] = ge[i] * 0.980199f + 1.62f * (exc >> 8 * i & 255),
            gi[i] = gi[i] * 0.99005f - w_inh * (inh >> 8 * i & 255);
            if (v[i] > -50 && me < 250)
                v[i] = -60, wait[i] = 49, count += me < 200,
                queue[now][atomicAdd(queued + now, 1)] = me * 4 + i;
        }
        if (me == 0)
            queued[next] = 0;
        __syncthreads();
    }
    atomicAdd(out + s, count / 800.f);
}

// The yardstick of streaming: one frame of the stream workload, from the device to pinned memory.
static void run_pinned_copy() {
    const size_t bytes = 500 << 18;
    void *host, *device;
    std::vector<double> times;
    CK(cudaMallocHost(&host, bytes));
    CK(cudaMalloc(&device, bytes));
    for (int i = 0; i < 6; i++) {
        auto begin = std::chrono::steady_clock::now();
        CK(cudaMemcpy(host, device, bytes, cudaMemcpyDeviceToHost));
        std::chrono::duration<double, std::milli> ms = std::chrono::steady_clock::now() - begin;
        if (i)
            times.push_back(ms.count());
    }
    std::sort(times.begin(), times.end());
    printf("cuda %-16s %9.2f ms %8.2f GB/s\n", "pinned_copy", times[2], bytes / times[2] / 1e6);
    CK(cudaFreeHost(host));
    CK(cudaFree(device));
}

static std::mt19937 rng(1);
static std::uniform_real_distribution<float> unit(0, 1);

static void run_hh() {
    report("hh", 1 << 20, 4000, [](float *out) { hh<<<8192, 128>>>(4000, out); });
    report("hh_algebra", 1 << 20, 4000, [](float *out) { hh_algebra<<<8192, 128>>>(4000, out); });
}
static void run_pyloric() {
    const int circuits = 1 << 17;
    const float cells[24] = {300, 2.5, 2,   10,  5,   125, .01, 0,  100, 0,   4,   20,
                             0,   25,  .05, .03, 500, 2.5, 2,   40, 0,   125, .01, .03};
    std::vector<float> p(31 * circuits);
    for (size_t i = 0; i < p.size(); i++)
        p[i] = i / circuits < 24 ? cells[i / circuits] * 0.628e-3f * (0.8f + 0.4f * unit(rng))
                                 : 1e-5f + 9e-5f * unit(rng);
    float *params = upload(p);
    report("pyloric", circuits, 3 * 40000, [&](float *out) {
        pyloric<false><<<circuits / 128, 128>>>(circuits, 40000, params, out);
    });
    report("pyloric_algebra", circuits, 3 * 40000, [&](float *out) {
        pyloric<true><<<circuits / 128, 128>>>(circuits, 40000, params, out);
    });
}
static void run_izhikevich() {
    std::vector<float> w(100 * 128);
    for (size_t i = 0; i < w.size(); i++)
        w[i] = (i / 128 < 80 ? 2 : -4) * ((i / 128 * 37 + i % 128 * 101) % 97 / 97.f);
    float *shared = upload(w);
    report("izhikevich", 16384, 100 * 2000,
           [&](float *out) { izhikevich<<<2048, 256>>>(16384, 2000, (float4 *)shared, out); });
}
static void run_ctrnn() {
    std::normal_distribution<float> normal;
    std::vector<float> own(65536 * 1024), w_in(32), series(2000);
    for (float &x : own)
        x = normal(rng) / sqrtf(32);
    for (int i = 0; i < 32; i++)
        w_in[i] = cos(i);
    for (int k = 0; k < 1000; k++)
        series[2 * k] = sin(0.05 * k), series[2 * k + 1] = 0.5 * sin(0.05 * k + 1);
    float *a = upload(own), *b = upload(w_in), *c = upload(series);
    report("ctrnn", 65536, 32 * 1000,
           [&](float *out) { ctrnn<<<16384, 128>>>(1000, a, b, (float2 *)c, out); });
}
static void run_sparse() {
    std::vector<float> wiring(16 * 1000 * 256), v0(2048 * 1024);
    for (size_t i = 0; i < 4 * wiring.size(); i++)
        ((uint8_t *)wiring.data())[i] = unit(rng) < 0.08f;
    for (float &x : v0)
        x = 10 * unit(rng) - 60;
    float *a = upload(wiring), *b = upload(v0);
    report("sparse", 2048, 1000 * 10000,
           [&](float *out) { sparse<<<2048, 256>>>(10000, (uint32_t *)a, b, out); });
}

int main(int argc, char **argv) {
    const std::pair<const char *, void (*)()> workloads[] = {
        {"pinned_copy", run_pinned_copy},
        {"hh", run_hh},
        {"pyloric", run_pyloric},
        {"izhikevich", run_izhikevich},
        {"ctrnn", run_ctrnn},
        {"sparse", run_sparse},
        {"song", run_song},
        {"plastic", run_plastic},
        {"brunel", run_brunel},
        {"reservoir", run_reservoir},
        {"whole_brain", run_whole_brain},
        {"kuramoto", run_kuramoto},
    };
    for (auto [name, run] : workloads) {
        bool asked = argc == 1;
        for (int k = 1; k < argc; k++)
            asked |= strcmp(argv[k], name) == 0;
        if (asked)
            run();
    }
}
