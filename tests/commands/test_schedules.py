"""Automatic schedules: pasting them, pinning them, and the layouts of views."""

import re

import numpy as np
import pytest

import tilert
from tests.support.build import compiled, scratch_file, tilec
from tests.support.devices import SIMULATOR

CHOICE = re.compile(r"^  line (\d+): '([\w, ]+)' takes (.*?)(?: where (.*))?$", re.MULTILINE)
# Each header has a line of its own, and `#` stands where its annotations go.
BARE = {
    "map": """kernel k(x: f32[M, N], out y: f32[M, N]) CLAUSES {
      for n in N, m in M # { y[m, n] = 2 * x[m, n]; } }""",
    "stencil": """kernel k(x: f32[M + 1, N], out y: f32[M, N]) CLAUSES {
      for m in M, n in N # { y[m, n] = x[m, n] + x[m + 1, n]; } }""",
    "transpose": """kernel k(x: f32[M, N], out y: f32[N, M]) CLAUSES {
      for m in M, n in N # { y[n, m] = x[m, n]; } }""",
    "rows and columns": """kernel k(x: f32[M, N, K], out y: f32[M, K]) CLAUSES {
      for m in M, k in K # {
        y[m, k] = sum(x[m, n, k] for n in N #); } }""",
    "passes": """kernel k(x: f32[M, N], out y: f32[M, N]) CLAUSES {
      for m in M # {
        let top = max(x[m, n] for n in N #);
        for n in N # { y[m, n] = x[m, n] - top; } } }""",
}
VIEWS = """
kernel add(x: strided i32[M, N], y: strided i32[M, N], out z: strided i32[M, N]) {
  for m in M, n in N { z[m, n] = x[m, n] + 2 * y[m, n]; }
}
kernel row_sums(x: strided i32[M, N], out y: i32[M]) {
  for m in M { y[m] = sum(x[m, n] for n in N); }
}
kernel tiled_sums(x: strided i32[M, N], out y: i32[M]) {
  for m in M @tile(32) { y[m] = sum(x[m, n] for n in N @tile(32)); }
}
"""
LAYOUTS = {
    "rows": lambda a: np.pad(a, ((0, 0), (1, 2)))[:, 1:-2],
    "columns": np.asfortranarray,
    "gaps": lambda a: np.repeat(a, 2, axis=1)[:, ::2],
}


def explain(text, *options):
    return tilec(scratch_file("schedule.tile", text), "--explain", "--brief", *options)


def bare(template):
    return template.replace("CLAUSES", "").replace("#", "")


def shapes_of_stages(explanation):
    """Each stage's threads and axes. Its grid may be spelt in other ways."""
    stages = re.findall(
        r"^( +)stage .*?, (\d+ threads).*\n((?:\1 .*\n)*)", explanation, re.MULTILINE
    )
    return {(threads, *re.findall(r"axis .*", inside)) for _, threads, inside in stages}


@pytest.mark.parametrize("name", BARE)
def test_pasted_choices_give_the_same_stages(name):
    automatic = explain(bare(BARE[name]), "-Dschedule=0")
    branches = {}
    for line, _, annotations, condition in CHOICE.findall(automatic):
        branches.setdefault(condition, {})[int(line)] = annotations
    pasted = set()
    for condition, chosen in branches.items():
        lines = BARE[name].replace("CLAUSES", f"where {condition or 'true'};").split("\n")
        text = "\n".join(line.replace("#", chosen.get(at, "")) for at, line in enumerate(lines, 1))
        explanation = explain(text)
        assert not CHOICE.search(explanation), text
        pasted |= shapes_of_stages(explanation)
    assert pasted and pasted == shapes_of_stages(automatic)


def configurations(text, *options):
    return re.findall(r"^kernel k(.*) on ", explain(text, *options), re.MULTILINE)


def test_the_tuner_gets_other_schedules_only_where_nothing_else_is_tuned():
    source = BARE["map"]
    assert configurations(bare(source)) == [" schedule=0", " schedule=1"]
    assert configurations(bare(source), "-Dschedule=1") == [""]
    assert configurations(bare(source), "--arch", "cpu") == [""]
    assert configurations(bare(source.replace("#", "@tile(8, 8)"))) == [""]
    assert configurations(bare(source.replace("CLAUSES", "tune warps = {4};"))) == [" warps=4"]


def test_a_pinned_schedule_is_the_one_that_the_tuner_knows():
    source = bare(BARE["map"])
    both = CHOICE.findall(explain(source))
    assert both[0] != both[1]
    assert [CHOICE.findall(explain(source, f"-Dschedule={n}"))[0] for n in (0, 1)] == both


@pytest.fixture(scope="module")
def views():
    module = compiled(scratch_file("views.tile", VIEWS), "--arch", SIMULATOR, "-Dschedule=0")
    return tilert.load(module, device=SIMULATOR)


def matrix():
    return np.arange(70 * 45, dtype=np.int32).reshape(70, 45)


@pytest.mark.parametrize("first", LAYOUTS)
@pytest.mark.parametrize("second", LAYOUTS)
@pytest.mark.parametrize("result", ["rows", "columns"])
def test_views_of_any_layouts_are_added(views, first, second, result):
    x, z = matrix(), LAYOUTS[result](0 * matrix())
    views.add(LAYOUTS[first](x), LAYOUTS[second](x * x), z)
    assert (z == x + 2 * x * x).all()


@pytest.mark.parametrize("layout", LAYOUTS)
@pytest.mark.parametrize("kernel", ["row_sums", "tiled_sums"])
def test_a_view_of_any_layout_is_summed(views, kernel, layout):
    assert (views[kernel](LAYOUTS[layout](matrix())) == matrix().sum(axis=1)).all()


def test_the_schedule_follows_a_views_layout():
    chosen = CHOICE.findall(explain(VIEWS, "--kernel", "add", "-Dschedule=0"))
    by_columns = {
        "".join(re.findall(r"(\w)\.stride0 == 1", re.sub(r"!\(.*?\)", "", condition))): annotations
        for _, _, annotations, condition in chosen
        if "<=" not in condition
    }
    assert by_columns["xyz"].startswith("@order(n, m) @fuse")
    assert by_columns["xy"] == by_columns["x"] == "@tile(64, 64)"
    assert by_columns[""].startswith("@fuse")
