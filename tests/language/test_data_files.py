"""Files that NumPy wrote read back as NumPy reads them."""

import subprocess

import numpy as np
import pytest
from paths import BUILD

DTYPES = ["?", "i1", "u1", *(order + kind for order in "<>" for kind in "i2 i4 i8 u2 u4 u8 f2 f4 f8 g".split())]


def run_reader(path):
    return subprocess.run([BUILD / "tests/tools/read_data", path], text=True, capture_output=True)


def read(path):
    result = run_reader(path)
    assert result.returncode == 0, result.stderr
    shape, _, numbers = result.stdout.splitlines()
    return np.array(numbers.split(), float).reshape([int(n) for n in shape.strip("[]").split(",") if n])


@pytest.mark.parametrize("dtype", DTYPES)
def test_npy_in_every_dtype_order_and_format(tmp_path, dtype):
    dtype, path = np.dtype(dtype), tmp_path / "a.npy"
    values = np.random.default_rng(1).uniform(0, 100, (3, 2, 700)).astype(dtype)
    if dtype.kind != "b":
        limits = np.iinfo(dtype) if dtype.kind != "f" else np.finfo(dtype if dtype.itemsize <= 8 else float)
        values[0, 1, :3] = limits.min, limits.max, getattr(limits, "smallest_subnormal", 0)
    for major, array in [(1, values), (2, np.asfortranarray(values)), (3, values[0, 0, 0, ...])]:
        with path.open("wb") as file:
            np.lib.format.write_array(file, array, version=(major, 0))
        np.testing.assert_array_equal(read(path), array.astype(float), strict=True)


@pytest.mark.parametrize(
    ("array", "words"),
    [
        (np.array([1j]), "dtype '<c16'"),
        (np.array(["1"]), "dtype '<U1'"),
        (np.array([None]), "dtype '|O'"),
        (np.zeros(1, "M8[s]"), "dtype '<M8[s]'"),
        (np.zeros(2, [("shape", float)]), "named fields"),
        (np.zeros((2, 0)), "empty"),
        (np.array([[1, 2], [np.nan, 4]], order="F"), "[1, 0] is not finite"),
        (np.array([1, np.inf], np.float16), "[1] is not finite"),
    ],
)
def test_npy_that_holds_no_finite_numbers_is_refused(tmp_path, array, words):
    np.save(tmp_path / "a.npy", array)
    assert words in run_reader(tmp_path / "a.npy").stderr


@pytest.mark.parametrize("delimiter", [" ", ",", ";", "\t", ", "])
def test_savetxt_reads_back_to_the_bit(tmp_path, delimiter):
    rng = np.random.default_rng(2)
    values = rng.normal(size=(50, 4)) * 10.0 ** rng.integers(-320, 300, (50, 4))
    np.savetxt(tmp_path / "a.txt", values, delimiter=delimiter, header="a b c d", footer="end")
    np.testing.assert_array_equal(read(tmp_path / "a.txt"), values, strict=True)
