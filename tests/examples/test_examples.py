"""Every program of examples/kernels agrees with NumPy, in every configuration."""

import pytest

from tests.examples import plain_cases  # noqa: F401 (it adds to EXAMPLES)
from tests.examples.cases import EXAMPLES, softmax
from tests.examples.checks import check_case
from tests.support.build import EXAMPLE_SOURCES, USES_PREBUILT
from tests.support.devices import CLUSTER_SIMULATOR, GPU
from tests.support.launch import example_module


def cases():
    for name, (_, shapes) in EXAMPLES.items():
        marks = pytest.mark.xdist_group(name)  # one process compiles each module
        for shape in shapes:
            yield pytest.param(name, shape, marks=marks, id="-".join(map(str, (name, *shape))))


def test_every_example_has_cases():
    assert set(EXAMPLES) == set(EXAMPLE_SOURCES)


@pytest.mark.parametrize(("name", "shape"), list(cases()))
def test_example(target_device, name, shape):
    check_case(example_module(name, target_device), target_device, EXAMPLES[name][0](*shape))


@pytest.mark.xdist_group("softmax in clusters")
@pytest.mark.parametrize(
    "shape",
    [("f32", 2, 20011), ("bf16", 3, 50257), ("bf16", 1, 131072), ("f32", 1, 131073)],
    ids=str,
)
def test_softmax_of_rows_that_span_a_cluster(shape):
    device = GPU if USES_PREBUILT else CLUSTER_SIMULATOR
    check_case(example_module("softmax", device), device, softmax(*shape))
