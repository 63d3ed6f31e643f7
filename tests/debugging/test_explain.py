"""`tilec --explain` accounts for every annotation, and for what each stage takes of a GPU."""

import os
import re
import subprocess

import pytest

from tests.support.build import KERNELS, PTXAS, TILEC, run, scratch_file, tilec

MAP = "kernel k(x: f32[M, N], out y: f32[M, N]) { for m in M, n in N %s { y[m, n] = x[m, n]; } }"
ROWS = """kernel k(x: f32[M, N], out y: f32[M]) {
  for m in M { y[m] = sum(x[m, n] for n in N %s); }
}"""
TURNED = MAP.replace("[M, N]", "[N, M]").replace("[m, n]", "[n, m]")
FLAT = "kernel k(x: f32[N], out y: f32[N]) { for i in N %s { y[i] = x[i]; } }"
LONG = FLAT.replace("y[i] = x[i];", "y[i] += x[i];" * 9)
FUSED = FLAT.replace("{ for", "{ let t[j in N] = 2 * x[j]; for").replace("= x[i]", "= t[i]")


def explain(text, *options):
    return tilec(scratch_file("explained.tile", text), "--explain", *options)


@pytest.mark.parametrize(
    ("program", "annotations", "arch", "line"),
    [
        (MAP, "@tile(4, 64)", "sm_80", "@tile(4, 64): 'm' goes in blocks of 4; 'n' goes in blocks"),
        (MAP, "@tile(1, 1)", "sm_80", "@tile(1, 1): 1 asks for nothing"),
        (FLAT, "@tile(8) @tile(64)", "sm_80", "@tile(8): nothing: a later one replaces it"),
        (FLAT, "@tile(64) @serial", "sm_80", "@tile(64): 'i' is not tiled: it runs in order"),
        (FLAT, "@tile(64)", "cpu", "@tile(64): 'i' has tiles of 4096 on a CPU"),
        (FLAT, "@tile(64)", "ref", "@tile(64): nothing: ref runs the loops as they are written"),
        (ROWS, "@split(8) @tile(256)", "sm_80", "@split(8): the parts of 'n' join the grid, and"),
        (MAP, "@fuse @tile(256)", "sm_80", "@fuse: the iterators are one"),
        (MAP, "@tile(2, 64) @fuse", "sm_80", "@fuse: the iterators are not fused: an earlier"),
        (FLAT, "@fuse", "sm_80", "@fuse: nothing: there is only one iterator"),
        (FUSED, "@fuse(t)", "sm_80", "@fuse(t): 't' is fused"),
        (FLAT, "@tile(1024) @vectorize(4)", "sm_80", "@vectorize(4): a thread takes 4 neighbours"),
        (FLAT, "@tile(1024) @vectorize(4)", "cpu", "@vectorize(4): nothing more: on a CPU"),
        (FLAT, "@vectorize(4) @serial", "sm_80", "@vectorize(4): nothing: the loop does not run"),
        (ROWS, "@tile(512) @pipeline(2)", "sm_80", "@pipeline(2): 'n' fetches 1 ahead"),
        (ROWS, "@tile(512) @pipeline(2)", "cpu", "@pipeline(2): nothing: only a GPU loads ahead"),
        (ROWS, "@serial @unroll(4)", "sm_80", "@unroll(4): 'n' has 4 copies of its body"),
        (LONG, "@serial @unroll(1024)", "sm_80", "@unroll(1024): 'i' is not unrolled: its copies"),
        (
            FLAT,
            "@tile(64) @unroll(4)",
            "sm_80",
            "@unroll(4): nothing: the loop does not take several",
        ),
        (TURNED, "@order(n, m)", "sm_80", "@order(n, m): 'm' varies fastest"),
        (MAP, "@order(m, n)", "sm_80", "@order(m, n): nothing: the loops are in that order"),
        (MAP, "@tile(8, 64) @group(4)", "sm_80", "@group(4): the grid goes down a band of 'm'"),
        (FLAT, "@serial", "sm_80", "@serial: the loop stays in order"),
        (FLAT, "@independent", "sm_80", "@independent: its iterations are taken not to conflict"),
    ],
)
def test_an_annotation_has_its_outcome(program, annotations, arch, line):
    text = explain(program % annotations, "--brief", "--arch", arch)
    assert line in text, text


def test_an_imported_function_is_named_with_its_file_and_explained_once():
    part = scratch_file(
        "part.tile", "fn total(row: f32[N]) -> f32 {\n  return sum(row[i] for i in N @tile(64));\n}"
    )
    text = explain(
        'import "part.tile";\nkernel k(x: f32[M, N], z: f32[M, N], out y: f32[M])'
        "const schedule = 0; { for m in M { y[m] = total(x[m]) + total(z[m]); } }",
        "--brief",
    )
    assert text.count(f"line 2 of {part}: @tile(64): 'i' goes in blocks of 64") == 1, text
    assert f"axis i, line 2 of {part}:" in text and f"reads z, line 2 of {part}:" in text, text


def test_a_serial_stage_has_its_accesses_and_a_line_is_said_once():
    text = explain(
        "kernel k(x: i64[N], inout y: i32[B]) {"
        "  for i in N @serial { atomic_add(y[x[i]], 1); atomic_max(y[x[i] + 1], 2); } }",
        "--brief",
    )
    assert "reads x, line 1: 8 bytes" in text and "atomics on y, line 1: 4 bytes" in text, text
    assert text.count("guarded") == 1, text


def test_a_cpu_shares_a_grid_among_its_threads():
    text = explain(FLAT % "", "--arch", "cpu")
    assert "stage k_0_0: the threads share N (i), in runs of 4096" in text, text


def test_conditions_are_whole_and_in_the_notation_of_the_source():
    text = tilec(KERNELS / "matmul.tile", "--explain", "--brief", "--arch", "sm_90a", "-DT=bf16")
    assert "a is aligned to 16" in text and "K % 8 == 0" in text and "..." not in text


@pytest.mark.skipif(not PTXAS, reason="needs ptxas")
def test_registers_are_those_of_the_cubin(tmp_path):
    cubin = tmp_path / "axpy.cubin"
    text = tilec(KERNELS / "axpy.tile", "--explain", "--arch", "sm_80", "-o", cubin)
    told = dict(re.findall(r"stage (\w+),(?:.*\n)+?.* (\d+) registers a thread", text))
    sections = run("llvm-readelf-22", "--section-headers", "--wide", cubin).stdout
    # The top byte of a text section's `info` counts its registers.
    found = re.findall(r"\] \.text\.(\w+) .* (\d+) +\d+\n", sections)
    assert told and told == {name: str(int(info) >> 24) for name, info in found}


def test_registers_are_those_of_the_code_objects_metadata(tmp_path):
    module = tmp_path / "transpose.hsaco"
    text = tilec(KERNELS / "transpose.tile", "--explain", "-o", module)
    told = dict(re.findall(r"stage (\w+),(?:.*\n)+?.* (\d+) registers a thread", text))
    notes = run("llvm-readelf-22", "--notes", module).stdout
    assert told and told == dict(re.findall(r"(?s)symbol: +(\w+)\.kd.*?vgpr_count: +(\d+)", notes))
    assert "limited by shared memory" in text


@pytest.mark.skipif(not PTXAS, reason="needs ptxas")
def test_every_limit_on_occupancy_is_named():
    program = """kernel k(a: f16[256, 256], b: f16[256, 256], out c: f16[256, 256]) {
      for m in 256, n in 256 @tile(128, 256) {
        c[m, n] = sum(a[m, k] * b[k, n] for k in 256 @tile(64));
      }
    }"""
    text = explain(program, "--arch", "sm_90a")
    assert "limited by registers and shared memory" in text and "a worker has 232" in text, text


@pytest.mark.parametrize("arch", ["sm_80", "gfx942"])
def test_a_private_array_shows_as_slow_memory(arch):
    if arch == "sm_80" and not PTXAS:
        pytest.skip("needs ptxas")
    program = """kernel k(at: i32[M, N], out y: f32[M]) const schedule = 0; {
      for m in M {
        var bins[b in 256 @serial]: f32 = 0;
        for n in N @serial { bins[at[m, n] & 255] = f32(n); }
        y[m] = bins[at[m, 0] & 255];
      }
    }"""
    sizes = re.findall(r"and (\d+) bytes of slow memory", explain(program, "--arch", arch))
    assert sizes and min(map(int, sizes)) >= 1024


def without_toolkit(folder, *arguments):
    environment = os.environ | {"PATH": str(folder), "CUDA_HOME": str(folder)}
    return subprocess.run([TILEC, *arguments], env=environment, capture_output=True, text=True)


def test_without_ptxas_it_says_what_is_missing_and_gives_the_rest(tmp_path):
    result = without_toolkit(tmp_path, KERNELS / "axpy.tile", "--explain")
    assert result.returncode == 0 and "need NVIDIA's ptxas" in result.stderr
    assert "@tile" in result.stdout and "occupancy" not in result.stdout


def test_a_failing_ptxas_is_quoted(tmp_path):
    (tmp_path / "ptxas").write_text("#!/bin/sh\necho 'Unsupported .version' >&2\nexit 1\n")
    (tmp_path / "ptxas").chmod(0o755)
    result = without_toolkit(tmp_path, KERNELS / "axpy.tile", "--explain")
    assert result.returncode == 1 and "Unsupported .version" in result.stderr
    assert "@tile" in result.stdout


def test_brief_needs_explain():
    result = run(TILEC, KERNELS / "axpy.tile", "--brief")
    assert result.returncode == 2 and "needs '--explain'" in result.stderr
