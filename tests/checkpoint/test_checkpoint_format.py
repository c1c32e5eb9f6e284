"""Reads checkpoints as doc/checkpoints.md describes them, and loads those of earlier formats."""

import struct
import zlib

import numpy as np
import pytest
from paths import SOURCE
from simulate import DEVICES, open_batch

HERE = SOURCE / "tests/checkpoint"


def padded(size):
    return -(-size // 8) * 8


def parse(data):
    magic, number, count, size, tick, run = struct.unpack_from("<8sIIqqq", data)
    assert (magic, size) == (b"NBCKPT\r\n", len(data))
    assert data[-4:] == struct.pack("<I", zlib.crc32(data[:-4]))
    arrays, flags, at = {}, {}, 72
    for _ in range(count):
        length, dtype, flag, items = struct.unpack_from("<IHHq", data, at)
        name = data[at + 16 : at + 16 + length].decode()
        at += 16 + padded(length)
        arrays[name] = np.frombuffer(data, ["<f4", "<f8", "<i4"][dtype - 1], items, at)
        flags[name] = flag
        at += padded(arrays[name].nbytes)
    assert at == len(data) - 4
    return (number, tick, run), arrays, flags


def test_the_format_is_as_documented():
    header, arrays, flags = parse((HERE / "format_1.bin").read_bytes())
    assert header == (1, 40, 3)
    assert (arrays["gain"], flags["gain"]) == (1.25, 1)
    assert (arrays["drive"], flags["drive"]) == (2.5, 0)
    assert arrays["wave"].tolist() == [0, 1, 0.5, -1]
    assert arrays["line.delay"].tolist() == [0, 1, 2, 0.5, 1, 1]


def test_histories_are_named_by_what_they_remember():
    with open_batch("cpu") as batch:
        batch.configure((HERE / "histories.json").read_text())
        batch.step(5)
        header, arrays, _ = parse(batch.save())
    assert header == (2, 5, 0)
    names = {name for name in arrays if name.startswith("link:")}
    assert names == {f"link:pre.{name}" for name in ("a", "b", "c", "d", "twin", "z")}
    np.testing.assert_allclose(arrays["link:pre.a"][:5], (1 - 0.1 + 0.1**2 / 2) ** np.arange(5))


@pytest.mark.parametrize("device", DEVICES)
def test_the_numbered_histories_of_format_1_find_their_places(device):
    names = ("cell.v", "link.s", "link.x", "link.y", "seen")
    with open_batch(device) as batch:
        batch.configure((HERE / "histories.json").read_text())
        batch.step(31)
        unbroken = [batch.get(name) for name in names]
        batch.load((HERE / "format_1_histories.bin").read_bytes())
        batch.step(31 - batch.describe()["tick"])
        for name, expected in zip(names, unbroken, strict=True):
            np.testing.assert_allclose(batch.get(name), expected, rtol=1e-12, err_msg=name)


@pytest.mark.parametrize("device", DEVICES)
def test_a_parameter_that_format_1_did_not_delay_has_always_had_its_value(device):
    with open_batch(device) as batch:
        batch.configure((HERE / "parameter.json").read_text())
        batch.load((HERE / "format_1_parameter.bin").read_bytes())
        np.testing.assert_array_equal(batch.step(1, ("s",))["s"], [[[2 * 4]]])
        batch.set("source.gain", 3)
        np.testing.assert_array_equal(batch.step(4, ("s",))["s"].ravel(), [2 * 5, 2 * 6, 2 * 7, 3 * 8])
