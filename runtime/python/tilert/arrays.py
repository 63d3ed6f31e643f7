"""Looks into arrays, and allocates results in the same framework.

NumPy, PyTorch and CuPy arrays are read through their attributes. Their `__dlpack__` may wait for a
stream, which a graph capture forbids, and refuses read-only arrays and some types.
"""

import importlib
import sys
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

from . import dlpack
from .library import TYPES, RefusedError

DTYPES = {
    "bool": "bool",
    **{f"i{bits}": f"int{bits}" for bits in (8, 16, 32, 64)},
    **{f"u{bits}": f"uint{bits}" for bits in (8, 16, 32, 64)},
    **{f"f{bits}": f"float{bits}" for bits in (16, 32, 64)},
    "bf16": "bfloat16",
    "f8e4m3": "float8_e4m3fn",
    "f8e5m2": "float8_e5m2",
}
TYPE_OF_DTYPE = {dtype: name for name, dtype in DTYPES.items()}
CARRIERS = {"bf16": "u16", "f8e4m3": "u8", "f8e5m2": "u8"}


@dataclass(frozen=True)
class Bits:
    """Passes a uint16 array as "bf16", or a uint8 array as "f8e4m3" or "f8e5m2"."""

    array: Any
    type: str


@dataclass
class View:
    address: int
    type: str
    shape: Sequence[int]
    strides: Sequence[int] | None  # in elements
    device: str
    writable: bool = True
    owner: object = None  # keeps the memory alive


class Framework:
    """Any producer of DLPack."""

    def view(self, array: Any) -> View:
        device = dlpack.device_of(array)
        if device is None:
            raise RefusedError("is on neither the host nor a CUDA or ROCm device")
        capsule, tensor = dlpack.export(array, device)
        strides = tensor.strides[: tensor.rank] if tensor.strides else None
        address = (tensor.data or 0) + tensor.byte_offset
        shape = tensor.shape[: tensor.rank] if tensor.rank else ()
        return View(address, tensor.type_name(), shape, strides, device, owner=capsule)

    def allocate(self, like: Any, shape: Sequence[int], type_name: str) -> Any:
        if hasattr(like, "__array_namespace__"):
            space = like.__array_namespace__()
            return space.zeros(shape, dtype=getattr(space, DTYPES[type_name]), device=like.device)
        if dlpack.device_of(like) == "cpu":
            return NUMPY.allocate(like, shape, type_name)
        raise RefusedError(f"cannot allocate a {type(like).__name__}; pass the results in")

    def stream(self, device: str) -> int:
        """The handle of the stream that the framework now uses on a GPU."""
        return 0


def view_by_bytes(array: Any, address: int, device: str) -> View:
    size = array.dtype.itemsize
    if not array.dtype.isnative:
        raise RefusedError("has the wrong byte order")
    if size and any(s % size for s, n in zip(array.strides, array.shape, strict=True) if n > 1):
        raise RefusedError("has strides that are not whole elements")
    strides = [stride // max(size, 1) for stride in array.strides]
    name = array.dtype.name
    return View(address, TYPE_OF_DTYPE.get(name, name), array.shape, strides, device)


def gpu_name(is_rocm: object, ordinal: int) -> str:
    """The ROCm builds of PyTorch and CuPy call their devices CUDA's."""
    return f"hip:{ordinal}" if is_rocm else f"cuda:{ordinal}"


def ordinal_of(device: str) -> int:
    return int(device.partition(":")[2])


def stored_dtype(type_name: str) -> str:
    return DTYPES[CARRIERS.get(type_name, type_name)]


class NumPy(Framework):
    def view(self, array: Any) -> View:
        view = view_by_bytes(array, array.ctypes.data, "cpu")
        view.writable = array.flags.writeable
        return view

    def allocate(self, like: Any, shape: Sequence[int], type_name: str) -> Any:
        return importlib.import_module("numpy").zeros(shape, stored_dtype(type_name))


class CuPy(Framework):
    def view(self, array: Any) -> View:
        device = gpu_name(sys.modules["cupy"].cuda.runtime.is_hip, array.device.id)
        return view_by_bytes(array, array.data.ptr, device)

    def allocate(self, like: Any, shape: Sequence[int], type_name: str) -> Any:
        with like.device:
            return sys.modules["cupy"].empty(shape, stored_dtype(type_name))

    def stream(self, device: str) -> int:
        cuda = sys.modules["cupy"].cuda
        with cuda.Device(ordinal_of(device)):
            return int(cuda.get_current_stream().ptr)


class Torch(Framework):
    def view(self, array: Any) -> View:
        torch = sys.modules["torch"]
        if array.device.type not in ("cpu", "cuda"):
            raise RefusedError(f"is on device {array.device}")
        if array.layout != torch.strided or array.is_neg():
            raise RefusedError("is sparse, or a negated view")
        name = str(array.dtype).removeprefix("torch.")
        type_name = TYPE_OF_DTYPE.get(name, name)
        on_host = array.device.type == "cpu"
        device = "cpu" if on_host else gpu_name(torch.version.hip, array.device.index)
        return View(array.data_ptr(), type_name, array.shape, array.stride(), device)

    def allocate(self, like: Any, shape: Sequence[int], type_name: str) -> Any:
        torch = sys.modules["torch"]
        return torch.empty(shape, dtype=getattr(torch, DTYPES[type_name]), device=like.device)

    def stream(self, device: str) -> int:
        current = sys.modules["torch"].cuda.current_stream(ordinal_of(device))
        return int(current.cuda_stream)


DLPACK, NUMPY = Framework(), NumPy()
FRAMEWORKS = (
    ("numpy", "ndarray", NUMPY),
    ("torch", "Tensor", Torch()),
    ("cupy", "ndarray", CuPy()),
)


def unwrapped(value: Any) -> Any:
    return value.array if isinstance(value, Bits) else value


def framework_of(value: Any) -> Framework | None:
    """Imports nothing: a framework that made the array is loaded already."""
    array = unwrapped(value)
    for module, class_name, framework in FRAMEWORKS:
        if isinstance(array, getattr(sys.modules.get(module), class_name, ())):
            return framework
    return DLPACK if hasattr(array, "__dlpack__") else None


def place_of(value: Any) -> str | None:
    """Where an array is, if that is "cpu", "cuda:N" or "hip:N"."""
    return dlpack.device_of(unwrapped(value)) if framework_of(value) else None


def view_of(name: str, value: Any) -> View:
    framework = framework_of(value)
    if framework is None:
        raise TypeError(f"'{name}' must be an array, not {type(unwrapped(value)).__name__}")
    try:
        view = framework.view(unwrapped(value))
    except RefusedError as error:
        raise RefusedError(f"'{name}' {error}") from None
    if isinstance(value, Bits):
        if CARRIERS.get(value.type) != view.type:
            raise RefusedError(f"'{name}' has type {view.type}, which cannot carry {value.type}")
        view.type = value.type
    if view.type not in TYPES:
        raise RefusedError(f"'{name}' has type {view.type}, which no tensor has")
    return view
