"""gdb steps through a kernel on `ref`, and prints its variables."""

import re
import shutil

import pytest

from tests.debugging.programs import PARTS, WALK, line_of
from tests.support.build import TILERUN, run
from tests.support.directives import language_tests, parse_directives

needs_gdb = pytest.mark.skipif(not shutil.which("gdb"), reason="needs gdb")
INPUTS = ("alpha=2", "x=[[1, 2, 3], [4, 5, 6]]", "half=[1.5, 2]", "s=[[0, 1, 2], [3, 4, 5]]")


def debug(*commands, device="ref"):
    """What each command printed, after the first, which sets a breakpoint, and a `run`."""
    script = ["set breakpoint pending on", commands[0], "run"]
    for command in commands[1:]:
        script += ["echo @@\\n", command]
    options = [word for command in script for word in ("-ex", command)]
    launch = (TILERUN, "run", WALK, "-g", "--device", device, *INPUTS)
    result = run("gdb", "-nx", "-batch", *options, "--args", *launch, timeout=120)
    if "ptrace" in result.stderr:
        pytest.skip("gdb may not trace a process here")
    answers = [re.sub(r"^\$\d+ = ", "", text.strip()) for text in result.stdout.split("@@\n")]
    assert len(answers) == len(commands) and "Breakpoint 1" in answers[0], result.stderr
    return answers


def stopped_at(answer):
    return int(re.findall(r"(?m)^(\d+)\t", answer)[-1])


@needs_gdb
def test_a_breakpoint_on_a_kernel_sees_its_parameters_and_sizes():
    questions = {
        "print alpha": "2",
        "print M * 10 + N": "23",
        "print ROWS": "2",
        "print x": "{{1, 2, 3}, {4, 5, 6}}",
        "print x[1][2]": "6",
        "whatis x": "type = f32 [2][3]",
        "print half": "{1.5, 2}",
        "print s.shape": "{2, 3}",
        "print s.data[1 * s.strides[0] + 2 * s.strides[1]]": "5",
    }
    stop, *answers = debug("break walk", *questions)
    assert stopped_at(stop) == line_of(WALK, "for m in M")
    assert answers == list(questions.values())


@needs_gdb
def test_next_takes_the_lines_in_the_order_in_which_they_run():
    texts = ["let scale", "let is_big", "var count", "let t[", "for n in", "if t[n]"]
    texts += ["for n in", "if t[n]", "count += 1", "for n in", "y[m] =", "for m in M", "let scale"]
    stops = debug("break walk", *["next"] * len(texts))[1:]
    assert [stopped_at(stop) for stop in stops] == [line_of(WALK, text) for text in texts]


@needs_gdb
def test_locals_are_those_in_scope_and_a_condition_may_use_iterators():
    where = f"break walk.tile:{line_of(WALK, 'count += 1')} if m == 1 && n == 2"
    _, variables, element, result = debug(where, "info locals", "print t[1]", "print y[0]")
    assert dict(line.split(" = ") for line in variables.splitlines()) == {
        **{"n": "2", "t": "{9, 11}", "count": "1", "is_big": "true", "scale": "4", "m": "1"},
        **{"M": "2", "N": "3", "ROWS": "2"},
    }
    assert (element, result) == ("9", "58.5")


@needs_gdb
def test_a_function_has_a_frame_of_its_own():
    where = f"break walk_parts.tile:{line_of(PARTS, 'return product')} if value == 5"
    _, frames, product, _, row, sofar = debug(
        where, "backtrace 3", "print product", "up", "print row", "print sofar"
    )
    assert re.findall(r"(\w+) \(.*/(\S+):(\d+)", frames) == [
        ("square", PARTS.name, str(line_of(PARTS, "return product"))),
        ("total", WALK.name, str(line_of(WALK, "sofar +="))),
        ("walk", WALK.name, str(line_of(WALK, "y[m] ="))),
    ]
    assert (product, row, sofar) == ("25", "{4, 5, 6}", "16")


@needs_gdb
def test_on_the_cpu_a_breakpoint_finds_its_line():
    line = line_of(WALK, "y[m] =")
    assert stopped_at(debug(f"break walk.tile:{line}", device="cpu")[0]) == line


def runnable_files():
    for index, (name, source) in enumerate(language_tests().items()):
        if parse_directives(source).runs:
            yield pytest.param(source, id=name, marks=[pytest.mark.long] if index % 16 else [])


@pytest.mark.parametrize("source", list(runnable_files()))
def test_names_change_no_result(source):
    first = parse_directives(source).runs[0]
    arguments = [*first.arguments, *first.definitions]
    plain, named = (
        run(TILERUN, "run", source, "--device", "ref", *arguments, *flags)
        for flags in ((), ("-g",))
    )
    assert (plain.returncode, plain.stdout, plain.stderr) == (
        named.returncode,
        named.stdout,
        named.stderr,
    )
