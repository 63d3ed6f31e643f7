"""Sorting by `spawn`: examples/applications/sort."""

import json

import numpy as np
import pytest

import tilert
from tests.support.build import BUILD, EXAMPLE_SOURCES, ROOT, TILERUN, compiled, run

SOURCE = ROOT / "examples/applications/sort/sort.tile"


@pytest.mark.parametrize("arguments", [(), ("1",), ("300000", "3")])
def test_the_program_agrees_with_qsort(arguments):
    assert "and agrees" in run(BUILD / "examples/sort", *arguments).stdout


@pytest.mark.parametrize(("words", "status"), [("--help", 0), ("0", 2), ("9 9 9", 2)])
def test_a_command_line_that_is_not_counts_is_answered(words, status):
    done = run(BUILD / "examples/sort", *words.split())
    assert done.returncode == status and "COUNT" in done.stdout + done.stderr


@pytest.mark.parametrize("device", ["cpu", "sim:sm_80"])
@pytest.mark.parametrize("order", ["random", "sorted", "reversed", "equal"])
def test_the_kernel_agrees_with_numpy(device, order):
    numbers = np.random.default_rng(1).integers(-(2**31), 2**31, 12000, dtype=np.int32)
    expected = np.sort(numbers) if order != "equal" else np.full_like(numbers, 7)
    data = {"random": numbers, "reversed": expected[::-1]}.get(order, expected).copy()
    module = tilert.load(compiled(SOURCE, "--arch", device, suffix=".so"), device=device)
    module.sort(data, np.empty_like(data), 0, data.size)
    assert np.array_equal(data, expected)


@pytest.mark.parametrize("teeth", [2, 4, 100])
def test_a_sawtooth_takes_few_generations(tmp_path, monkeypatch, teeth):
    count, files = 20000, (tmp_path / "data.npy", tmp_path / "sorted.npy")
    np.save(files[0], numbers := np.arange(count, dtype=np.int32) % (count // teeth))
    np.save(files[1], np.sort(numbers))
    monkeypatch.setenv("TILERT_TRACE", str(tmp_path / "trace.json"))
    module = compiled(SOURCE, "--arch", "cpu", suffix=".so")
    given = (f"data={files[0]}", "lo=0", f"hi={count}", "--expect", f"data={files[1]}")
    assert run(TILERUN, "run", module, "--device", "cpu", *given).returncode == 0
    events = json.loads((tmp_path / "trace.json").read_text())
    assert sum(event["cat"] == "stage" for event in events) < 400


def test_a_generation_of_children_is_one_launch(tmp_path, monkeypatch):
    monkeypatch.setenv("TILERT_TRACE", str(tmp_path / "trace.json"))
    numbers = ("N=100000", "lo=0", "hi=100000", "data=randint:0:1000000")
    assert run(TILERUN, "run", EXAMPLE_SOURCES["quicksort"], *numbers).returncode == 0
    events = json.loads((tmp_path / "trace.json").read_text())
    stages = [event["args"] for event in events if event["cat"] == "stage"]
    copied = [event for event in events if event["name"] == "copy"]
    assert len(stages) < 100 and len(copied) < 300  # for some 200,000 children
    assert max(stage["blocks"] * stage["threads"] for stage in stages) > 10000


def test_only_the_runtime_launches_children_together():
    sizes = ("N=4", "lo=0", "hi=4", "$count=40", "$first=99999999999", "$batch=40")
    result = run(
        TILERUN, "run", EXAMPLE_SOURCES["quicksort"], "--kernel=quicksort$children", *sizes
    )
    assert result.returncode == 1 and "only spawn runs a brood" in result.stderr
