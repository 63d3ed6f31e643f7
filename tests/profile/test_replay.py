"""Passes, what is saved between them, and the cache, on the stand-ins.

There a launch adds 1 to the first word of every tensor, inputs too, and a pass holds four metrics.
"""

import json
import re
from collections import Counter
from pathlib import Path

import numpy as np
import pytest

from tests.profile.profiling import COUNTERS, profile, report, stages_of, stand_ins
from tests.support.build import KERNELS

JACOBI = KERNELS / "jacobi.tile"
THREE_PASSES = "--metrics " + ",".join(list(COUNTERS)[:9])
SAVING = "--save x=x.npy --save y=y.npy --save z=z.npy"
BUMP = f"--kernel bump x=randint:0:1 y=randint:10:11 z=randint:20:21 {SAVING}"


def first_words() -> list[int]:
    return [int(np.load(f"{name}.npy")[0]) for name in "xyz"]


def saved(found: dict[str, int]) -> tuple[int, int]:
    return found["bytes_saved_on_device"], found["bytes_saved_on_host"]


@pytest.mark.parametrize(
    ("backup", "expected"), [("auto", (20000, 0)), ("device", (20000, 0)), ("host", (0, 20000))]
)
def test_only_what_is_written_is_put_back(backup: str, expected: tuple[int, int]) -> None:
    found = report("cuda", f"{BUMP} N=1000 --config 0 {THREE_PASSES} --backup {backup}")
    assert (found["passes"], saved(found)) == (3, expected)
    assert first_words() == [3, 11, 21]


def test_one_pass_is_one_launch_and_saves_nothing() -> None:
    found = report("cuda", f"{BUMP} N=1000 --config 0 --metrics dram__bytes_read.sum")
    assert (found["passes"], saved(found)) == (1, (0, 0))
    assert first_words() == [1, 11, 21]


@pytest.mark.parametrize(("mebibytes", "on_device"), [(48, 20), (32, 4), (27, 0)])
def test_what_does_not_fit_the_device_comes_from_the_host(mebibytes: int, on_device: int) -> None:
    arguments = f"{BUMP} N={1 << 20} --config 0 {THREE_PASSES}"
    found = report("cuda", arguments, stand_ins(memory=mebibytes << 20))
    assert saved(found) == (on_device << 20, (20 - on_device) << 20)
    assert first_words() == [3, 11, 21]


def test_a_copy_that_must_be_on_a_full_device_is_an_error() -> None:
    arguments = f"{BUMP} N={1 << 20} --config 0 {THREE_PASSES} --backup device"
    done = profile("cuda", arguments, stand_ins(memory=32 << 20), status=1)
    assert "no room for a copy of 'z'; use --backup host" in done.stderr


@pytest.mark.parametrize("options", ["", "--all", "--warm-cache", "--no-counters", "--html p.html"])
def test_results_end_as_after_one_launch(options: str) -> None:
    profile("cuda", f"{BUMP} N=1000 {options}")
    assert first_words()[1:] == [11, 21]


@pytest.mark.parametrize("device", ["cpu", "sim:sm_80"])
def test_print_shows_once_and_stays_out_of_the_json(device: str) -> None:
    arguments = "--kernel greet calls=7 --all --expect calls=8"
    assert profile(device, arguments).stdout.count("call 7\n") == 1
    done = profile(device, f"{arguments} --json")
    assert (done.stderr, json.loads(done.stdout)["kernel"]) == ("call 7\n", "greet")


@pytest.mark.parametrize(("option", "cold"), [("", 1), ("--warm-cache", 0)])
def test_the_cache_is_flushed_before_each_pass_or_kept(option: str, cold: int) -> None:
    found = report("cuda", f"{BUMP} N=1000 --config 0 {THREE_PASSES},lts__cold.sum {option}")
    assert stages_of(found)[0]["metrics"]["lts__cold.sum"] == cold
    assert found["cache"] == ("flushed" if cold else "kept")


def test_a_device_too_full_to_flush_says_so() -> None:
    arguments = f"{BUMP} N=1000 --config 0 --metrics time --json"
    done = profile("cuda", arguments, stand_ins(memory=1 << 19))
    assert "too full to flush" in done.stderr and json.loads(done.stdout)["cache"] == "kept"


@pytest.mark.parametrize("option", ["", "--warm-cache"])
def test_counts_add_up_over_a_stages_launches_and_shares_do_not(option: str) -> None:
    occupancy = "sm__warps_active.avg.pct_of_peak_sustained_active"
    metrics = f"{THREE_PASSES},sm__ctas_launched.sum,{occupancy},launch__block_size"
    stages = stages_of(report("cuda", f"H=82 W=258 steps=3 {metrics} {option}", source=JACOBI))
    assert [stage["place"] for stage in stages] == ["jacobi.tile:6", "jacobi.tile:8"]
    for stage in stages:
        values = stage["metrics"]
        assert (stage["launches"], stage["launches_counted"]) == (3, 3)
        assert values["sm__ctas_launched.sum"] == 3 * stage["blocks_per_launch"] > 0
        assert (values["dram__bytes_read.sum"], values[occupancy]) == (18e7, 80)
        assert values["launch__block_size"] == 256


def test_a_long_plan_is_counted_in_part_and_says_so() -> None:
    arguments = "H=82 W=258 steps=5 --launches 3"
    stages = stages_of(report("cuda", arguments, source=JACOBI))
    assert [stage["launches_counted"] for stage in stages] == [2, 1]
    assert [stage["memory_bytes_read"] for stage in stages] == [3e8, 3e8]
    assert "cover the first 3 of 10 launches" in profile("cuda", arguments, source=JACOBI).stdout


def test_a_launch_of_nothing_has_no_stages() -> None:
    assert "launches nothing" in profile("cuda", "--kernel bump N=0").stdout


def test_a_profile_can_be_traced() -> None:
    environment = stand_ins() | {"TILERT_TRACE": "trace.json"}
    assert report("cuda", f"{BUMP} N=1000 --config 0 {THREE_PASSES}", environment)["passes"] == 3
    rows = re.findall(r'"tid":(\d+),"cat":"stage"', Path("trace.json").read_text())
    assert list(Counter(rows).values()) == [3, 3]  # on the thread, and on the stream


@pytest.mark.long
def test_a_large_tensor_is_uploaded_whole_by_several_threads() -> None:
    x = np.arange((72 << 20) + 3, dtype=np.float32)
    np.save("x.npy", x)
    arguments = "x=x.npy y=zeros --config 0 --metrics launch__grid_size --save x=back.npy"
    profile("cuda", arguments, source=KERNELS / "axpy.tile")
    assert np.array_equal(np.load("back.npy")[1:], x[1:])


@pytest.mark.long
@pytest.mark.parametrize("values", ["", "x=randint:3:900"])
def test_a_large_input_is_drawn_as_on_the_host(values: str) -> None:
    arguments = f"N={(72 << 20) + 3} {values} y=zeros --config 0 --no-counters --save x="
    for device in ("cpu", "cuda"):
        profile(device, f"{arguments}{device}.npy", source=KERNELS / "axpy.tile")
    assert np.array_equal(np.load("cpu.npy")[1:], np.load("cuda.npy")[1:])
