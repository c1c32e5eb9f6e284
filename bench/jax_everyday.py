"""The everyday workloads in JAX, as a skilled user writes them: traces in the neurons, sums as matrix products.

Products of real numbers keep float32's accuracy; those of spikes are exact in bfloat16.
"""

from collections.abc import Callable

import jax
import jax.numpy as jnp
import numpy as np
from jax_networks import Tree, f32, zeros_and_ones

Tick = Callable[[Tree, Tree], Tree]  # from a state and the tick's number to the next state


def product(x: Tree, w: Tree) -> Tree:
    return jnp.matmul(x, w, precision="highest")


def arrivals(fired: Tree, wiring: Tree) -> Tree:
    return jnp.matmul(fired.astype(wiring.dtype), wiring, preferred_element_type=jnp.float32)


def key(k: Tree) -> Tree:
    return jax.random.fold_in(jax.random.key(1), k)


def advance(tick: Tick, state: Tree, ticks: Tree, unroll: int) -> Tree:
    return jax.lax.scan(lambda now, k: (tick(now, k), None), state, ticks, unroll=unroll)[0]


def sampled_mean(tick: Tick, sample: Callable[[Tree], Tree], start: Tree, ticks: int, unroll: int) -> Tree:
    """Of a sample in every tenth tick."""

    def stretch(carry: Tree, first: Tree) -> Tree:
        state, total = carry
        return advance(tick, state, first + jnp.arange(10), unroll), total + sample(state).mean()

    return advance(stretch, (start, 0.0), jnp.arange(0, ticks, 10), 1)[1] / (ticks // 10)


def song(a_plus: Tree, unroll: int) -> Tree:
    zero, wide = jnp.zeros_like(a_plus), (len(a_plus), 1000)

    def tick(state: Tree, k: Tree) -> Tree:
        v, ge, w, x, y, count = state
        v, ge, x, y = v + 0.01 * (-ge * v - 74 - v), 0.98 * ge, 0.995 * x, 0.995 * y
        pre, post = jax.random.uniform(key(k), wide) < 0.0015, v > -54
        ge, x = ge + (pre * w).sum(1), x + pre * a_plus[:, None]
        w = jnp.clip(jnp.clip(w + pre * y[:, None], 0, 0.01) + post[:, None] * x, 0, 0.01)
        return jnp.where(post, -60, v), ge, w, x, y - 1.05 * a_plus * post, count + post

    w = jnp.broadcast_to(f32(0.01 * (37 * np.arange(1000) % 97) / 96), wide)
    return advance(tick, (zero - 60, zero, w, jnp.zeros(wide), zero, zero), jnp.arange(5000), unroll)[-1].mean()


def song_arguments(n: int) -> Tree:
    return np.linspace(0.00005, 0.0002, n)


def plastic(args: Tree, unroll: int) -> Tree:
    from_exc, ii, sources, eta = args
    from_exc, ii = zeros_and_ones(from_exc), zeros_and_ones(ii)

    def tick(state: Tree, _: Tree) -> Tree:
        v, ge, gi, wait, trace, w, count = state
        v = jnp.where(wait > 0, v, v + 0.005 * (-40 - v - ge * v - gi * (v + 80)))
        fired = v > -50
        before, trace = 0.995 * trace, 0.995 * trace + fired
        pre, post = fired[:, 800:][:, sources], fired[:, None, :800]
        w = jnp.clip(w + pre * eta * (before[:, None, :800] - 0.2), 0, 10)
        gi = 0.99 * gi + jnp.concatenate([(pre * w).sum(1), 0.3 * arrivals(fired[:, 800:], ii)], 1)
        w = jnp.clip(w + post * eta * trace[:, 800:][:, sources], 0, 10)
        ge = 0.98 * ge + 0.03 * arrivals(fired[:, :800], from_exc)
        return jnp.where(fired, -60, v), ge, gi, jnp.where(fired, 49, wait - 1), trace, w, count + fired

    zero, place = jnp.zeros((len(eta), 1000)), np.r_[:800, :200]
    v, w = zero + f32(-60 + 10 * (53 * place % 101) / 101), jnp.full((len(eta), 10, 800), 0.1, jnp.float32)
    return advance(tick, (v, zero, zero, zero, zero, w, zero), jnp.arange(2000), unroll)[-1][:, :800].mean()


def plastic_arguments(n: int) -> Tree:
    """Ten plastic synapses end on each excitatory neuron, so that they fit in one array."""
    rng = np.random.default_rng
    from_exc, ii = rng(1).random((800, 1000)) < 0.05, rng(2).random((200, 200)) < 0.05
    return from_exc, ii, rng(3).integers(0, 200, (10, 800)), np.linspace(0.001, 0.02, n)[:, None, None]


def brunel(args: Tree, unroll: int) -> Tree:
    from_exc, from_inh, g = args
    from_exc, from_inh = zeros_and_ones(from_exc), zeros_and_ones(from_inh)

    def tick(state: Tree, k: Tree) -> Tree:
        v, wait, ring, count = state
        free = v + 0.005 * (25 - v) + 0.5 * 0.1**0.5 * jax.random.normal(key(k), v.shape)
        fired, due = (free > 20) & (wait <= 0), ring[k % 15]
        free += 0.1 * (arrivals(due[:, :3200], from_exc) - g * arrivals(due[:, 3200:], from_inh))
        v = jnp.where(fired | (wait > 0), 10, free)
        return v, jnp.where(fired, 19, wait - 1), ring.at[k % 15].set(fired), count + fired

    zero = jnp.zeros((len(g), 4000))
    start = (zero + f32(20 * (53 * np.arange(4000) % 101) / 101), zero, jnp.zeros((15, *zero.shape), bool), zero)
    return advance(tick, start, jnp.arange(2000), unroll)[-1].mean()


def brunel_arguments(n: int) -> Tree:
    wiring = np.random.default_rng(1).random((4000, 4000)) < 0.1
    return wiring[:3200], wiring[3200:], np.linspace(4, 8, n)[:, None]


def reservoir(args: Tree, unroll: int) -> Tree:
    w, w_in, gain = args

    def tick(x: Tree, k: Tree) -> Tree:
        return x + (gain * product(jnp.tanh(x), w) + w_in * jnp.sin(0.05 * k) - x) / 4

    return sampled_mean(tick, lambda x: jnp.tanh(x) ** 2, jnp.zeros((len(gain), 512)), 500, unroll)


def reservoir_arguments(n: int) -> Tree:
    i, j = np.ogrid[:512, :512]
    w = ((i * i + 3 * j * j + 7 * i * j + i) % 1009 / 504 - 1) * np.sqrt(3 / 512)
    return w, np.cos(np.arange(512)), np.linspace(0.2, 1.2, n)[:, None]


def whole_brain(args: Tree, unroll: int) -> Tree:
    w, coupling = args

    def tick(s: Tree, k: Tree) -> Tree:
        u = 270 * (0.2609 * (0.9 * s + coupling * product(s, w)) + 0.3) - 108
        rate = jnp.where(u == 0, 1 / 0.154, -u / jnp.expm1(-0.154 * u))
        return s - s / 100 + 0.000641 * (1 - s) * rate + 0.001 * jax.random.normal(key(k), s.shape)

    return sampled_mean(tick, lambda s: s, jnp.full((len(coupling), 200), 0.05, jnp.float32), 2000, unroll)


def whole_brain_arguments(n: int) -> Tree:
    i, j = np.ogrid[:200, :200]
    return (37 * i + 101 * j + i * j) % 97 / 9700, np.linspace(0, 2, n)[:, None]


def kuramoto(args: Tree, unroll: int) -> Tree:
    w, omega, k = args

    def pull(theta: Tree) -> Tree:
        s, c = jnp.sin(theta), jnp.cos(theta)
        return c * product(s, w) - s * product(c, w)

    def tick(theta: Tree, _: Tree) -> Tree:
        return theta + 0.02 * (omega + k * pull(theta))

    start = jnp.broadcast_to(f32(0.05 * (29 * np.arange(64) % 64)), (len(k), 64))
    return sampled_mean(tick, lambda theta: pull(theta) ** 2, start, 1000, unroll)


def kuramoto_arguments(n: int) -> Tree:
    i, j = np.ogrid[:64, :64]
    return (37 * i + 101 * j) % 97 / 3104, 2 * np.arange(64) / 64 - 1, np.linspace(0, 3, n)[:, None]
