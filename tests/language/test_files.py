"""Runs every Tile file below this folder, and every Tile block of the manual."""

import re

import pytest

from tests.support.build import PTXAS, TILEC, USES_PREBUILT, compiled, run, scratch_file, tilec
from tests.support.devices import CLUSTER_SIMULATOR, GPU, GPU_ARCH, devices
from tests.support.directives import language_tests, long_tests, parse_directives
from tests.support.runs import check_run, module_options

TESTS = language_tests()
REPORTED = re.compile(r"^(?:(.*):(\d+):\d+|tilec): (error|warning): (.*)", re.MULTILINE)
ONE_THREAD = "is left on one thread"


def is_about_meaning(source):
    """Such a test has plain loops, and does not care how they are scheduled."""
    return source.parent.name in ("syntax", "types", "semantics", "library")


def check_diagnostics(source, directives, result):
    assert result.returncode == int(directives.is_refused), result.stderr
    reported = REPORTED.findall(result.stderr)

    def matches(expected, path, line, kind, text):
        place = (str(source), str(expected.line), expected.kind)
        return (path, line, kind) == place and expected.text in text

    for expected in directives.diagnostics:
        found = any(matches(expected, *report) for report in reported)
        assert found, f"missing: {expected}\n{result.stderr}"
    for report in reported:
        if ONE_THREAD in report[3] and is_about_meaning(source):
            continue
        wanted = any(matches(expected, *report) for expected in directives.diagnostics)
        assert wanted, f"unexpected: {report}\n{result.stderr}"


def check_compilation(source, directives, folder):
    """The diagnostics, the `check:` lines, and that ptxas takes the PTX."""
    if not re.search(rb"\bkernel\s", source.read_bytes()):
        check_diagnostics(source, directives, run(TILEC, source, "--check"))
        return
    ptx = folder / "module.ptx"
    result = run(TILEC, source, "--verify", "--explain", "--brief", "-o", ptx)
    check_diagnostics(source, directives, result)
    for stage, words in directives.checks:
        text = tilec(source, "--dump", stage) if stage else result.stdout
        assert words in text, f"check: {words}\n{text}"
    if PTXAS and not directives.is_refused:
        assembled = run(PTXAS, "-O0", "-arch", GPU_ARCH, ptx, "-o", folder / "module.cubin")
        assert assembled.returncode == 0, assembled.stderr


def check_runs(source, directives, on):
    for line in directives.runs:
        module = compiled(source, *module_options(line, on))
        for device in on:
            check_run(line, module, device)


def check_file(source, folder):
    directives = parse_directives(source)
    if not USES_PREBUILT:
        check_compilation(source, directives, folder)
    check_runs(source, directives, devices())


@pytest.mark.parametrize(
    "name", [name for name in TESTS if not USES_PREBUILT or parse_directives(TESTS[name]).runs]
)
def test_file(name, tmp_path):
    check_file(TESTS[name], tmp_path)


@pytest.mark.skipif(USES_PREBUILT, reason="test_file runs these on the GPU")
@pytest.mark.parametrize("name", [name for name in TESTS if name.startswith(("rows/", "stages/"))])
def test_with_clusters_and_chained_stages(name):
    check_runs(TESTS[name], parse_directives(TESTS[name]), (CLUSTER_SIMULATOR,))


@pytest.mark.skipif(USES_PREBUILT, reason="test_file runs these on the GPU")
@pytest.mark.parametrize("name", [name for name in TESTS if name.startswith("products/")])
def test_products_on_other_generations(name):
    check_runs(TESTS[name], parse_directives(TESTS[name]), (CLUSTER_SIMULATOR, "sim:sm_75"))


@pytest.mark.long
@pytest.mark.parametrize("name", long_tests())
def test_long_file(name):
    source = long_tests()[name]
    check_runs(source, parse_directives(source), tuple(d for d in devices() if d in ("cpu", GPU)))


@pytest.mark.skipif(USES_PREBUILT, reason="needs a tilec that can link")
@pytest.mark.parametrize(
    "directive",
    [
        "run: x=[1, 2] -> y=[2, 5]",
        "run: x=[1, 2] -> fault: outside",
        "run: x=[1, 2]\n// output: hello",
        "check: no such words",
        "error: anything",
        "warning: anything",
    ],
)
def test_a_false_expectation_fails(directive, tmp_path):
    kernel = "kernel twice(x: i32[N], out y: i32[N]) { for i in N { y[i] = 2 * x[i]; } }"
    with pytest.raises(AssertionError):
        check_file(scratch_file("false.tile", f"// {directive}\n{kernel}\n"), tmp_path)
