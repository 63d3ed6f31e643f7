"""The math functions' errors, measured against 80-bit arithmetic. `pytest -s` prints them."""

import ctypes

import numpy as np
import pytest

from tests.numerics.evaluate import assert_same, evaluate

pytestmark = pytest.mark.filterwarnings("ignore::RuntimeWarning")
WIDE = np.longdouble
FLOATS = {"f32": np.float32, "f64": np.float64}


class WideResult(ctypes.c_longdouble):
    """Unlike its base, ctypes does not round it to a Python float."""


def erf(values):
    function = ctypes.CDLL("libm.so.6").erfl
    function.argtypes, function.restype = [ctypes.c_longdouble], WideResult
    return np.frombuffer(b"".join(bytes(function(value)) for value in values.tolist()), WIDE)


APPROXIMATE = {
    "rsqrt(a)": lambda a, b: 1 / np.sqrt(a),
    "exp(a)": lambda a, b: np.exp(a),
    "exp2(a)": lambda a, b: np.exp2(a),
    "expm1(a)": lambda a, b: np.expm1(a),
    "log(a)": lambda a, b: np.log(a),
    "log2(a)": lambda a, b: np.log2(a),
    "log1p(a)": lambda a, b: np.log1p(a),
    "sin(a)": lambda a, b: np.sin(a),
    "cos(a)": lambda a, b: np.cos(a),
    "tanh(a)": lambda a, b: np.tanh(a),
    "erf(a)": lambda a, b: erf(a.astype("f8")),
    "pow(a, b)": np.power,
    "atan2(a, b)": np.arctan2,
}


def extreme(pick, a, b):
    """NumPy leaves the order of zeros open."""
    return np.where(a == b, np.where(np.signbit(a) == (pick is np.minimum), a, b), pick(a, b))


EXACT = {
    "a / b": np.divide,
    "a % b": np.fmod,
    "mod(a, b)": np.mod,
    "sqrt(a)": lambda a, b: np.sqrt(a),
    "floor(a)": lambda a, b: np.floor(a),
    "ceil(a)": lambda a, b: np.ceil(a),
    "round(a)": lambda a, b: np.rint(a),
    "trunc(a)": lambda a, b: np.trunc(a),
    "abs(a)": lambda a, b: abs(a),
    "-a": lambda a, b: -a,
    "min(a, b)": lambda a, b: extreme(np.minimum, a, b),
    "max(a, b)": lambda a, b: extreme(np.maximum, a, b),
}


def operand_pairs(dtype, count):
    """All pairs of special values, then `count` from each range where some function is hard."""
    random, limits = np.random.default_rng(1), np.finfo(dtype)
    special = [0, 0.5, 1, 1.5, 2, 2.5, 3, 100, 127, 128, 126, 149, 150, 1024, 1074, np.inf, np.nan]
    special += [limits.max, limits.tiny, limits.smallest_subnormal, limits.eps, np.pi, np.pi / 2]
    special = np.array([*special, *np.negative(special)], dtype)

    def uniform(low, high):
        return random.uniform(low, high, count)

    def any_bits():
        return np.frombuffer(random.bytes(count * limits.bits // 8), dtype)

    overflow = np.log(float(limits.max))
    near_one = 1 + uniform(-1, 1) * 2 ** uniform(-limits.nmant, 0)
    base = 2 ** uniform(-8, 8)
    pairs = [
        (np.repeat(special, len(special)), np.tile(special, len(special))),
        (any_bits(), any_bits()),
        (uniform(-1.5, 1.5), uniform(-1.5, 1.5)),
        (uniform(-10, 10), np.rint(uniform(-30, 30))),
        (uniform(-1.7, 1.5) * overflow, uniform(-4, 4)),
        (uniform(-1, 1) * 2 ** uniform(-40, 0), uniform(-1, 1)),
        (uniform(-2, 2) * limits.tiny, uniform(-2, 2) * limits.tiny * 2 ** uniform(-20, 20)),
        (np.rint(uniform(0, 1) * 2 ** uniform(0, 30)) * np.pi / 2, uniform(-1, 1) * limits.tiny),
        (near_one, uniform(-1.1, 1.1) * overflow / np.log(near_one)),
        (base, uniform(-1.1, 1.1) * overflow / np.log(base)),
    ]
    return [np.concatenate([pair[side].astype(dtype) for pair in pairs]) for side in (0, 1)]


def ulp_errors(got, want):
    """An infinity counts as the float after the largest; a wrong nan or zero's sign as inf."""
    limits = np.finfo(got.dtype)
    beyond = WIDE(2) ** limits.maxexp
    bounded = np.clip(want, -beyond, beyond)
    exponent = np.frexp(np.clip(abs(bounded), limits.tiny, limits.max))[1]
    distance = abs(np.clip(got.astype(WIDE), -beyond, beyond) - bounded)
    errors = distance / np.ldexp(WIDE(1), exponent - 1 - limits.nmant)
    is_special = (want == 0) | np.isinf(want)
    errors[is_special & ((got != want) | (np.signbit(got) != np.signbit(want)))] = np.inf
    errors[np.isnan(got) != np.isnan(want)] = np.inf
    return np.nan_to_num(errors, nan=0, posinf=np.inf)


@pytest.mark.parametrize("count", [5_000, pytest.param(300_000, marks=pytest.mark.long)])
@pytest.mark.parametrize("name", FLOATS)
def test_functions_are_within_4_ulp(tmp_path, target_device, name, count):
    a, b = operand_pairs(FLOATS[name], count)
    results = evaluate(tmp_path, target_device, list(APPROXIMATE), name, {"a": a, "b": b})
    failures = []
    for text, got in results.items():
        errors = ulp_errors(got, APPROXIMATE[text](a.astype(WIDE), b.astype(WIDE)))
        at = errors.argmax()
        line = f"{name} {text} on {target_device}: {errors[at]:.2f} ulp"
        print(line)
        if errors[at] > 4:
            failures.append(f"{line}, giving {got[at]} at {a[at]}, {b[at]}")
    assert not failures, "\n".join(failures)


@pytest.mark.parametrize("name", FLOATS)
def test_exact_operations_are_exact(tmp_path, target_device, name):
    a, b = operand_pairs(FLOATS[name], 2_000)
    results = evaluate(tmp_path, target_device, list(EXACT), name, {"a": a, "b": b})
    for text, got in results.items():
        assert_same(got, EXACT[text](a, b), text, a, b)


def test_fast_math_is_close_and_keeps_infinities_and_nans(tmp_path, target_device):
    a, b = operand_pairs(np.float32, 2_000)
    tiny = np.finfo("f4").tiny
    normal = ~((abs(a) < tiny) & (a != 0) | (abs(b) < tiny) & (b != 0))
    a, b = a[normal], b[normal]
    functions = APPROXIMATE | {text: EXACT[text] for text in ("a / b", "sqrt(a)")}
    results = evaluate(
        tmp_path, target_device, list(functions), "f32", {"a": a, "b": b}, "math fast;"
    )
    for text, got in results.items():
        want = functions[text](a.astype(WIDE), b.astype(WIDE)).astype("f4")
        periodic = text in ("sin(a)", "cos(a)")
        chosen = ~(abs(a) > np.pi) | np.isinf(a) if periodic else ~(abs(abs(want) - 3.4e38) < 1e36)
        relative = 2**-10 if text == "tanh(a)" else 2**-16 if text == "exp(a)" else 2**-20
        absolute = 2**-19 if periodic or text in ("log(a)", "log2(a)") else 2 * tiny
        np.testing.assert_allclose(got[chosen], want[chosen], relative, absolute, err_msg=text)
    assert set(results["tanh(a)"][a >= 100]) == {1}
