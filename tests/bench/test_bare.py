import re

import pytest

from tests.bench.bare import bare_source
from tests.bench.launchers import LAUNCHERS
from tests.bench.modules import bare_file
from tests.bench.workloads import chosen
from tests.examples.cases import EXAMPLES
from tests.examples.checks import check_case
from tests.support.build import EXAMPLE_SOURCES, compiled
from tests.support.devices import SIMULATOR

ANNOTATED = """const SIDE = 3;  // kernel @tile(
fn add(a: f32, b: f32) -> f32 @associative(0.0) @commutative { return a + b; }
kernel first(x: T[M, cdiv(N, 2)], out y: T[M])
  case T = {f32, bf16};
  tune (BM, warps) = {(1, 4), (8, 4)};
  const MOST = 1024 / BM;
  pick BN = {32, 64} fits min(N, MOST);
  where BM < N;
  const cluster = max(1, BN / 32);
  const HALF = 4;
  const SCALE = 2 * HALF;
  require N > 0;
  key M, N;
  math fast;
{
  for m in M @fuse @tile(max(1, BM)) @vectorize(4) {
    let key = add(x[m, n] for n in N / 2 @serial);
    y[m] = SCALE * key;
  }
}
kernel second(out y: f32[N]) tune B = pow2(1, 4); { for i in N @tile(B) { y[i] = SIDE; } }
"""
BARE = """const SIDE = 3;
fn add(a: f32, b: f32) -> f32 @associative(0.0) @commutative { return a + b; }
kernel first(x: T[M, cdiv(N, 2)], out y: T[M])
  case T = {f32, bf16};
  const HALF = 4;
  const SCALE = 2 * HALF;
  require N > 0;
  math fast;
{
  for m in M {
    let key = add(x[m, n] for n in N / 2);
    y[m] = SCALE * key;
  }
}
kernel second(out y: f32[N]) { for i in N { y[i] = SIDE; } }
"""


def test_only_what_says_how_to_run_fast_is_removed():
    assert bare_source(ANNOTATED).split() == BARE.split()


def test_a_kernel_that_computes_with_a_tuned_name_is_refused():
    with pytest.raises(ValueError, match="use the tuned 'BM'"):
        bare_source(EXAMPLE_SOURCES["attention"].read_text().replace("tiles(causal", "tiles(BM"))


@pytest.mark.parametrize("name", sorted({LAUNCHERS[w.kind].file for w in chosen(["memory"])}))
def test_a_bare_example_computes_the_same(name):
    source = bare_file(EXAMPLE_SOURCES[name])
    assert not re.search(r"@|\b(tune|pick|where|key|warps|cluster)\b", source.read_text())
    make, shapes = EXAMPLES[name]
    for shape in shapes[:2]:
        check_case(compiled(source, "--arch", SIMULATOR), SIMULATOR, make(*shape))
