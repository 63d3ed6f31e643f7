"""What the generator knows of the program that it is writing.

Every finite float is a whole number, and `bound` limits its magnitude. Sums are kept below 2^24,
so that they are exact in any order, and results can be compared for equality.
"""

import math
from dataclasses import dataclass, field, replace

from tests.generator.choices import Choices

SIZES = ("M", "N", "K")
MOST_ITERATIONS = 1 << 14  # of any loop nest
LARGEST_TERM = 256  # of a float sum
LARGEST_INPUT = 8

FLOATS = ("f32", "f64")
INTEGERS = ("i32", "i64", "u32", "u64")
NARROW = {"i32": ("u8", "i8", "i16", "u16"), "f32": ("f16", "bf16", "f8e4m3", "f8e5m2")}

# What patterns take, the plainest first.
ELEMENTS = ("f32", "u8", "bf16", "i64", "i32", "f16", "i16", "f64", "i8")
TILES = (32, 8, 16, 64, 128, 256, 512, 24, 100)


def value_type(element: str) -> str:
    return next((wide for wide, narrow in NARROW.items() if element in narrow), element)


@dataclass(frozen=True)
class Value:
    text: str
    type: str
    bound: float = math.inf

    def __str__(self) -> str:
        return self.text


@dataclass(frozen=True)
class Iterator:
    name: str
    extent: str  # it stays within 0..extent: a size or a number
    block: str | None = None  # the block that it runs over
    margin: int = 0  # how far it keeps from both ends of the extent


@dataclass(frozen=True)
class Block:
    name: str
    extent: str
    size: int


@dataclass(frozen=True)
class Axis:
    """What may index one axis of a tensor."""

    extent: str
    block: str | None = None  # only this block's iterators
    only: str | None = None  # only this iterator, since other iterations own the rest


@dataclass(frozen=True)
class View:
    """A tensor or an array, as far as it may be read without making a dependence."""

    name: str
    element: str
    axes: tuple[Axis, ...]
    bound: float

    def at(self, indices: list[str]) -> str:
        return f"{self.name}[{', '.join(indices)}]" if indices else self.name


@dataclass(frozen=True)
class Scope:
    iterators: tuple[Iterator, ...] = ()
    blocks: tuple[Block, ...] = ()
    values: tuple[Value, ...] = ()
    views: tuple[View, ...] = ()
    room: int = 2048  # how many times the tiles around here may still be multiplied
    in_function: bool = False
    annotated: bool = True  # else the compiler chooses the schedule

    @property
    def indices(self) -> list[str]:
        return [iterator.name for iterator in self.iterators]

    @property
    def extents(self) -> list[str]:
        return [iterator.extent for iterator in self.iterators]

    def with_values(self, *values: Value) -> "Scope":
        return replace(self, values=self.values + values)

    def with_views(self, *views: View) -> "Scope":
        return replace(self, views=self.views + views)


@dataclass(frozen=True)
class Parameter:
    name: str
    element: str
    extents: tuple[str, ...] | None  # None for a scalar
    mode: str = ""  # "out" or "inout"
    strided: bool = False

    def __str__(self) -> str:
        shape = f"[{', '.join(self.extents)}]" if self.extents else ""
        return f"{self.mode} {self.name}: {'strided ' * self.strided}{self.element}{shape}".lstrip()


@dataclass
class Draft:
    """The parts of a kernel that its statements add to as they are written."""

    name: str
    choices: Choices
    parameters: list[Parameter] = field(default_factory=list)
    inputs: list[View] = field(default_factory=list)
    functions: list[str] = field(default_factory=list)
    nests: set[tuple[str, ...]] = field(default_factory=set)  # the extents of each loop nest
    shared: list[View] = field(default_factory=list)  # what several iterations accumulate into
    clauses: list[str] = field(default_factory=list)
    lengths: dict[str, tuple[int, ...]] = field(default_factory=dict)  # for sizes that need them
    strided_odds: float = 0.08
    cluster_odds: float = 0.03
    warps: tuple[int | None, ...] = (None, 1, 1, 2, 2, 4, 3, 8)
    names: int = 0

    def fresh(self, stem: str) -> str:
        self.names += 1
        return f"{stem}_{self.names}"

    def number_type(self) -> str:
        odds = {"i32": 4, "f32": 6, "i64": 2, "f64": 1, "u32": 1, "u64": 0.5}
        return self.choices.weighted([(weight, name) for name, weight in odds.items()])

    def element_type(self, wide: str) -> str:
        narrow = NARROW.get(wide, ())
        return self.choices.weighted([(12, wide), *((1, name) for name in narrow)])

    def tensor(self, mode: str, element: str, extents: list[str]) -> str:
        name = self.fresh("y" if mode else "x")
        strided = self.choices.chance(self.strided_odds) and bool(extents)
        self.parameters.append(Parameter(name, element, tuple(extents), mode, strided))
        return name

    def function(self, stem: str, rest: str) -> str:
        """Many kernels share a file, so a function's name holds its kernel's."""
        name = f"{self.name}_{self.fresh(stem)}"
        self.functions.append(f"fn {name}{rest}")
        return name
