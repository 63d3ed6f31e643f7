"""CuPy's arrays, where there is a GPU."""

import pytest

import tilert
from examples.applications.python.argmax import argmax

cupy = pytest.importorskip("cupy")
pytestmark = pytest.mark.xdist_group("cupy")
SLEEP = 'extern "C" __global__ void rest() { for (int i = 0; i < 500; i++) __nanosleep(1000000); }'


def test_arrays_are_used_in_place_or_copied_or_allocated(module):
    x, y = cupy.arange(15, dtype="f4").reshape(3, 5), cupy.zeros((3, 5), "f4")
    assert module.affine(x, y, 3) is y and (y == 3 * x).all()
    made = module.affine(x.T[::-1])
    assert isinstance(made, cupy.ndarray) and (made == 2 * x.T[::-1]).all()
    assert (argmax(x % 4, 0) == cupy.argmax(x % 4, 0)).all()


def test_a_launch_waits_its_turn_on_the_current_stream(module):
    x, rest = cupy.zeros((64, 64), "f4"), cupy.RawKernel(SLEEP, "rest")
    with cupy.cuda.Stream(non_blocking=True) as stream:
        for _ in range(2):  # the first turn compiles, loads and tunes, which may wait
            cupy.cuda.Device().synchronize()
            rest((1,), (1,), ())
            x += 1
            y = module.affine(x.T)
        assert not stream.done, "the call waited"
        tilert.synchronize(y)
        assert stream.done and (y == 4).all()


def test_an_array_known_only_by_dlpack(module):
    x, y = cupy.ones((3, 5), "f4"), cupy.zeros((3, 5), "f4")

    class Foreign:
        def __init__(self, array):
            self.__dlpack__, self.__dlpack_device__ = array.__dlpack__, array.__dlpack_device__

    module.affine(Foreign(x), Foreign(y))
    assert (y == 2).all()
