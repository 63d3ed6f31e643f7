"""For each kind of workload: its inputs, what it computes in PyTorch, and its other peers."""

import importlib
from collections.abc import Callable
from dataclasses import dataclass, field
from functools import cache
from typing import Any

import torch
import torch.nn.functional as F
from torch import Tensor
from torch.nn.attention import SDPBackend, sdpa_kernel

from tests.bench import cuda_peers
from tilert.arrays import DTYPES

Inputs = list[Any]  # tensors, and any sizes that they do not give
Results = tuple[Tensor, ...]
Peer = Callable[..., Tensor | Results]


@dataclass(frozen=True)
class Maker:
    """Makes random tensors, of the workload's element type unless another is named."""

    element: str
    device: str

    def options(self, element: str | None = None) -> dict[str, Any]:
        return {"dtype": getattr(torch, DTYPES[element or self.element]), "device": self.device}

    def normal(self, *shape: int, element: str | None = None) -> Tensor:
        return torch.randn(shape, **self.options(element))

    def whole(self, low: int, high: int, *shape: int, element: str | None = None) -> Tensor:
        return torch.randint(low, high, shape, **self.options(element))


def all_bytes(inputs: Inputs, results: Results) -> tuple[int, int]:
    return sum(getattr(t, "nbytes", 0) for t in inputs), sum(t.nbytes for t in results)


@dataclass(frozen=True)
class Formula:
    inputs: Callable[..., Inputs]  # of a Maker and the sizes
    eager: Peer  # the result that all others must give
    peers: dict[str, Peer] = field(default_factory=dict)
    compiles: bool | Peer = True  # whether torch.compile gets `eager`, or what it gets instead
    eager_name: str = "torch"
    eager_in_graph: bool = True
    traffic: Callable[[Inputs, Results], tuple[int, int]] = all_bytes  # bytes read and written
    f32_operations: Callable[..., int] | None = None  # of the sizes, if they set the floor
    compared: Callable[..., Results] = lambda *results: results
    tolerance: float = 0  # if more than that of the results' type


def triton(function: str, **options: bool) -> Peer:
    """Triton is imported only if the peer runs."""

    def run(*inputs: Tensor) -> Tensor:
        kernels = importlib.import_module("tests.bench.triton_kernels")
        return getattr(kernels, function)(*inputs, **options)

    return run


def one_normal(make: Maker, *shape: int) -> Inputs:
    return [make.normal(*shape)]


def dns(x: Tensor) -> Tensor:
    down, requests, rcode, time, up = x[:, 0], x[:, 1], x[:, 3], x[:, 4], x[:, 5]
    asked, answered, ok = requests > 0, time > 0, (time > 0) & (rcode == 0)
    counts = [asked.long(), (asked & (rcode >= 0)).long(), ok.long()]
    return torch.stack([up, down, *counts, time * answered, time * ok], 1)


def gray(x: Tensor) -> Tensor:
    v = x.int()
    return ((v[..., 0] * 77 + v[..., 1] * 150 + v[..., 2] * 29 + 128) >> 8).to(torch.uint8)


def blur(x: Tensor) -> Tensor:
    across = (x[:, :-2] + x[:, 1:-1] + x[:, 2:]) / 3
    return (across[:-2] + across[1:-1] + across[2:]) / 3


def preprocess(x: Tensor, height: int, width: int) -> Tensor:
    planes = x.flip(3).permute(0, 3, 1, 2).float()
    return (F.interpolate(planes, (height, width), mode="bilinear") / 255).half().contiguous()


MEMORY = {
    "axpy": Formula(
        lambda make, n: [make.normal(n), make.normal(n)], lambda x, y: torch.add(y, x, alpha=2.5)
    ),
    "argmax": Formula(
        one_normal,
        lambda x: x.argmax(1),
        {"triton-usual": triton("argmax_usual"), "triton": triton("argmax_tuned")},
    ),
    "softmax": Formula(one_normal, lambda x: x.softmax(1), {"triton": triton("softmax")}),
    "layernorm": Formula(
        lambda make, m, n: [make.normal(m, n), make.normal(n), make.normal(n)],
        lambda x, scale, shift: F.layer_norm(x, scale.shape, scale, shift),
        {"triton": triton("layernorm")},
    ),
    "transpose": Formula(one_normal, lambda x: x.t().contiguous(), {"triton": triton("transpose")}),
    "sum": Formula(one_normal, lambda x: x.sum()),
    "cumsum": Formula(one_normal, lambda x: x.cumsum(0), {"cub": cuda_peers.cumsum}),
    "histogram": Formula(
        lambda make, n: [make.whole(0, 256, n)],
        lambda x: torch.histc(x, 256, 0, 256),
        {"cub": cuda_peers.histogram},
        compiles=False,
    ),
    "dns": Formula(
        lambda make, n: [make.whole(-1, 3, n, 6)], dns, {"cuda-rows": cuda_peers.dns_by_rows}
    ),
    "rgb2gray": Formula(lambda make, *shape: [make.whole(0, 256, *shape, 3)], gray),
    "blur": Formula(lambda make, h, w: [make.normal(h + 2, w + 2)], blur),
    "preprocess": Formula(
        lambda make, b, h, w, *resized: [make.whole(0, 256, b, h, w, 3), *resized], preprocess
    ),
}


def rmsnorm(x: Tensor, residual: Tensor, weight: Tensor) -> Results:
    hidden = x + residual
    return hidden, F.rms_norm(hidden, weight.shape, weight, 1e-5)


def rotary_inputs(make: Maker, b: int, s: int, h: int, d: int) -> Inputs:
    angle = make.normal(s, d // 2, element="f32")
    return [make.normal(b, s, h, d), angle.cos(), angle.sin()]


def rotary(x: Tensor, cosine: Tensor, sine: Tensor) -> Tensor:
    (first, second), cosine, sine = x.chunk(2, 3), cosine[:, None], sine[:, None]
    halves = [first * cosine - second * sine, second * cosine + first * sine]
    return torch.cat([half.to(x.dtype) for half in halves], 3)


def backward_inputs(make: Maker, m: int, n: int) -> Inputs:
    x = make.normal(m, n)
    variance, mean = torch.var_mean(x.float(), 1, correction=0)
    return [make.normal(m, n), x, make.normal(n), mean, (variance + 1e-5).rsqrt()]


def layernorm_backward(dy: Tensor, x: Tensor, weight: Tensor, mean: Tensor, rstd: Tensor) -> Any:
    """What autograd calls. Of the bias it takes only the shape and type."""
    return torch.ops.aten.native_layer_norm_backward(
        dy, x, weight.shape, mean[:, None], rstd[:, None], weight, weight, [True] * 3
    )


def dequant_inputs(make: Maker, m: int, k: int) -> Inputs:
    scale, x = make.normal(m, k // 128, element="f16"), make.normal(k, element="f16")
    return [make.whole(0, 256, m, k // 2), scale, x]


def dequant_matvec(packed: Tensor, scale: Tensor, x: Tensor) -> Tensor:
    pairs = ((packed & 15).float() - 8) * x[::2] + ((packed >> 4).float() - 8) * x[1::2]
    return (pairs.view(*scale.shape, 64) * scale[..., None]).sum((1, 2))


def laplacian(u: Tensor) -> Tensor:
    i = slice(1, -1)
    around = u[:-2, i, i] + u[2:, i, i] + u[i, :-2, i] + u[i, 2:, i] + u[i, i, :-2] + u[i, i, 2:]
    return around - 6 * u[i, i, i]


def partition(x: Tensor) -> Results:
    """Has fixed shapes, as torch.compile needs: what is dropped fills the result from its end."""
    keep = x > 0
    counts = keep.cumsum(0, dtype=torch.int32)
    later = torch.arange(len(x) - 1, -1, -1, dtype=torch.int32, device=x.device)
    kept = torch.empty_like(x)
    kept[torch.where(keep, counts - 1, later + counts)] = x
    return kept, counts[-1]


PLAIN = {
    "rmsnorm": Formula(
        lambda make, m, n: [make.normal(m, n), make.normal(m, n), make.normal(n)], rmsnorm
    ),
    "rotary": Formula(rotary_inputs, rotary),
    "cross-entropy": Formula(
        lambda make, m, v: [make.normal(m, v), make.whole(0, v, m, element="i64")],
        lambda logits, label: F.cross_entropy(logits.float(), label, reduction="none"),
    ),
    "layernorm-backward": Formula(backward_inputs, layernorm_backward),
    "embedding": Formula(
        lambda make, v, d, n: [make.normal(v, d), make.whole(0, v, n, element="i64")],
        lambda table, token: F.embedding(token, table),
        traffic=lambda inputs, rows: (inputs[1].nbytes + rows[0].nbytes, rows[0].nbytes),
    ),
    "dequant-matvec": Formula(dequant_inputs, dequant_matvec),
    "max-pool": Formula(one_normal, lambda image: F.max_pool2d(image, 3, 2, 1)),
    "laplacian": Formula(one_normal, laplacian),
    "column-sum": Formula(one_normal, lambda x: x.sum(0)),
    "compact": Formula(
        one_normal,
        lambda x: x[x > 0],
        {"cub": cuda_peers.compact},
        compiles=partition,
        eager_in_graph=False,  # it reads the count back
        compared=lambda kept, count=None: (kept[:count],),
    ),
}


def sparse_inputs(make: Maker, lengths: Tensor) -> Inputs:
    """A square matrix with random columns. Small whole numbers keep the longest row's sum exact."""
    rows, count = len(lengths), int(lengths.sum())
    starts = F.pad(lengths.cumsum(0), (1, 0)).int()
    column = make.whole(0, rows, count, element="i32")
    return [starts, column, make.whole(-4, 5, count), make.whole(-4, 5, rows)]


def even_rows(make: Maker, rows: int) -> Inputs:
    return sparse_inputs(make, torch.full((rows,), 16, device=make.device))


def power_law_rows(make: Maker, rows: int) -> Inputs:
    """The quantiles of a density that falls as length^-2.5, shuffled. Their mean is about 16."""
    share = (torch.randperm(rows, device=make.device).double() + 0.5) / rows
    return sparse_inputs(make, (8.25 * (share ** (-2 / 3) - 1)).long())


def spmv(starts: Tensor, column: Tensor, value: Tensor, x: Tensor) -> Tensor:
    shape = len(starts) - 1, len(x)
    return torch.sparse_csr_tensor(starts, column, value, shape, check_invariants=False) @ x


def bodies(make: Maker, n: int) -> Inputs:
    return [torch.cat([make.normal(n, 3), make.normal(n, 1).abs()], 1)]


def nbody(body: Tensor) -> Tensor:
    def pull(some: Tensor) -> Tensor:
        gap = body[:, :3].T.contiguous() - some[:, :3, None]
        return (gap * body[:, 3] * ((gap * gap).sum(1, keepdim=True) + 0.01) ** -1.5).sum(2)

    return torch.cat([pull(some) for some in body.split(1024)])


def jacobi(heat: Tensor) -> Tensor:
    heat[1:-1, 1:-1] = 0.25 * (heat[:-2, 1:-1] + heat[2:, 1:-1] + heat[1:-1, :-2] + heat[1:-1, 2:])
    return heat


SCIENCE = {
    **{
        kind: Formula(inputs, spmv, compiles=False, eager_name="cusparse", eager_in_graph=False)
        for kind, inputs in (("spmv-even", even_rows), ("spmv-power-law", power_law_rows))
    },
    "nbody": Formula(
        bodies, nbody, compiles=False, f32_operations=lambda n: 20 * n * n, tolerance=1e-3
    ),
    # Each of its two loops reads one grid and writes another.
    "jacobi": Formula(one_normal, jacobi, traffic=lambda _, heat: (2 * heat[0].nbytes,) * 2),
}


def sdpa(backend: SDPBackend, causal: bool) -> Peer:
    def run(q: Tensor, k: Tensor, v: Tensor) -> Tensor:
        with sdpa_kernel(backend):
            return F.scaled_dot_product_attention(q, k, v, is_causal=causal)

    return run


def attention(causal: bool) -> Formula:
    cudnn = sdpa(SDPBackend.CUDNN_ATTENTION, causal)
    return Formula(
        lambda make, *shape: [make.normal(*shape) for _ in "qkv"],
        sdpa(SDPBackend.FLASH_ATTENTION, causal),
        {"cudnn": cudnn, "triton": triton("attention", causal=causal)},
        compiles=False,
    )


@cache
def unit_scale(device: torch.device) -> Tensor:
    return torch.ones((), device=device)


def scaled_product(a: Tensor, b: Tensor) -> Tensor:
    """Without fast accumulation, which keeps fewer bits than the kernel may."""
    one = unit_scale(a.device)
    return torch._scaled_mm(a, b.t(), one, one, out_dtype=torch.bfloat16)


ARITHMETIC = {
    "matmul": Formula(
        lambda make, m, n, k: [make.normal(m, k), make.normal(k, n)], torch.mm, compiles=False
    ),
    "matmul-nt": Formula(
        lambda make, m, n, k: [make.normal(m, k), make.normal(n, k)],
        lambda a, b: a @ b.t(),
        compiles=False,
    ),
    "matmul-tn": Formula(
        lambda make, m, n, k: [make.normal(k, m), make.normal(k, n)],
        lambda a, b: a.t() @ b,
        compiles=False,
    ),
    "matmul-tt": Formula(
        lambda make, m, n, k: [make.normal(k, m), make.normal(n, k)],
        lambda a, b: a.t() @ b.t(),
        compiles=False,
    ),
    "matmul-f8": Formula(
        lambda make, m, n, k: [
            make.normal(rows, k, element="f32").to(make.options()["dtype"]) for rows in (m, n)
        ],
        scaled_product,
        compiles=False,
        eager_name="cublaslt",
    ),
    "matmul-i8": Formula(
        lambda make, m, n, k: [make.whole(-128, 128, rows, k) for rows in (m, n)],
        lambda a, b: torch._int_mm(a, b.t()),
        compiles=False,
        eager_name="cublaslt",
    ),
    "linear-gelu": Formula(
        lambda make, m, n, k: [make.normal(m, k), make.normal(n, k), make.normal(n)],
        lambda x, w, b: F.gelu(F.linear(x, w, b), approximate="tanh"),
        {"cublaslt": lambda x, w, b: torch._addmm_activation(b, x, w.t(), use_gelu=True)},
    ),
    "conv3x3": Formula(
        lambda make, b, h, w, c: [make.normal(b, h, w, c), make.normal(c, 3, 3, c)],
        lambda x, w: F.conv2d(x.permute(0, 3, 1, 2), w.permute(0, 3, 1, 2), padding=1),
        compiles=False,
    ),
    "attention": attention(causal=False),
    "attention-causal": attention(causal=True),
}

FORMULAS = MEMORY | PLAIN | SCIENCE | ARITHMETIC


def peers_of(kind: str, element: str, wanted: list[str]) -> dict[str, Peer]:
    """Those among `wanted`, which holds names or "all". Eager PyTorch comes with any other."""
    formula = FORMULAS[kind]
    peers = {formula.eager_name: formula.eager} if wanted else {}
    others = dict(formula.peers)
    if (kind, element) == ("matmul", "bf16"):
        others["triton"] = triton("matmul")
    if formula.compiles:
        others["torch.compile"] = compiled(
            formula.eager if formula.compiles is True else formula.compiles
        )
    return peers | {name: peer for name, peer in others.items() if {name, "all"} & set(wanted)}


def compiled(function: Peer) -> Peer:
    """Inductor is imported only if the peer runs."""
    made: list[Peer] = []

    def run(*inputs: Any) -> Tensor | Results:
        if not made:
            torch.compiler.reset()
            options = {"coordinate_descent_tuning": True}
            made.append(torch.compile(function, dynamic=False, options=options))
        return made[0](*inputs)

    return run
