"""Launches kernels through the Python package, with each tensor laid out as a test asks.

Tensors lie between canaries, and any byte outside a result's own elements must stay as it was.
Under compute-sanitizer (TILE_EXACT_ALLOCATIONS) each has an allocation with nothing to spare.
"""

import math
import os
import re
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from functools import cache, lru_cache
from pathlib import Path

import numpy as np

import tilert
from tests.support.build import EXAMPLE_SOURCES, compiled
from tests.support.devices import arch_of
from tests.support.dlpack import Exported
from tests.support.elements import Array, Tensor, decode
from tilert.arrays import CARRIERS
from tilert.devices import open_device
from tilert.library import extension

Arguments = dict[str, Tensor | float]
Results = dict[str, Array]

EXACT = "TILE_EXACT_ALLOCATIONS" in os.environ
ALIGNMENT = 256
CANARY = 0xA5


class StrayWriteError(Exception):
    """A kernel changed a byte that is no element of a tensor."""


LAUNCH_ERRORS = (tilert.Error, StrayWriteError)


def example_module(name: str, device: str) -> Path:
    return compiled(EXAMPLE_SOURCES[name], "--arch", arch_of(device))


@lru_cache(maxsize=8)
def load_module(path: Path, device: str) -> tilert.Module:
    return tilert.load(path, device)


@cache
def manifest_lines(module: Path, record: str) -> list[str]:
    """The fields of a .so module's records of one kind, such as `config`."""
    lines = re.findall(rb"^ *%s (.*)" % record.encode(), module.read_bytes(), re.MULTILINE)
    return [line.decode() for line in lines]


def strides_of(tensor: Tensor) -> tuple[int, ...]:
    shape = tensor.stored.shape
    return tensor.strides or tuple(math.prod(shape[axis + 1 :]) for axis in range(len(shape)))


def span_bytes(tensor: Tensor) -> int:
    last = sum((n - 1) * s for n, s in zip(tensor.stored.shape, strides_of(tensor), strict=True))
    return int(tensor.stored.itemsize * (last + 1 if tensor.stored.size else 0))


class Slab:
    """Tensors that share an allocation, and a copy of it on the host."""

    def __init__(self, tensors: dict[str, Tensor], device: str) -> None:
        self.tensors, self.device, self.starts = tensors, device, {}
        self.address = 0
        end, margin = 0, 0 if EXACT else ALIGNMENT
        for name, tensor in tensors.items():
            self.starts[name] = (
                -(-end // ALIGNMENT) * ALIGNMENT + margin + tensor.offset * tensor.stored.itemsize
            )
            end = self.starts[name] + span_bytes(tensor)
        self.initial = np.full(max(1, end + margin), CANARY, "u1")
        for name, tensor in tensors.items():
            self.view(self.initial, name)[...] = tensor.stored

    def view(self, memory: Array, name: str) -> Array:
        tensor = self.tensors[name]
        strides = [stride * tensor.stored.itemsize for stride in strides_of(tensor)]
        if not tensor.stored.size:
            return tensor.stored
        return np.ndarray(
            tensor.stored.shape, tensor.stored.dtype, memory, self.starts[name], strides
        )

    @contextmanager
    def allocated(self) -> Iterator[None]:
        handle = open_device(self.device).handle
        self.address = extension().allocate(handle, self.initial.size)
        try:
            yield
        finally:
            extension().free(handle, self.address)

    def exported(self) -> Iterator[tuple[str, object]]:
        for name, tensor in self.tensors.items():
            address = self.address + self.starts[name]
            array = Exported(tensor.stored, strides_of(tensor), address, self.device)
            yield name, tilert.Bits(array, tensor.element) if tensor.element in CARRIERS else array

    def copy(self, to: int, source: int) -> None:
        stream = open_device(self.device).stream(0)
        extension().copy(stream, to, source, self.initial.size)
        extension().synchronize(stream)

    def upload(self) -> None:
        self.copy(self.address, self.initial.ctypes.data)

    def download(self) -> Results:
        memory = np.empty_like(self.initial)
        self.copy(memory.ctypes.data, self.address)
        results = {}
        for name, tensor in self.tensors.items():
            results[name] = decode(self.view(memory, name).copy(), tensor.element)
            self.view(memory, name)[...] = tensor.stored
        if (stray := np.flatnonzero(memory != self.initial)).size:
            raise StrayWriteError(
                f"a stray write; at byte {stray[0]}, with tensors at {self.starts}"
            )
        return results


def run_everywhere(
    module: Path, name: str, device: str, arguments: Arguments
) -> dict[str, Results]:
    """Every tensor's values after a launch, for each allowed configuration."""
    kernel = load_module(module, device)[name]
    tensors = {key: value for key, value in arguments.items() if isinstance(value, Tensor)}
    groups = [{key: value} for key, value in tensors.items()] if EXACT else [tensors]
    slabs = [Slab(group, device) for group in groups]
    ran = {}
    with ExitStack() as allocations:
        given: dict[str, object] = dict(arguments)
        for slab in slabs:
            allocations.enter_context(slab.allocated())
            given.update(slab.exported())
        for configuration in kernel.configurations(**given):
            for slab in slabs:
                slab.upload()
            kernel.pinned(configuration)(**given)
            ran[configuration.text] = {k: v for slab in slabs for k, v in slab.download().items()}
    assert ran, "no configuration is allowed"
    return ran
