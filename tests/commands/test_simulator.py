"""The simulator from the command line. tests/unit/llvm/simulator.c plants faults in the IR."""

import pytest

from tests.support.build import KERNELS, TILERUN, run
from tests.support.devices import SIMULATOR

PLACE = """kernel place(slot: i32[N], out y: f32[2048]) {
  for i in N @independent @tile(TILE) {
    y[slot[i]] = f32(i);
  }
}"""


@pytest.mark.parametrize(("tile", "missing"), [(32, "no barrier"), (1, "no fence and atomic")])
def test_a_broken_promise_of_independence_is_a_fault(tmp_path, tile, missing):
    source = tmp_path / "place.tile"
    source.write_text(PLACE.replace("TILE", str(tile)))
    slots = list(range(2000 if tile == 1 else 3))
    kept = run(TILERUN, "run", source, f"slot={slots}", "--device", SIMULATOR)
    assert kept.returncode == 0, kept.stderr
    broken = run(TILERUN, "run", source, f"slot={[*slots, 1]}", "--device", SIMULATOR)
    assert broken.returncode == 1
    assert "place.tile:3: simulator: race in global memory on element 1 of 'y'" in broken.stderr
    assert missing in broken.stderr


def test_bank_conflicts_are_printed_only_when_asked_for(monkeypatch):
    command = [TILERUN, "run", KERNELS / "sum.tile", "N=10000", "--device", SIMULATOR]
    assert "bank conflicts" not in run(*command).stderr
    monkeypatch.setenv("TILERT_LOG", "banks")
    assert "bank conflicts in" in run(*command).stderr
