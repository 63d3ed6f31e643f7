"""Runs a kernel on NumPy arrays, on any device: for a GPU it copies them there and back."""

import math
from collections.abc import Mapping
from typing import Any

import numpy as np

from .arrays import CUDA, ROCM, View, ordinal_of, stored_dtype, type_of_dtype
from .devices import Device
from .library import extension
from .modules import Kernel, signature_of
from .shapes import Described, plan_results


def bytes_of(tensor: Described) -> int:
    return math.prod(tensor.shape) * int(np.dtype(stored_dtype(tensor.type)).itemsize)


class Stage:
    """Keeps each parameter's memory on the GPU from launch to launch, until it is closed."""

    def __init__(self, kernel: Kernel, device: Device, constants: Mapping[str, Any]) -> None:
        self.kernel, self.device, self.constants = kernel, device, constants
        self.signature = signature_of(kernel)
        self.blocks: dict[str, tuple[int, int]] = {}  # address and bytes
        self.resident: dict[str, View] = {}  # the constants that are arrays

    def close(self) -> None:
        while self.blocks:
            extension().free(self.device.handle, self.blocks.popitem()[1][0])

    def place(self, name: str, tensor: Described) -> View:
        size = bytes_of(tensor)
        if size > self.blocks.get(name, (0, -1))[1]:
            extension().free(self.device.handle, self.blocks.pop(name, (0, 0))[0])
            self.blocks[name] = extension().allocate(self.device.handle, size), size
        strides = [math.prod(tensor.shape[axis + 1 :]) for axis in range(len(tensor.shape))]
        kind = CUDA if self.device.name.startswith("cuda") else ROCM
        place = kind, ordinal_of(self.device.name)
        return View(self.blocks[name][0], tensor.type, tensor.shape, strides, place)

    def upload(self, name: str, array: Any) -> View:
        """`array` is dense, and must last until the stream has been waited for."""
        view = self.place(name, Described(type_of_dtype(array.dtype), array.shape))
        extension().copy(self.device.stream(0), view.address, array.ctypes.data, array.nbytes)
        return view

    def zeros(self, name: str, tensor: Described) -> View:
        """As on the host, so that what the kernel leaves unwritten is not the last launch's."""
        view = self.place(name, tensor)
        extension().zero(self.device.stream(0), view.address, bytes_of(tensor))
        return view

    def download(self, view: View) -> Any:
        array = np.empty(view.shape, stored_dtype(view.type))
        extension().copy(self.device.stream(0), array.ctypes.data, view.address, array.nbytes)
        return array

    def launch(self, arguments: Mapping[str, Any]) -> dict[str, Any]:
        return self.signature.returned_by_name(arguments, self.kernel(**arguments))

    def run(self, tensors: Mapping[str, Any]) -> dict[str, Any]:
        """Gives each written tensor. Those in `tensors`, which are dense, stay as they are."""
        if self.device.is_host:
            written = {each.name for each in self.signature.written}
            own = {name: x.copy() if name in written else x for name, x in tensors.items()}
            return self.launch({**self.constants, **own})
        try:
            for name, value in self.constants.items():
                if isinstance(value, np.ndarray) and name not in self.resident:
                    self.resident[name] = self.upload(name, value)
            views = self.resident | {name: self.upload(name, x) for name, x in tensors.items()}
            described = {name: Described(view.type, view.shape) for name, view in views.items()}
            for name, result in plan_results(self.signature, described, self.constants).items():
                views[name] = self.zeros(name, result)
            results = self.launch({**self.constants, **views})
            downloaded = {name: self.download(view) for name, view in results.items()}
        finally:
            extension().synchronize(self.device.stream(0))
        return downloaded
