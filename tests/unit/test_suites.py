"""Runs each CUnit test in a process of its own, so that one crash hides no other result."""

import subprocess

import pytest

from tests.support.build import BUILD, run


def listed():
    for program in (BUILD / "bin" / "unit_compiler", BUILD / "bin" / "unit_runtime"):
        for line in subprocess.check_output([program, "--list"], text=True).splitlines():
            yield pytest.param(program, *line.split(), id=line.replace(" ", ":"))


@pytest.mark.parametrize(("program", "suite", "name"), list(listed()))
def test_unit(program, suite, name):
    result = run(program, suite, name)
    assert result.returncode == 0, result.stdout + result.stderr
