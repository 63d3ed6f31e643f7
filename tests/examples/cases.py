"""What each program of examples/kernels must compute, written in NumPy and without tiles.

Each function takes sizes and returns a `Case`. The shapes above it are ragged, tiny and empty.
"""

from collections.abc import Callable
from dataclasses import dataclass, field

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from tests.support.elements import Array, Tensor, tensor

ROUNDING = {"f32": 2.0**-24, "f16": 2.0**-11, "bf16": 2.0**-8}  # of one store, relative


@dataclass
class Case:
    arguments: dict[str, Tensor | float]
    expected: dict[str, Array] = field(default_factory=dict)
    slack: dict[str, Array | float] = field(default_factory=dict)  # absolute

    def giving(self, name: str, element: str, want: Array, slack: Array | float = 0) -> "Case":
        """Expects a result. Floats may be off by `slack`, and by the rounding of their store."""
        self.arguments.setdefault(name, tensor(np.full(np.shape(want), 77), element))
        self.expected[name] = np.asarray(want)
        self.slack[name] = slack + ROUNDING[element] * abs(want) if element in ROUNDING else 0
        return self


Shape = tuple[int | str, ...]
Maker = Callable[..., Case]
EXAMPLES: dict[str, tuple[Maker, tuple[Shape, ...]]] = {}


def example(*shapes: Shape) -> Callable[[Maker], Maker]:
    def register(maker: Maker) -> Maker:
        EXAMPLES[maker.__name__] = maker, shapes
        return maker

    return register


def normal(seed: int, element: str, *shape: int) -> tuple[Tensor, Array]:
    """A random tensor, and its values in `float64`."""
    made = tensor(np.random.default_rng(seed).standard_normal(shape), element)
    return made, made.values.astype("f8")


def integers(low: int, high: int, *shape: int) -> Array:
    return np.random.default_rng(high).integers(low, high, shape)


def first_largest(x: Array) -> Array:
    """Along axis 1. As in NumPy, a `nan` is larger than anything, and -0 ties with +0."""
    return np.asarray(x.argmax(1)) if x.shape[1] else np.full((x.shape[0], x.shape[2]), -1)


@example((37, 301, 1), (3, 70, 67), (1, 1, 1), (0, 5, 1), (3, 0, 2), (2, 5, 0))
def argmax(m: int, n: int, k: int) -> Case:
    x, values = normal(1, "f32", m, n, k)
    return Case({"x": x}).giving("index", "i64", first_largest(values))


@example(
    (1, 1, 137, 64, 1), (1, 2, 35, 128, 0), (2, 1, 1, 64, 0), (1, 1, 3, 128, 1), (1, 2, 0, 64, 1)
)
def attention(b: int, h: int, s: int, d: int, causal: int) -> Case:
    (q, qs), (k, ks), (v, vs) = (normal(seed, "bf16", b, h, s, d) for seed in range(3))
    scores = qs @ ks.swapaxes(2, 3) / np.sqrt(d)
    weights = np.exp(scores) * (np.tri(s) if causal else 1)
    weights /= weights.sum(3, keepdims=True)
    case = Case({"q": q, "k": k, "v": v, "causal": bool(causal)})
    return case.giving("o", "bf16", weights @ vs, 1.1 * ROUNDING["bf16"] * (weights @ abs(vs)))


@example((9001,), (4096,), (1,), (0,))
def axpy(n: int) -> Case:
    (x, xs), (y, ys) = normal(1, "f32", n), normal(2, "f32", n)
    return Case({"alpha": 2.5, "x": x, "y": y}).giving("y", "f32", 2.5 * xs + ys, 1e-6)


@example((37, 263), (3, 3), (2, 9), (5, 2))
def blur(h: int, w: int) -> Case:
    image, values = normal(1, "f32", h, w)
    windows = [values[y : y + h - 2, x : x + w - 2] for y in range(3) for x in range(3)]
    return Case({"image": image}).giving("blurred", "f32", np.mean(windows, 0), 2e-6)


@example((2, 9, 15, 5, 7), (1, 3, 2, 67, 131), (1, 1, 1, 1, 1), (0, 3, 3, 2, 2), (1, 2, 2, 0, 3))
def conv2d(b: int, h: int, w: int, c: int, f: int) -> Case:
    (image, pixels), (filters, taps) = normal(1, "bf16", b, h, w, c), normal(2, "bf16", f, 3, 3, c)
    padded = np.pad(pixels, ((0, 0), (1, 1), (1, 1), (0, 0)))
    want = np.einsum("byxcrs,frsc->byxf", sliding_window_view(padded, (3, 3), (1, 2)), taps)
    return Case({"image": image, "filter": filters}).giving("result", "bf16", want, 1e-5 * c)


@example((20011,), (8192,), (1,), (0,))
def cumsum(n: int) -> Case:
    x = integers(-9, 10, n)  # exact in any order
    return Case({"x": tensor(x, "f32")}).giving("y", "f32", x.cumsum())


@example((1031,), (1,), (0,))
def dns(n: int) -> Case:
    record = integers(-1, 3, n, 6) * (1 + (1 << 33))
    down, requests, _, code, time, up = record.T
    asked, succeeded = requests > 0, (time > 0) & (code == 0)
    columns = [up, down, asked, asked & (code >= 0), succeeded, time.clip(0), time * succeeded]
    return Case({"record": tensor(record, "i64")}).giving("metric", "i64", np.stack(columns, 1))


@example((20011,), (1,), (0,))
def histogram(n: int) -> Case:
    x = integers(-20, 280, n)
    want = np.bincount(x[(x >= 0) & (x < 256)], minlength=256)
    return Case({"x": tensor(x, "i32")}).giving("count", "i32", want)


@example((19, 135, 3), (3, 3, 2), (4, 5, 0), (2, 7, 2), (0, 0, 1))
def jacobi(h: int, w: int, steps: int) -> Case:
    heat, u = normal(1, "f32", h, w)
    for _ in range(steps):
        u[1:-1, 1:-1] = (u[:-2, 1:-1] + u[2:, 1:-1] + u[1:-1, :-2] + u[1:-1, 2:]) / 4
    return Case({"heat": heat, "steps": steps}).giving("heat", "f32", u, 2e-6)


@example((3, 1001), (2, 4096), (2, 5003), (1, 8201), (1, 1), (0, 7), (3, 0))
def layernorm(m: int, n: int) -> Case:
    x, xs = normal(1, "bf16", m, n)
    (scale, scales), (shift, shifts) = normal(2, "bf16", n), normal(3, "bf16", n)
    want = xs
    if n:
        deviation = np.sqrt(xs.var(1, keepdims=True) + 1e-5)
        want = (xs - xs.mean(1, keepdims=True)) / deviation * scales + shifts
    case = Case({"x": x, "scale": scale, "shift": shift, "eps": 1e-5})
    return case.giving("y", "bf16", want, 1e-4)


@example((131, 9, 70), (5, 259, 33), (1, 1, 1), (0, 3, 4), (3, 4, 0))
def linear_gelu(m: int, n: int, k: int) -> Case:
    (x, xs), (weight, weights) = normal(1, "bf16", m, k), normal(2, "bf16", n, k)
    bias, biases = normal(3, "bf16", n)
    z = xs @ weights.T + biases
    want = z / 2 * (1 + np.tanh(np.sqrt(2 / np.pi) * (z + 0.044715 * z**3)))
    # The hardware's tanh is good to about 2^-11.
    case = Case({"x": x, "weight": weight, "bias": bias})
    return case.giving("y", "bf16", want, 2.0**-11 * abs(z) + 1e-4)


@example(
    *((t, *shape) for t in ("bf16", "f32") for shape in ((131, 21, 70), (7, 259, 19), (3, 5, 601))),
    *(("bf16", 1, 1, 1), ("f32", 0, 3, 4), ("bf16", 3, 0, 4), ("f32", 3, 4, 0)),
)
def matmul(element: str, m: int, n: int, k: int) -> Case:
    (a, left), (b, right) = normal(1, element, m, k), normal(2, element, k, n)
    return Case({"a": a, "b": b}).giving("c", element, left @ right, 2e-6 * abs(left) @ abs(right))


def product(element: str, result: str, flips: str, m: int, n: int, k: int) -> Case:
    """`flips` has a `t` for each matrix that is transposed. Small integers keep sums exact."""
    left, right = integers(-4, 5, m, k), integers(-3, 4, k, n)
    a, b = (x.T if flip == "t" else x for x, flip in zip((left, right), flips, strict=True))
    case = Case({"a": tensor(a.copy(), element), "b": tensor(b.copy(), element)})
    return case.giving("c", result, left @ right)


PRODUCT_SHAPES = (40, 24, 144), (131, 9, 70), (1, 1, 1), (0, 3, 4), (3, 4, 0)


@example(*PRODUCT_SHAPES)
def matmul_nt(m: int, n: int, k: int) -> Case:
    return product("bf16", "bf16", "nt", m, n, k)


@example(*PRODUCT_SHAPES)
def matmul_tn(m: int, n: int, k: int) -> Case:
    return product("bf16", "bf16", "tn", m, n, k)


@example(*PRODUCT_SHAPES)
def matmul_tt(m: int, n: int, k: int) -> Case:
    return product("bf16", "bf16", "tt", m, n, k)


@example(*PRODUCT_SHAPES)
def matmul_f8(m: int, n: int, k: int) -> Case:
    return product("f8e4m3", "bf16", "nt", m, n, k)


@example(*PRODUCT_SHAPES)
def matmul_i8(m: int, n: int, k: int) -> Case:
    return product("i8", "i32", "nt", m, n, k)


@example((137,), (515,), (1,), (0,))
def nbody(n: int) -> Case:
    body, values = normal(1, "f32", n, 4)
    gap = values[None, :, :3] - values[:, None, :3]
    pull = gap * (values[:, 3] * (0.25 + (gap * gap).sum(2)) ** -1.5)[:, :, None]
    case = Case({"body": body, "softening": 0.25})
    return case.giving("acceleration", "f32", pull.sum(1), 4e-6 * abs(pull).sum(1))


def resampling(source: int, target: int) -> Array:
    """The matrix that interpolates linearly between pixel centres."""
    at = ((np.arange(target) + 0.5) * source / max(target, 1) - 0.5).clip(0, source - 1)
    return np.asarray((1 - abs(at[:, None] - np.arange(source))).clip(0))


@example((2, 23, 31, 9, 261), (1, 40, 50, 7, 9), (1, 1, 1, 1, 1), (0, 2, 2, 3, 3), (1, 2, 2, 0, 3))
def preprocess(b: int, h: int, w: int, oh: int, ow: int) -> Case:
    bgr = integers(0, 256, b, h, w, 3)
    planes = bgr[..., ::-1].transpose(0, 3, 1, 2) / 255
    want = resampling(h, oh) @ planes @ resampling(w, ow).T
    return Case({"bgr": tensor(bgr, "u8")}).giving("rgb", "f16", want, 2e-5)


@example((101, 0, 101), (40, 7, 31), (1, 0, 1), (0, 0, 0))
def quicksort(n: int, low: int, high: int) -> Case:
    data = integers(-30, 30, n)
    want = np.concatenate([data[:low], np.sort(data[low:high]), data[high:]])
    return Case({"data": tensor(data, "i32"), "lo": low, "hi": high}).giving("data", "i32", want)


@example((3, 37, 43), (1, 1, 1), (2, 0, 5))
def rgb2gray(b: int, h: int, w: int) -> Case:
    rgb = integers(0, 256, b, h, w, 3)
    want = (rgb @ [77, 150, 29] + 128) // 256
    return Case({"rgb": tensor(rgb, "u8")}).giving("gray", "u8", want)


@example(
    *(("f32", 19, 131), ("bf16", 5, 1001), ("f32", 2, 4096), ("bf16", 2, 9001)),
    *(("f32", 1, 20011), ("bf16", 1, 131073), ("f32", 1, 1), ("bf16", 0, 3), ("f32", 3, 0)),
)
def softmax(element: str, m: int, n: int) -> Case:
    x, values = normal(1, element, m, n)
    want = np.exp(values) / np.exp(values).sum(1, keepdims=True)
    # A serial f32 sum of n terms drifts by about sqrt(n) roundings.
    return Case({"x": x}).giving("y", element, want, (4e-6 + 2e-7 * n**0.5) * want)


@example(
    *((139, 50, 70), (1, 1, 2), (5, 3, 1), (0, 0, 1)),
    (1100, 9, 4, 32, 33, 2048, 2049, 8193, 2500),
)
def spmv(rows: int, columns: int, longest: int, *outliers: int) -> Case:
    lengths = integers(0, longest, rows)
    lengths[np.linspace(0, rows - 1, len(outliers), dtype=int)] = outliers
    count = int(lengths.sum())
    column, value, x = (
        integers(0, columns + 1, count),
        integers(-5, 6, count),
        integers(-7, 8, columns + 1),
    )
    matrix = np.zeros((rows, columns + 1))
    np.add.at(matrix, (np.repeat(np.arange(rows), lengths), column), value)
    starts = tensor(np.concatenate([[0], lengths.cumsum()]), "i32")
    case = Case({"row_start": starts, "column": tensor(column, "i32")})
    case.arguments |= {"value": tensor(value, "f32"), "x": tensor(x, "f32")}
    return case.giving("y", "f32", matrix @ x)


@example((20011,), (4096,), (1,), (0,))
def sum(n: int) -> Case:
    x = integers(-9, 10, n)  # exact in any order
    return Case({"x": tensor(x, "f32")}).giving("result", "f32", x.sum())


@example((67, 131), (64, 64), (1, 1), (0, 5), (5, 0))
def transpose(m: int, n: int) -> Case:
    x, values = normal(1, "f32", m, n)
    return Case({"x": x}).giving("y", "f32", values.T)
