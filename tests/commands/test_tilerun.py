"""tilerun's commands, files and errors."""

import csv
import json
import os
import re
import subprocess
from pathlib import Path

import numpy as np
import pytest

from tests.support.build import BUILD, PTXAS, TILERUN, compiled

SOURCE = Path(__file__).with_name("runtime_kernels.tile")
REFERENCES = "ref:f64,ref:high,ref:low"
STAND_IN = {"LD_LIBRARY_PATH": str(BUILD / "tests" / "driver")}


@pytest.fixture(autouse=True)
def in_an_empty_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def tilerun(*arguments, status=0, **environment):
    done = subprocess.run(
        [TILERUN, *arguments], capture_output=True, text=True, env={**os.environ, **environment}
    )
    assert done.returncode == status, done.stderr
    return done.stdout + done.stderr


def launch(words, status=0, **environment):
    """`words` is the command, the kernel, then the rest."""
    command, kernel, *rest = words.split()
    module = compiled(SOURCE, "--arch", f"cpu,{REFERENCES}")
    arguments = [command, module, "--device", "cpu", "--kernel", kernel, *rest]
    return tilerun(*arguments, status=status, **environment)


def test_small_results_are_printed_and_large_ones_summarised():
    assert launch("run scale x=[[1,2],[-0.5,nan]]") == "y: f32[2, 2] = [[2, 4], [-1, nan]]\n"
    assert launch("run pairs x=[1,2,3] R=100") == (
        "total: i64 = 3\nramp: i64[100, 1] = 0, 1, 2, 3, 4, 5, ... (min 0, max 99, mean 49.5)\n"
    )


def test_zeros_are_made_unless_a_file_has_that_name():
    assert launch("run same x=zeros N=2 T=i32") == "y: i32[2] = [0, 0]\n"
    with open("zeros", "wb") as file:
        np.save(file, np.int32([4, 5]))
    assert launch("run same x=zeros") == "y: i32[2] = [4, 5]\n"


def test_random_inputs_are_the_same_on_any_number_of_threads():
    launch("run same T=f32 N=3000000 --save y=long.npy")
    launch("run same T=f32 N=2000000 --save y=short.npy")  # too few to share out
    assert np.array_equal(np.load("long.npy")[:2000000], np.load("short.npy"))


def test_scalars_are_parsed_and_printed():
    words = "run echo flag=false a=-1 b=0xff c=1_000 d=18446744073709551615 e=1e-5 f=-0 calls=4"
    assert launch(words) == "got false -1 255 1000 18446744073709551615 1e-05 -0\ncalls: i32 = 5\n"


@pytest.mark.parametrize("version", [(1, 0), (2, 0), (3, 0)])
@pytest.mark.parametrize("dtype", ["?", "i1", ">i2", "<u2", ">u4", "<i8", ">f2", "<f4", ">f8"])
def test_npy_files_of_each_version_type_and_byte_order_load(version, dtype):
    x = np.array([0, 1, 2, 100]).astype(dtype)
    with open("x.npy", "wb") as file:
        np.lib.format.write_array(file, x, version)
    launch("run same x=x.npy --save y=y.npy --expect y=x.npy")
    y = np.load("y.npy")
    assert y.dtype == x.dtype.newbyteorder("=") and (x == y).all()


def test_column_major_and_0_d_files_load():
    x = np.asfortranarray(np.arange(6).reshape(2, 3))
    np.save("floats.npy", x.astype("f4"))
    np.save("integers.npy", x.astype("i4"))
    np.save("calls.npy", np.int32(9))
    launch("run scale x=floats.npy --expect y=[[0,2,4],[6,8,10]]")
    launch("run accumulate x=integers.npy y=integers.npy --save y=y.npy")
    launch("run echo flag=1 a=0 b=0 c=0 d=0 calls=calls.npy --save calls=calls.npy")
    assert (np.load("y.npy") == 2 * x).all() and np.load("calls.npy").tolist() == 10


def test_bf16_is_rounded_from_and_saved_as_float32():
    np.save("x.npy", np.float32([[1.00390625, 1.01171875]]))
    launch("run scale T=bf16 x=x.npy factor=1 --save y=y.npy")
    assert np.load("y.npy").dtype == np.float32 and np.load("y.npy").tolist() == [[1, 1.015625]]


def test_random_inputs_follow_the_seed_and_the_bounds():
    words = "run gather V=3 N=200 ids=randint:1:V"
    assert launch(f"{words} --save ids=ids.npy") == launch(words) != launch(f"{words} --seed 1")
    assert set(np.load("ids.npy")) == {1, 2}


def test_an_optional_tensor_is_left_out_unless_it_is_named():
    launch("run accumulate x=[[1]] y=[[2]] --expect y=[[3]]")
    launch("run accumulate x=[[1]] y=[[2]] bias=[4] --expect y=[[7]]")


@pytest.mark.parametrize(
    ("words", "status", "message"),
    [
        ("gather table=[1] ids=[1]", 1, "runtime_kernels.tile:30: fault in kernel 'gather'"),
        ("same x=[1,0] --expect y=[1,1]", 1, "y[1] is false, expected true; 1 of 2 elements"),
        ("same x=[1,0] --expect y=[1]", 1, "'y' has shape [2], expected [1]"),
        ("same x=[0] T=f32 --expect y=[-0.0]", 1, "is 0, expected -0"),
        ("same x=[300] T=u8", 1, "type u8, which cannot hold 300"),
        ("same x=[1] --save x=missing/x.npy", 1, "cannot write 'missing/x.npy'"),
        ("same x=[1] --save x=/dev/full", 1, "No space left"),
        ("same x=missing.npy", 1, "cannot open 'missing.npy'"),
        ("same x=y.npy", 1, "y.npy: this is not a .npy file"),
        ("same x=short.npy", 1, "short.npy: the file is truncated"),
        ("same x=complex.npy", 1, "its type is '<c16', which no tensor has"),
        ("same x=whole.npy T=i32", 1, "kernel 'same'"),
        ("scale x=whole.npy", 1, "has rank 1, but must have rank 2"),
        ("scale M=2", 1, "size N does not follow from the shapes"),
        ("scale M=1000000 N=100000000", 1, "out of memory"),
        ("scale M=1 N=1 --config 2", 1, "is not allowed"),
        ("gather V=0 N=1 ids=randint:0:V", 1, "an empty range"),
        ("gather V=1 N=1 ids=randint:0", 2, "is not randint:LOW:HIGH"),
        ("scale x=[[1],[2,3]]", 2, "differ in length"),
        ("same x=[1,,2]", 2, "a number is expected"),
        ("same N=ten", 2, "N=ten is not a number"),
        ("same N=1 T=float", 2, "T=float is not a type"),
        ("same N=1 N=2", 2, "'N' is given twice"),
        ("same N=1 Q=2", 2, "no parameter, size or type 'Q'"),
        ("same N", 2, "'N' is not NAME=VALUE"),
        ("same N=1 --save q=q.npy", 2, "no tensor 'q'"),
        ("same N=1 --csv", 2, "'run' does not take --csv"),
        ("same N=1 --fast", 2, "unknown option '--fast'"),
        ("same N=1 -DV=1", 2, "need a .tile source"),
        ("same N=1 --device tpu", 2, "unknown device 'tpu'"),
        ("same N=1 --device ref", 1, "compile it with --arch ref"),
    ],
)
def test_a_failure_is_named_and_leaves_outputs_alone(words, status, message):
    np.save("whole.npy", np.zeros(9))
    np.save("complex.npy", np.zeros(1, complex))
    Path("short.npy").write_bytes(Path("whole.npy").read_bytes()[:-1])
    Path("y.npy").write_text("as it was")
    kernel, rest = words.split(" ", 1)
    assert message in launch(f"run {kernel} --save y=y.npy {rest}", status)
    assert Path("y.npy").read_text() == "as it was" and len(os.listdir()) == 4


@pytest.mark.parametrize(("arch", "suffix"), [("cpu", ".so"), ("sm_80", ".ptx")])
def test_a_truncated_module_is_refused(arch, suffix):
    whole = compiled(SOURCE, "--arch", arch, suffix=suffix).read_bytes()
    for length in (40, len(whole) // 2, len(whole) - 20):
        Path("cut").write_bytes(whole[:length])
        message = tilerun("run", "cut", "--device", "cpu", status=1)
        assert "truncated" in message or "that tilec wrote" in message


def test_a_newer_module_is_refused():
    whole = compiled(SOURCE, "--arch", "cpu", suffix=".so").read_bytes()
    Path("newer.so").write_bytes(re.sub(rb"tilec-manifest \d", b"tilec-manifest 9", whole))
    assert "a newer tilec wrote this" in tilerun("run", "newer.so", "--device", "cpu", status=1)


def test_a_foreign_file_is_refused():
    for path in (BUILD / "lib" / "libtilert.a", BUILD / "tests/driver/libcuda.so.1", os.devnull):
        assert "that tilec wrote" in tilerun("run", path, status=1)


def test_a_source_is_compiled_with_the_given_definitions(tmp_path):
    Path("a b.tile").write_text("const V = 1; kernel k(out y: i32) { y = V; }")
    tilerun("run", "a b.tile", "-DV=5", "--device=ref", "--expect", "y=5", TMPDIR=str(tmp_path))
    Path("a b.tile").write_text("kernel k(")
    assert "a b.tile:1:" in tilerun("run", "a b.tile", status=1, TMPDIR=str(tmp_path))
    assert os.listdir() == ["a b.tile"]


def test_run_tunes_only_when_asked():
    assert "tilert: tune" not in launch("run scale M=9 N=99", TILERT_LOG="tune")
    log = launch("run scale M=9 N=99 --tune", TILERT_LOG="tune")
    assert log.count("tilert: tune scale: lost") == 2 and log.count("scale: chose") == 1


def test_check_tries_every_combination_and_skips_illegal_ones():
    assert "20 passed, 0 failed" in launch("check scale T=f32,bf16 M=3 N=0,17 --offset 0,1")
    assert "1 passed, 0 failed, 1 skipped" in launch("check pairs P=1,1000 R=1 --no-canaries")
    assert "nothing was checked" in launch("check pairs P=1000 R=1", 1)
    assert "the reference faults" in launch("check gather table=[1] ids=[1]", 1)


@pytest.mark.parametrize("count", [2, 48, 1000])
def test_check_catches_one_element_dropped_from_a_sum(count):
    text = "kernel k(x: f32[N], out y: f32) { y = sum(x[i] for i in %s); }"
    Path("right.tile").write_text(text % "N")
    Path("reordered.tile").write_text(text % "reverse(N)")
    Path("wrong.tile").write_text(text % "N - 1")
    arguments = ["--reference", "right.tile", "--device", "cpu", f"N={count}"]
    tilerun("check", "reordered.tile", *arguments)
    assert "1 of 1 elements differ" in tilerun("check", "wrong.tile", *arguments, status=1)


@pytest.mark.parametrize(
    ("edit", "message"),
    [
        ((b"extent 1 N+1", b"extent 3 N+1"), "a stray write changed byte 1 after 'y'"),
        ((b"y i32 0 out", b"y i32 0 in "), "the read-only tensor 'y' was changed"),
    ],
)
def test_check_catches_writes_that_the_signature_does_not_allow(edit, message):
    """The manifest is edited to promise less than the code does."""
    Path("k.tile").write_text("kernel k(out y: i32[N+1]) { for i in N + 1 { y[i] = 1; } }")
    whole = compiled(Path("k.tile"), "--arch", f"cpu,{REFERENCES}").read_bytes()
    Path("k.so").write_bytes(whole)
    assert "1 passed" in tilerun("check", "k.so", "N=3", "--device", "cpu")
    before, after = edit[::-1] if edit[0] not in whole else edit
    Path("k.so").write_bytes(whole.replace(before, after))
    assert message in tilerun("check", "k.so", "N=3", "--device", "cpu", status=1)


def test_check_notes_a_program_whose_results_depend_on_its_configuration():
    Path("k.tile").write_text("kernel k(out y: i32) tune B = {1, 12}; { y = B; }")
    report = tilerun("check", "k.tile", "--device", "cpu")
    assert "2 passed" in report and "with B=12, y is 12, expected 1" in report


def test_bench_prints_rows_that_concatenate():
    np.save('a,"b.npy', np.zeros((2, 3), np.float32))
    rows = list(csv.reader(launch('bench scale x=a,"b.npy factor=1,2 --all --csv').splitlines()))
    assert [row[2] for row in rows] == [f'x=a,"b.npy factor={n}' for n in (1, 1, 2, 2)]
    assert all(len(row) == 6 and float(row[4]) > 0 for row in rows)
    result = json.loads(launch('bench scale x=a,"b.npy --json'))
    assert result["arguments"] == 'x=a,"b.npy' and "BLOCK=" in result["configuration"]


def test_devices_lists_each_gpu_and_the_cpu():
    names = [line.split()[0] for line in tilerun("devices", **STAND_IN).splitlines()]
    assert names == ["cuda:0", "cuda:1", "hip:0", "hip:1", "cpu", "ref", "sim:ARCH"]


def test_auto_takes_a_gpu_if_the_module_has_code_for_it():
    """The stand-in driver runs no code, so check must fail there."""
    ptx = compiled(SOURCE, "--arch", "sm_80", suffix=".ptx")
    host = compiled(SOURCE, "--arch", f"cpu,{REFERENCES}")
    arguments = ["--kernel", "scale", "M=2", "N=99"]
    log = tilerun("run", ptx, *arguments, "--tune", TILERT_LOG="tune", **STAND_IN)
    assert "on cuda:0" in log and "chose" in log and "stand-in driver" not in log
    assert "on cpu" in tilerun("run", host, *arguments, **STAND_IN)
    assert "3 failed" in tilerun(
        "check", ptx, "--reference", host, *arguments, status=1, **STAND_IN
    )


def test_help_and_version():
    assert "usage: tilerun run" in tilerun("--help") and tilerun("--version").startswith("tilerun ")
    assert "a command is missing" in tilerun(status=2)
    assert "a file is missing" in tilerun("run", status=2)


@pytest.mark.skipif(not PTXAS, reason="needs ptxas")
@pytest.mark.parametrize(
    ("arch", "words"),
    [
        ("sm_80", "its own generation only"),
        ("sm_90", "cuModuleLoadDataEx"),  # it reaches the stand-in, an sm_90 that reads only PTX
        ("sm_100", "needs a newer GPU"),
    ],
)
def test_a_cubin_is_for_the_gpu_that_ptxas_was_given(arch, words):
    ptx = compiled(SOURCE, "--arch", "sm_80", suffix=".ptx")
    subprocess.run([PTXAS, f"-arch={arch}", ptx, "-o", "own.cubin"], check=True)
    arguments = ["own.cubin", "--device", "cuda:0", "--kernel", "scale", "M=2", "N=9"]
    assert words in tilerun("run", *arguments, status=1, **STAND_IN)
