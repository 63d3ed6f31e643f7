"""`tilerun tune`, the tuning file and `tilec --tuned`, with real kernels on the CPU."""

import fcntl
import math
import os
import pty
import random
import re
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest

import tilert
from tests.support.build import TILEC, TILERUN, compiled, run, scratch_file

ROWS = """
kernel rows(x: f32[M, N], out y: f32[M])
  tune (BM, PARTS) = {(1, 1), (8, 1), (64, 1), (1, 32)};
  pick BN = {64, 1024} fits N;
  where PARTS == 1 || N > 64;
{
  for m in M @tile(BM) {
    y[m] = sum(x[m, n] for n in N @split(PARTS) @tile(BN));
  }
}
"""
STEP = """
kernel step(inout y: i32[N])
  tune B = {8, 16};
{
  for i in N @tile(B) {
    y[i] += 1;
  }
}
"""
CPU = ["--device", "cpu", "--warmup", "0", "--budget", "0"]


@pytest.fixture(autouse=True)
def in_a_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("TMPDIR", str(tmp_path))
    Path("rows.tile").write_text(ROWS)
    Path("step.tile").write_text(STEP)


def module(text):
    return compiled(scratch_file("tuned.tile", text), "--arch", "cpu")


def succeed(*command):
    done = run(*command)
    assert done.returncode == 0, done.stderr
    return done


def records(kind, *options):
    manifest = succeed(TILEC, "--dump", "manifest", *options).stdout
    return re.findall(rf"^ *{kind} (.*)", manifest, re.M)


def test_tune_compares_with_a_pinned_choice_and_keeps_one_rule():
    command = [TILERUN, "tune", module(STEP), *CPU, "--config", "1", "-o", "a.tune"]
    printed = succeed(*command, "N=-1,10,100", "--offset", "0,1")
    assert len(re.findall(r"^step N=\d+.* us, pinned .* config . B=", printed.stdout, re.M)) == 4
    assert "Over 4 shapes" in printed.stdout and "skipped N=-1" in printed.stderr
    assert "On its 5 shapes" in succeed(*command, "N=100,1000").stdout
    text = Path("a.tune").read_text()
    assert text.count("result step\n") == 5 and text.count("rule step\n") == 1
    assert "key 128 misaligned y.address\n" in text


def test_a_terminal_gets_a_progress_bar_and_no_file_is_left():
    reader, writer = pty.openpty()
    command = [TILERUN, "tune", module(STEP), *CPU, "N=10,100"]
    subprocess.run(command, stderr=writer, stdout=subprocess.DEVNULL, check=True)
    assert "[###############---------------] 1 of 2" in os.read(reader, 4096).decode()
    os.close(reader), os.close(writer)
    assert sorted(os.listdir()) == ["rows.tile", "step.tile", "tilerun-cpu.lock"]


def test_adding_a_configuration_to_the_source_measures_only_that_one(monkeypatch):
    monkeypatch.setenv("TILERT_CACHE", "a.tune")
    monkeypatch.setenv("TILERT_LOG", "tune")

    def log(text):
        done = succeed(TILERUN, "run", module(text), *CPU, "y=[1,2]", "--tune")
        assert done.stdout == "y: i32[2] = [2, 3]\n"
        return done.stderr

    assert "2 of 2 configurations are new" in log(STEP)
    assert "stored" in log("// moved down\n" + STEP)
    assert re.findall(r"\(1 samples\) (.*)", log(STEP.replace("{8,", "{4, 8,"))) == ["B=4"]
    assert "2 of 2 configurations are new" in log(STEP.replace("+= 1", "+= i32(N > 0)"))


@pytest.mark.parametrize("arch", ["sm_80", "cpu"])
def test_a_configurations_hash_does_not_depend_on_its_place(arch):
    step = STEP.replace("@tile(B)", "@tile(512 * B)")  # on a CPU, small tiles all give one code
    Path("few.tile").write_text(step)
    Path("more.tile").write_text(
        step.replace("{8,", "{" + "".join(f"{n}, " for n in range(21, 31)) + "8,")
    )
    hashes = records("hash", "few.tile", "--arch", arch)
    assert records("hash", "more.tile", "--arch", arch)[-2:] == hashes and len(set(hashes)) == 2


def test_a_configuration_that_disagrees_is_named():
    wrong = STEP.replace("+= 1", "+= B / 8")
    done = succeed(TILERUN, "run", module(wrong), *CPU, "y=[1,2]", "--tune")
    assert done.stdout == "y: i32[2] = [2, 3]\n"
    assert "dropped B=16: it disagrees: element 0 of 'y' is 3, and the first gave 2" in done.stderr


def test_sums_in_another_order_are_not_dropped():
    done = succeed(TILERUN, "tune", module(ROWS), *CPU, "M=1,70", "N=100,50000")
    assert "dropped" not in done.stderr


@pytest.mark.parametrize(
    ("body", "order"),
    [
        ("y[0] = max(x[i] for i in N @tile(8));", "fixed"),
        ("for i in 2 { y[i] += x[i]; }", "fixed"),
        ("for i in N @tile(8) { y[0] += x[i]; }", "sums"),
        ("y[0] = f32(sum(f64(x[i]) for i in N @tile(8)));", "f64_sums"),
        ("y[0] = sum(x[i] for i in N @tile(8));", "sums"),
        ("y[0] = sum(bf16(x[i]) for i in N @tile(8));", "narrow_sums"),
        ("for i in N @tile(8) { atomic_add(y[0], x[i]); }", "any"),
    ],
)
def test_the_manifest_says_how_results_may_differ(body, order):
    Path("k.tile").write_text(f"kernel k(x: f32[N], inout y: f32[2]) {{ {body} }}")
    assert records("kernel", "k.tile") == [f"k own 3 {order}"]


def test_a_damaged_file_is_reported_and_kept(monkeypatch):
    Path("a.tune").write_text("my notes\n")
    done = run(TILERUN, "tune", module(STEP), *CPU, "N=9", "-o", "a.tune")
    assert done.returncode == 1 and "a.tune: line 1: it is no tuning file" in done.stderr
    monkeypatch.setenv("TILERT_CACHE", "a.tune")
    done = succeed(TILERUN, "run", module(STEP), *CPU, "y=[1]", "--tune")
    assert "warning: tuning file a.tune" in done.stderr and done.stdout == "y: i32[1] = [2]\n"
    program = f"import numpy, tilert; print(tilert.load('{module(STEP)}').step(numpy.int32([1])))"
    environment = os.environ | {"PYTHONPATH": str(Path(tilert.__file__).parents[1])}
    done = subprocess.run([sys.executable, "-c", program], env=environment, capture_output=True)
    assert done.stdout == b"[2]\n" and b"RuntimeWarning: tuning file a.tune" in done.stderr
    assert Path("a.tune").read_text() == "my notes\n"


def test_one_device_times_one_thing_at_a_time():
    with open("tilerun-cpu.lock", "w") as lock:
        fcntl.flock(lock, fcntl.LOCK_EX)
        command = [TILERUN, "bench", module(STEP), *CPU, "N=9", "--csv"]
        bench = subprocess.Popen(command, stdout=subprocess.PIPE)
        with pytest.raises(subprocess.TimeoutExpired):
            bench.wait(0.5)
    assert bench.communicate()[0].startswith(b"step,")


def modelled_time(settings, m, n):
    """A GPU in outline: blocks run in waves, and each walks its tiles."""
    rows, parts, tile = (int(settings[name]) for name in ("BM", "PARTS", "BN"))
    waves = math.ceil(math.ceil(m / rows) * parts / 1024)
    walk = math.ceil(n / parts / tile) * (300 + rows * tile / 16)
    return 3000 + (parts > 1) * 1500 + max(waves * walk, m * n / 800)


def modelled_results(shapes, noise):
    succeed(TILERUN, "tune", module(ROWS), *CPU, "M=1", "N=1", "-o", "real.tune")
    device = re.search("  device .*\n", Path("real.tune").read_text())[0]
    manifest = succeed(TILEC, "rows.tile", "--arch", "cpu", "--dump", "manifest").stdout
    hashes = dict(re.findall(r"config \d+ (.*)\n *hash (.*)", manifest))
    kernel, text = tilert.load(module(ROWS)).rows, "tilert-tuning 1\n"
    for m, n in shapes:
        allowed = kernel.configurations(np.empty((m, n), np.float32))
        times = {each.text: modelled_time(each.settings, m, n) * noise() for each in allowed}
        text += f"result rows\n{device}  key {m} {n} aligned\n  shape M={m} N={n}\n"
        for settings, time in times.items():
            fate = "won" if time == min(times.values()) else "lost"
            text += f"  {fate} {round(time)} ns {hashes[settings]} {settings}\n"
        text += "end\n"
    return text


def test_the_distilled_rule_holds_on_shapes_that_it_never_saw():
    draw = random.Random(1)
    grid = [(4**i, 4**j) for i in range(11) for j in range(1, 12) if i + j <= 13]
    Path("a.tune").write_text(modelled_results(grid, lambda: draw.gauss(1, 0.01)))
    succeed(TILERUN, "tune", module(ROWS), *CPU, "M=1", "N=4", "-o", "a.tune")
    rule = Path("a.tune").read_text().partition("rule rows")[2]
    assert rule.count(" use ") <= 16 and "BN=" not in rule
    succeed(TILEC, "rows.tile", "--arch", "cpu", "--tuned", "a.tune", "-o", "baked.so")
    baked, whole = tilert.load("baked.so").rows, tilert.load(module(ROWS)).rows
    losses = []
    while len(losses) < 50:
        m, n = int(2 ** draw.uniform(0, 20)), int(2 ** draw.uniform(2, 22))
        if m * n <= 4**13:
            x = np.empty((m, n), np.float32)
            best = min(modelled_time(each.settings, m, n) for each in whole.configurations(x))
            losses.append(modelled_time(baked.best(x).settings, m, n) / best)
    assert math.prod(losses) ** (1 / 50) < 1.05


def write_rule(*lines, device="cpu Some processor", kernel="rows"):
    body = "".join(f"  {line}\n" for line in lines)
    with open("a.tune", "a") as file:
        file.write(f"tilert-tuning 1\n# edited\nrule {kernel}\n  device {device}\n{body}end\n")


def test_baking_drops_what_no_launch_needs_and_never_tunes(monkeypatch):
    write_rule("when M*N <= 4000 and misaligned <= 1 use PARTS=32", "use BM=8")
    assert [
        line.partition(" ")[2]
        for line in records("config", "rows.tile", "--arch", "cpu", "--tuned", "a.tune")
    ] == ["BM=8 PARTS=1 BN=64", "BM=8 PARTS=1 BN=1024", "BM=1 PARTS=32 BN=1024"]
    succeed(TILEC, "rows.tile", "--arch", "cpu", "--tuned", "a.tune", "-MD", "-o", "baked.so")
    assert Path("baked.d").read_text() == "baked.so: rows.tile a.tune\na.tune:\n"
    monkeypatch.setenv("TILERT_LOG", "tune")
    done = succeed(TILERUN, "bench", "baked.so", *CPU, "M=40,41", "N=64,100")
    assert re.findall(r"PARTS=(\d+)", done.stdout) == ["1", "32", "1", "1"] and not done.stderr
    assert "has a rule baked in" in run(TILERUN, "tune", "baked.so", *CPU, "M=1", "N=1").stderr


def test_baking_keeps_a_configuration_for_every_launch():
    write_rule("use PARTS=32")
    kept = records("config", "rows.tile", "--arch", "cpu", "--tuned", "a.tune")
    assert kept == ["0 BM=1 PARTS=1 BN=64", "1 BM=1 PARTS=32 BN=1024"]


def test_each_target_takes_the_rule_of_the_nearest_device():
    write_rule("use B=16", device="sm_90 A GPU", kernel="step")
    write_rule("use B=8", device="sm_80 Another", kernel="step")
    options = ["step.tile", "--tuned", "a.tune", "--arch", "sm_90,sm_80,sm_86,cpu"]
    assert records("config", *options) == ["0 B=16", "0 B=8", "0 B=8", "0 B=8", "1 B=16"]
    assert "no rule is for 'step' on cpu" in run(TILEC, *options, "-o", "a.so").stderr


@pytest.mark.parametrize(
    ("line", "status", "words"),
    [
        ("when Q <= 3 use BM=8", 1, "a.tune:5:8: error: 'rows' has no such size"),
        ("when M*M <= 3 use BM=8", 1, "only once"),
        ("when M < 3 use BM=8", 1, "expected '<='"),
        ("when M <= few use BM=8", 1, "expected a whole number"),
        ("use BM=8 or", 1, "expected NAME=VALUE"),
        ("end\nresult rows\n  won 1 ns a b\ntilert-tuning 1\nend\ntilert-tuning 2", 1, "newer"),
        ("use BM=7", 0, "warning: 'rows' has no such configuration"),
    ],
)
def test_a_wrong_rule_is_pointed_at(line, status, words):
    write_rule(line)
    done = run(TILEC, "rows.tile", "--arch", "cpu", "--tuned", "a.tune", "--dump", "manifest")
    assert done.returncode == status and words in done.stderr


def test_tilec_reads_a_file_of_version_1(root):
    source = STEP.replace("step", "bump").replace("B = {8, 16}", "C = {0, 1, 2}")
    Path("bump.tile").write_text(source.replace("(B)", "(C + 8)"))
    fixture = root / "tests/unit/runtime/version_1.tune"
    assert records("rule", "bump.tile", "--tuned", fixture) == ["bound 1 90 bound 0 0 1 0", "0"]


def test_python_sets_the_options_and_measures():
    kernel, y = tilert.load(module(STEP)).step, np.zeros(100, np.int32)
    tilert.configure_tuning("cpu", cache="a.tune", repeats=3)
    try:
        assert kernel.measure(y) > 0 and kernel.pinned(1).measure(y) > 0 and not y.any()
    finally:
        tilert.configure_tuning("cpu")
    assert "shape N=100\n" in Path("a.tune").read_text()
    with pytest.raises(tilert.RefusedError, match="above 512"):
        tilert.configure_tuning("cpu", repeats=513)
