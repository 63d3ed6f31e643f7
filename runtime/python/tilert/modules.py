"""Modules and their kernels."""

import contextlib
import ctypes as c
import os
import weakref
from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from .arrays import NUMPY, framework_of, place_of
from .calls import Call, Parameter, parameters_of, signature_of
from .compiler import compile_source
from .devices import Device, lock, open_device
from .library import BEST, Error, FaultError, RefusedError, library


@dataclass(frozen=True)
class Configuration:
    index: int
    text: str  # such as "BM=8 warps=4"

    @property
    def settings(self) -> dict[str, str]:
        return dict(setting.split("=", 1) for setting in self.text.split())


def configuration_of(call: Call, index: int) -> Configuration:
    text = library().tilert_configuration_text(call.binding.kernel, index)
    return Configuration(index, text.decode())


class Module:
    """A file whose kernels are its attributes and items. It loads on a device at first use."""

    def __init__(self, path: Path, device: str | None, flags: list[str]) -> None:
        self._path, self._flags = path, flags
        self._contents = path.read_bytes()
        self._handles: dict[Device, c.c_void_p] = {}
        self._parameters: dict[str, list[Parameter]] = {}
        self._device = open_device(device) if device else None
        if self._device:
            self._load_on(self._device)

    def __getitem__(self, name: str) -> "Kernel":
        return Kernel(self, name, BEST)

    def __getattr__(self, name: str) -> "Kernel":
        if name.startswith("_"):
            raise AttributeError(name)
        return self[name]

    def _device_for(self, place: str) -> Device:
        chosen = self._device
        if chosen is None:
            return open_device(place)
        if place != ("cpu" if chosen.is_host else chosen.name):
            raise RefusedError(f"the module is for {chosen.name}, but the tensors are on {place}")
        return chosen

    def _load_on(self, device: Device) -> c.c_void_p:
        with lock:
            if device not in self._handles:
                self._handles[device] = self._load_anew(device)
            return self._handles[device]

    def _load_anew(self, device: Device) -> c.c_void_p:
        is_source = self._path.suffix == ".tile"
        code = compile_source(self._path, device, self._flags) if is_source else self._contents
        handle = c.c_void_p()
        try:
            library().tilert_module_load_bytes(device.handle, code, len(code), c.byref(handle))
        except Error as error:
            raise Error(f"{self._path}: {error}") from None
        # A GPU's code stays, because a launch or a graph may outlive this object.
        if device.is_host:
            weakref.finalize(self, library().tilert_module_unload, handle).atexit = False
        return handle

    def _parameters_of(self, name: str, values: Iterable[Any]) -> list[Parameter]:
        """The signature is the same on every device, so any that the call could use will do."""
        if name not in self._parameters:
            place = next(filter(None, map(place_of, values)), "cpu")
            kernel = c.c_void_p()
            handle = self._load_on(self._device or open_device(place))
            library().tilert_module_find(handle, name.encode(), c.byref(kernel))
            self._parameters[name] = parameters_of(kernel)
        return self._parameters[name]


@dataclass(frozen=True)
class Kernel:
    """Call it with the kernel's parameters, by position or name, and sizes and types by name."""

    module: Module
    name: str
    configuration: int

    def __call__(self, /, *positional: Any, **keywords: Any) -> Any:
        """Returns the `out` and `inout` tensors: one, a tuple, or None."""
        call, device, stream = self._prepare(positional, keywords)
        binding = call.binding
        try:
            library().tilert_launch(stream, binding.kernel, binding.inputs, self.configuration)
        except Error:
            if device.is_host:  # what ran before a refused spawn must not haunt the next call
                with contextlib.suppress(FaultError):
                    library().tilert_synchronize(stream)
            raise
        if device.is_host:
            library().tilert_synchronize(stream)
        return call.results()

    def configurations(self, /, *positional: Any, **keywords: Any) -> list[Configuration]:
        """Those that are allowed for these arguments."""
        call, _, _ = self._prepare(positional, keywords)
        binding, count = call.binding, c.c_int()
        allowed = (c.c_int * signature_of(binding.kernel).configuration_count)()
        library().tilert_allowed(binding.kernel, binding.inputs, allowed, c.byref(count))
        return [configuration_of(call, index) for index in allowed[: count.value]]

    def best(self, /, *positional: Any, **keywords: Any) -> Configuration:
        """The tuner's choice for these arguments, which it leaves as they are."""
        call, _, stream = self._prepare(positional, keywords)
        index = c.c_int()
        library().tilert_choose(stream, call.binding.kernel, call.binding.inputs, c.byref(index))
        return configuration_of(call, index.value)

    def measure(self, /, *positional: Any, **keywords: Any) -> float:
        """A launch's median microseconds, as the tuner times it. The arguments stay as they are."""
        call, _, stream = self._prepare(positional, keywords)
        binding, time = call.binding, c.c_double()
        library().tilert_measure(
            stream, binding.kernel, binding.inputs, self.configuration, c.byref(time)
        )
        return time.value

    def pinned(self, configuration: Configuration | int) -> "Kernel":
        """This kernel, always in that configuration."""
        index = configuration if isinstance(configuration, int) else configuration.index
        if not 0 <= index < 2**31:
            raise RefusedError(f"there is no configuration {index}")
        return Kernel(self.module, self.name, index)

    def _prepare(
        self, positional: tuple[Any, ...], keywords: dict[str, Any]
    ) -> tuple[Call, Device, c.c_void_p]:
        parameters = self.module._parameters_of(self.name, (*positional, *keywords.values()))
        call = Call(self.name, parameters, positional, keywords)
        device = self.module._device_for(call.place())
        call.bind(self.module._load_on(device))
        return call, device, device.current_stream(framework_of(call.first_array()) or NUMPY)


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
    flags = [
        f"-D{name}={str(value).lower() if isinstance(value, bool) else value}"
        for name, value in (defines or {}).items()
    ]
    flags += [f"-I{Path(folder).absolute()}" for folder in includes]
    if flags and Path(path).suffix != ".tile":
        raise RefusedError(f"defines and includes need a .tile source, and {path} is compiled")
    return Module(Path(path).absolute(), device, flags)
