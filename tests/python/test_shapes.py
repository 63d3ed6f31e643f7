"""The shapes that a tracer is told are those that the runtime allocates."""

import re

import numpy as np
import pytest

import tilert
from tests.examples.cases import EXAMPLES
from tests.support.build import EXAMPLE_SOURCES, scratch_file
from tests.support.elements import Tensor
from tilert.shapes import Described, plan_results

EXTENTS = [
    "(N - 7) / k + 9",
    "(N - 7) % k + 9",
    "mod(N - 7, k) + 9",
    "cdiv(N - 7, k) + 9",
    "min(N, 3) + max(k, 0) + abs(k)",
    "N > 4 && k != 2 || N == 0 ? 3 : N",
    "next_pow2(N) + popcount(k) + clz(i32(N))",
    "(N << 2 >> 1 ^ 5 | 8) & 31",
    "mulhi(u32(k), u32(N))",
    "i64(u32(k) >> 28) + i64(i32(N << 31) < 0)",
    "i64(f32(N) * scale) + i64(ceil(f64(N) / 3)) + i64(round(scale))",
    "i64(clamp(f32(N) / f32(k), 0, 50)) + i64(bitcast(u32, scale) >> 28)",
]


def test_every_operation_in_an_extent():
    results = ", ".join(f"out y{n}: u8[{each}]" for n, each in enumerate(EXTENTS))
    text = f"kernel k(x: u8[2 * N + 1], k: i64, scale: f32 = 0.7, {results}) {{}}"
    kernel = tilert.load(scratch_file("extents.tile", text), "ref").k
    for n in range(12):
        for values in ({"k": -3}, {"k": 0}, {"k": 2, "scale": 2.5}, {"k": 5, "scale": 3}):
            x = np.zeros(2 * n + 1, np.uint8)
            planned = plan_results(
                kernel.code.signature("k"), {"x": Described("u8", x.shape)}, values
            )
            assert [y.shape for y in planned.values()] == [y.shape for y in kernel(x, **values)]


@pytest.mark.parametrize("value", [5, -(2**31), 2**31, 2**70, 5.0, np.float32(0.5), True])
def test_a_scalar_picks_the_type_that_the_runtime_does(module, value):
    signature, ids = module.mark.code.signature("mark"), np.ones(2, np.int64)
    planned = plan_results(signature, {"ids": Described("i64", ids.shape)}, {"value": value})
    assert planned["y"].type == tilert.type_of(module.mark(ids, value))


@pytest.mark.parametrize(
    ("name", "tensors", "values", "words"),
    [
        ("affine", {"x": ("i32", (2, 2))}, {}, "'x' has type i32, but must have type f32"),
        ("affine", {"x": ("bf16", (2,))}, {}, "has rank 1, but must have rank 2"),
        ("affine", {"x": ("f32", (2, 2)), "bias": ("f32", (3,))}, {}, "extent N must be 2"),
        ("affine", {"x": ("f32", (2, 2))}, {"T": "bf16"}, "no specialisation has this value of T"),
        ("gather", {"table": ("f32", (2,))}, {}, "tensor 'ids' is missing"),
        ("every", {"x": ("f32", (2,))}, {"R": 1}, "scalar 'period' is missing"),
        ("every", {"x": ("f32", (2,))}, {"period": 1.5, "R": 1}, "i64, which cannot hold 1.5"),
        ("every", {"x": ("f32", (2,))}, {"period": 1, "R": 2**63}, "'R' has type i64, which"),
        ("affine", {"x": ("f32", (2, 2))}, {"factor": True}, "f32, which cannot hold True"),
        ("every", {"x": ("f32", (2,))}, {"period": 1}, "size R does not follow"),
        ("every", {"x": ("f32", (2,))}, {"period": 1, "R": -2}, "'ramp' would have the shape"),
    ],
)
def test_a_call_that_does_not_fit_is_refused(module, name, tensors, values, words):
    described = {key: Described(*each) for key, each in tensors.items()}
    with pytest.raises(tilert.RefusedError, match=f"kernel '{name}': .*{words}"):
        plan_results(module[name].code.signature(name), described, values)


@pytest.mark.long
@pytest.mark.parametrize("name", EXAMPLES)
def test_each_example_accepts_its_shapes(name):
    code = tilert.load(EXAMPLE_SOURCES[name])[name].code
    own = re.search(r"^kernel (\w+)", EXAMPLE_SOURCES[name].read_text(), re.MULTILINE)
    maker, shapes = EXAMPLES[name]
    for shape in shapes:
        given = maker(*shape).arguments
        tensors = {
            key: Described(x.element, x.stored.shape)
            for key, x in given.items()
            if isinstance(x, Tensor)
        }
        values = {key: x for key, x in given.items() if key not in tensors}
        assert plan_results(code.signature(own[1]), tensors, values) == {}
