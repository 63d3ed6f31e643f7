"""The runtime's devices and streams. Each is opened once, and lasts as long as the process."""

import os
import threading
from typing import Any

from .arrays import Framework
from .frameworks import framework_of, place_of
from .library import extension

lock = threading.RLock()


class Device:
    def __init__(self, name: str) -> None:
        self.handle: int
        self.name: str
        self.arch: str
        self.is_host: bool
        self.handle, self.name, self.arch, self.is_host = extension().open_device(name)
        self.streams: dict[int, int] = {}
        self.frameworks: set[Framework] = set()

    def stream(self, key: int, framework: Framework | None = None) -> int:
        """The runtime's stream for a framework's handle, or on the host for a thread."""
        with lock:
            if framework:
                self.frameworks.add(framework)
            if key not in self.streams:
                self.streams[key] = extension().wrap_stream(self.handle, 0 if self.is_host else key)
            return self.streams[key]


opened: dict[str, Device] = {}


def open_device(name: str) -> Device:
    with lock:
        if name not in opened:
            device = Device(name)
            opened[name] = opened.setdefault(device.name, device)  # "cuda" is "cuda:0"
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
    path = os.fsencode(os.path.abspath(cache)) if cache else b""
    options = (budget_microseconds, warmup_microseconds, repeats, search_above, keeps_cache_warm)
    extension().configure_tuning(open_device(device).handle, path, *options)


def synchronize(array: Any = None) -> None:
    """Waits for the current stream, prints what its kernels and any graph's printed, and raises
    FaultError for their first fault. That is the stream of `array`'s framework and device, or
    else of each that has launched a kernel."""
    if array is None:
        with lock:
            users = [(each, user) for each in set(opened.values()) for user in each.frameworks]
    elif place := place_of(array):
        users = [(open_device(place), framework_of(array))]
    else:
        raise TypeError(
            f"'array' must be an array of the host or a GPU, not {type(array).__name__}"
        )
    for device, framework in users:
        if not device.is_host:
            extension().synchronize(device.stream(framework.stream(device.name, None)))
