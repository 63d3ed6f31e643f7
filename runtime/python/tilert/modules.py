"""Modules and their kernels."""

import operator
import os
from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from .code import Code
from .devices import open_device
from .errors import RefusedError
from .library import extension
from .signatures import Signature
from .sources import Source, read_files

BEST = -1


@dataclass(frozen=True)
class Configuration:
    index: int
    text: str  # such as "BM=8 warps=4"

    @property
    def settings(self) -> dict[str, str]:
        return dict(setting.split("=", 1) for setting in self.text.split())


class Kernel:
    """Call it with the kernel's parameters, by position or name, and sizes and types by name. It
    returns the `out` and `inout` tensors: one, a tuple, or None."""

    # With `__call__` in a slot, a call goes straight to the extension's launcher.
    __slots__ = ("__call__", "__weakref__", "code", "configuration", "name")
    __call__: Any

    def __init__(self, code: Code, name: str, configuration: int = BEST) -> None:
        self.code, self.name, self.configuration = code, name, configuration
        self.__call__ = extension().Launcher(code, name, configuration)

    def __reduce__(self) -> tuple[Callable[..., "Kernel"], tuple[Code, str, int]]:
        return Kernel, (self.code, self.name, self.configuration)

    def __eq__(self, other: object) -> bool:
        return isinstance(other, Kernel) and self.__reduce__() == other.__reduce__()

    def __hash__(self) -> int:
        return hash(self.__reduce__())

    def __repr__(self) -> str:
        return f"<kernel {self.name} of {self.code.path}>"

    @property
    def module(self) -> "Module":
        return Module(self.code)

    def configurations(self, /, *positional: Any, **keywords: Any) -> list[Configuration]:
        """Those that are allowed for these arguments."""
        return [Configuration(*each) for each in self.__call__.allowed(*positional, **keywords)]

    def best(self, /, *positional: Any, **keywords: Any) -> Configuration:
        """The tuner's choice for these arguments, which it leaves as they are."""
        return Configuration(*self.__call__.choose(*positional, **keywords))

    def measure(self, /, *positional: Any, **keywords: Any) -> float:
        """A launch's median microseconds, as the tuner times it. The arguments stay as they are."""
        return float(self.__call__.measure(*positional, **keywords))

    def pinned(self, configuration: Configuration | int) -> "Kernel":
        """This kernel, always in that configuration."""
        index = configuration.index if isinstance(configuration, Configuration) else configuration
        if not 0 <= index < 2**31:
            raise RefusedError(f"there is no configuration {index}")
        return Kernel(self.code, self.name, operator.index(index))


def signature_of(kernel: Kernel) -> Signature:
    if not isinstance(kernel, Kernel):
        raise TypeError(f"'kernel' must be a kernel, such as load(path).NAME, not {kernel!r}")
    return kernel.code.signature(kernel.name)


class Module:
    """A file whose kernels are its attributes and items. It loads on a device at first use."""

    __iter__ = None  # or Python would ask for items 0, 1, ...

    def __init__(self, code: Code) -> None:
        self._code = code
        self._kernels: dict[str, Kernel] = {}

    def __reduce__(self) -> tuple[Callable[..., "Module"], tuple[Code]]:
        return Module, (self._code,)

    def __repr__(self) -> str:
        return f"<module of {self._code.path}>"

    def __getitem__(self, name: str) -> Kernel:
        if name not in self._kernels:
            self._kernels[name] = Kernel(self._code, name)
        return self._kernels[name]

    def __getattr__(self, name: str) -> Kernel:
        if name.startswith("_"):
            raise AttributeError(name)
        setattr(self, name, self[name])  # so that the next look is quick
        return self[name]


def load(
    path: str | os.PathLike[str],
    device: str | None = None,
    defines: Mapping[str, object] | None = None,
    includes: Iterable[str | os.PathLike[str]] = (),
) -> Module:
    """Opens a .ptx, .cubin, .hsaco or .so file from tilec, or a .tile source.

    Kernels run where their tensors are. For host arrays `device` may choose "ref" or "sim:sm_80"
    in place of "cpu". `defines` and `includes` are tilec's -D and -I.
    """
    if isinstance(includes, str | os.PathLike):
        raise TypeError("'includes' takes a list of folders")
    pins = tuple(
        f"{name}={str(value).lower() if isinstance(value, bool) else value}"
        for name, value in (defines or {}).items()
    )
    folders = tuple(str(Path(folder).absolute()) for folder in includes)
    file = Path(path).absolute()
    if file.suffix == ".tile":
        code = Code(str(file), Source(read_files(str(file), folders), pins, folders), device)
    elif pins or folders:
        raise RefusedError(f"defines and includes need a .tile source, and {path} is compiled")
    else:
        code = Code(str(file), file.read_bytes(), device)
    if device:
        code.load_on(open_device(device))
    return Module(code)
