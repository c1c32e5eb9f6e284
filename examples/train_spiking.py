"""Trains a recurrent spiking network to classify spike patterns, through a surrogate gradient and JAX's Adam.

Usage: python examples/train_spiking.py [--plain-jax]

Each class is a pattern of spike times on 40 inputs, which all fire equally often. A sample jitters the times, drops
some spikes and adds others. All samples stay on the device, and the parameter `sample` picks a mini-batch of them.
With --plain-jax, the same network written in JAX alone is trained as well, for comparison.
"""

import sys
from collections.abc import Callable
from typing import Any

import jax
import jax.numpy as jnp
import neurobatch.jax
import numpy as np
from jax.example_libraries.optimizers import adam

CLASSES, INPUTS, HIDDEN, TICKS = 10, 40, 64, 100
TRAINING, HELD_OUT, BATCH, EPOCHS = 1024, 512, 32, 12
random = np.random.default_rng(0)
Logits = Callable[[Any, Any], Any]


def make_samples(labels: np.ndarray) -> np.ndarray:
    """Whether each input fires in each tick of each sample."""
    times = random.uniform(5, 75, (CLASSES, 3, INPUTS))[labels] + random.normal(0, 8, (len(labels), 3, INPUTS))
    raster = random.random((TICKS, len(labels), INPUTS)) < 0.015
    sample, spike, neuron = np.nonzero(random.random(times.shape) < 0.7)
    raster[np.clip(times[sample, spike, neuron], 0, TICKS - 1).astype(int), sample, neuron] = True
    return raster


labels = random.integers(CLASSES, size=TRAINING + HELD_OUT)
raster = make_samples(labels)
SHAPES = {"feed": (INPUTS, HIDDEN), "loop": (HIDDEN, HIDDEN), "read": (HIDDEN, CLASSES)}
START = [random.normal(0, size, shape) for size, shape in zip([1, 0.1, 0.1], SHAPES.values(), strict=True)]

leaky = {"state": {"v": 0, "g": 0}, "equations": ["dv/dt = (g - v) / 10", "dg/dt = -g / 5"]}
spike = {"when": "v > 1", "reset": ["v = 0"], "surrogate": "1 / (1 + 10 * abs(x))^2"}
ends = {"feed": ("source", "hidden"), "loop": ("hidden", "hidden"), "read": ("hidden", "out")}
config = {
    "version": 1,
    "dt": 1,
    "duration": TICKS,
    "method": "euler",
    "parameters": {"sample": "index(place)"},
    "populations": {
        "source": {"size": INPUTS, "spike": {"times": np.argwhere(raster)[:, [0, 2, 1]], "train": "sample"}},
        "hidden": leaky | {"size": HIDDEN, "spike": spike},
        "out": leaky | {"size": CLASSES},
    },
    "projections": {
        name: {"from": pre, "to": post, "parameters": {"w": w}, "on_pre": ["post.g += w"]}
        for (name, (pre, post)), w in zip(ends.items(), START, strict=True)
    },
    "batch": [{"axis": "place", "count": BATCH}],
    "measure": {"logit": {"of": "5 * out.v", "stat": "mean"}},
}
simulate = neurobatch.jax.simulation(config, inputs=["feed.w", "loop.w", "read.w", "sample"], outputs=["logit"])


def by_neurobatch(weights: Any, samples: Any) -> Any:
    return simulate(*(w[None] for w in weights), samples)[0]


def by_plain_jax(weights: Any, samples: Any) -> Any:
    feed, loop, read = weights

    def tick(state: Any, arriving: Any) -> tuple[Any, Any]:
        v, g, out_v, out_g = state
        v = v + (g - v) / 10
        soft = (v - 1) / (1 + 10 * abs(v - 1))  # its slope is the surrogate
        fired = (v > 1) + (soft - jax.lax.stop_gradient(soft))
        hidden = v * (v <= 1), 0.8 * g + arriving @ feed + fired @ loop
        return (*hidden, out_v + (out_g - out_v) / 10, 0.8 * out_g + fired @ read), 5 * out_v

    rest = tuple(jnp.zeros((BATCH, size)) for size in (HIDDEN, HIDDEN, CLASSES, CLASSES))
    return jax.lax.scan(tick, rest, jnp.asarray(raster, float)[:, samples])[1].mean(0)


def train(name: str, logits: Logits) -> None:
    def loss(weights: Any, samples: Any) -> Any:
        return -jax.nn.log_softmax(logits(weights, samples))[np.arange(BATCH), jnp.asarray(labels)[samples]].mean()

    start, update, weights_of = adam(0.01)

    @jax.jit
    def step(number: int, state: Any, samples: Any) -> tuple[Any, Any]:
        value, slopes = jax.value_and_grad(loss)(weights_of(state), samples)
        return update(number, slopes, state), value

    state, number = start([jnp.asarray(w) for w in START]), 0
    for epoch in range(EPOCHS):
        losses = []
        for samples in np.random.default_rng(epoch).permutation(TRAINING).reshape(-1, BATCH):
            state, value = step(number := number + 1, state, samples)
            losses.append(value)
        print(f"{name}, epoch {epoch:2}: loss {np.mean(losses):.4f}")
    held_out = np.arange(TRAINING, len(labels)).reshape(-1, BATCH)
    guesses = [jax.jit(logits)(weights_of(state), samples).argmax(1) for samples in held_out]
    print(f"{name}: {np.mean(np.array(guesses) == labels[held_out]):.1%} of the held-out samples are right")


train("neurobatch", by_neurobatch)
if "--plain-jax" in sys.argv:
    train("plain JAX", by_plain_jax)
