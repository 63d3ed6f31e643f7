"""What each workload of the CPU benchmark computes, in NumPy."""

from collections.abc import Callable
from typing import Any

import numpy as np

Array = np.ndarray[Any, Any]


def axpy(x: Array, y: Array) -> Array:
    result = x * np.float32(2.5)
    result += y
    return result


def softmax(x: Array) -> Array:
    y: Array = x - x.max(1, keepdims=True)
    np.exp(y, out=y)
    y /= y.sum(1, keepdims=True)
    return y


def layernorm(x: Array, scale: Array, shift: Array) -> Array:
    y: Array = x - x.mean(1, keepdims=True)
    y /= np.sqrt(np.einsum("mn,mn->m", y, y) / x.shape[1] + 1e-5)[:, None]
    y *= scale
    y += shift
    return y


def dns(x: Array) -> Array:
    down, requests, _, rcode, time, up = x.T
    asked, ok = requests > 0, (time > 0) & (rcode == 0)
    return np.stack([up, down, asked, asked & (rcode >= 0), ok, np.maximum(time, 0), time * ok], 1)


def gray(x: Array) -> Array:
    red, green, blue = (x[..., channel].astype(np.uint16) for channel in range(3))
    luma: Array = (red * 77 + green * 150 + blue * 29 + 128) >> 8
    return luma.astype(np.uint8)


def blur(x: Array) -> Array:
    across = (x[:, :-2] + x[:, 1:-1] + x[:, 2:]) / 3
    result: Array = (across[:-2] + across[1:-1] + across[2:]) / 3
    return result


def resized(x: Array, axis: int, size: int) -> Array:
    source = np.maximum((np.arange(size) + 0.5) * (x.shape[axis] / size) - 0.5, 0)
    before = source.astype(np.int64)
    share = (source - before).astype(np.float32).reshape(-1, *[1] * (x.ndim - axis - 1))
    first = x.take(before, axis).astype(np.float32, copy=False)
    result: Array = first + (x.take(before + 1, axis, mode="clip") - first) * share
    return result


def preprocess(x: Array, height: int, width: int) -> Array:
    image = resized(resized(x, 1, height), 2, width) / 255
    return image[..., ::-1].transpose(0, 3, 1, 2).astype(np.float16, order="C")


NUMPY: dict[str, Callable[..., Any]] = {
    "axpy": axpy,
    "argmax": lambda x: x.argmax(1),
    "softmax": softmax,
    "layernorm": layernorm,
    "transpose": lambda x: np.ascontiguousarray(x.T),
    "sum": np.sum,
    "cumsum": np.cumsum,
    "histogram": lambda x: np.bincount(x, minlength=256),
    "dns": dns,
    "rgb2gray": gray,
    "blur": blur,
    "preprocess": preprocess,
    "matmul": np.matmul,
}
