"""What the extension asks of any array, and the answers for one that is known only by DLPack."""

import functools
import importlib
import numbers
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple

from .errors import RefusedError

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

Place = tuple[int, int]  # DLPack's type of device, and the ordinal
HOST, CUDA, ROCM = 1, 2, 10
BACKENDS = {HOST: "cpu", 3: "cpu", 11: "cpu", CUDA: "cuda", 13: "cuda", ROCM: "hip"}
LEGACY_STREAMS = {"cuda": 1, "hip": 0}  # as `__dlpack__` spells them


@dataclass(frozen=True)
class Bits:
    """Passes a uint16 array as "bf16", or a uint8 array as "f8e4m3" or "f8e5m2"."""

    array: Any
    type: str


class View(NamedTuple):
    address: int
    type: str
    shape: Sequence[int]
    strides: Sequence[int] | None  # in elements; None if they are not whole ones
    place: Place
    writable: bool = True


class Traits(NamedTuple):
    exchange: object = None  # the capsule of DLPack's C functions
    has_buffers: bool = False
    has_lazy_views: bool = False  # PyTorch's, which may be negated or have no memory
    needs_waiting: bool = False  # its stream is out of reach, so a call ends with its kernel
    is_immutable: bool = False
    is_tracing: bool = False  # the array has no memory, and `trace` takes the call


def unwrapped(value: Any) -> Any:
    return value.array if isinstance(value, Bits) else value


def one_or_all(results: Sequence[Any]) -> Any:
    """As a call returns them."""
    return tuple(results) if len(results) > 1 else results[0] if results else None


def place_name(place: Place) -> str | None:
    backend = BACKENDS.get(place[0])
    return f"{backend}:{place[1]}" if backend in LEGACY_STREAMS else backend


def ordinal_of(place: str) -> int:
    return int(place.partition(":")[2])


@functools.cache  # NumPy takes microseconds to name a type
def type_of_dtype(dtype: object) -> str:
    """Or else the framework's own name for it."""
    name = str(dtype).removeprefix("torch.")
    return TYPE_OF_DTYPE.get(name, name)


def type_of(value: Any) -> str:
    """Tile's name for the type of an array's elements, such as "f32"."""
    if not isinstance(value, Bits) and not hasattr(value, "dtype"):
        raise TypeError(f"a tensor must be an array, not {type(value).__name__}")
    name = value.type if isinstance(value, Bits) else type_of_dtype(value.dtype)
    if name not in DTYPES:
        raise RefusedError(f"no tensor has type {name}")
    return name


def stored_dtype(type_name: str) -> str:
    return DTYPES[CARRIERS.get(type_name, type_name)]


def plain_number(name: str, value: Any) -> int | float:
    if getattr(value, "shape", None) == () and type(value).__module__ == "numpy":
        value = value.item()
    if isinstance(value, numbers.Integral):
        return value if isinstance(value, bool) else int(value)
    if isinstance(value, numbers.Real):
        return float(value)
    shown = repr(value) if isinstance(value, str) else type(value).__name__
    raise TypeError(f"'{name}' takes a number or a type's name, not {shown}")


class Framework:
    """Any producer of DLPack. Each instance lasts as long as the process."""

    def traits(self, kind: type) -> Traits:
        return Traits()

    def place(self, array: Any) -> str | None:
        """Where it is, if that is "cpu", "cuda:N" or "hip:N"."""
        return place_name(array.__dlpack_device__()) if hasattr(array, "__dlpack__") else None

    def view(self, name: str, array: Any) -> object:
        """A View, or a DLPack capsule. A GPU's array is made ready for the legacy stream."""
        if not hasattr(array, "__dlpack__"):
            raise TypeError(f"'{name}' must be an array, not {type(array).__name__}")
        place = self.place(array)
        if place is None:
            raise RefusedError(f"'{name}' is on neither the host nor a CUDA or ROCm device")
        stream = {} if place == "cpu" else {"stream": LEGACY_STREAMS[place.partition(":")[0]]}
        try:
            return array.__dlpack__(**stream, max_version=(1, 0))
        except TypeError:  # from before DLPack 1
            return array.__dlpack__(**stream)

    def stream(self, place: str, array: Any) -> int:
        """The handle of the stream that the framework now uses on a GPU. `array` may be None."""
        return 0

    def allocate(self, like: Any, shape: tuple[int, ...], type_name: str) -> Any:
        if hasattr(like, "__array_namespace__"):
            space = like.__array_namespace__()
            return space.zeros(shape, dtype=getattr(space, DTYPES[type_name]), device=like.device)
        if like is None or self.place(like) == "cpu":
            return importlib.import_module("numpy").zeros(shape, stored_dtype(type_name))
        raise RefusedError(f"cannot allocate a {type(like).__name__}; pass the results in")

    def dense_copy(self, name: str, array: Any) -> Any:
        """Or None, if it cannot make one."""
        if self.place(array) != "cpu":
            return None
        return importlib.import_module("numpy").from_dlpack(array).copy(order="C")

    def copy_to_write(self, name: str, array: Any) -> Any:
        """What to write in place of a read-only array."""
        raise RefusedError(f"'{name}' is written, but is a read-only array")
