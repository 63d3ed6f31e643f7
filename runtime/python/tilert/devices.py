"""The runtime's devices and streams. Each is opened once, and lasts as long as the process."""

import ctypes as c
import os
import threading
from typing import Any

from .arrays import Framework, framework_of, view_of
from .library import Printer, Tuning, library

lock = threading.RLock()


@Printer  # type: ignore[untyped-decorator]
def print_line(_user: int, line: bytes) -> None:
    print(line.decode(errors="replace"))


class Device:
    def __init__(self, name: str) -> None:
        self.handle = c.c_void_p()
        library().tilert_device_open(name.encode(), c.byref(self.handle))
        library().tilert_set_printer(self.handle, print_line, None)
        properties = library().tilert_device_properties(self.handle).contents
        self.name: str = properties.name.decode()
        self.arch: str = properties.arch.decode()
        self.is_host: bool = properties.is_host
        self.streams: dict[int, c.c_void_p] = {}
        self.frameworks: set[Framework] = set()

    def current_stream(self, framework: Framework) -> c.c_void_p:
        """On the host each thread has its own, so that it sees its own faults."""
        native = 0 if self.is_host else framework.stream(self.name)
        key = threading.get_ident() if self.is_host else native
        with lock:
            self.frameworks.add(framework)
            if key not in self.streams:
                stream = c.c_void_p()
                library().tilert_stream_wrap(self.handle, native, c.byref(stream))
                self.streams[key] = stream
            return self.streams[key]


opened: dict[str, Device] = {}


def open_device(name: str) -> Device:
    with lock:
        if name not in opened:
            opened[name] = Device(name)
        return opened[name]


def configure_tuning(
    device: str,
    *,
    cache: str | os.PathLike[str] | None = None,
    budget_microseconds: float = 0,
    warmup_microseconds: float = 0,
    repeats: int = 0,
    search_above: int = 0,
    keeps_cache_warm: bool = False,
) -> None:
    """Sets all of a device's options, as `tilert_tuning` describes them; 0 means the default."""
    path = os.fsencode(os.path.abspath(cache)) if cache else None
    times = (budget_microseconds, warmup_microseconds)
    tuning = Tuning(path, *times, repeats, search_above, keeps_cache_warm)
    library().tilert_configure_tuning(open_device(device).handle, c.byref(tuning))


def synchronize(array: Any = None) -> None:
    """Waits for the current stream, prints what its kernels and any graph's printed, and raises
    FaultError for their first fault. That is the stream of `array`'s framework and device, or
    else of each that has launched a kernel."""
    if array is not None:
        device = open_device(view_of("array", array).device)
        users = [(device, framework_of(array))]
    else:
        with lock:
            users = [(each, user) for each in opened.values() for user in each.frameworks]
    for device, framework in users:
        if framework and not device.is_host:
            library().tilert_synchronize(device.current_stream(framework))
