"""The workloads with ion channels, in JAX: each model, and its arguments for a number of simulations."""

from typing import Any

import jax
import jax.numpy as jnp
import numpy as np
from peers import pyloric_cells, two_axes

Tree = Any  # arrays or numbers, alone or in nested tuples and lists


def relax(x: Tree, inf: Tree, rate_dt: Tree) -> Tree:
    return inf + (x - inf) * jnp.exp(-rate_dt)


def ex(v: Tree, a: Tree, b: Tree) -> Tree:
    return jnp.exp((v + a) * (1 / b))


def sig(v: Tree, a: Tree, b: Tree) -> Tree:
    return 1 / (1 + ex(v, a, b))


def inv_exprel(x: Tree) -> Tree:
    return jnp.where(jnp.abs(x) < 0.01, 1 - 0.5 * x, x / (jnp.exp(x) - 1))


def hh(args: Tree, unroll: int) -> Tree:
    i_ext, g_k = args
    dt = 0.025

    def gate(x: Tree, a: Tree, b: Tree) -> Tree:
        return relax(x, a / (a + b), (a + b) * dt)

    def tick(state: Tree, _: Tree) -> Tree:
        v, m, h, n, count = state
        na, kd = 120 * m**3 * h, g_k * n**4
        g = na + kd + 0.3
        new = relax(v, (i_ext + 50 * na - 77 * kd - 0.3 * 54.387) / g, g * dt)
        return (
            new,
            gate(m, inv_exprel((v + 40) * -0.1), 4 * ex(v, 65, -18)),
            gate(h, 0.07 * ex(v, 65, -20), sig(v, 35, -10)),
            gate(n, 0.1 * inv_exprel((v + 55) * -0.1), 0.125 * ex(v, 65, -80)),
            count + ((v <= 0) & (new > 0)),
        ), None

    start = tuple(jnp.full_like(i_ext, x) for x in (-65, 0.0529, 0.5961, 0.3177, 0))
    return jax.lax.scan(tick, start, length=4000, unroll=unroll)[0][-1].mean()


def hh_arguments(n: int) -> Tree:
    first, last = two_axes("hh", n)
    return np.repeat(np.linspace(0, 20, first), last), np.tile(np.linspace(20, 50, last), first)


def pyloric(args: Tree, unroll: int) -> Tree:
    q, g_syn = args
    dt = 0.025
    pre, post = [0, 0, 0, 0, 1, 1, 2], [1, 1, 2, 2, 0, 2, 1]
    es, km = [-70, -80, -70, -80, -70, -70, -70], [40, 100, 40, 100, 40, 40, 40]

    def cell(state: Tree, q: Tree, gs: Tree, ge: Tree) -> Tree:
        u, ca, y, count = state
        e_ca = 12.1936 * jnp.log(3000 / ca)
        na, gca = q[0] * y[0] ** 3 * y[7], q[1] * y[1] ** 3 * y[8] + q[2] * y[2] ** 3 * y[9]
        gk, gh = q[3] * y[3] ** 3 * y[10] + q[4] * y[4] ** 4 + q[5] * y[5] ** 4, q[6] * y[6]
        total = gs + na + gca + gk + gh + (q[7] + 1e-20)
        v = relax(u, (ge + 50 * na + e_ca * gca - 80 * gk - 20 * gh - 50 * q[7]) / total, total * (dt / 0.6283e-3))
        gates = [
            (sig(u, 25.5, -5.29), 2.64 - 2.52 * sig(u, 120, -25)),
            (sig(u, 27.1, -7.2), 43.4 - 42.6 * sig(u, 68.1, -20.5)),
            (sig(u, 33, -8.1), 2.8 + 14 / (ex(u, 27, 10) + ex(u, 70, -13))),
            (sig(u, 27.2, -8.7), 23.2 - 20.8 * sig(u, 32.9, -15.2)),
            (ca / (ca + 3) * sig(u, 28.3, -12.6), 180.6 - 150.2 * sig(u, 46, -22.7)),
            (sig(u, 12.3, -11.8), 14.4 - 12.8 * sig(u, 28.3, -19.2)),
            (sig(u, 75, 5.5), 2 / (jnp.exp(-14.59 - 0.086 * u) + jnp.exp(-1.87 + 0.0701 * u))),
            (sig(u, 48.9, 5.18), 1.34 * sig(u, 62.9, -10) * (1.5 + sig(u, 34.9, 3.6))),
            (sig(u, 32.1, 5.5), 210 - 179.6 * sig(u, 55, -16.9)),
            (sig(u, 60, 6.2), 120 + 300 / (ex(u, 55, 9) + ex(u, 65, -16))),
            (sig(u, 56.9, 4.9), 77.2 - 58.4 * sig(u, 38.9, -26.5)),
        ]
        return (
            v,
            relax(ca, 0.05 - 14961 * gca * (u - e_ca), dt / 200),
            [relax(x, inf, dt / tau) for x, (inf, tau) in zip(y, gates, strict=True)],
            count + ((u <= -10) & (v > -10)),
        )

    def tick(state: Tree, _: Tree) -> Tree:
        cells, syn = state

        def onto(c: Tree, weight: Tree) -> Tree:
            return sum(g_syn[j] * syn[j] * weight[j] for j in range(7) if post[j] == c)

        inf = [sig(cells[c][0], 35, -5) for c in range(3)]
        return (
            [cell(cells[c], q[c], onto(c, [1] * 7), onto(c, es)) for c in range(3)],
            [relax(syn[j], inf[pre[j]], dt / (km[j] * (1 - inf[pre[j]]) + 1e-6)) for j in range(7)],
        ), None

    zero = jnp.zeros_like(g_syn[0])
    start = ([(zero - 50, zero + 0.05, [zero] * 11, zero)] * 3, [zero] * 7)
    return sum(c[3].mean() for c in jax.lax.scan(tick, start, length=40000, unroll=unroll)[0][0]) / 3


def pyloric_arguments(n: int) -> Tree:
    rng = np.random.default_rng(1)
    conductances = [[g * 0.628e-3 * rng.uniform(0.8, 1.2, n) for g in row] for row in pyloric_cells()]
    return conductances, [rng.uniform(1e-5, 1e-4, n) for _ in range(7)]


def interneurons(args: Tree, unroll: int) -> Tree:
    i_ext, g_gap = args
    dt = 0.025

    def gates(v: Tree) -> Tree:
        return (
            (inv_exprel((v + 35) * -0.1), 4 * ex(v, 60, -18)),
            (0.07 * ex(v, 58, -20), sig(v, 28, -10)),
            (0.1 * inv_exprel((v + 34) * -0.1), 0.125 * ex(v, 44, -80)),
        )

    def rates(v: Tree, h: Tree, n: Tree, s: Tree) -> Tree:
        (am, bm), (ah, bh), (an, bn) = gates(v)
        i_syn = g_gap * (jnp.roll(v, 1, 0) + jnp.roll(v, -1, 0) - 2 * v) - 0.1 * s.mean(0) * (v + 75)
        return (
            i_ext + i_syn - 35 * (am / (am + bm)) ** 3 * h * (v - 55) - 9 * n**4 * (v + 90) - 0.1 * (v + 65),
            5 * (ah - (ah + bh) * h),
            5 * (an - (an + bn) * n),
            12 * sig(v, 0, -2) * (1 - s) - 0.1 * s,
        )

    def moved(state: Tree, at: Tree, time: float) -> Tree:
        return [x + time * rate for x, rate in zip(state, rates(*at), strict=True)]

    def tick(carry: Tree, _: Tree) -> Tree:
        state, count = carry
        new = moved(state, moved(state, state, dt / 2), dt)
        return (new, count + ((state[0] <= -20) & (new[0] > -20))), None

    zero = jnp.zeros((len(i_ext), len(g_gap)))
    start = [zero - 64, *(a / (a + b) for a, b in gates(zero - 64)[1:]), zero]
    return jax.lax.scan(tick, (start, zero), length=4000, unroll=unroll)[0][1].mean()


def interneurons_arguments(n: int) -> Tree:
    return 1 + np.arange(24)[:, None] / 24, np.linspace(0, 0.1, n)
