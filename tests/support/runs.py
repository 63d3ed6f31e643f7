"""Carries out a `run:` directive through tilerun."""

import itertools
import re
import subprocess
from pathlib import Path

from tests.support.build import TILERUN, run
from tests.support.devices import GPU, arch_of
from tests.support.directives import Run
from tests.support.repeater import run_in_repeater

REFERENCES = ("ref:f64", "ref:high", "ref:low")
PAST_THE_LAST = "there is no configuration"
RESULT_LINE = re.compile(r"\w+: \w+(\[[\d, ]*\])? = ")


def module_options(line: Run, devices: tuple[str, ...]) -> tuple[str, ...]:
    return "--arch", ",".join([*REFERENCES, *map(arch_of, devices)]), *line.definitions


def tilerun(
    command: str, module: Path, device: str, *arguments: str
) -> subprocess.CompletedProcess[str]:
    words = [command, str(module), "--device", device, *arguments]
    return run_in_repeater(words) if device == GPU else run(TILERUN, *words)


def check_outcome(line: Run, result: subprocess.CompletedProcess[str]) -> None:
    report = (
        f"run: {line.text}\n$ {' '.join(map(str, result.args))}\n{result.stdout}{result.stderr}"
    )
    if line.fault is not None:
        assert result.returncode == 1 and line.fault in result.stderr, report
        return
    assert result.returncode == 0, report
    if "run" in result.args:
        printed = [text for text in result.stdout.splitlines() if not RESULT_LINE.match(text)]
        assert sorted(printed) == sorted(line.output), report


def check_run(line: Run, module: Path, device: str) -> None:
    """Tries every configuration that the launch allows."""
    if not line.expected and line.fault is None:
        check_outcome(line, tilerun("check", module, device, "--offset", "0,1", *line.arguments))
        if not line.output:
            return
    arguments = [*line.arguments, *(f"--expect={value}" for value in line.expected)]

    def launch(configuration: int) -> subprocess.CompletedProcess[str]:
        return tilerun("run", module, device, f"--config={configuration}", *arguments)

    if line.fault is not None and PAST_THE_LAST not in (refusal := launch(1 << 30)).stderr:
        check_outcome(line, refusal)  # it never came to choosing a configuration
        return
    results = itertools.takewhile(
        lambda r: PAST_THE_LAST not in r.stderr, map(launch, itertools.count())
    )
    ran = False
    for result in results:
        if ", is not allowed" not in result.stderr:
            check_outcome(line, result)
            ran = True
    assert ran, f"run: {line.text}\nno configuration ran"
