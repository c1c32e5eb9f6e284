"""The gradient workloads in JAX: reverse and forward mode, with several unroll factors and ways of checkpointing."""

import time
from functools import partial
from typing import Any

import jax
import jax.numpy as jnp
import numpy as np
import peers
from jax_cells import Tree
from timing import median_of


def f32(x: Tree) -> Tree:
    return jnp.asarray(x, jnp.float32)


def loop(tick: Tree, state: Tree, series: Tree, unroll: int = 1, remat: int | None = None) -> Tree:
    """The last state of a scan. `remat` keeps every residual (None), or the state of every nth tick."""

    def scan(body: Tree, state: Tree, series: Tree, unroll: int) -> Tree:
        return jax.lax.scan(lambda state, now: (body(state, now), None), state, series, unroll=unroll)[0]

    if remat in (None, 1):
        return scan(jax.checkpoint(tick, prevent_cse=False) if remat else tick, state, series, unroll)
    segments = jax.tree.map(lambda x: x.reshape(-1, remat, *x.shape[1:]), series)
    return scan(jax.checkpoint(partial(scan, tick, unroll=unroll), prevent_cse=False), state, segments, 1)


def fit_hh_data(sims: int) -> Tree:
    spread = [
        (125, 15, 1.1),
        (33, 3, 1.3),
        (0.3, 0.05, 1.7),
        (50, 5, 1.9),
        (-77, 2, 2.3),
        (-54, 3, 2.9),
        (1, 0.1, 0.31),
        (15, 2, 0.37),
    ]
    p = np.arange(4000) % 520 / 40
    target = np.round(95 * np.exp(-((p - 2) ** 2) / 0.5) - 75 + 1.4 * p, 3)
    return [f32(mid + half * np.sin(rate * np.arange(sims))) for mid, half, rate in spread], f32(target)


def fit_hh(parameters: Tree, target: Tree, **how: Any) -> Tree:
    g_na, g_k, g_l, e_na, e_k, e_l, c_m, i_ext = parameters
    dt, dt_over_c = 0.025, 0.025 / c_m

    def relax(x: Tree, inf: Tree, rate_dt: Tree) -> Tree:
        return inf + (x - inf) * jnp.exp(-rate_dt)

    def inv_exprel(x: Tree) -> Tree:  # the inner `where` keeps 0/0 out of the gradient
        near = jnp.abs(x) < 0.3
        far = jnp.where(near, 1, x)
        return jnp.where(near, 1 - x / 2 + x * x * (1 / 12 - x * x / 720), far / (jnp.exp(far) - 1))

    def rates(v: Tree) -> Tree:
        return [
            (inv_exprel((v + 40) * -0.1), 4 * jnp.exp((v + 65) * (-1 / 18))),
            (0.07 * jnp.exp((v + 65) * -0.05), jax.nn.sigmoid((v + 35) * 0.1)),
            (0.1 * inv_exprel((v + 55) * -0.1), 0.125 * jnp.exp((v + 65) * -0.0125)),
        ]

    def tick(state: Tree, wanted: Tree) -> Tree:
        v, (m, h, n), loss = state
        na, kd = g_na * m**3 * h, g_k * n**4
        g = na + kd + g_l
        return (
            relax(v, (i_ext + na * e_na + kd * e_k + g_l * e_l) / g, g * dt_over_c),
            [relax(x, a / (a + b), (a + b) * dt) for x, (a, b) in zip((m, h, n), rates(v), strict=True)],
            loss + (v - wanted) ** 2,
        )

    rest = jnp.full_like(g_na, -65)
    return loop(tick, (rest, [a / (a + b) for a, b in rates(rest)], jnp.zeros_like(rest)), target, **how)[2] / len(
        target
    )


def train_rnn_data(sims: int) -> Tree:
    n, t = np.arange(1, 1025).reshape(32, 32), np.arange(500)
    w = 0.2 * np.sin(0.37 * n**2 + 0.013 * np.arange(sims)[:, None, None] * n)
    return [f32(w)], (f32(np.cos(np.arange(32))), f32(np.c_[np.sin(0.05 * t), 0.5 * np.sin(0.05 * t + 1)]))


def train_rnn(parameters: Tree, data: Tree, hoist: bool = False, **how: Any) -> Tree:
    (w,), (w_in, series) = parameters, data
    zero = jnp.zeros(w.shape[:2])
    if hoist:
        return hoisted(
            lambda r, w: (w * r[:, :, None]).sum(1),
            "tsi,tsj->sij",
            w,
            zero,
            series[:, :1, None] * w_in + zero,
            send=jnp.tanh,
            advance=lambda x, total: x + 0.1 * (total - x),
            score=lambda r: ((r[:, :, 0] - series[:, 1:]) ** 2).mean(0),
            **how,
        )

    def tick(state: Tree, now: Tree) -> Tree:
        x, loss = state
        r = jnp.tanh(x)
        return x + 0.1 * ((w * r[:, :, None]).sum(1) + w_in * now[0] - x), loss + (r[:, 0] - now[1]) ** 2

    return loop(tick, (zero, zero[:, 0]), series, **how)[1] / len(series)


def hoisted(
    product: Tree, outer: str, w: Tree, state: Tree, drive: Tree, send: Tree, advance: Tree, score: Tree, unroll: int
) -> Tree:
    """What an expert does by hand: the weights' gradient leaves the loop, as one product over all ticks."""

    def sent(w: Tree, drive: Tree) -> Tree:
        def tick(state: Tree, now: Tree) -> Tree:
            out = send(state)
            return advance(state, product(out, w) + now), out

        return jax.lax.scan(tick, state, drive, unroll=unroll)[1]

    def forward(w: Tree, drive: Tree) -> Tree:
        out, pull = jax.vjp(partial(sent, w), drive)
        return out, (out, pull)

    def backward(kept: Tree, cotangent: Tree) -> Tree:
        (of_drive,) = kept[1](cotangent)
        return jnp.einsum(outer, kept[0], of_drive, precision="highest"), of_drive

    run = jax.custom_vjp(sent)
    run.defvjp(forward, backward)
    return score(run(w, drive))


@jax.custom_jvp
def spike(x: Tree) -> Tree:
    return (x > 0).astype(x.dtype)


spike.defjvp(lambda x, dx: (spike(x[0]), dx[0] / (1 + 10 * jnp.abs(x[0])) ** 2))


def train_snn_data(sims: int) -> Tree:

    def waves(rate: Tree, pre: Tree, post: Tree) -> Tree:
        return np.sin(rate * np.arange(1, pre * post + 1).reshape(pre, post) ** 2)

    k, s, i = np.ogrid[:501, :sims, :64]
    label = s % 10
    turns = ((37 * i + s * (2 * i + 101)) % 1021 + k * (8 + (i * (7 + 3 * label) + 11 * label) % 47)) // 1024
    weights = 0.12 + 0.6 * waves(0.37, 64, 128), -0.01 + 0.2 * waves(0.41, 128, 128), 0.2 * waves(0.43, 128, 10)
    return [f32(w) for w in weights], (f32(np.diff(turns, axis=0)), f32(label[0] == np.arange(10)))


def train_snn(parameters: Tree, data: Tree, precision: str = "highest", **how: Any) -> Tree:
    """The inputs' product leaves the loop. Hidden neurons and readouts share one product a tick."""
    (feed, recurrent, read), (raster, wanted) = parameters, data
    dot = partial(jnp.matmul, precision=precision)
    w = jnp.concatenate([recurrent, read], 1)

    def tick(state: Tree, fed: Tree) -> Tree:
        v, g, out_v, out_g, loss = state
        v = v + (g - v) * 0.05
        fired = spike(v - 1)
        arrived = dot(fired, w)
        return (
            v * (1 - jax.lax.stop_gradient(fired)),
            0.8 * g + fed + arrived[:, :128],
            out_v + (out_g - out_v) * 0.05,
            0.8 * out_g + arrived[:, 128:],
            loss + (out_v - wanted) ** 2,
        )

    hidden, out = jnp.zeros((len(wanted), 128)), jnp.zeros_like(wanted)
    return loop(tick, (hidden, hidden, out, out, out), dot(raster, feed), **how)[4].mean(1) / len(raster)


def reverse(model: Tree, parameters: Tree, data: Tree) -> Tree:
    total, gradient = jax.value_and_grad(lambda p: model(p, data).sum())(parameters)
    return total / jax.eval_shape(model, parameters, data).size, gradient


def tangents(model: Tree, parameters: Tree, data: Tree) -> Tree:
    """Forward mode, for parameters that are one number a simulation."""

    def along(unit: Tree) -> Tree:
        return jax.jvp(
            lambda p: model(p, data),
            (parameters,),
            ([jnp.full_like(p, u) for p, u in zip(parameters, unit, strict=True)],),
        )

    loss, gradient = jax.vmap(along, out_axes=(None, 0))(jnp.eye(len(parameters)))
    return loss.mean(), list(gradient)


# The model, its data, and the settings to try, with the one that is fastest on a GPU first.
WORKLOADS: dict[str, tuple[Any, Any, list[tuple[Any, dict[str, Any]]]]] = {
    "fit_hh": (
        fit_hh,
        fit_hh_data,
        [
            (reverse, {"unroll": 4, "remat": 1}),
            (tangents, {"unroll": 1}),
            (reverse, {"unroll": 1, "remat": 1}),
            (tangents, {"unroll": 2}),
        ],
    ),
    "train_rnn": (
        train_rnn,
        train_rnn_data,
        [(reverse, {"unroll": 10, "hoist": True}), (reverse, {"unroll": 10}), (reverse, {"unroll": 1})],
    ),
    "train_snn": (
        train_snn,
        train_snn_data,
        [(reverse, {"unroll": 10, "precision": "tensorfloat32"}), (reverse, {"unroll": 10}), (reverse, {"unroll": 1})],
    ),
}


def timed(compiled: Any, arguments: Tree) -> tuple[float, float]:
    begin = time.perf_counter()
    loss, _ = jax.block_until_ready(compiled(*arguments))
    return time.perf_counter() - begin, float(loss)


def report(name: str, simulations: int, is_quick: bool) -> None:
    model, make_data, settings = WORKLOADS[name]
    arguments = make_data(simulations)
    for mode, how in settings[:1] if is_quick else settings:
        compiled = jax.jit(partial(mode, partial(model, **how))).lower(*arguments).compile()
        seconds, loss = median_of(partial(timed, compiled, arguments))
        variant = " ".join([mode.__name__, *(f"{key}={value}" for key, value in how.items())])
        peers.print_speed("jax", name, variant, simulations, seconds, loss)
