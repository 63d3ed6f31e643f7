"""Views that run backwards through memory, in each pattern of an automatic schedule."""

import itertools
from dataclasses import replace

import numpy as np
import pytest

from tests.support.build import compiled, scratch_file
from tests.support.devices import arch_of, devices
from tests.support.dlpack import Exported
from tests.support.elements import tensor
from tests.support.launch import Slab, load_module, strides_of

SIGNATURE = "kernel k(x: strided {0}[M, N], inout y: strided {0}[M, N])"
SHAPE = (19, 300)

# The element type, the body, and what it does to `y`.
PATTERNS = {
    "map": ("i16", "for m in M, n in N { y[m, n] += x[m, n]; }", lambda x, y: x + y),
    "rows": (
        "i16",
        "for m in M { let top = max(x[m, n] for n in N); for n in N { y[m, n] = top - x[m, n]; } }",
        lambda x, y: x.max(1, keepdims=True) - x,
    ),
    "columns": (
        "f32",
        "for n in N { y[0, n] = sum(x[m, n] for m in M); }",
        lambda x, y: np.vstack([x.sum(0), y[1:]]),
    ),
    "stencil": (
        "f32",
        "for m in 1..M, n in N { y[m, n] = x[m, n] - x[m - 1, n]; }",
        lambda x, y: np.vstack([y[0], np.diff(x, axis=0)]),
    ),
    "scan": (
        "i32",
        "for m in M { var s: i32 = 0; for n in N { s += x[m, n]; y[m, n] = s; } }",
        lambda x, y: x.cumsum(1),
    ),
}

# Whether memory is column-major, and the axes that run backwards in it.
VIEWS = list(itertools.product((False, True), ((), (0,), (1,), (0, 1))))


def laid_out(values, element, is_turned, flipped):
    """Memory that holds the values as such a view has them."""
    strides = (1, SHAPE[0]) if is_turned else None
    return replace(tensor(np.flip(values, flipped), element, offset=1), strides=strides)


def view_of(slab, name, flipped):
    memory = slab.tensors[name]
    strides = strides_of(memory)
    first = sum((SHAPE[axis] - 1) * strides[axis] for axis in flipped)
    signed = tuple(-stride if axis in flipped else stride for axis, stride in enumerate(strides))
    address = slab.address + slab.starts[name] + first * memory.stored.itemsize
    return Exported(memory.stored, signed, address, slab.device)


def source_of(pattern):
    element, body, _ = PATTERNS[pattern]
    return scratch_file(f"backwards_{pattern}.tile", f"{SIGNATURE.format(element)} {{ {body} }}\n")


@pytest.mark.parametrize("device", devices())
@pytest.mark.parametrize("pattern", PATTERNS)
def test_a_view_may_run_backwards(pattern, device):
    element, _, formula = PATTERNS[pattern]
    kernel = load_module(compiled(source_of(pattern), "--arch", arch_of(device)), device).k
    x, y = np.random.default_rng(0).integers(-99, 100, (2, *SHAPE))
    for of_x, of_y in itertools.product(VIEWS, VIEWS[::3]):
        slab = Slab({"x": laid_out(x, element, *of_x), "y": laid_out(y, element, *of_y)}, device)
        with slab.allocated():
            views = view_of(slab, "x", of_x[1]), view_of(slab, "y", of_y[1])
            for configuration in kernel.configurations(*views):
                slab.upload()
                kernel.pinned(configuration)(*views)
                got = np.flip(slab.download()["y"], of_y[1])
                assert (got == formula(x, y)).all(), (of_x, of_y, configuration)
