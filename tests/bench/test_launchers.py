"""The benchmark calls each kernel as its signature says. Here that is tried on `ref`."""

import numpy as np
import pytest

import tilert
from tests.bench.launchers import LAUNCHERS
from tests.bench.workloads import CLIFFS, WORKLOADS, chosen, cliffs_of
from tests.examples import plain_cases  # noqa: F401 (it adds to EXAMPLES)
from tests.examples.cases import EXAMPLES
from tests.support.launch import example_module
from tilert.arrays import CARRIERS


@pytest.mark.parametrize("name", LAUNCHERS)
def test_a_launcher_names_its_inputs_and_its_results_in_order(name):
    launcher = LAUNCHERS[name]
    make, shapes = EXAMPLES[launcher.file]
    case = make(*shapes[0])
    given = {"OH": 9, "OW": 261} | {
        key: tilert.Bits(t.stored, t.element) if t.element in CARRIERS else t.stored
        for key, t in case.arguments.items()
        if hasattr(t, "element")
    }
    module = tilert.load(example_module(launcher.file, "ref"), "ref")
    arguments = launcher.arguments(*(given[key] for key in launcher.inputs.split()))
    results = module[launcher.kernel or launcher.file](**arguments)
    names = launcher.results.split() or list(case.expected)
    shapes = [result.shape for result in (results if len(names) > 1 else [results])]
    assert shapes == [np.shape(case.expected[key]) for key in names]


def test_every_workload_has_a_launcher():
    assert {workload.kind for workload in WORKLOADS} == set(LAUNCHERS)


def test_workloads_are_chosen_by_suite_or_by_the_start_of_their_names():
    assert [len(chosen([name])) for name in ("memory", "plain", "arithmetic")] == [20, 10, 12]
    sizes = [workload.sizes for workload in chosen(["sum", "softmax bf16 2", "sum f32"])]
    assert sizes == [(2**28,), (2048, 50257)]
    with pytest.raises(ValueError, match="'memo' is no suite"):
        chosen(["memo"])


def test_cliffs_move_every_size_but_those_of_1():
    cliffs = cliffs_of(*chosen(["argmax f32 8x"]))
    assert tuple(workload.cliff for workload in cliffs) == CLIFFS
    assert [w.sizes for w in cliffs] == [(7, 2**22 - 1, 1), (9, 2**22 + 1, 1), *[(8, 2**22, 1)] * 2]
