"""DLPack without a GPU: NumPy as a foreign producer, and the stand-in driver. test_gpu_arrays.py has the real ones."""

import sys

import neurobatch as nb
import numpy as np
import pytest
from paths import BUILD
from python_host import DECAY, ENVIRONMENT, OPTIONS, decayed, python


class Foreign:
    """Shows its numbers through DLPack alone. It is its own library too."""

    float32, float64, int64, device = np.float32, np.float64, np.int64, "cpu"

    def __init__(self, values):
        self.values, self.dtype = values, values.dtype

    def __dlpack__(self, **keywords):
        return self.values.__dlpack__(**keywords)

    def __dlpack_device__(self):
        return self.values.__dlpack_device__()

    def __array_namespace__(self):
        return self

    def empty(self, shape, dtype, device):
        return Foreign(np.empty(shape, dtype))

    def __setitem__(self, key, other):
        self.values[key] = other.values


class Older(Foreign):
    def __dlpack__(self, stream=None):
        return self.values.__dlpack__()


@pytest.fixture
def batch():
    with nb.Batch(DECAY, **OPTIONS) as batch:
        yield batch


@pytest.mark.parametrize("kind", [Foreign, Older])
@pytest.mark.parametrize("dtype", ["float32", "float64", "int64", "float16", "uint8"])
@pytest.mark.parametrize("key", [np.s_[1:5, :3], np.s_[:4, ::-2], np.s_[2, 1:4], np.s_[:4, 2:3]])
def test_any_dtype_and_layout_goes_in_and_is_handed_back(batch, kind, dtype, key):
    values = np.arange(30, dtype=dtype).reshape(5, 6)[key]
    references = sys.getrefcount(values)
    batch["cell.drive"] = kind(values)
    np.testing.assert_array_equal(batch["cell.drive"], np.broadcast_to(values, (4, 3)))
    assert sys.getrefcount(values) == references


def test_results_come_out_in_the_callers_library(batch):
    frame, out = batch.step(2), Foreign(np.zeros((4, 3), np.float32))
    assert batch.get("cell.x", out=out) is out
    np.testing.assert_allclose(out.values, decayed(2), rtol=1e-6)
    np.testing.assert_allclose(batch.get("top", like=out).values, decayed(1))
    np.testing.assert_allclose(frame.copy("x", like=out).values, [decayed(0), decayed(1)])
    weights = nb.ridge(Foreign(np.eye(3)), Foreign(np.arange(3)), 1, **OPTIONS)
    np.testing.assert_allclose(weights.values, np.arange(3) / 2)


def test_what_cannot_be_read_or_written_is_refused(batch):
    class Elsewhere(Foreign):
        def __dlpack_device__(self):
            return 10, 0

    for values in (Foreign(np.ones(3, complex)), Elsewhere(np.ones(3))):
        with pytest.raises(nb.InvalidError):
            batch["cell.drive"] = values
    locked = np.zeros((4, 3))
    locked.flags.writeable = False
    for out in (locked, np.zeros((3, 4)).T):
        with pytest.raises(nb.InvalidError, match="writable"):
            batch.get("cell.drive", out=Foreign(out))
        assert not out.any()


def test_work_that_a_producer_orders_before_our_stream_is_waited_for():
    standin = BUILD / "tests/standin/.libs"
    if not (standin / "libcuda.so.1").exists():
        pytest.skip("the stand-in driver is not built")
    script = """if True:
        import ctypes as C, numpy as np
        from neurobatch import _abi, _arrays, _cuda

        address, numbers = C.c_void_p(), np.arange(6.0)
        with _cuda.stream_on(0)._current():
            _cuda._call("cuMemAlloc", C.byref(address), C.c_size_t(48))
        memory = np.ctypeslib.as_array((C.c_double * 6).from_address(address.value))

        class Producer:
            def __dlpack_device__(self):
                return 2, 0

            def __dlpack__(self, stream, max_version):
                with _cuda.stream_on(0)._current():
                    source = C.c_void_p(numbers.ctypes.data)
                    _cuda._call("cuMemcpyHtoDAsync", address, source, C.c_size_t(48), C.c_void_p(stream))
                assert (memory != numbers).any(), "the stand-in puts work off"
                return memory.__dlpack__()

        array = _arrays.source(Producer())
        pushed, misuses = (C.c_int * 2).in_dll(C.CDLL("libcuda.so.1"), "standin")
        print(array.memory == _abi.CUDA, array.data == address.value, (memory == numbers).all(), pushed, misuses)"""
    assert python("-c", script, env=ENVIRONMENT | {"LD_LIBRARY_PATH": str(standin)}) == "True True True 0 0\n"
