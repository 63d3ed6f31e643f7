"""From sm_90, the stages of one launch start while the one before them ends."""

import re

import pytest

from tests.support.build import KERNELS, scratch_file, tilec

LAYERS = """
kernel layers(w: f32[L, N, 256], inout x: f32[N, 256]) {
  for l in L {
    let y[n in N @tile(4)] = sum(w[l, n, k] * x[n, k] for k in 256);
    for n in N, k in 256 @tile(4, 256) {
      x[n, k] += y[N - 1 - n];
    }
  }
}
"""
SCALED = """
kernel scaled(a: f16[M, K], b: f16[K, N], scale: f32[1], out c: f32[M, N]) {
  for m in M, n in N @tile(64, 64) {
    c[m, n] = scale[0] * sum(a[m, k] * b[k, n] for k in K @tile(32));
  }
}
"""


def stages(source, arch):
    manifest = tilec(source, "--arch", arch, "--dump", "manifest")
    return [line.split() for line in manifest.splitlines() if line.split()[:1] == ["stage"]]


@pytest.mark.parametrize(
    ("arch", "chained"), [("sm_90", True), ("sm_80", False), ("gfx942", False)]
)
def test_stages_in_a_row_are_chained_where_the_target_can(arch, chained):
    found = stages(scratch_file("layers.tile", LAYERS), arch)
    assert {stage[-1] == "chained" for stage in found} == {chained}


def test_the_versions_of_one_stage_are_not_chained():
    found = stages(KERNELS / "axpy.tile", "sm_90")
    assert len(found) > 1 and not any("chained" in stage for stage in found)


def test_only_what_no_stage_writes_is_loaded_before_the_wait(tmp_path):
    tilec(scratch_file("layers.tile", LAYERS), "--arch", "sm_90", "-o", tmp_path / "layers.ptx")
    entries = (tmp_path / "layers.ptx").read_text().split(".entry")[1:]
    ahead = [entry[: entry.index("griddepcontrol.wait")] for entry in entries]
    accesses = [re.findall(r"\b(?:ld|st|atom|red)\.global\S*", text) for text in ahead]
    assert accesses[0]
    assert all(access.startswith("ld.global.nc") for stage in accesses for access in stage)
    assert "prefetch.global.L2" in ahead[0]


def test_a_product_that_starts_early_does_not_take_its_inputs_as_constant(tmp_path):
    """The launch before it may still be writing them, and ptxas may move an `nc` load anywhere."""
    for arch, early in ("sm_90a", True), ("sm_80", False):
        tilec(scratch_file("scaled.tile", SCALED), "--arch", arch, "-o", tmp_path / "scaled.ptx")
        for entry in (tmp_path / "scaled.ptx").read_text().split(".entry")[1:]:
            assert ("griddepcontrol.wait" in entry) == early
            assert ("ld.global.nc" in entry) != early
            assert not early or entry.index("ld.global") > entry.index("griddepcontrol.wait")
