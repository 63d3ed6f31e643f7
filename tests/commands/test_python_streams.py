"""The Python package's GPU path, with the stand-in driver and a few lines in place of PyTorch.

It runs as a script, in a process of its own, because a process has only one libcuda.
"""

import ctypes as c
import math
import os
import subprocess
import sys
from types import SimpleNamespace

import numpy as np
import pytest

import tilert
from tests.support.build import BUILD, KERNELS, ROOT, compiled
from tilert.devices import open_device
from tilert.staging import Stage


class Tensor:
    layout = "strided"

    def __init__(self, shape, dtype, device):
        self.shape, self.dtype, self.device = shape, dtype, device

    def __dlpack_device__(self):
        return 2, self.device.index

    def data_ptr(self):
        return id(self) << 12  # apart from the others; the stand-in runs no kernel

    def stride(self):
        return tuple(math.prod(self.shape[axis + 1 :]) for axis in range(len(self.shape)))

    def is_neg(self):
        return False


def capture_on_the_current_stream(path):
    driver, context, stream = c.CDLL("libcuda.so.1"), c.c_void_p(), c.c_void_p()
    driver.stand_in_end_capture.restype = c.c_void_p
    driver.cuDevicePrimaryCtxRetain(c.byref(context), 1)
    driver.cuCtxPushCurrent_v2(context)
    driver.cuStreamCreate(c.byref(stream), 1)
    cuda = SimpleNamespace(current_stream=lambda _: SimpleNamespace(cuda_stream=stream.value))
    torch = SimpleNamespace(Tensor=Tensor, empty=Tensor, strided="strided", int64="torch.int64")
    torch.cuda, torch.version = cuda, SimpleNamespace(hip=None)
    sys.modules["torch"] = torch
    x = Tensor((8, 100, 1), "torch.float32", SimpleNamespace(type="cuda", index=1))
    driver.stand_in_begin_capture(stream)
    index = tilert.load(path).argmax(x)
    graph = c.c_void_p(driver.stand_in_end_capture(stream))
    tilert.synchronize()
    assert graph and driver.stand_in_node_count(graph) == 1
    assert (index.shape, index.dtype, index.device) == ((8, 1), "torch.int64", x.device)
    with pytest.raises(tilert.RefusedError, match="the tensors are on cuda:1"):
        tilert.load(path, "cuda:0").argmax(x)


def stage_results_as_zeros(path):
    """The stand-in fills new memory with noise, and no kernel overwrites it."""
    stage = Stage(tilert.load(path).argmax, open_device("cuda:1"), {})
    assert stage.run({"x": np.ones((8, 100, 1), "f4")})["index"].tolist() == [[0]] * 8
    stage.close()


def test_a_first_call_is_captured_and_staged_results_start_as_zeros():
    environment = {
        **os.environ,
        "LD_LIBRARY_PATH": str(BUILD / "tests" / "driver"),
        "PYTHONPATH": f"{ROOT}:{ROOT / 'runtime' / 'python'}",
    }
    module = compiled(KERNELS / "argmax.tile", suffix=".ptx")
    subprocess.run([sys.executable, __file__, module], env=environment, check=True)


if __name__ == "__main__":
    capture_on_the_current_stream(sys.argv[1])
    stage_results_as_zeros(sys.argv[1])
