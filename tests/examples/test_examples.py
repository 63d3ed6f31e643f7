"""Every program of examples/kernels agrees with NumPy, in every configuration."""

import numpy as np
import pytest

from tests.examples import plain_cases  # noqa: F401 (it adds to EXAMPLES)
from tests.examples.cases import EXAMPLES
from tests.support.build import EXAMPLE_SOURCES
from tests.support.launch import example_module, manifest_lines, run_everywhere


def cases():
    for name, (_, shapes) in EXAMPLES.items():
        marks = pytest.mark.xdist_group(name)  # one process compiles each module
        for shape in shapes:
            yield pytest.param(name, shape, marks=marks, id="-".join(map(str, (name, *shape))))


def test_every_example_has_cases():
    assert set(EXAMPLES) == set(EXAMPLE_SOURCES)


@pytest.mark.parametrize(("name", "shape"), list(cases()))
def test_example(target_device, name, shape):
    module = example_module(name, target_device)
    kernel = manifest_lines(module, "kernel")[0].split()[0]
    case = EXAMPLES[name][0](*shape)
    for configuration, results in run_everywhere(
        module, kernel, target_device, case.arguments
    ).items():
        for result, want in case.expected.items():
            got = results[result]
            wrong = ~(abs(got - want) <= case.slack[result])
            assert not wrong.any(), (
                f"{configuration}: {wrong.sum()} wrong in '{result}', first at "
                f"{np.argwhere(wrong)[0]}: {got[wrong][0]}, not {want[wrong][0]}"
            )
