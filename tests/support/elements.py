"""Tile's element types in NumPy. Those that NumPy lacks are held as their bits."""

from dataclasses import dataclass
from functools import cache
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray

Array = NDArray[Any]

STORAGE: dict[str, np.dtype[Any]] = {
    "bool": np.dtype(bool),
    **{f"{kind}{8 * size}": np.dtype(f"{kind}{size}") for kind in "iu" for size in (1, 2, 4, 8)},
    **{f"f{8 * size}": np.dtype(f"f{size}") for size in (2, 4, 8)},
    "bf16": np.dtype("u2"),
    "f8e4m3": np.dtype("u1"),
    "f8e5m2": np.dtype("u1"),
}


@cache
def f8_values(element: str) -> Array:
    """The value of each of the 256 bit patterns."""
    bits = np.arange(256)
    if element == "f8e5m2":
        return (bits << 8).astype("u2").view("f2").astype("f4")
    exponent, fraction = bits >> 3 & 15, bits & 7
    size = np.where(exponent, (8 + fraction) * 2.0 ** (exponent - 10), fraction * 2.0**-9)
    size[bits & 127 == 127] = np.nan
    return np.where(bits & 128, -size, size).astype("f4")


def encode(values: ArrayLike, element: str) -> Array:
    """Rounds to nearest, for `bf16`. An `f8` must hold the values exactly."""
    if element == "bf16":
        bits = np.asarray(values, "f4").view("u4").astype("u8")
        return np.asarray((bits + 0x7FFF + (bits >> 16 & 1)) >> 16).astype("u2")
    if element.startswith("f8"):
        matches = np.asarray(values)[..., None] == f8_values(element)
        assert matches.any(-1).all()
        return np.asarray(matches.argmax(-1), "u1")
    return np.asarray(values).astype(STORAGE[element])


def decode(stored: Array, element: str) -> Array:
    if element == "bf16":
        return np.asarray(stored.astype("u4") << 16).view("f4")
    return np.asarray(f8_values(element)[stored]) if element.startswith("f8") else stored


@dataclass(frozen=True)
class Tensor:
    """A kernel's argument: its values, and how it is to lie in memory."""

    stored: Array
    element: str
    offset: int = 0  # in elements, from an aligned address
    strides: tuple[int, ...] | None = None  # in elements; dense if None

    @property
    def values(self) -> Array:
        return decode(self.stored, self.element)


def tensor(values: ArrayLike, element: str, offset: int = 0) -> Tensor:
    return Tensor(encode(values, element), element, offset)
