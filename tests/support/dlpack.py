"""Makes any memory an array that is known only through DLPack."""

import ctypes as c
from collections.abc import Sequence
from typing import Any

import numpy as np

from tilert.arrays import CUDA, HOST, ROCM

new_capsule = c.PYFUNCTYPE(c.py_object, c.c_void_p, c.c_char_p, c.c_void_p)(
    ("PyCapsule_New", c.pythonapi)
)


class Description(c.Structure):
    _fields_ = (
        ("data", c.c_void_p),
        *((name, c.c_int32) for name in ("device_type", "device_id", "rank")),
        ("code", c.c_uint8),
        ("bits", c.c_uint8),
        ("lanes", c.c_uint16),
        ("shape", c.POINTER(c.c_int64)),
        ("strides", c.POINTER(c.c_int64)),
        ("byte_offset", c.c_uint64),
    )


class Exported:
    """It has `like`'s type and shape, and notes the streams that it is asked for."""

    def __init__(self, like: Any, strides: Sequence[int], address: int, device: str) -> None:
        dtype, extents = np.dtype(like.dtype), c.c_int64 * like.ndim
        backend, _, ordinal = device.partition(":")
        kind = {"cuda": CUDA, "hip": ROCM}.get(backend, HOST)
        self.place = kind, 0 if kind == HOST else int(ordinal or 0)
        self.streams: list[int | None] = []
        code = {"i": 0, "u": 1, "f": 2, "b": 6}[dtype.kind]
        self.description = Description(address, *self.place, like.ndim, code, 8 * dtype.itemsize, 1)
        self.description.shape = extents(*like.shape)
        self.description.strides = extents(*strides)

    def __dlpack_device__(self) -> tuple[int, int]:
        return self.place

    def __dlpack__(self, stream: int | None = None) -> Any:
        self.streams.append(stream)
        return new_capsule(c.addressof(self.description), b"dltensor", None)
