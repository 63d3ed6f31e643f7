"""Runs the program that computes a kernel's extents, on numbers or on a tracer's symbols.

Addition, multiplication, division and extremes of `i64` stay symbolic. Any other instruction takes
its operands' values, which makes a tracer specialise on them.
"""

import math
import operator
import struct
import sys
from collections.abc import Callable, Mapping, Sequence
from typing import Any

from .signatures import value_of

WIDTHS = {"bool": 1, "i32": 32, "u32": 32, "i64": 64, "u64": 64}


def quotient(a: Any, b: Any) -> Any:
    if b == 0:
        return 0
    return a // b if bool(a >= 0) == bool(b > 0) else -(-a // b)


def extreme(name: str, plain: Callable[[Any, Any], Any]) -> Callable[[Any, Any], Any]:
    def choose(a: Any, b: Any) -> Any:
        torch: Any = sys.modules.get("torch")
        is_symbolic = any(isinstance(each, getattr(torch, "SymInt", ())) for each in (a, b))
        return getattr(torch, f"sym_{name}")(a, b) if is_symbolic else plain(a, b)

    return choose


SYMBOLIC: dict[str, Callable[..., Any]] = {
    **{name: getattr(operator, name) for name in ("add", "sub", "mul", "neg", "abs")},
    "div": quotient,
    "rem": lambda a, b: 0 if b == 0 else a - quotient(a, b) * b,
    "mod": lambda a, b: 0 if b == 0 else a % b,
    "cdiv": lambda a, b: 0 if b == 0 else (a + b - 1) // b if b > 0 else -(-a // b),
    "min": extreme("min", min),
    "max": extreme("max", max),
}
COMPARISONS = {name: getattr(operator, name) for name in ("eq", "ne", "lt", "le")}
ON_BITS: dict[str, Callable[..., int]] = {  # these take the width first
    "and": lambda _, a, b: a & b,
    "or": lambda _, a, b: a | b,
    "xor": lambda _, a, b: a ^ b,
    "not": lambda _, a: ~a,
    "shl": lambda width, a, b: a << b % width,
    "shr": lambda width, a, b: a >> b % width,
    "mulhi": lambda width, a, b: a * b >> width,
    "clz": lambda width, a: width - (a % 2**width).bit_length(),
    "popcount": lambda width, a: (a % 2**width).bit_count(),
}
ROUNDINGS: dict[str, Callable[[float], int]] = {
    "floor": math.floor,
    "ceil": math.ceil,
    "round": round,
    "trunc": math.trunc,
}


def wrapped(type_name: str, value: int) -> int:
    size = 1 << WIDTHS[type_name]
    lowest = -size // 2 if type_name[0] == "i" else 0
    return (value - lowest) % size + lowest


def register_of(type_name: str, value: Any) -> Any:
    """The register that holds a number, as `convert` makes it."""
    if type_name in ("f32", "f64"):
        try:
            return int.from_bytes(
                struct.pack("<f" if type_name == "f32" else "<d", value), "little"
            )
        except OverflowError:
            return register_of(type_name, math.copysign(math.inf, value))
    if type_name == "bool":
        return int(bool(value))
    if not isinstance(value, float):
        return (
            value
            if type_name == "i64" and not isinstance(value, int)
            else wrapped(type_name, int(value))
        )
    highest = (1 << WIDTHS[type_name] - (type_name[0] == "i")) - 1
    return (
        0 if math.isnan(value) else int(max(wrapped(type_name, highest + 1), min(value, highest)))
    )


def number_in(type_name: str, register: Any) -> Any:
    return register if type_name == "i64" else value_of(type_name, int(register))


def compute_real(word: str, a: float, b: float = 0) -> float:
    if word in ROUNDINGS:
        return math.copysign(ROUNDINGS[word](a), a) if math.isfinite(a) else a
    if word == "div":
        return a / b if b else a * math.copysign(math.inf, b)
    if word in ("neg", "abs"):
        return -a if word == "neg" else abs(a)
    return math.nan if math.isnan(b) else float(SYMBOLIC[word](a, b))


def compute(word: str, type_name: str, registers: Sequence[Any]) -> Any:
    operands = [number_in(type_name, each) for each in registers]
    if word in COMPARISONS:
        return int(bool(COMPARISONS[word](*operands)))
    if type_name not in WIDTHS:
        return register_of(type_name, compute_real(word, *operands))
    if word in ON_BITS:
        return wrapped(type_name, ON_BITS[word](WIDTHS[type_name], *map(int, operands)))
    return register_of(type_name, SYMBOLIC[word](*operands))


def evaluate(program: Sequence[Sequence[str]], inputs: Mapping[int, Any], wanted: int) -> Any:
    """Runs only the instructions that register `wanted` needs, so no other adds a guard."""
    known: dict[int, Any] = {}

    def read(register: int, before: int) -> Any:
        for at in reversed(range(before)):
            word, *fields = program[at]
            if int(fields[word not in ("constant", "move", "select")]) == register:
                if at not in known:
                    known[at] = run(word, fields, lambda text, at=at: read(int(text), at))  # type: ignore[misc]
                return known[at]
        return inputs.get(register, 0)

    return read(wanted, len(program))


def run(word: str, fields: Sequence[str], read: Callable[[str], Any]) -> Any:
    if word == "constant":
        return int(fields[1])
    if word == "move":
        return read(fields[1])
    if word == "select":
        return read(fields[2] if read(fields[1]) else fields[3])
    if word == "convert":
        return register_of(fields[0], number_in(fields[3], read(fields[2])))
    if word == "bitcast":
        bits = int(read(fields[2]))
        return wrapped(fields[0].replace("f", "u"), bits)
    return compute(word, fields[0], [read(each) for each in fields[2:]])
