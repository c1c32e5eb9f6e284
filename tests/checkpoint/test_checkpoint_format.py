"""Reads the kept checkpoint as doc/checkpoints.md describes it, without the library."""

import struct
import zlib

import numpy as np
from paths import SOURCE


def padded(size):
    return -(-size // 8) * 8


def test_the_format_is_as_documented():
    data = (SOURCE / "tests/checkpoint/format_1.bin").read_bytes()
    magic, number, count, size, tick, run = struct.unpack_from("<8sIIqqq", data)
    assert (magic, number, size, tick, run) == (b"NBCKPT\r\n", 1, len(data), 40, 3)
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
    assert (arrays["gain"], flags["gain"]) == (1.25, 1)
    assert (arrays["drive"], flags["drive"]) == (2.5, 0)
    assert arrays["wave"].tolist() == [0, 1, 0.5, -1]
    assert arrays["line.delay"].tolist() == [0, 1, 2, 0.5, 1, 1]
