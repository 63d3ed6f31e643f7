"""What the file-driven tests cannot say of the analyses: notes, absences, limits and targets."""

import time

import pytest

from tests.support.build import KERNELS, ROOT, TILEC, TILERUN, USES_PREBUILT, run, tilec

pytestmark = pytest.mark.skipif(USES_PREBUILT, reason="needs tilec")

LANGUAGE = ROOT / "tests" / "language"
REFUSED = [
    path
    for folder in ("legality", "guards")
    for path in sorted((LANGUAGE / folder).glob("*.tile"))
    if "// error:" in path.read_text()
]


@pytest.fixture
def kernel(tmp_path):
    def write(body):
        path = tmp_path / "kernel.tile"
        path.write_text(f"kernel k(x: f32[N], at: i32[N], inout y: f32[N]) {{\n{body}\n}}\n")
        return path

    return write


@pytest.mark.parametrize(
    ("name", "words"),
    [
        ("flow", "note: 'x[i]' writes it"),
        ("flow", "note: and 'x[i - 3]' reads it in a later iteration"),
        ("anti", "note: and 'x[i]' overwrites it in a later iteration"),
        ("control", "control.tile:4:19: note: this leaves the loop"),
        ("computed_index", "promise so with '@independent'"),
        ("assigned_variable", "declare the variable inside the loop"),
        ("narrow_accumulator", "accumulate in a variable"),
        ("scan_feeds_its_condition", "this is no scan"),
        ("two_operators", "one and the same operator"),
    ],
)
def test_notes_show_the_accesses_and_a_cure(name, words):
    assert words in run(TILEC, LANGUAGE / "legality" / f"{name}.tile", "--check").stderr


@pytest.mark.parametrize("path", REFUSED, ids=lambda path: path.stem)
def test_ref_refuses_what_other_targets_do(path):
    on_ref = run(TILEC, path, "--check", "--arch", "ref")
    assert on_ref.returncode == 1
    assert on_ref.stderr == run(TILEC, path, "--check").stderr


@pytest.mark.parametrize("path", sorted(KERNELS.glob("*.tile")), ids=lambda path: path.stem)
def test_only_examples_that_index_by_data_have_guards(path):
    guarded = "fault" in tilec(path, "--check", "--dump", "guard-accesses")
    assert guarded == (path.stem in ("quicksort", "spmv"))


@pytest.mark.parametrize(
    "body",
    [
        "for i in N { y[i] = x[clamp(at[i], 0, N - 1)]; }",
        "for i in N { if at[i] >= 0 && at[i] < N { y[i] = x[at[i]]; } }",
        "for i in N { if at[i] < 0 || at[i] >= N { continue; } y[i] = x[at[i]]; }",
        "for i in N { y[i] = x[(i + 1) % N] + x[mod(at[i], N)] + x[at[i] & (N - 1)]; }",
        "for i in N { y[i] = pad(x[i - 1], 0) + edge(x[i + 1]); }",
        "for i in N { var j = N - 1 - i; y[i] = x[j]; }",
        "for t in tiles(N, 8) { for i in t { y[i] = x[t.end - 1]; } }",
    ],
)
def test_a_proved_index_has_no_guard(kernel, body):
    assert "fault" not in tilec(kernel(body), "--check", "--dump", "guard-accesses")


def test_past_its_limit_the_analysis_refuses_and_says_why(kernel):
    stores = "".join(f"y[N / 100 * {part} + i] = 0;" for part in range(100))
    hashes = "".join(f"h = (h * 31 + {round}) % 1000003; y[i] += x[h];" for round in range(40))
    started = time.monotonic()
    guarded = run(TILEC, kernel(f"for i in N {{ var h = u32(i); {hashes} }}"), "--check")
    refused = run(TILEC, kernel(f"for i in N / 100 @tile(8) {{ {stores} }}"), "--check")
    assert time.monotonic() - started < 30  # a few seconds on an idle machine
    assert guarded.returncode == 0
    assert refused.returncode == 1
    assert "reached its limit of effort" in refused.stderr


@pytest.mark.parametrize(("exits", "status"), [(1000, 0), (1001, 1)])
def test_exits_to_one_place_are_limited(kernel, exits, status):
    tests = "".join(f"if x[i] == {value} {{ continue; }}" for value in range(exits))
    done = run(TILEC, kernel(f"for i in N {{ {tests} y[i] = 1; }}"), "--check")
    assert done.returncode == status
    assert ("go to one place" in done.stderr) == bool(status)


# The magnitudes add up to 2^27, of which 2^-21 is 64.
@pytest.mark.parametrize(
    ("device", "total"), [("ref", 0), ("ref:f64", 1), ("ref:high", 65), ("ref:low", -63)]
)
def test_references_widen_and_move_sums(kernel, device, total):
    source = kernel("""
      y[0] = sum(x[i] for i in N);
      for i in N { y[1] += x[i]; }
      y[2] += 1e9;
      y[2] = 0;
      for i in N { atomic_add(y[2], x[i]); }""")
    done = run(TILERUN, "run", source, "x=[67108864,1,-67108864]", "y=[0,0,0]", "--device", device)
    assert done.stdout == f"y: f32[3] = [{total}, {total}, {total}]\n"
