"""Casts and stores round once, against exact arithmetic on every value of each narrow float."""

from fractions import Fraction

import numpy as np
import pytest

from tests.numerics.evaluate import assert_same, evaluate, run_source
from tests.support.elements import f8_values

pytestmark = pytest.mark.filterwarnings("ignore::RuntimeWarning")

EVERY_VALUE = {
    "f16": np.arange(1 << 16).astype("u2").view("f2").astype("f4"),
    "bf16": (np.arange(1 << 16, dtype="u4") << 16).view("f4"),
    "tf32": (np.arange(0, 1 << 19, dtype="u4") << 13).view("f4"),
    "f8e4m3": f8_values("f8e4m3"),
    "f8e5m2": f8_values("f8e5m2"),
}
INTEGERS = ["i8", "u8", "i16", "u16", "i32", "u32", "i64", "u64"]


def integer_dtype(name):
    return np.dtype(f"{name[0]}{int(name[1:]) // 8}")


def ladder(name):
    """The magnitudes in order of their codes, and the one that would follow the largest."""
    values = np.unique(abs(EVERY_VALUE[name][np.isfinite(EVERY_VALUE[name])])).astype(np.longdouble)
    return np.append(values, 2 * values[-1] - values[-2])


def rounded(values, name):
    """A long double holds every 64-bit integer, so this rounds just once."""
    steps, magnitude = ladder(name), abs(values.astype(np.longdouble))
    ties = (steps[:-1] + steps[1:]) / 2
    below, above = np.searchsorted(ties, magnitude), np.searchsorted(ties, magnitude, "right")
    steps[-1] = steps[-2] if name == "f8e4m3" else np.inf
    result = np.copysign(steps[np.where(below % 2, above, below)], values)
    return np.where(np.isnan(magnitude), np.nan, result).astype("f4")


def around_every_tie(name, dtype):
    steps = ladder(name)
    ties = (steps[:-1] + steps[1:]) / 2
    if dtype.kind == "f":
        ties = ties.astype(dtype)
        others = [np.inf, np.finfo(dtype).max, np.finfo(dtype).smallest_subnormal]
        near = [np.nextafter(ties, 0), np.nextafter(ties, np.inf), EVERY_VALUE[name], others]
    else:
        ties = ties[(ties >= 1) & (ties < np.iinfo(dtype).max)].astype(dtype)
        near = [ties - 1, ties + 1, [0, np.iinfo(dtype).min, np.iinfo(dtype).max]]
    values = np.concatenate([ties, *(np.asarray(part, dtype) for part in near)])
    return np.concatenate([values, -values])


@pytest.mark.parametrize("source", ["f4", "f8", "i4", "u4", "i8", "u8"])
def test_casts_to_narrow_floats_round_once(tmp_path, target_device, source):
    parts = [around_every_tie(name, np.dtype(source)) for name in EVERY_VALUE]
    a = np.concatenate([part[:: 23 if len(part) > 1e6 else 1] for part in parts])
    casts = [f"{name}(a)" for name in EVERY_VALUE]
    results = evaluate(tmp_path, target_device, casts, "f32", {"a": a})
    for name, cast in zip(EVERY_VALUE, casts, strict=True):
        assert_same(results[cast], rounded(a, name), cast, a)


def test_the_oracle_agrees_with_numpy():
    a = around_every_tie("f16", np.dtype("f8"))
    assert_same(rounded(a, "f16"), a.astype("f2").astype("f4"), "f16", a)


@pytest.mark.parametrize("name", ["f16", "bf16", "f8e4m3", "f8e5m2"])
def test_loads_widen_and_stores_round(tmp_path, target_device, name):
    a = around_every_tie(name, np.dtype("f4"))
    want = rounded(a, name)
    source = f"""kernel both(a: f32[N], b: {name}[N], out stored: {name}[N], out loaded: f32[N]) {{
      for i in N @tile(1024) @vectorize(8) {{ stored[i] = a[i]; loaded[i] = b[i]; }}
    }}"""
    inputs = {"a": a, "b": want.astype("f2") if name == "f16" else want}
    for got in run_source(tmp_path, target_device, source, inputs, ["stored", "loaded"]):
        assert_same(got.astype("f4"), want, name, a)


@pytest.mark.parametrize("source", ["f4", "f8"])
def test_casts_to_integers_truncate_and_saturate(tmp_path, target_device, source):
    powers = (2.0 ** np.arange(-2, 70)).astype(source)
    a = np.concatenate([powers, np.nextafter(powers, 0), powers * 1.5, powers + 1])
    a = np.concatenate([a, -a, [np.inf, -np.inf, np.nan]]).astype(source)
    casts = [f"u64({name}(a))" for name in INTEGERS]
    results = evaluate(tmp_path, target_device, casts, "u64", {"a": a})
    whole = [int(Fraction(value)) for value in np.nan_to_num(a).tolist()]
    for name, cast in zip(INTEGERS, casts, strict=True):
        limits = np.iinfo(integer_dtype(name))
        want = [min(max(value, limits.min), limits.max) % 2**64 for value in whole]
        assert_same(results[cast], np.array(want, "u8"), cast, a)


@pytest.mark.parametrize("source", ["i4", "u4", "i8", "u8"])
def test_casts_from_integers_wrap_or_round(tmp_path, target_device, source):
    ties = [(1 << bit) + (1 << bit - 24) + offset for bit in range(24, 64) for offset in (-1, 0, 1)]
    a = np.concatenate([np.array(ties, "u8"), np.arange(300, dtype="u8")]).astype(source)
    a = np.concatenate([a, -a])
    wants = {f"u64({name}(a))": a.astype(integer_dtype(name)).astype("u8") for name in INTEGERS}
    wants["u64(bitcast(u32, f32(a)))"] = a.astype(np.longdouble).astype("f4").view("u4")
    wants["bitcast(u64, f64(a))"] = a.astype(np.longdouble).astype("f8").view("u8")
    for cast, got in evaluate(tmp_path, target_device, list(wants), "u64", {"a": a}).items():
        assert_same(got, wants[cast], cast, a)
