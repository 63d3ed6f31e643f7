"""How a Tile kernel is called on a workload's inputs."""

from collections.abc import Callable
from dataclasses import dataclass, field
from typing import Any

Array = Any  # of PyTorch, or in the tests of NumPy
Arguments = dict[str, Any]


@dataclass(frozen=True)
class Launcher:
    file: str  # under examples/kernels
    inputs: str  # the parameters' names, with spaces between
    results: str  # likewise, of the `out` parameters
    others: Arguments = field(default_factory=dict)
    kernel: str = ""  # if it is not named as its file is
    finish: Callable[[Array], Array] = lambda result: result  # a view that is as the peers' result

    def arguments(self, *inputs: Array) -> Arguments:
        return dict(zip(self.inputs.split(), inputs, strict=True)) | self.others


def channels_first(result: Array) -> Array:
    """The peer's memory is channels-last too."""
    return result.swapaxes(1, 3).swapaxes(2, 3)


SPMV = Launcher("spmv", "row_start column value x", "y")

# By the kind of workload.
LAUNCHERS = {
    "axpy": Launcher("axpy", "x y", "", {"alpha": 2.5}),
    "argmax": Launcher("argmax", "x", "index"),
    "softmax": Launcher("softmax", "x", "y"),
    "layernorm": Launcher("layernorm", "x scale shift", "y", {"eps": 1e-5}),
    "transpose": Launcher("transpose", "x", "y"),
    "sum": Launcher("sum", "x", "result", kernel="total"),
    "cumsum": Launcher("cumsum", "x", "y"),
    "histogram": Launcher("histogram", "x", "count"),
    "dns": Launcher("dns", "record", "metric", kernel="dns_metrics"),
    "rgb2gray": Launcher("rgb2gray", "rgb", "gray"),
    "blur": Launcher("blur", "image", "blurred"),
    "preprocess": Launcher("preprocess", "bgr OH OW", "rgb"),
    "rmsnorm": Launcher("rmsnorm", "x residual weight", "hidden y", {"eps": 1e-5}),
    "rotary": Launcher("rotary", "x cosine sine", "y"),
    "cross-entropy": Launcher("cross_entropy", "logits label", "loss"),
    "layernorm-backward": Launcher(
        "layernorm_backward", "dy x weight mean rstd", "dx dweight dbias"
    ),
    "embedding": Launcher("embedding", "table token", "y"),
    "dequant-matvec": Launcher("dequant_matvec", "packed scale x", "y"),
    "max-pool": Launcher("max_pool", "image", "pooled"),
    "laplacian": Launcher("laplacian", "u", "result", finish=lambda u: u[1:-1, 1:-1, 1:-1]),
    "column-sum": Launcher("column_sum", "x", "total"),
    "compact": Launcher("compact", "x", "kept count", {"threshold": 0.0}),
    "spmv-even": SPMV,
    "spmv-power-law": SPMV,
    "nbody": Launcher("nbody", "body", "acceleration", {"softening": 0.01}),
    "jacobi": Launcher("jacobi", "heat", "", {"steps": 1}),
    "matmul": Launcher("matmul", "a b", "c"),
    **{f"matmul-{f}": Launcher(f"matmul_{f}", "a b", "c") for f in ("nt", "tn", "tt", "f8", "i8")},
    "linear-gelu": Launcher("linear_gelu", "x weight bias", "y"),
    "conv3x3": Launcher("conv2d", "image filter", "result", {}, "conv3x3", channels_first),
    "attention": Launcher("attention", "q k v", "o", {"causal": False}),
    "attention-causal": Launcher("attention", "q k v", "o", {"causal": True}),
}
