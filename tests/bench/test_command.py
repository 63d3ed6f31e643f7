"""The benchmark's commands, with a stand-in for the part that needs a GPU."""

import os
import signal
import sys
import time
from pathlib import Path
from types import SimpleNamespace
from xml.etree import ElementTree

import pytest

import tests.bench
from tests.bench import compile_times, modules, report, run, workers
from tests.bench.table import UNDER_WAY
from tests.support import build
from tests.support.build import EXAMPLE_SOURCES

SAVED = Path(__file__).with_name("results_1.json")


def fill_row(row, workload, ours, peers, configurations):
    """Each kind of workload but `transpose` fails in a way of its own."""
    if workload.kind == "axpy":
        raise MemoryError("no room")
    row.floor, row.bytes = 1.0, workload.sizes[0]
    for name, module in ours.items():
        assert "tilec manifest" in module.read_text()
        row.ours[name] = UNDER_WAY
        yield row
        if (workload.kind, name) == ("sum", "bare"):
            os.kill(os.getpid(), signal.SIGKILL)
        row.ours[name] = 4.0 if workload.cliff else 2.0
    row.peers = dict.fromkeys(peers, 3.0)
    row.configurations = {"#0 SIDE=32": 5.0} if configurations else {}
    yield row


@pytest.fixture
def command(monkeypatch, capsys):
    measure = SimpleNamespace(fill_row=fill_row, machine=lambda: "H0", gpu_is_sound=lambda: True)
    monkeypatch.setitem(sys.modules, "tests.bench.measure", measure)
    monkeypatch.setattr(tests.bench, "measure", measure, raising=False)
    monkeypatch.setattr(run, "cuda_library", lambda name, arch: Path(name))

    def call(main, *arguments):
        monkeypatch.setattr(sys, "argv", ["bench", *map(str, arguments)])
        return main(), *capsys.readouterr()

    return call


def test_modules_peers_configurations_and_cliffs_are_printed_and_saved(command, tmp_path):
    options = ["--ptx", "--peers=triton", "--configurations", "--cliffs", "--json", tmp_path / "j"]
    trial = f"--module=trial={EXAMPLE_SOURCES['transpose']}"
    status, printed, progress = command(run.main, "trans", trial, *options)
    assert status == 0
    assert "| Workload | tilec | trial | triton | floor |" in printed
    assert "| transpose f32 8192x8192 | 2.0 | 2.0 | 3.0 | 1.0 | 1.500 | 50.0% | 50.0% |" in printed
    assert "| #0 SIDE=32 | 5.0 |" in printed
    assert "| transpose f32 8192x8192 | 2.00x | 2.00x | 2.00x | 2.00x |" in printed
    assert "transpose f32 8192x8192, all offset: 2.00x" in progress
    status, again, _ = command(report.main, tmp_path / "j")
    assert status == 0 and again.startswith("Microseconds on an H0") and printed.endswith(again)


def test_a_failure_costs_only_its_own_row(command):
    status, printed, _ = command(run.main, "axpy", "sum", "transpose", "--bare", "--ptx")
    assert status == 1
    assert "| axpy f32 2^26 | failed: MemoryError: no room |" in printed
    assert "| sum f32 2^28 | 2.0 | the process died | 1.0 |" in printed
    assert "| transpose f32 8192x8192 | 2.0 | 2.0 | 1.0 |" in printed


def test_prepared_modules_serve_a_machine_with_no_tilec(command, monkeypatch, tmp_path):
    for module in (run, build):
        monkeypatch.setattr(module, "PREBUILT", tmp_path / "prebuilt")
    assert command(run.main, "transpose", "--bare", "--ptx", "--prepare")[:2] == (0, "")
    monkeypatch.setattr(modules, "has_tilec", lambda: False)
    assert command(run.main, "transpose", "--bare", "--ptx")[0] == 0
    with pytest.raises(build.CompileError, match="was not prepared for --arch sm_80"):
        modules.tile_module(EXAMPLE_SOURCES["transpose"], False, "sm_80", ".ptx", False)


@pytest.mark.parametrize("word", ["nothing", "--peers=numba", "--module=a=b", "--json=/no/such"])
def test_a_wrong_command_line_is_refused(command, word):
    with pytest.raises(SystemExit, match="2"):
        command(run.main, word)


def test_another_process_takes_over_after_a_hang_or_a_spoilt_context():
    spoilt = []

    def work(job):
        yield os.getpid()
        spoilt.extend([job] * (job == "spoil"))
        time.sleep(60 * (job == "hang"))

    jobs = ["fine", "spoil", "hang", "fine"]
    processes, troubles = zip(*workers.in_turn(jobs, work, lambda: not spoilt, 2), strict=True)
    assert troubles == (None, None, "stopped after 2 s", None)
    assert [processes.index(process) for process in processes] == [0, 0, 2, 3]


def test_jobs_done_at_once_are_each_done_despite_failures(tmp_path):
    workers.at_once(["a", "no/such", "b", "c"], lambda name: (tmp_path / name).mkdir(), 2, 60)
    assert sorted(path.name for path in tmp_path.iterdir()) == ["a", "b", "c"]


@pytest.mark.parametrize("name", compile_times.PINS)
def test_the_timed_compilation_is_of_one_configuration(name):
    manifest = build.tilec(EXAMPLE_SOURCES[name], *compile_times.PINS[name], "--dump", "manifest")
    assert sum(line.split()[:1] == ["config"] for line in manifest.splitlines()) == 1
    assert min(compile_times.run_tilec(name, "sm_90", ".ptx", *compile_times.PINS[name])) > 0


def test_saved_results_of_version_1_are_read(command, tmp_path):
    status, printed, _ = command(report.main, SAVED)
    assert status == 0 and "| first f32 8 | 10.0 | 20.0 | 16.0 |  | 8.0 | 1.600 |" in printed
    (later := tmp_path / "later.json").write_text('{"version": 2}')
    status, _, errors = command(report.main, later)
    assert status == 1 and "not a benchmark's results of version 1" in errors


def test_the_chart_has_a_bar_for_each_share_of_the_floor(command, tmp_path):
    shares = report.shares_of_the_floor(report.Report.load(SAVED).rows)
    assert shares == {"tilec": [80, 0], "bare": [40, 0], "best peer": [50, 25]}
    pytest.importorskip("matplotlib")
    assert command(report.main, SAVED, "--chart", tmp_path / "chart.svg")[0] == 0
    texts = set(ElementTree.parse(tmp_path / "chart.svg").getroot().itertext())
    assert {"first f32 8", "second f32 8", "best peer", "tilec, with no annotations"} <= texts
