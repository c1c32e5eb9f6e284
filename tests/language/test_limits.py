"""Each limit just below and just above, in a process with capped memory and time, on a thread with a small stack."""

import json
import os
import resource
import subprocess
import sys
import threading

import pytest
from abi import Batch, Refused
from paths import LIBRARY, SOURCE

MEMORY_BYTES, PROCESSOR_SECONDS, STACK_BYTES = 4 << 30, 120, 256 << 10


def cell(**keys):
    return {"version": 1, "dt": 1, "method": "exp_euler", "populations": {"c": {"state": {"v": 0}} | keys}}


def rate(text):
    return cell(equations=[f"dv/dt = {text}"])


def synapses(size, **keys):
    return cell(size=size, spike={"when": "v > 1"}) | {"projections": {"p": {"from": "c", "to": "c"} | keys}}


def named(count, value):
    return {f"x{k}": value for k in range(count)}


def nested_list(depth):
    return json.dumps(cell() | {"description": "@"}).replace('"@"', "[" * depth + "]" * depth)


def chain_of_models(count):
    models = {f"m{k}": {"model": f"m{k + 1}"} for k in range(count - 1)} | {f"m{count - 1}": {}}
    return cell(model="m0") | {"models": models}


def readout(columns, of="c.v"):
    fit = {"of": of, "target": "y", "lambda": [1], "train": [0, 1]}
    return cell() | {"inputs": {"y": {"shape": [1, columns]}}, "readouts": {"fit": fit}}


def targets(count):
    axis = {"axis": "x", "set": {f"p.w[{k // 200},{k % 200}]": [1] for k in range(count)}}
    return synapses(200, state={"w": 0}) | {"batch": [axis]}


# The largest n that is allowed, the configuration for any n, and what the refusal of n + 1 says.
LIMITS = {
    "neurons": (32768, lambda n: cell(size=n), "32769 is past the limit of 32768"),
    "neurons in all": (32768, lambda n: cell() | {"populations": named(n, {})}, "32769 neurons"),
    "synapses of all pairs": (8192, lambda n: synapses(n, state={"w": 0}), "67125249 synapses; the limit is 2^26"),
    "states": (256, lambda n: cell(state=named(n, 0)), "257 states here; the limit is 256"),
    "stiff states": (
        32,
        lambda n: cell(state=named(n, 0), equations=[f"dx{k}/dt = x0" for k in range(n)]) | {"method": "rosenbrock"},
        "33 differential states here; the limit under rosenbrock is 32",
    ),
    "simulations": (2**40, lambda n: cell() | {"batch": [{"axis": "x", "count": n}]}, "1099511627777 is past"),
    "simulations in all": (
        2**20,
        lambda n: cell() | {"batch": [{"axis": "x", "count": n}, {"axis": "y", "count": 2**20}]},
        "1099512676352 simulations; the limit is 2^40",
    ),
    "ticks": (2**18, lambda n: cell() | {"duration": n * 2**40}, "the limit is 2^58"),
    "bytes": (64 << 20, lambda n: json.dumps(cell()).ljust(n), "67108865 bytes; the limit is 64 MiB"),
    "nested JSON": (256, lambda n: nested_list(n - 1), "257 deep; the limit is 256"),
    "parentheses": (256, lambda n: rate("(" * n + "v" + ")" * n), "257 deep here; the limit is 256"),
    "calls": (256, lambda n: rate("sin(" * n + "v" + ")" * n), "257 deep"),
    "signs": (256, lambda n: rate("-" * n + "v"), "257 deep"),
    "powers": (256, lambda n: rate("v^" * n + "v"), "257 deep"),
    "negations": (256, lambda n: rate("not " * n + "v"), "257 deep"),
    "operations": (100000, lambda n: rate("v" + " + v" * n), "100,001 operations here; the limit is 100,000"),
    "helper terms": (
        100000,
        lambda n: cell(equations=[f"h{k} = h{k + 1} + 1" for k in range(n - 2)] + [f"h{n - 2} = v", "dv/dt = h0"]),
        "100,001 operations",
    ),
    "statements": (100000, lambda n: cell(state=named(256, 0), on_tick=["x0 += x1"] * n), "100,001 operations"),
    "delay": (2**18, lambda n: synapses(4096, delay=n, on_pre=["post.v += 1"]), "262145 ticks"),
    "axes": (256, lambda n: cell() | {"batch": [{"axis": x, "count": 1} for x in named(n, 0)]}, "257 axes"),
    "targets": (10000, targets, "target 10001; the limit is 10000"),
    "records": (480, lambda n: cell() | {"record": named(n, {"of": "c.v"})}, "record 481; the limit is 480"),
    "inputs": (10000, lambda n: cell() | {"inputs": named(n, {"shape": [1]})}, "10001 names here"),
    "noises": (1024, lambda n: rate("+".join(f"xi_{k}" for k in range(n))), "noise 1025"),
    "columns": (4096, readout, "4097 columns"),
}
LARGEST_BATCH = synapses(4096, state={"w": 0}) | {"batch": [{"axis": "x", "count": 2**40}]}
HUGE = {
    "synapses": LARGEST_BATCH,
    "input": cell() | {"inputs": {"y": {"shape": [2**40, 2**40]}}},
    "moments": readout(1, "p.w") | LARGEST_BATCH,
}


def verdict(call, config):
    try:
        call(config)
    except Refused as refusal:
        return [refusal.status, str(refusal)]
    return [0, ""]


def print_verdicts():
    batch = Batch(LIBRARY, device="cpu", threads=1, memory_limit=1 << 30)
    verdicts = {name: verdict(batch.configure, config) for name, config in HUGE.items()}
    for name, (most, config, _) in LIMITS.items():
        verdicts[name] = [verdict(batch.plan, config(most)), verdict(batch.configure, config(most + 1))]
    halvings = [f"h{k} = h{k + 1} / h{k + 1}" for k in range(200)]
    verdicts["shared terms"] = verdict(batch.plan, cell(equations=[*halvings, "h200 = v", "dv/dt = log(h0)"]))
    verdicts["models"] = verdict(batch.plan, chain_of_models(20000))
    models = {"populations": named(4096, {"model": "m"}), "models": {"m": {"parameters": named(100, 0)}}}
    verdicts["definitions"] = verdict(batch.plan, cell() | models)
    print(json.dumps(verdicts))


@pytest.fixture(scope="module")
def verdicts():
    environment = os.environ | {"PYTHONPATH": str(SOURCE / "tests/support")}
    return json.loads(subprocess.check_output([sys.executable, "-B", __file__], env=environment))


@pytest.mark.parametrize("name", LIMITS)
def test_limit(verdicts, name):
    below, (status, message) = verdicts[name]
    assert below == [0, ""]
    assert status == 1 and LIMITS[name][2] in message


@pytest.mark.parametrize("name", HUGE)
def test_sizes_past_64_bits_are_refused_for_memory(verdicts, name):
    status, message = verdicts[name]
    assert status == 3 and "1073741824 bytes" in message


def test_what_is_shared_is_not_multiplied_without_bound(verdicts):
    assert verdicts["shared terms"] == verdicts["models"] == [0, ""]
    assert "the limit is 250000" in verdicts["definitions"][1]


if __name__ == "__main__":
    resource.setrlimit(resource.RLIMIT_AS, (MEMORY_BYTES, MEMORY_BYTES))
    resource.setrlimit(resource.RLIMIT_CPU, (PROCESSOR_SECONDS, PROCESSOR_SECONDS))
    threading.stack_size(STACK_BYTES)
    threading.Thread(target=print_verdicts).start()
