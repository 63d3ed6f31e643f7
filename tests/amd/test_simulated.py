"""The lowering for AMD GPUs, on the simulator."""

import pytest

from tests.examples import plain_cases  # noqa: F401 (it adds to EXAMPLES)
from tests.examples.cases import EXAMPLES
from tests.examples.checks import check_case
from tests.generator.differential import BATCH, batch, find_failures
from tests.support.launch import example_module

SIMULATORS = ("sim:gfx942", "sim:gfx1100")
QUICK = {
    "sim:gfx942": ("argmax", "cumsum", "layernorm", "histogram", "transpose", "matmul_tn"),
    "sim:gfx1100": ("matmul_tn",),
    "sim:gfx1201": ("matmul_nt",),
}


@pytest.mark.parametrize(
    ("name", "device"),
    [
        pytest.param(name, device, marks=() if name in quick else pytest.mark.long)
        for device, quick in QUICK.items()
        for name in EXAMPLES
    ],
)
def test_example(name, device):
    make, shapes = EXAMPLES[name]
    for shape in shapes:
        check_case(example_module(name, device), device, make(*shape))


@pytest.mark.parametrize(
    ("first_seed", "device"),
    [
        pytest.param(seed, SIMULATORS[seed // BATCH % 2], marks=pytest.mark.long if seed else ())
        for seed in range(0, 2000, BATCH)
    ],
)
def test_generated_programs(first_seed, device):
    assert not find_failures(batch(first_seed), (device,))
