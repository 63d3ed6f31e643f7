"""What each program of examples/kernels/plain must compute, in the manner of `cases.py`."""

import numpy as np

from tests.examples.cases import Case, example, integers, normal
from tests.support.elements import tensor


@example((3, 1001), (19, 128), (2, 4096), (1, 20011), (1, 1), (0, 7), (3, 0))
def rmsnorm(m: int, n: int) -> Case:
    (x, xs), (residual, residuals) = normal(1, "bf16", m, n), normal(2, "bf16", m, n)
    weight, weights = normal(3, "bf16", n)
    hidden = xs + residuals
    squares = np.linalg.norm(hidden, axis=1, keepdims=True) ** 2
    want = hidden / np.sqrt(squares / max(n, 1) + 1e-5) * weights
    case = Case({"x": x, "residual": residual, "weight": weight, "eps": 1e-5})
    return case.giving("hidden", "bf16", hidden).giving("y", "bf16", want, 1e-4 * abs(want))


@example((2, 7, 3, 64), (3, 5, 7, 13), (1, 2, 1, 301), (1, 1, 1, 1), (0, 2, 2, 4), (2, 2, 2, 0))
def rotary(b: int, s: int, h: int, half: int) -> Case:
    x, values = normal(1, "bf16", b, s, h, 2 * half)
    turn = np.exp(1j * np.outer(np.arange(s) + 1, 0.9 ** np.arange(half)))
    want = (values[..., :half] + 1j * values[..., half:]) * turn[:, None]
    case = Case({"x": x, "cosine": tensor(turn.real, "f32"), "sine": tensor(turn.imag, "f32")})
    return case.giving("y", "bf16", np.concatenate([want.real, want.imag], 3), 2e-6)


@example((37, 10), (5, 1001), (2, 4096), (2, 50257), (1, 1), (0, 3))
def cross_entropy(m: int, v: int) -> Case:
    (logits, values), label = normal(1, "bf16", m, v), integers(0, v, m)
    chances = np.exp(values) / np.exp(values).sum(1, keepdims=True)
    case = Case({"logits": logits, "label": tensor(label, "i64")})
    return case.giving("loss", "f32", -np.log(chances[np.arange(m), label]), 4e-6 + 2e-7 * v**0.5)


@example((37, 301), (1031, 24), (3, 4096), (2, 9001), (1, 1), (0, 7), (3, 0))
def layernorm_backward(m: int, n: int) -> Case:
    (dy, dys), (x, xs) = normal(1, "bf16", m, n), normal(2, "bf16", m, n)
    weight, weights = normal(3, "bf16", n)
    mean = xs.sum(1) / max(n, 1)
    centred = xs - mean[:, None]
    rstd = ((centred**2).sum(1) / max(n, 1) + 0.01) ** -0.5
    # The chain rule, through the variance and then the mean.
    dnormal = dys * weights
    dvariance = -0.5 * (dnormal * centred).sum(1) * rstd**3
    dcentred = dnormal * rstd[:, None] + 2 * centred * dvariance[:, None] / max(n, 1)
    dx = dcentred - dcentred.sum(1, keepdims=True) / max(n, 1)
    terms = dys * centred * rstd[:, None]
    case = Case({"dy": dy, "x": x, "weight": weight})
    case.arguments |= {"mean": tensor(mean, "f32"), "rstd": tensor(rstd, "f32")}
    case.giving("dweight", "f32", terms.sum(0), 2e-6 * abs(terms).sum(0) + 1e-6)
    case.giving("dbias", "f32", dys.sum(0), 2e-6 * abs(dys).sum(0))
    return case.giving("dx", "bf16", dx, 1e-4)


@example((50, 131, 37), (7, 1024, 9), (3, 5, 1031), (1, 1, 1), (4, 0, 3), (0, 3, 0))
def embedding(v: int, d: int, n: int) -> Case:
    (table, rows), token = normal(1, "bf16", v, d), integers(0, max(v, 1), n)
    return Case({"table": table, "token": tensor(token, "i64")}).giving("y", "bf16", rows[token])


@example((37, 301), (9, 4096), (3, 9001), (1, 1), (0, 128), (3, 0))
def dequant_matvec(m: int, k: int) -> Case:
    weight, x = integers(-8, 8, m, k + k % 2), integers(-4, 5, k)  # exact in any order
    scale = integers(1, 5, m, -(-k // 128)) / 4
    packed = weight[:, ::2] + 8 + 16 * (weight[:, 1::2] + 8)
    want = (weight[:, :k] * scale.repeat(128, 1)[:, :k]) @ x
    case = Case({"packed": tensor(packed, "u8"), "scale": tensor(scale, "f16")})
    case.arguments["x"] = tensor(x, "f16")
    return case.giving("y", "f32", want)


@example((2, 3, 13, 37), (1, 2, 16, 112), (1, 1, 3, 601), (1, 1, 1, 1), (0, 2, 3, 3), (1, 2, 4, 0))
def max_pool(b: int, c: int, h: int, w: int) -> Case:
    image, values = normal(1, "f32", b, c, h, w)
    padded = np.pad(values, ((0, 0), (0, 0), (1, 1), (1, 1)), constant_values=-np.inf)
    windows = [padded[..., y : y + h : 2, x : x + w : 2] for y in range(3) for x in range(3)]
    return Case({"image": image}).giving("pooled", "f32", np.max(windows, 0))


@example((7, 13, 139), (4, 19, 132), (19, 6, 64), (3, 3, 3), (2, 5, 5), (4, 4, 1), (0, 3, 3))
def laplacian(d: int, h: int, w: int) -> Case:
    u = integers(-99, 100, d, h, w)  # exact in any order
    curvature = np.sum([np.roll(u, by, axis) - u for axis in range(3) for by in (1, -1)], 0)
    want = np.full(u.shape, 77)
    want[1:-1, 1:-1, 1:-1] = curvature[1:-1, 1:-1, 1:-1]
    return Case({"u": tensor(u, "f32")}).giving("result", "f32", want)


@example((131, 301), (5003, 7), (64, 1024), (1, 1), (0, 5), (5, 0))
def column_sum(m: int, n: int) -> Case:
    x = integers(-9, 10, m, n)  # exact in any order
    return Case({"x": tensor(x, "f32")}).giving("total", "f32", x.sum(0))


@example((20011, 0), (8192, -10), (9001, 8), (301, 9), (1, -10), (0, 0))
def compact(n: int, threshold: int) -> Case:
    x = integers(-9, 10, n)
    above = x[x > threshold]
    case = Case({"x": tensor(x, "f32"), "threshold": float(threshold)})
    case.giving("kept", "f32", np.concatenate([above, np.full(n - above.size, 77)]))
    return case.giving("count", "i64", np.array(above.size))
