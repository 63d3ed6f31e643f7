"""NumPy, CuPy and PyTorch, and which framework an array belongs to.

Their arrays are not read through `__dlpack__`, which is slow, may wait for a stream, which a graph
capture forbids, and refuses some types.
"""

import sys
from typing import Any

from .arrays import (
    CUDA,
    DTYPES,
    HOST,
    ROCM,
    Framework,
    Place,
    Traits,
    View,
    ordinal_of,
    place_name,
    stored_dtype,
    type_of_dtype,
    unwrapped,
)
from .errors import RefusedError
from .jax_arrays import JAX, TRACED_JAX, XLA, XlaBuffer


def view_by_bytes(name: str, array: Any, address: int, place: Place, writable: bool) -> View:
    dtype, shape, strides = array.dtype, array.shape, array.strides
    size = max(dtype.itemsize, 1)
    if not dtype.isnative:
        raise RefusedError(f"'{name}' has the wrong byte order")
    is_uneven = any(stride % size for stride, n in zip(strides, shape, strict=True) if n > 1)
    strides = None if is_uneven else [stride // size for stride in strides]
    return View(address, type_of_dtype(dtype), shape, strides, place, writable)


class NumPy(Framework):
    def traits(self, kind: type) -> Traits:
        return Traits(has_buffers=True)

    def place(self, array: Any) -> str:
        return "cpu"

    def view(self, name: str, array: Any) -> View:
        return view_by_bytes(name, array, array.ctypes.data, (HOST, 0), array.flags.writeable)

    def allocate(self, like: Any, shape: tuple[int, ...], type_name: str) -> Any:
        return sys.modules["numpy"].zeros(shape, stored_dtype(type_name))

    def dense_copy(self, name: str, array: Any) -> Any:
        return array.copy(order="C")


class MaskedNumPy(NumPy):
    def traits(self, kind: type) -> Traits:
        return Traits()  # its buffer would hide the mask

    def view(self, name: str, array: Any) -> View:
        if sys.modules["numpy.ma"].is_masked(array):
            raise RefusedError(f"'{name}' has masked elements; pass its .filled(value) or .data")
        return super().view(name, array)


class CuPy(Framework):
    def view(self, name: str, array: Any) -> View:
        memory = array.data
        kind = ROCM if sys.modules["cupy"].cuda.runtime.is_hip else CUDA
        return view_by_bytes(name, array, memory.ptr, (kind, memory.device_id), True)

    def stream(self, place: str, array: Any) -> int:
        return int(sys.modules["cupy"].cuda.get_current_stream(ordinal_of(place)).ptr)

    def allocate(self, like: Any, shape: tuple[int, ...], type_name: str) -> Any:
        with like.device:
            return sys.modules["cupy"].empty(shape, stored_dtype(type_name))

    def dense_copy(self, name: str, array: Any) -> Any:
        with array.device:
            return array.copy(order="C")


def place_of_tensor(tensor: Any) -> Place:
    """The ROCm build of PyTorch calls its devices CUDA's."""
    gpu = ROCM if sys.modules["torch"].version.hip else CUDA
    return {"cpu": HOST, "cuda": gpu}.get(tensor.device.type, 0), tensor.device.index or 0


class Torch(Framework):
    def traits(self, kind: type) -> Traits:
        """From PyTorch 2.10 on, `view` only explains refusals, and `stream` serves only waits."""
        return Traits(getattr(kind, "__dlpack_c_exchange_api__", None), has_lazy_views=True)

    def place(self, array: Any) -> str | None:
        return place_name(place_of_tensor(array))

    def view(self, name: str, array: Any) -> View:
        if self.place(array) is None:
            raise RefusedError(f"'{name}' is on device {array.device}")
        if array.layout != sys.modules["torch"].strided or array.is_neg():
            raise RefusedError(f"'{name}' is sparse, or a negated view")
        try:
            address, shape, strides = array.data_ptr(), array.shape, array.stride()
        except RuntimeError as error:
            raise RefusedError(f"'{name}' is no plain tensor: {error}") from None
        return View(address, type_of_dtype(array.dtype), shape, strides, place_of_tensor(array))

    def stream(self, place: str, array: Any) -> int:
        return int(sys.modules["torch"].cuda.current_stream(ordinal_of(place)).cuda_stream)

    def allocate(self, like: Any, shape: tuple[int, ...], type_name: str) -> Any:
        torch = sys.modules["torch"]
        return torch.empty(shape, dtype=getattr(torch, DTYPES[type_name]), device=like.device)

    def dense_copy(self, name: str, array: Any) -> Any:
        return array.detach().contiguous()


class Raw(Framework):
    """Memory that a View describes, on the legacy default stream."""

    def place(self, array: View) -> str | None:
        return place_name(array.place)

    def view(self, name: str, array: View) -> View:
        return array


DLPACK = Framework()
OWN_TYPES: dict[type, Framework] = {View: Raw(), XlaBuffer: XLA}
FRAMEWORKS = (
    ("numpy.ma", "MaskedArray", MaskedNumPy()),
    ("numpy", "ndarray", NumPy()),
    ("torch", "Tensor", Torch()),
    ("cupy", "ndarray", CuPy()),
    ("jax.core", "Tracer", TRACED_JAX),
    ("jax", "Array", JAX),
)


def framework_of_type(kind: type) -> Framework:
    """Imports nothing: a framework that made the array is loaded already."""
    for module, class_name, framework in FRAMEWORKS:
        if getattr(sys.modules.get(module), class_name, None) in kind.__mro__:
            return framework
    return OWN_TYPES.get(kind, DLPACK)


def framework_of(value: Any) -> Framework:
    return framework_of_type(type(unwrapped(value)))


def place_of(value: Any) -> str | None:
    return framework_of(value).place(unwrapped(value))
