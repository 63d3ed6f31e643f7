"""Reads the tensor in a DLPack capsule. The capsule is borrowed, so it frees the tensor itself."""

import ctypes as c
from typing import Any

HOST_DEVICES = (1, 3, 11)  # ordinary memory, and that pinned by CUDA or ROCm
CUDA_DEVICES = (2, 13)  # device and managed memory
ROCM_DEVICE = 10
LEGACY_STREAMS = {"cuda": 1, "hip": 0}
TYPE_PREFIXES = {0: "i", 1: "u", 2: "f", 4: "bf"}
WHOLE_TYPES = {6: "bool", 10: "f8e4m3", 12: "f8e5m2"}


class Tensor(c.Structure):
    _fields_ = (
        ("data", c.c_void_p),
        ("device_type", c.c_int32),
        ("device_id", c.c_int32),
        ("rank", c.c_int32),
        ("code", c.c_uint8),
        ("bits", c.c_uint8),
        ("lanes", c.c_uint16),
        ("shape", c.POINTER(c.c_int64)),
        ("strides", c.POINTER(c.c_int64)),
        ("byte_offset", c.c_uint64),
    )

    def type_name(self) -> str:
        if self.lanes == 1 and self.code in WHOLE_TYPES:
            return WHOLE_TYPES[self.code]
        if self.lanes == 1 and self.code in TYPE_PREFIXES:
            return f"{TYPE_PREFIXES[self.code]}{self.bits}"
        return f"DLPack code {self.code} with {self.lanes} x {self.bits} bits"


capsule_pointer = c.PYFUNCTYPE(c.c_void_p, c.py_object, c.c_char_p)(
    ("PyCapsule_GetPointer", c.pythonapi)
)


def device_of(array: Any) -> str | None:
    kind, number = array.__dlpack_device__()
    if kind == ROCM_DEVICE:
        return f"hip:{number}"
    return "cpu" if kind in HOST_DEVICES else f"cuda:{number}" if kind in CUDA_DEVICES else None


def export(array: Any, device: str) -> tuple[object, Tensor]:
    """Returns the capsule, which must outlive the tensor. A GPU array is made ready for the
    legacy default stream."""
    stream = LEGACY_STREAMS.get(device.partition(":")[0])
    capsule = array.__dlpack__() if stream is None else array.__dlpack__(stream=stream)
    return capsule, Tensor.from_address(capsule_pointer(capsule, b"dltensor"))
