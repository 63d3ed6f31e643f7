"""Runs tilerun's commands in one process, since a CUDA context takes a second to make."""

import subprocess
from pathlib import Path

from tests.support.build import BUILD, PREBUILT, USES_PREBUILT, scratch

REPEATER = (PREBUILT if USES_PREBUILT else BUILD / "bin") / "tilerun_repeater"
running: list[subprocess.Popen[str]] = []


def run_in_repeater(arguments: list[str]) -> subprocess.CompletedProcess[str]:
    output, errors = Path(scratch().name) / "stdout", Path(scratch().name) / "stderr"
    if not running:
        pipe = subprocess.PIPE
        running.append(
            subprocess.Popen([REPEATER, output, errors], stdin=pipe, stdout=pipe, text=True)
        )
    process = running[0]
    assert process.stdin and process.stdout
    print("\t".join(arguments), file=process.stdin, flush=True)
    answer = process.stdout.readline()
    status = int(answer) if answer else running.pop().wait()
    result = subprocess.CompletedProcess(arguments, status, output.read_text(), errors.read_text())
    if running and "CUDA_ERROR" in result.stderr:  # it may have spoilt the context
        running.pop().communicate()
    return result
