"""The workload `cable` in JAX. Its tree is regular, so slices stand in for gathers: the best case for XLA."""

from typing import Any

import jax
import jax.numpy as jnp
import numpy as np
from jax_cells import Tree, ex, inv_exprel, relax, sig

DT, LEVELS, PARTS = 0.025, 5, 4  # a branch has PARTS compartments, and forks in two
LENGTHS, DIAMETERS = np.array([40.0] + [100.0] * 4), np.array([10.0] + [3 * 0.7**k for k in range(4)])
AXIAL = (np.pi * DIAMETERS**2 / 4 / (LENGTHS / PARTS)).tolist()  # uS, at 100 ohm cm
ROWS = [slice(2**level - 1, 2 ** (level + 1) - 1) for level in range(LEVELS)]


def solve(shunts: Tree, currents: Tree) -> Tree:
    """Hines's method by levels, for [part, branch, cell]. Towards the root, a subtree is a shunt and a current."""
    weights: dict[tuple[int, int], Any] = {}

    def through(place: tuple[int, int], g: float, shunt: Tree, current: Tree) -> Tree:
        inverse = 1 / (shunt + g)
        weights[place] = g * inverse, current * inverse
        return shunt * g * inverse, current * g * inverse

    shunt: Tree = 0
    current: Tree = 0
    for level in reversed(range(LEVELS)):
        if level < LEVELS - 1:
            joined = (x.reshape(-1, 2, x.shape[-1]).sum(1) for x in (shunt, current))
            shunt, current = through((level, PARTS), 2 * AXIAL[level], *joined)
        for part in reversed(range(PARTS)):
            g = AXIAL[level] if part else 2 * AXIAL[level] if level else 0
            own = shunt + shunts[part, ROWS[level]], current + currents[part, ROWS[level]]
            shunt, current = through((level, part), g, *own)

    v: Tree = 0
    voltages: list[list[Tree]] = [[] for _ in range(PARTS)]
    for level in range(LEVELS):
        for part in range(PARTS):
            v = weights[level, part][0] * v + weights[level, part][1]
            voltages[part].append(v)
        if level < LEVELS - 1:
            v = jnp.repeat(weights[level, PARTS][0] * v + weights[level, PARTS][1], 2, 0)
    return jnp.stack([jnp.concatenate(row) for row in voltages])


def rates(v: Tree) -> Tree:
    return (
        (inv_exprel((v + 40) * -0.1), 4 * ex(v, 65, -18)),
        (0.07 * ex(v, 65, -20), sig(v, 35, -10)),
        (0.1 * inv_exprel((v + 55) * -0.1), 0.125 * ex(v, 65, -80)),
    )


def cable(amplitudes: Tree, unroll: int) -> Tree:
    by_level = np.pi * DIAMETERS * LENGTHS / PARTS * 1e-5  # nF
    c = jnp.asarray(np.repeat(by_level, 2 ** np.arange(LEVELS)))[None, :, None]
    injected = jnp.zeros((PARTS, c.size, 1)).at[0, 0].set(1) * amplitudes

    def tick(state: Tree, _: Tree) -> Tree:
        v, (m, h, n), count = state
        na, kd = 120 * m**3 * h, 36 * n**4
        new = solve(c * (1 / DT + na + kd + 0.3), c * (v / DT + 50 * na - 77 * kd - 0.3 * 54.3) + injected)
        gates = [relax(x, a / (a + b), (a + b) * DT) for x, (a, b) in zip((m, h, n), rates(new), strict=True)]
        return (new, gates, count + ((v[0, 0] <= 0) & (new[0, 0] > 0))), None

    rest = jnp.full(injected.shape, -65.0, jnp.float32)
    start = (rest, [a / (a + b) for a, b in rates(rest)], jnp.zeros_like(amplitudes))
    return jax.lax.scan(tick, start, length=2000, unroll=unroll)[0][2].mean()


def cable_arguments(n: int) -> Tree:
    return np.linspace(0, 3, n)
