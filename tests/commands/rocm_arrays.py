"""Launches the axpy that its argument names on imitations of ROCm arrays, for test_hip.py."""

import ctypes as c
import sys
from types import SimpleNamespace
from typing import Any

import numpy as np
import pytest

import tilert
from tests.support.dlpack import Exported


class OnGpu(Exported):
    """Any producer of DLPack. The stand-in's device memory is the host's."""

    def __init__(self, device: str = "hip:1") -> None:
        self.array = np.zeros(8, np.float32)
        super().__init__(self.array, [1], self.array.ctypes.data, device)


class TorchTensor(OnGpu):
    layout, shape, dtype = "strided", (8,), "torch.float32"
    device = SimpleNamespace(type="cuda", index=1)

    def data_ptr(self) -> int:
        return int(self.array.ctypes.data)

    def stride(self) -> tuple[int]:
        return (1,)

    def is_neg(self) -> bool:
        return False


class CupyArray(OnGpu):
    shape, strides, dtype = (8,), (4,), np.dtype(np.float32)

    @property
    def data(self) -> SimpleNamespace:
        return SimpleNamespace(ptr=self.array.ctypes.data, device_id=1)


def imitate_frameworks(stream: int | None) -> None:
    current = SimpleNamespace(cuda_stream=stream, ptr=stream)
    cuda = SimpleNamespace(
        current_stream=lambda _: current,
        get_current_stream=lambda _: current,
        runtime=SimpleNamespace(is_hip=True),
    )
    version = SimpleNamespace(hip="7.1")
    modules: dict[str, Any] = sys.modules
    modules["torch"] = SimpleNamespace(
        Tensor=TorchTensor, strided="strided", cuda=cuda, version=version
    )
    modules["cupy"] = SimpleNamespace(ndarray=CupyArray, cuda=cuda)


def main(source: str) -> None:
    hip, stream = c.CDLL("libamdhip64.so.7"), c.c_void_p()
    hip.stand_in_end_capture.restype = c.c_void_p
    hip.hipSetDevice(1)
    hip.hipStreamCreateWithFlags(c.byref(stream), 1)
    hip.hipSetDevice(0)
    imitate_frameworks(stream.value)
    axpy = tilert.load(source).axpy

    hip.stand_in_begin_capture(stream)
    axpy(2.0, TorchTensor(), TorchTensor())
    axpy(2.0, CupyArray(), CupyArray())
    graph = c.c_void_p(hip.stand_in_end_capture(stream))
    assert graph and hip.stand_in_node_count(graph) == 2

    x, y = OnGpu(), OnGpu()
    assert axpy(2.0, x, y) is y and x.streams == [0]
    tilert.synchronize()
    with pytest.raises(tilert.RefusedError, match="'x' is on hip:1 and 'y' is on cuda:1"):
        axpy(2.0, x, OnGpu("cuda:1"))


if __name__ == "__main__":
    main(sys.argv[1])
