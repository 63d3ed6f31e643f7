"""TILERT_TRACE, on the CPU, on the stand-in driver, and on a GPU if there is one."""

import json
import os
import resource
import shutil
import signal
import subprocess
from collections import Counter
from decimal import Decimal
from itertools import pairwise
from pathlib import Path

import pytest

from tests.debugging.programs import TRACED_HEADER, link
from tests.support.build import BUILD, USES_PREBUILT, compiled
from tests.support.devices import GPU, devices

STAND_IN = "stand-in"
DEVICES = ["cpu"] + [STAND_IN] * (not USES_PREBUILT) + [GPU] * (GPU in devices())


class Trace:
    def __init__(self, path):
        self.events = json.loads(Path(path).read_text(), parse_float=Decimal)
        names = [event for event in self.events if event["name"] == "thread_name"]
        self.rows = {(event["pid"], event["tid"]): event["args"]["name"] for event in names}
        self.slices = [event for event in self.events if event["ph"] == "X"]
        self.check_nesting()

    def check_nesting(self):
        """Perfetto drops a slice that partly overlaps another of its row."""
        open_ends = {}
        for event in sorted(self.slices, key=lambda event: (event["ts"], -event["dur"])):
            ends = open_ends.setdefault((event["pid"], event["tid"]), [])
            while ends and ends[-1] <= event["ts"]:
                ends.pop()
            assert event["dur"] >= 0 and (not ends or event["ts"] + event["dur"] <= ends[-1])
            ends.append(event["ts"] + event["dur"])

    def of(self, category, on_stream=True):
        return [
            event
            for event in self.slices
            if event["cat"] == category and ((event["pid"], event["tid"]) in self.rows) == on_stream
        ]


@pytest.fixture(scope="module")
def program(tmp_path_factory):
    folder, (source, options, suffix) = tmp_path_factory.mktemp("traced"), TRACED_HEADER
    shutil.copy(compiled(source, *options, suffix=suffix), folder / "axpy.h")
    return link("traced_main", folder)


def command(program, path, device, scenario):
    environment = os.environ | {"TILERT_TRACE": str(path)}
    if device == STAND_IN:
        environment["LD_LIBRARY_PATH"] = str(BUILD / "tests" / "driver")
    arguments = [program, "cuda:0" if device == STAND_IN else device, scenario]
    return {"args": arguments, "env": environment, "text": True}


@pytest.fixture
def traced(program, tmp_path):
    def run(device, scenario):
        path = tmp_path / "trace.json"
        done = subprocess.run(**command(program, path, device, scenario), capture_output=True)
        assert (done.returncode, done.stderr) == (0, "")
        return Trace(path)

    return run


@pytest.mark.parametrize("device", DEVICES)
def test_copies_and_stages_follow_each_other_on_their_stream(traced, device):
    trace = traced(device, "close")
    (zero, copy), (stage,) = trace.of("memory"), trace.of("stage")
    assert (zero["name"], copy["name"], copy["args"]) == ("zero", "copy", {"bytes": 4 << 16})
    assert stage["name"].startswith("axpy_")
    assert stage["args"]["configuration"] == "BLOCK=512 warps=4"
    assert stage["args"]["blocks"] > 0
    for earlier, later in pairwise([zero, copy, stage]):
        assert earlier["ts"] + earlier["dur"] <= later["ts"]
    assert list(trace.rows.values()) == ["cpu stream 1" if device == "cpu" else "cuda:0 stream 1"]
    (launch,) = trace.of("launch", on_stream=False)
    assert (launch["name"], launch["args"]) == ("axpy", {"N": 1 << 16})
    if device != STAND_IN:  # whose clock is its own
        assert launch["ts"] <= stage["ts"] < launch["ts"] + 1_000_000


@pytest.mark.parametrize("device", DEVICES[1:])
def test_an_arrow_leads_from_each_call_to_its_work_on_a_gpu(traced, device):
    trace = traced(device, "crash")
    calls, stages = trace.of("stage", on_stream=False), trace.of("stage")
    assert len({call["bind_id"] for call in calls if call["flow_out"]}) == 10
    assert [call["bind_id"] for call in calls] == [s["bind_id"] for s in stages if s["flow_in"]]
    assert all(stage["dur"] > 0 for stage in stages)
    assert len(trace.of("wait", on_stream=False)) == len(trace.of("load", on_stream=False)) == 1


@pytest.mark.parametrize("device", DEVICES)
def test_each_stream_has_a_row_whichever_threads_use_it(traced, device):
    trace = traced(device, "threads")
    assert sorted(Counter(stage["tid"] for stage in trace.of("stage")).values()) == [10, 10, 10, 30]
    launches = Counter(launch["tid"] for launch in trace.of("launch", on_stream=False))
    assert list(launches.values()) == [10] * 6


@pytest.mark.parametrize("device", DEVICES)
def test_a_capture_shows_nothing_until_its_graph_is_launched(traced, device):
    trace = traced(device, "graph")
    found = len(trace.of("graph")), len(trace.of("stage"))
    assert found == ((0, 6) if device == "cpu" else (2, 0))


@pytest.mark.parametrize("device", DEVICES)
def test_tuning_is_one_slice_and_its_verdicts_are_noted(traced, device):
    trace = traced(device, "tune")
    (trials,) = trace.of("tuning")
    assert trials["args"] == {"kernel": "axpy"} and len(trace.of("stage")) == 10
    (chosen,) = [note["name"] for note in trace.of("tuner", False) if ": chose " in note["name"]]
    assert chosen.endswith(trace.of("stage")[0]["args"]["configuration"])


@pytest.mark.parametrize("device", DEVICES)
def test_work_that_nobody_waits_for_is_written_at_exit(traced, device):
    assert len(traced(device, "unawaited").of("stage")) == 5000


def test_what_was_waited_for_survives_a_crash(traced):
    assert len(traced("cpu", "crash").of("stage")) == 10


def test_a_refused_launch_shows_why(traced):
    (launch,) = traced("cpu", "refused").of("launch", on_stream=False)
    assert "overlap" in launch["args"]["error"]


def test_a_child_of_fork_writes_its_own_events_and_not_its_parents(traced):
    stages = traced("cpu", "fork").of("stage")
    assert list(Counter(stage["pid"] for stage in stages).values()) == [3, 3]


def test_processes_share_the_file_only_while_they_run_at_once(program, traced, tmp_path):
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE}
    path = tmp_path / "trace.json"
    with subprocess.Popen(**command(program, path, "cpu", "linger"), **pipes) as first:
        assert first.stdout.readline() == "ready\n"
        traced("cpu", "close")
    assert len({event["pid"] for event in Trace(path).of("memory")}) == 2
    assert len({event["pid"] for event in traced("cpu", "close").events}) == 1


def test_a_file_that_cannot_be_made_is_an_error(program, tmp_path):
    path = tmp_path / "missing" / "trace.json"
    done = subprocess.run(**command(program, path, "cpu", "close"), capture_output=True)
    assert done.returncode == 1
    assert f"cannot write TILERT_TRACE '{path}': No such file" in done.stdout + done.stderr


def test_a_full_disk_leaves_a_whole_file_and_the_application_goes_on(program, tmp_path):
    def limit():
        signal.signal(signal.SIGXFSZ, signal.SIG_IGN)
        resource.setrlimit(resource.RLIMIT_FSIZE, (100_000, 100_000))

    path = tmp_path / "trace.json"
    arguments = command(program, path, "cpu", "unawaited")
    done = subprocess.run(**arguments, capture_output=True, preexec_fn=limit)
    assert done.returncode == 0 and done.stderr.count("events are missing") == 1
    assert 0 < len(Trace(path).of("stage")) < 5000
