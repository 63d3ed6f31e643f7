"""Sorting by `spawn`: examples/applications/sort."""

import numpy as np
import pytest

import tilert
from tests.support.build import BUILD, ROOT, compiled, run

SOURCE = ROOT / "examples/applications/sort/sort.tile"


@pytest.mark.parametrize("arguments", [(), ("1",), ("300000", "3")])
def test_the_program_agrees_with_qsort(arguments):
    assert "and agrees" in run(BUILD / "examples/sort", *arguments).stdout


@pytest.mark.parametrize("device", ["cpu", "sim:sm_80"])
@pytest.mark.parametrize("order", ["random", "sorted", "reversed", "equal"])
def test_the_kernel_agrees_with_numpy(device, order):
    numbers = np.random.default_rng(1).integers(-(2**31), 2**31, 12000, dtype=np.int32)
    expected = np.sort(numbers) if order != "equal" else np.full_like(numbers, 7)
    data = {"random": numbers, "reversed": expected[::-1]}.get(order, expected).copy()
    module = tilert.load(compiled(SOURCE, "--arch", device, suffix=".so"), device=device)
    module.sort(data, np.empty_like(data), 0, data.size)
    assert np.array_equal(data, expected)
