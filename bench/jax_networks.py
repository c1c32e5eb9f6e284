"""The workloads that are mostly synapses, in JAX: each model, and its arguments for a number of simulations."""

from typing import Any

import jax
import jax.numpy as jnp
import numpy as np
from peers import two_axes

Tree = Any  # arrays or numbers, alone or in nested tuples and lists


def f32(x: Tree) -> Tree:
    return jnp.asarray(x, jnp.float32)


def izhikevich(args: Tree, unroll: int) -> Tree:
    w, gain = args
    a, d, noise = (f32([e] * 80 + [i] * 20) for e, i in ((0.02, 0.1), (8, 2), (7, 3)))

    def tick(state: Tree, key: Tree) -> Tree:
        v, u, count = state
        v, u = (
            v + 0.5 * ((0.04 * v + 5) * v + 140 - u + noise * jax.random.normal(key, v.shape)),
            u + 0.5 * a * (0.2 * v - u),
        )
        fired = v >= 30
        return (jnp.where(fired, -65, v + gain * (f32(fired) @ w)), u + fired * d, count + fired), None

    zero = jnp.zeros((len(gain), 100))
    keys = jax.random.split(jax.random.key(1), 2000)
    return jax.lax.scan(tick, (zero - 65, zero - 13, zero), keys, unroll=unroll)[0][2].mean()


def izhikevich_arguments(n: int) -> Tree:
    i, j = np.ogrid[:100, :100]
    return (37 * i + 101 * j) % 97 / 97 * np.where(i < 80, 2, -4), np.linspace(0.5, 2, n)[:, None]


def ctrnn(args: Tree, unroll: int) -> Tree:
    w, w_in, series = args

    def tick(state: Tree, now: Tree) -> Tree:
        x, loss = state
        r = jnp.tanh(x)
        return (x + 0.1 * ((w * r[:, None, :]).sum(-1) + w_in * now[0] - x), loss + (r[:, 0] - now[1]) ** 2), None

    return jax.lax.scan(tick, (jnp.zeros(w.shape[:2]), jnp.zeros(len(w))), series, unroll=unroll)[0][1].mean() / 1000


def ctrnn_arguments(n: int) -> Tree:
    w, t = np.random.default_rng(1).standard_normal((n, 32, 32), np.float32) / 32**0.5, np.arange(1000)
    return w, np.cos(np.arange(32)), np.c_[np.sin(0.05 * t), 0.5 * np.sin(0.05 * t + 1)]


def zeros_and_ones(mask: Tree) -> Tree:
    """In bfloat16 on a GPU, so that delivery runs on the tensor cores."""
    return mask.astype(jnp.float32 if jax.default_backend() == "cpu" else jnp.bfloat16)


def sparse(args: Tree, unroll: int) -> Tree:
    mask, w_inh, v0 = args
    mask = zeros_and_ones(mask)  # [wiring, pre, post]
    a, ae, ai = (float(np.exp(-0.1 / tau)) for tau in (20, 5, 10))

    def arrivals(spikes: Tree, rows: Tree) -> Tree:
        return jnp.einsum("wsi,wij->wsj", spikes[..., rows], mask[:, rows], preferred_element_type=jnp.float32)

    # Ten ticks, the length of the delay, take their input from one product.
    def window(state: Tree, _: Tree) -> Tree:
        *state, before = state
        exc, inh = (
            jax.vmap(lambda s, rows=rows: arrivals(s, rows))(before) for rows in (slice(0, 800), slice(800, 1000))
        )

        def tick(state: Tree, now: Tree) -> Tree:
            v, ge, gi, wait, count = state
            v = jnp.where(wait > 0, v, (ge + gi - 49) * (1 - a) + v * a)
            fired = (v > -50) & (wait <= 0)
            state = (
                jnp.where(fired, -60, v),
                ge * ae + 1.62 * now[0],
                gi * ai - w_inh * now[1],
                jnp.where(fired, 49, wait - 1),
                count + fired,
            )
            return state, fired.astype(mask.dtype)

        state, spikes = jax.lax.scan(tick, tuple(state), (exc, inh), unroll=unroll)
        return (*state, spikes), None

    zero = jnp.zeros_like(v0)
    start = (v0, zero, zero, zero, zero, jnp.zeros((10, *v0.shape), mask.dtype))
    return jax.lax.scan(window, start, length=1000)[0][4][..., :800].mean()


def sparse_arguments(n: int) -> Tree:
    (first, last), rng = two_axes("sparse", n), np.random.default_rng(1)
    mask = rng.random((first, 1000, 1000)) < 0.08
    return mask, np.linspace(6, 12, last)[:, None], rng.uniform(-60, -50, (first, last, 1000))


def adex(args: Tree, unroll: int) -> Tree:
    mask, w_inh = args
    mask, b = zeros_and_ones(mask), f32([80.5] * 160 + [0] * 40)

    def arrivals(fired: Tree, rows: slice) -> Tree:
        return jnp.matmul(fired[:, rows].astype(mask.dtype), mask[rows], preferred_element_type=jnp.float32)

    def tick(state: Tree, key: Tree) -> Tree:
        v, w, ge, gi, wait, count = state
        current = 60 * jnp.exp(jnp.minimum((v + 50.4) / 2, 15)) - 30 * (v + 70.6) - w - ge * v - gi * (v + 80)
        v, w = jnp.where(wait > 0, v, v + 0.1 / 281 * current), w + 0.1 / 144 * (4 * (v + 70.6) - w)
        fired = v >= 0
        return (
            jnp.where(fired, -70.6, v),
            w + fired * b,
            0.98 * ge + 6 * (jax.random.uniform(key, v.shape) < 0.05) + 3 * arrivals(fired, slice(0, 160)),
            0.99 * gi + w_inh * arrivals(fired, slice(160, 200)),
            jnp.where(fired, 19, wait - 1),
            count + fired,
        ), None

    zero, keys = jnp.zeros((len(w_inh), 200)), jax.random.split(jax.random.key(1), 5000)
    return jax.lax.scan(tick, (zero - 70.6, *[zero] * 5), keys, unroll=unroll)[0][5].mean()


def adex_arguments(n: int) -> Tree:
    i, j = np.ogrid[:200, :200]
    return (7 * i**2 + 13 * i * j + 31 * j**2 + i) % 101 < 10, np.linspace(10, 40, n)[:, None]


def columns(args: Tree, unroll: int) -> Tree:
    i_ext, gain = args
    i, j = np.ogrid[:48, :48]
    w, lag, kept = f32((37 * i + 101 * j) % 97 / 97), 2 + (11 * i + 7 * j) % 39, 40

    def rate(v: Tree) -> Tree:
        return 5 * jax.nn.sigmoid(0.56 * (v - 6))

    def tick(state: Tree, k: Tree) -> Tree:
        y, dy, past, score = state  # past is a ring of rates, [tick, column, simulation]
        v = y[1] - y[2]
        i_syn = gain * (w[..., None] * past[(k - lag) % kept, i]).sum(0)
        drive = (3.25 * rate(v), 3.25 * (i_ext + i_syn + 108 * rate(135 * y[0])), 22 * 33.75 * rate(33.75 * y[0]))
        return (
            [x + 0.5 * dx for x, dx in zip(y, dy, strict=True)],
            [dy[n] + 0.5 / tau * (drive[n] / 1000 - 2 * dy[n] - y[n] / tau) for n, tau in enumerate((10, 10, 20))],
            past.at[k % kept].set(rate(v)),
            score + (v - 7) ** 2,
        ), None

    zero = jnp.zeros((48, len(gain)))
    start = ([zero] * 3, [zero] * 3, jnp.stack([rate(zero)] * kept), zero)
    return jax.lax.scan(tick, start, jnp.arange(2000), unroll=unroll)[0][3].mean() / 2000


def columns_arguments(n: int) -> Tree:
    return 150 + 100 * np.arange(48)[:, None] / 48, np.linspace(0, 1, n)
