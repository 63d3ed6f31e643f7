"""Reads kernels' signatures from a module's manifest, for what must know them without a device:
a tracing compiler, or Spark's driver. docs/manifest.md has the format."""

import re
import struct
from collections.abc import Container, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any, NamedTuple
from urllib.parse import unquote

from .errors import Error, RefusedError

MANIFEST = re.compile(rb"tilec-manifest \d+\n.*?\nend\b", re.DOTALL)
MANIFEST_IN_PTX = re.compile(rb"^// tilec manifest[^{]*\{([^}]*)\}", re.MULTILINE)


class Extent(NamedTuple):
    register: int
    text: str
    uses: int  # masks over the sizes
    affine: int


class Case(NamedTuple):
    name: str
    text: str
    register: int  # -1 for a type
    bits: int


@dataclass
class Parameter:
    name: str
    type: str
    register: int
    role: str = "scalar"  # or "in", "out" or "inout"
    flags: Sequence[str] = ()  # "strided", "optional", "absent"
    default: float | None = None
    extents: list[Extent] = field(default_factory=list)

    @property
    def is_optional(self) -> bool:
        return "optional" in self.flags

    @property
    def is_result(self) -> bool:
        """Whether it is allocated when it is left out."""
        return self.role == "out" and not self.is_optional


@dataclass
class Specialisation:
    parameters: list[Parameter] = field(default_factory=list)
    sizes: dict[str, int] = field(default_factory=dict)  # the register of each
    cases: list[Case] = field(default_factory=list)
    program: list[list[str]] = field(default_factory=list)  # computes the extents


@dataclass
class Signature:
    name: str
    specialisations: list[Specialisation]

    @property
    def parameters(self) -> list[Parameter]:
        """But for their types and what is absent, all specialisations have the same."""
        return self.specialisations[0].parameters

    @property
    def tensors(self) -> list[Parameter]:
        return [each for each in self.parameters if each.role != "scalar"]

    @property
    def written(self) -> list[Parameter]:
        return [each for each in self.parameters if each.role in ("out", "inout")]

    def by_name(self, positional: Sequence[Any], keywords: Mapping[str, Any]) -> dict[str, Any]:
        """Of a call that the launcher has found to be well formed."""
        given = dict(zip((each.name for each in self.parameters), positional, strict=False))
        return {key: value for key, value in (given | dict(keywords)).items() if value is not None}

    def returned_by_name(self, given: Container[str], returned: Any) -> dict[str, Any]:
        """Names what a call with these arguments returned."""
        names = [each.name for each in self.written if each.is_result or each.name in given]
        return dict(zip(names, [returned] if len(names) == 1 else returned or (), strict=True))

    def refusal(self, reason: str) -> RefusedError:
        return RefusedError(f"kernel '{self.name}': {reason}")


def value_of(type_name: str, bits: int) -> float:
    """What a register holds."""
    form = {"f32": "<f4x", "f64": "<d", "u64": "<Q", "bool": "<?7x"}.get(type_name, "<q")
    value: float = struct.unpack(form, struct.pack("<Q", bits % 2**64))[0]
    return value


def manifest_in(path: str, contents: bytes) -> str:
    if not contents.startswith(b"\x7fELF") and (array := MANIFEST_IN_PTX.search(contents)):
        contents = bytes(int(byte) % 256 for byte in re.findall(rb"\d+", array[1]))
    if found := MANIFEST.search(contents):
        return found[0].decode("ascii", "replace")
    raise Error(f"{path}: this is not a module that tilec wrote")


def read_record(into: Specialisation, word: str, fields: list[str]) -> None:
    if word == "scalar":
        default = value_of(fields[1], int(fields[3])) if fields[3:] else None
        into.parameters.append(Parameter(fields[0], fields[1], int(fields[2]), default=default))
    elif word == "tensor":
        into.parameters.append(
            Parameter(fields[0], fields[1], int(fields[2]), fields[3], fields[6:])
        )
    elif word == "extent":
        extent = Extent(int(fields[0]), unquote(fields[1]), int(fields[2]), int(fields[3]))
        into.parameters[-1].extents.append(extent)
    elif word == "size":
        into.sizes[fields[0]] = int(fields[1])
    elif word == "case":
        into.cases.append(Case(fields[0], fields[1], int(fields[2]), int(fields[3])))


def read_signatures(path: str, contents: bytes) -> dict[str, Signature]:
    signatures: dict[str, Signature] = {}
    text = manifest_in(path, contents)
    try:
        for kernel in re.split(r"^ *kernel ", text, flags=re.MULTILINE)[1:]:
            head = re.split(r"^ *(?:config|rule|end)\b", kernel, maxsplit=1, flags=re.MULTILINE)[0]
            records, _, program = re.sub(r"^ *program \d+", "\0", head, flags=re.M).partition("\0")
            (name, *_), *lines = (line.split() for line in records.splitlines())
            found = Specialisation(program=[each.split() for each in program.strip().splitlines()])
            for word, *fields in lines:
                read_record(found, word, fields)
            signatures.setdefault(name, Signature(name, [])).specialisations.append(found)
    except (ValueError, IndexError):
        raise Error(f"{path}: the manifest is damaged") from None
    return {name: each for name, each in signatures.items() if "$" not in name}  # no broods
