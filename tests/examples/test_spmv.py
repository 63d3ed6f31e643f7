"""spmv on row starts that are no well-formed matrix's."""

import numpy as np
import pytest

import tilert
from tests.examples.cases import Case
from tests.examples.checks import check_case
from tests.support.elements import tensor
from tests.support.launch import example_module, load_module

pytestmark = pytest.mark.xdist_group("spmv")

COUNT = 2100


def test_rows_may_overlap_or_run_backwards(target_device):
    ones, starts = np.ones(COUNT), [5, 2100, 3, 50, 48, 49, 0, 0]
    case = Case({"row_start": tensor(starts, "i32"), "column": tensor(0 * ones, "i32")})
    case.arguments |= {"value": tensor(ones, "f32"), "x": tensor([2], "f32")}
    case.giving("y", "f32", 2 * np.diff(starts).clip(0))
    check_case(example_module("spmv", target_device), target_device, case)


@pytest.mark.parametrize("starts", [[-1, 3], [COUNT - 40, COUNT + 1], [0, COUNT + 1]])
def test_a_row_outside_the_matrix_faults(starts):
    spmv = load_module(example_module("spmv", "cpu"), "cpu").spmv
    arguments = np.int32(starts), np.zeros(COUNT, "i4"), np.ones(COUNT, "f4"), np.ones(1, "f4")
    for configuration in spmv.configurations(*arguments):
        with pytest.raises(tilert.FaultError, match="a row lies outside the matrix"):
            spmv.pinned(configuration)(*arguments)
