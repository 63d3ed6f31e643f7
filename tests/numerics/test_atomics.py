"""Atomics on every element type. The values are such that any order gives the same result."""

import numpy as np
import pytest

from tests.numerics.evaluate import assert_same, run_source

DTYPES = {f"{kind}{8 * size}": f"{kind}{size}" for kind in "iu" for size in (1, 2, 4, 8)}
DTYPES |= {"f16": "f2", "f32": "f4", "f64": "f8", "bf16": "f4", "f8e4m3": "f4", "f8e5m2": "f4"}


def kernel_for(element):
    return f"""kernel update(x: {element}[R, N], inout y: {element}[5, N], out old: {element}[N]) {{
      for r in R, n in N {{
        atomic_add(y[0, n], x[r, n]);
        atomic_min(y[1, n], x[r, n]);
        atomic_max(y[2, n], x[r, n]);
      }}
      for n in N {{
        old[n] = atomic_exchange(y[3, n], x[0, n]);
        atomic_cas(y[4, n], x[0, n], x[1, n]);
      }}
    }}"""


@pytest.mark.parametrize("element", DTYPES)
def test_atomics_on_each_element_type(tmp_path, target_device, element):
    random = np.random.default_rng(2)
    x, y = (random.integers(-2, 3, (rows, 300)).astype(DTYPES[element]) for rows in (3, 5))
    inputs = {"x": x, "y": y}
    got, old = run_source(tmp_path, target_device, kernel_for(element), inputs, ["y", "old"])
    want = [
        y[0] + x.sum(0, dtype=x.dtype),
        np.minimum(y[1], x.min(0)),
        np.maximum(y[2], x.max(0)),
        x[0],
        np.where(y[4] == x[0], x[1], y[4]),
    ]
    np.testing.assert_array_equal(got, want)
    np.testing.assert_array_equal(old, y[3])


def test_float_atomics_keep_nans_zeros_and_subnormals(tmp_path, target_device):
    least = np.finfo("f4").smallest_subnormal
    x = np.array([[-0.0, 0.0, np.nan, 1, least]] * 2, "f4")
    y = np.array([[-1, -0.0, 1, np.nan, least]] * 5, "f4")
    (got,) = run_source(tmp_path, target_device, kernel_for("f32"), {"x": x, "y": y}, ["y"])
    assert_same(got[0], np.array([-1, 0.0, np.nan, np.nan, 3 * least], "f4"), "add")
    assert_same(got[1], np.array([-1, -0.0, np.nan, np.nan, least], "f4"), "min")
    assert_same(got[2], np.array([-0.0, 0.0, np.nan, np.nan, least], "f4"), "max")
