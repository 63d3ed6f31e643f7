"""libtilert.so through ctypes. The declarations follow tilert.h."""

import ctypes as c
import functools
import os
import warnings
from pathlib import Path

MAX_RANK, MAX_INPUTS = 8, 512
BEST = -1
BAD_CACHE = 9
SCALAR, IN, OUT, INOUT = range(4)
NUMBER, TENSOR, PLANNED, TYPE = range(4)
TYPE_NAMES = "any bool i32 u32 i64 u64 f32 f64 i8 u8 i16 u16 f16 bf16 f8e4m3 f8e5m2".split()  # noqa: SIM905
TYPES = {name: number for number, name in enumerate(TYPE_NAMES)}


class Error(Exception):
    """A failure that the runtime reported."""


class RefusedError(Error, ValueError):
    """The arguments do not fit the kernel, and it did not run."""


class FaultError(Error):
    """A kernel faulted, and its results are unspecified."""


class CompileError(Error):
    """tilec refused a source."""


class Properties(c.Structure):
    _fields_ = (
        ("name", c.c_char * 32),
        ("arch", c.c_char * 32),
        ("description", c.c_char * 128),
        ("is_host", c.c_bool),
    )


class Parameter(c.Structure):
    _fields_ = (
        ("name", c.c_char_p),
        *((name, c.c_int) for name in ("role", "type", "input", "rank", "alias_group")),
        *((name, c.c_bool) for name in ("strided", "optional", "absent", "has_default")),
        ("default_bits", c.c_uint64),
    )


class Signature(c.Structure):
    _fields_ = (
        ("name", c.c_char_p),
        ("imported", c.c_bool),
        *((f"{part}_count", c.c_int) for part in ("input", "parameter", "size", "case")),
        ("configuration_count", c.c_int),
        ("parameters", c.POINTER(Parameter)),
    )


class Value(c.Union):
    _fields_ = (("integer", c.c_int64), ("natural", c.c_uint64), ("real", c.c_double))


class Argument(c.Structure):
    _fields_ = (
        ("name", c.c_char_p),
        ("kind", c.c_int),
        ("type", c.c_int),
        ("value", Value),
        ("data", c.c_void_p),
        ("rank", c.c_int),
        ("shape", c.POINTER(c.c_int64)),
        ("strides", c.POINTER(c.c_int64)),
    )


class Binding(c.Structure):
    _fields_ = (("kernel", c.c_void_p), ("inputs", c.c_uint64 * MAX_INPUTS))


class Tuning(c.Structure):
    _fields_ = (
        ("cache", c.c_char_p),
        ("budget_microseconds", c.c_double),
        ("warmup_microseconds", c.c_double),
        ("repeats", c.c_int),
        ("search_above", c.c_int),
        ("keeps_cache_warm", c.c_bool),
        *((name, c.c_void_p) for name in ("before", "after", "log", "user")),
    )


Printer = c.CFUNCTYPE(None, c.c_void_p, c.c_char_p)

# The arguments of each function that returns a status, as letters: pointer, int, size.
CHECKED_FUNCTIONS = {
    "device_open": "pp",
    "stream_wrap": "ppp",
    "synchronize": "p",
    "module_load_bytes": "ppsp",
    "module_find": "ppp",
    "bind": "pppip",
    "launch": "pppi",
    "shape": "ppip",
    "allowed": "pppp",
    "choose": "pppp",
    "measure": "pppip",
    "configure_tuning": "pp",
}
OTHER_FUNCTIONS = {
    "message": ("", c.c_char_p),
    "device_properties": ("p", c.POINTER(Properties)),
    "set_printer": ("ppp", None),
    "module_unload": ("p", None),
    "kernel_signature": ("p", c.POINTER(Signature)),
    "configuration_text": ("pi", c.c_char_p),
}


def library_path() -> Path:
    """TILERT_LIBRARY, or the file in this package's folder, or the one built in its checkout.
    _tilert.abi3.so and tilec are looked for in that folder too."""
    if named := os.environ.get("TILERT_LIBRARY"):
        return Path(named)
    package = Path(__file__).resolve().parent
    places = [package, package.parent.parent.parent / "build" / "lib"]
    for place in places:
        if (place / "libtilert.so").exists():
            return place / "libtilert.so"
    raise Error(f"libtilert.so is in neither {places[0]} nor {places[1]}; set TILERT_LIBRARY")


def raise_failure(status: int, *_: object) -> int:
    if status == 0:
        return status
    message = library().tilert_message().decode(errors="replace")
    if status == BAD_CACHE:
        warnings.warn(message, RuntimeWarning, stacklevel=3)
        return status
    raise {1: RefusedError, 2: FaultError}.get(status, Error)(message)


@functools.cache
def library() -> c.CDLL:
    try:
        loaded = c.CDLL(str(library_path()))
    except OSError as error:
        raise Error(f"cannot load the runtime: {error}") from None
    letters = {"p": c.c_void_p, "i": c.c_int, "s": c.c_size_t}
    checked = {name: (form, c.c_int) for name, form in CHECKED_FUNCTIONS.items()}
    for name, (form, result) in {**checked, **OTHER_FUNCTIONS}.items():
        function = getattr(loaded, f"tilert_{name}")
        function.argtypes = [letters[letter] for letter in form]
        function.restype = result
        if name in checked:
            function.errcheck = raise_failure
    return loaded
