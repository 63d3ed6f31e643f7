"""PyTorch's argmax(x, dim), for any rank and axis, on NumPy, PyTorch, CuPy and JAX arrays.

As a program it compares itself with torch.argmax, and times both.
"""

import functools
import math
import time
from collections.abc import Callable
from pathlib import Path
from typing import Any

import tilert


@functools.cache
def kernel_for(element: str) -> tilert.Kernel:
    """Each type is compiled when it is first used, and after that comes from the cache."""
    return tilert.load(Path(__file__).with_name("argmax_any.tile"), defines={"T": element}).argmax


def argmax(x: Any, dim: int | None = None, keepdim: bool = False) -> Any:
    """The index of the first largest element along `dim`, or in all of `x`. `nan` is largest."""
    shape = tuple(x.shape)
    rank = max(len(shape), 1)
    if dim is not None and not -rank <= dim < rank:
        raise IndexError(f"dim must be from {-rank} to {rank - 1}, and is {dim}")
    first, end = (0, rank) if dim is None else (dim % rank, dim % rank + 1)
    before, along, after = shape[:first], shape[first:end], shape[end:]
    if 0 in along:
        raise IndexError("an empty axis has no largest element")
    three_axes = x.reshape(math.prod(before), math.prod(along), math.prod(after))
    index = kernel_for(tilert.type_of(x))(three_axes)
    return index.reshape(before + (1,) * len(along) * keepdim + after)


def microseconds(function: Callable[[], Any], wait: Callable[[], None]) -> float:
    times = []
    for _ in range(5):
        wait()
        start = time.perf_counter()
        for _ in range(10):
            function()
        wait()
        times.append((time.perf_counter() - start) * 1e5)
    return min(times)


def main() -> None:
    import torch

    on_gpu = torch.cuda.is_available()
    x = torch.randn(256 if on_gpu else 16, 96, 50, 64, device="cuda" if on_gpu else "cpu")
    wait = torch.cuda.synchronize if on_gpu else lambda: None
    print(f"f32{list(x.shape)} on {x.device}")
    for dim in (0, 1, 2, -1, None):
        if not torch.equal(argmax(x, dim), torch.argmax(x, dim)):
            raise SystemExit(f"dim={dim} differs from PyTorch")
        ours = microseconds(functools.partial(argmax, x, dim), wait)
        theirs = microseconds(functools.partial(torch.argmax, x, dim), wait)
        print(f"dim={dim}: equal; {ours:.0f} us, and PyTorch {theirs:.0f} us")


if __name__ == "__main__":
    main()
