"""Calls the CUDA C++ beside this file, on PyTorch's tensors and current stream."""

import ctypes as c
from functools import cache

import torch
from torch import Tensor

from tests.bench.modules import cuda_library
from tests.support.devices import gpu_arch


@cache
def loaded(library: str) -> c.CDLL:
    return c.CDLL(str(cuda_library(library, gpu_arch())))


def call(library: str, function: str, *arguments: Tensor | int) -> None:
    """Every parameter is a pointer or a 64-bit integer."""
    words = [each if isinstance(each, int) else each.data_ptr() for each in arguments]
    stream = torch.cuda.current_stream().cuda_stream
    if status := getattr(loaded(library), function)(*map(c.c_void_p, (stream, *words))):
        raise RuntimeError(f"{function} failed with CUDA's status {status}")


def call_cub(function: str, x: Tensor, *results: Tensor) -> None:
    size = c.c_size_t()
    call("cub", function, 0, c.addressof(size), len(x), x, *results)
    workspace = x.new_empty(max(1, size.value), dtype=torch.uint8)
    call("cub", function, workspace, c.addressof(size), len(x), x, *results)


def histogram(x: Tensor) -> Tensor:
    call_cub("histogram", x, bins := x.new_empty(256))
    return bins


def cumsum(x: Tensor) -> Tensor:
    call_cub("cumsum", x, y := torch.empty_like(x))
    return y


def compact(x: Tensor) -> tuple[Tensor, Tensor]:
    kept, count = torch.empty_like(x), x.new_empty((), dtype=torch.int64)
    call_cub("compact", x, kept, count)
    return kept, count


def dns_by_rows(x: Tensor) -> Tensor:
    call("streams", "dns_by_rows", x, y := x.new_empty(len(x), 7), len(x))
    return y
