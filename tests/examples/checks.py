"""Compares a module's results with a case's."""

from pathlib import Path

import numpy as np

from tests.examples.cases import Case
from tests.support.launch import manifest_lines, run_everywhere


def check_case(module: Path, device: str, case: Case) -> None:
    """In every configuration that the launch allows."""
    kernel = manifest_lines(module, "kernel")[0].split()[0]
    for configuration, results in run_everywhere(module, kernel, device, case.arguments).items():
        for result, want in case.expected.items():
            got = results[result]
            wrong = ~(abs(got - want) <= case.slack[result])
            assert not wrong.any(), (
                f"{configuration}: {wrong.sum()} wrong in '{result}', first at "
                f"{np.argwhere(wrong)[0]}: {got[wrong][0]}, not {want[wrong][0]}"
            )
