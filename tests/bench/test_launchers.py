"""The benchmark calls each kernel as its signature says. Here that is tried on `ref`."""

import importlib
import sys
from unittest import mock

import numpy as np
import pytest

import tilert
from tests.bench.launchers import LAUNCHERS, peer_for
from tests.examples.cases import EXAMPLES
from tests.support.launch import example_module


@pytest.mark.parametrize("name", LAUNCHERS)
def test_a_launcher_returns_its_result(name):
    launcher = LAUNCHERS[name]
    make, shapes = EXAMPLES[launcher.file]
    case = make(*shapes[0])
    tensors = [case.arguments[parameter] for parameter in launcher.inputs]
    inputs = [tilert.Bits(t.stored, "bf16") if t.element == "bf16" else t.stored for t in tensors]
    kernel = tilert.load(example_module(launcher.file, "ref"), "ref")[launcher.kernel]
    (want,) = case.expected.values()
    shape = {"preprocess": (2, 3, 640, 640), "conv3x3": (2, 7, 9, 15)}.get(name, np.shape(want))
    assert peer_for(launcher, kernel)(*inputs).shape == shape


@pytest.fixture
def bench():
    """The benchmark's command, with stand-ins for the packages that need a GPU."""
    names = ["torch", "torch.nn", "torch.nn.functional", "torch.nn.attention", "cupy", "triton"]
    names += ["triton.language", "triton.tools", "triton.tools.tensor_descriptor"]
    stand_ins = {name: mock.MagicMock(__version__="0", Tensor=np.ndarray) for name in names}
    with mock.patch.dict(sys.modules, stand_ins):
        yield importlib.import_module("tests.bench.run")


def test_all_30_workloads_have_a_launcher(bench):
    names = [workload.name.split()[0] for workload in bench.peers.workloads()]
    assert len(names) == 30
    assert set(names) == set(LAUNCHERS)


def test_the_command_times_modules_and_configurations(bench, monkeypatch, capsys):
    x = np.arange(12, dtype="f4").reshape(3, 4)
    slow = {"slow": None, "triton": np.transpose}
    workload = bench.peers.Workload("transpose f32 3x4", lambda: [x], np.transpose, slow)

    def measure(workload, ours):
        peers = {"torch": workload.eager, **workload.peers, **ours}
        assert not workload.compiled
        assert all((peer(x) == x.T).all() for peer in peers.values())
        return (48, 48), {name: 2.0 if name in ours else 3.0 for name in peers}

    module = example_module("transpose", "cpu")
    monkeypatch.setattr(bench, "example_ptx", lambda name: module)
    monkeypatch.setattr(bench.peers, "workloads", lambda: [workload])
    monkeypatch.setattr(bench.peers, "measure", measure)
    monkeypatch.setattr(bench.peers, "floor_microseconds", lambda *sizes: 1.0)
    options = ["--peers=triton", "trans", "--configurations", f"--module=trial={module}"]
    monkeypatch.setattr(sys, "argv", ["bench", *options])
    assert bench.main() == 0
    printed = capsys.readouterr().out
    assert "| Workload | tilec | trial | torch | triton | floor |" in printed
    assert "| transpose f32 3x4 | 2.0 | 2.0 | 3.0 | 3.0 | 1.0 | 1.500 | 50.0% | SIDE=" in printed
    assert "| trial: #1 SIDE=64 | 2.0 |" in printed
