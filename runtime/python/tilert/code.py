"""A module's code: compiled and loaded once for each device, and the same in any process."""

import hashlib
import os
import threading
import weakref
from collections.abc import Callable
from typing import Any

from .compiler import MANIFEST, Target, compile_source, target_of
from .devices import Device, open_device
from .errors import Error, RefusedError
from .frameworks import place_of
from .library import extension
from .signatures import Signature, read_signatures
from .sources import Source

MOST_RESTORED = 64

living: "weakref.WeakSet[Code]" = weakref.WeakSet()


class Code:
    def __init__(self, path: str, contents: bytes | Source, device: str | None) -> None:
        self.path, self.contents, self.device = path, contents, device
        self.compiled: dict[Target, bytes] = {}
        self.handles: dict[Device, int] = {}
        self.signatures: dict[str, Signature] | None = None
        self.lock = threading.RLock()
        living.add(self)

    def __reduce__(self) -> tuple[Callable[..., "Code"], tuple[Any, ...]]:
        return restore, (self.path, self.contents, self.device, dict(self.compiled))

    def bytes_for(self, target: Target) -> bytes:
        if isinstance(self.contents, bytes):
            return self.contents
        with self.lock:
            if target not in self.compiled:
                self.compiled[target] = compile_source(self.contents, target)
            return self.compiled[target]

    def signature(self, name: str) -> Signature:
        """It needs no device."""
        if self.signatures is None:
            target = next(iter(self.compiled), MANIFEST)
            self.signatures = read_signatures(self.path, self.bytes_for(target))
        if name not in self.signatures:
            names = ", ".join(self.signatures) or "none"
            raise RefusedError(f"there is no kernel '{name}'; the module has {names}")
        return self.signatures[name]

    def load_on(self, device: Device) -> int:
        with self.lock:
            if device not in self.handles:
                self.handles[device] = self.load_anew(device)
            return self.handles[device]

    def load_anew(self, device: Device) -> int:
        contents = self.bytes_for(target_of(device))
        try:
            handle: int = extension().load_module(device.handle, contents)
        except Error as error:
            raise Error(f"{self.path}: {error}") from None
        # A GPU's code stays, because a launch or a graph may outlive this object.
        if device.is_host:
            weakref.finalize(self, extension().unload_module, handle).atexit = False
        return handle

    def module_for(self, positional: tuple[Any, ...], keywords: dict[str, Any] | None) -> int:
        """Where a launcher reads its parameters, which are the same on every device."""
        places = map(place_of, (*positional, *(keywords or {}).values()))
        return self.load_on(open_device(self.device or next(filter(None, places), "cpu")))

    def site(self, place: str) -> tuple[Device, int, bool]:
        """The device and the module for tensors that are at `place`."""
        device = open_device(self.device or place)
        if place != ("cpu" if device.is_host else device.name):
            raise RefusedError(f"the module is for {device.name}, but the tensors are on {place}")
        return device, self.load_on(device), device.is_host


def renew_locks() -> None:
    """A thread that was compiling when its process forked is not in the child to let go."""
    for code in living:
        code.lock = threading.RLock()


os.register_at_fork(after_in_child=renew_locks)

restored: dict[tuple[str, str, str | None], Code] = {}  # the latest is last
restoring = threading.Lock()


def restore(
    path: str, contents: bytes | Source, device: str | None, compiled: dict[Target, bytes]
) -> Code:
    """Equal pickles give one object, so a worker that gets one with each task loads and tunes it
    only once."""
    digest = (
        hashlib.sha256(contents).hexdigest() if isinstance(contents, bytes) else contents.digest()
    )
    key = path, digest, device
    with restoring:
        code = restored[key] = (
            restored.pop(key) if key in restored else Code(path, contents, device)
        )
        if len(restored) > MOST_RESTORED:
            del restored[next(iter(restored))]
    with code.lock:
        code.compiled = compiled | code.compiled
    return code
