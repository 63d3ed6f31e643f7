"""The simulator's counts for each line, against what the access patterns must give."""

import json
from typing import Any

import pytest

from tests.gpu.profiler import CURES
from tests.profile.profiling import SLOW, SOURCE, profile, report, stages_of, tilerun
from tests.support.build import scratch_file


def line_of(found: Any, action: str, buffer: str) -> Any:
    lines = stages_of(found)[0]["lines"]
    (line,) = (each for each in lines if (each["action"], each["buffer"]) == (action, buffer))
    return line


@pytest.mark.parametrize(("device", "lanes"), [("sim:sm_80", 32), ("sim:gfx942", 64)])
def test_a_strided_read_takes_a_sector_for_each_element(device: str, lanes: int) -> None:
    found = report(device, "M=256 N=64", source=SLOW / "strided.tile")
    line = line_of(found, "read", "x")
    assert line["place"].endswith("strided.tile:4")
    assert (line["requests"], line["sectors"], line["bytes"]) == (16384 / lanes, 16384, 65536)
    assert found["verdict"]["kind"] == "uncoalesced"


def test_following_the_advice_fills_the_sectors() -> None:
    cured = (SLOW / "strided.tile").read_text().replace(*CURES["strided"])
    found = report("sim:sm_80", "M=256 N=64", source=scratch_file("cured.tile", cured))
    assert line_of(found, "read", "x")["sectors"] == 65536 / 32
    assert found["verdict"]["kind"] == "nothing found"


@pytest.mark.parametrize(("width", "extra_passes"), [(32, 31), (34, 1), (33, 0)])
def test_a_column_of_an_array_conflicts_by_its_width(width: int, extra_passes: int) -> None:
    text = SOURCE.read_text().replace("WIDTH = 32", f"WIDTH = {width}")
    found = report("sim:sm_80", "--kernel banks M=2", source=scratch_file("banks.tile", text))
    line = line_of(found, "read", "t")
    assert (line["requests"], line["conflicts"]) == (512, 512 * extra_passes)
    assert (found["verdict"]["kind"] == "bank conflicts") == (width == 32)


@pytest.mark.parametrize(("step", "sectors"), [(0, 1), (1, 4), (2, 8), (8, 32)])
def test_a_gathers_sectors_follow_its_indices(step: int, sectors: int) -> None:
    ids = ",".join(str(step * i) for i in range(32))
    found = report("sim:sm_80", f"--kernel gather V=256 ids=[{ids}]")
    assert line_of(found, "read", "table")["sectors"] == sectors


def test_lanes_that_read_one_element_each_count_it() -> None:
    found = report("sim:sm_80", "--kernel broadcast N=256")
    line = line_of(found, "read", "scale")
    assert line["bytes"] == 32 * line["sectors"]
    assert found["verdict"]["kind"] == "nothing found"


def test_the_verdict_blames_the_access_that_wastes_most() -> None:
    finding = report("sim:sm_80", "--kernel scatter_rows N=256")["verdict"]["finding"]
    assert finding.startswith("Stores") and "write elements of 'y'" in finding


def test_a_loop_that_carries_a_dependence_is_not_advised_a_tile() -> None:
    verdict = report("sim:sm_80", "--kernel smooth_rows M=64 N=64")["verdict"]
    assert verdict["kind"] == "uncoalesced" and verdict["try"].startswith("a layout of 'x'")


def test_metrics_get_a_warning() -> None:
    done = profile("sim:sm_80", "--kernel broadcast N=8 --metrics memory")
    assert "--metrics has no effect" in done.stderr


def test_json_replaces_what_is_not_utf8() -> None:
    source = scratch_file("é\udcff.tile", (SLOW / "strided.tile").read_text())
    done = tilerun("profile", source, "M=8", "N=8", "--device", "sim:sm_80", "--json")
    assert "é\ufffd.tile" in line_of(json.loads(done.stdout), "read", "x")["place"]
