"""Calls a Tile kernel as a workload's peers are called: on its inputs, returning the result."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

Array = Any  # of PyTorch, or in the tests of NumPy
Arguments = dict[str, Any]


@dataclass(frozen=True)
class Launcher:
    file: str  # in examples/kernels
    kernel: str
    inputs: tuple[str, ...]
    others: Arguments
    finish: Callable[[Array], Array] = lambda result: result

    def arguments(self, *inputs: Array) -> Arguments:
        """The results are left out, so that they are allocated as the peers' are."""
        return dict(zip(self.inputs, inputs, strict=True)) | self.others


def channels_first(result: Array) -> Array:
    """A view in the order of axes that the peer returns; its memory is channels-last too."""
    return result.swapaxes(1, 3).swapaxes(2, 3)


# By the first word of the workload's name.
LAUNCHERS = {
    "axpy": Launcher("axpy", "axpy", ("x", "y"), {"alpha": 2.5}),
    "argmax": Launcher("argmax", "argmax", ("x",), {}),
    "softmax": Launcher("softmax", "softmax", ("x",), {}),
    "layernorm": Launcher("layernorm", "layernorm", ("x", "scale", "shift"), {"eps": 1e-5}),
    "transpose": Launcher("transpose", "transpose", ("x",), {}),
    "sum": Launcher("sum", "total", ("x",), {}),
    "cumsum": Launcher("cumsum", "cumsum", ("x",), {}),
    "histogram": Launcher("histogram", "histogram", ("x",), {}),
    "dns": Launcher("dns", "dns_metrics", ("record",), {}),
    "rgb2gray": Launcher("rgb2gray", "rgb2gray", ("rgb",), {}),
    "blur": Launcher("blur", "blur", ("image",), {}),
    "preprocess": Launcher("preprocess", "preprocess", ("bgr",), {"OH": 640, "OW": 640}),
    "matmul": Launcher("matmul", "matmul", ("a", "b"), {}),
    "linear-gelu": Launcher("linear_gelu", "linear_gelu", ("x", "weight", "bias"), {}),
    "conv3x3": Launcher("conv2d", "conv3x3", ("image", "filter"), {}, channels_first),
    "attention": Launcher("attention", "attention", ("q", "k", "v"), {"causal": False}),
    "attention-causal": Launcher("attention", "attention", ("q", "k", "v"), {"causal": True}),
}


def peer_for(launcher: Launcher, kernel: Callable[..., Array]) -> Callable[..., Array]:
    return lambda *inputs: launcher.finish(kernel(**launcher.arguments(*inputs)))
