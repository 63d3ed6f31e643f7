"""Each formula agrees with its kernel: small sizes, PyTorch on the host, and tilec's `cpu`."""

import sys
from contextlib import nullcontext
from dataclasses import replace
from unittest import mock

import pytest

from tests.bench.launchers import LAUNCHERS
from tests.bench.table import Row
from tests.bench.workloads import WORKLOADS, chosen, cliffs_of
from tests.support.build import EXAMPLE_SOURCES, compiled, run, scratch_file
from tests.support.launch import example_module

torch = pytest.importorskip("torch")
from tests.bench import formulas, measure, timer  # noqa: E402

pytestmark = pytest.mark.filterwarnings("ignore:Sparse")

LONGER = {"dequant-matvec": (9, 256), "attention": (1, 2, 9, 64), "attention-causal": (1, 2, 9, 64)}
LONGER |= {"preprocess": (2, 21, 33, 9, 12), "nbody": (1100,), "spmv-power-law": (3000,)}


def small(workload):
    sizes = [min(size, 12 + 2 * axis) for axis, size in enumerate(workload.sizes)]
    return replace(workload, sizes=LONGER.get(workload.kind, tuple(sizes)))


@pytest.fixture(autouse=True)
def on_the_host(monkeypatch):
    """Whatever is timed runs, and takes 12 microseconds."""
    # On the host these two take other types.
    histc, backward = torch.histc, torch.ops.aten.native_layer_norm_backward

    def backward_in_f32(*given):
        results = backward(*(t.float() if torch.is_tensor(t) else t for t in given))
        return [result.bfloat16() for result in results]

    monkeypatch.setattr(torch.ops.aten, "native_layer_norm_backward", backward_in_f32)
    monkeypatch.setattr(torch, "histc", lambda x, *bins: histc(x.float(), *bins).int())
    monkeypatch.setattr(torch.cuda, "CUDAGraph", mock.Mock)
    monkeypatch.setattr(torch.cuda, "graph", nullcontext)
    monkeypatch.setattr(measure, "DEVICE", "cpu")
    monkeypatch.setattr(timer, "elapsed", lambda work: (work(), 12.0)[1])
    monkeypatch.setattr(timer, "set_count", lambda size: 2)
    for floor in ("streaming_floor", "arithmetic_floor"):
        monkeypatch.setattr(timer, floor, lambda *sizes: 0.5)


def row_of(workload, module=None, peers=()):
    module = module or example_module(LAUNCHERS[workload.kind].file, "cpu")
    return list(measure.fill_row(Row(""), workload, {"tilec": module}, list(peers), True))[-1]


@pytest.mark.parametrize("workload", WORKLOADS, ids=lambda workload: workload.name)
def test_a_kernel_gives_its_formulas_results(workload):
    row = row_of(small(workload), peers=["torch"])
    assert {*row.ours.values(), *row.peers.values(), *row.configurations.values()} == {1.0}, row
    assert row.peers and row.configurations and row.bytes


@pytest.mark.parametrize("workload", chosen(["memory"]), ids=lambda workload: workload.name)
def test_cliffs_give_their_formulas_results(workload):
    assert [row_of(cliff).ours for cliff in cliffs_of(small(workload))] == [{"tilec": 1.0}] * 4


@pytest.mark.parametrize(("cliff", "offsets"), [(0, [0, 0]), (2, [4, 0]), (3, [4, 4])])
def test_cliffs_offset_the_tensors_that_they_name(cliff, offsets):
    kernel = mock.Mock(wraps=measure.load(example_module("cumsum", "cpu")).cumsum)
    assert measure.Trial(cliffs_of(small(*chosen(["cumsum"])))[cliff]).time_kernel(kernel) == 1
    assert [t.data_ptr() % 16 for t in kernel.call_args.kwargs.values()] == offsets


@pytest.mark.parametrize(
    ("name", "right", "wrong"),
    [
        ("layernorm-backward", "dbias[n] += dy", "dbias[n] -= dy"),
        ("compact", "count = n", "count = n - 1"),
        ("embedding", "for n in N", "for n in N - 1"),
    ],
)
def test_a_wrong_or_unwritten_result_gets_no_time(name, right, wrong):
    text = EXAMPLE_SOURCES[LAUNCHERS[name].file].read_text().replace(right, wrong)
    module = compiled(scratch_file("wrong.tile", text), "--arch", "cpu")
    assert row_of(small(*chosen([name])), module).ours["tilec"].startswith("wrong in")


def test_what_torch_compile_gets_for_compaction_compacts():
    assert measure.Trial(small(*chosen(["compact"]))).time_peer(formulas.partition) == 1


def test_power_law_rows_are_as_long_as_even_ones_on_average():
    lengths = formulas.power_law_rows(formulas.Maker("f32", "cpu"), 1 << 16)[0].diff()
    assert 15 < lengths.float().mean() < 17 and lengths.median() < 8 and lengths.max() > 10_000


def test_only_peers_import_triton_and_inductor():
    check = "from tests.bench import measure, run; import sys; measure.DEVICE = 'cpu'; "
    check += "measure.Trial(run.Workload('sum f32 9', 'memory', (9,))); print(*sys.modules)"
    imported = run(sys.executable, "-c", check).stdout.split()
    assert "torch" in imported and not {"triton", "torch._inductor"} & set(imported)
