"""The digits example gives the logits that came with its data, from NumPy in f64."""

import re
import shutil
import subprocess

import numpy as np
import pytest

from tests.support.build import BUILD, ROOT, TILERUN, USES_PREBUILT, run, tilec
from tests.support.devices import CLUSTER_SIMULATOR, GPU, devices

PROGRAM = BUILD / "examples/digits"
MNIST = ROOT / "examples/data/mnist"
LOGITS = np.load(MNIST / "logits.npy")[:, :, 0]
pytestmark = pytest.mark.skipif(USES_PREBUILT and not PROGRAM.exists(), reason="it was not copied")
on_each_device = pytest.mark.parametrize("device", [d for d in devices() if d in ("cpu", GPU)])


def classified(*options):
    """The count of right answers, and the logits."""
    done = run(PROGRAM, MNIST, "--logits", *options)
    assert done.returncode == 0 and not done.stderr, done.stderr
    *lines, summary = done.stdout.splitlines()
    table = np.loadtxt(lines)
    assert np.array_equal(table[:, 0], table[:, 1:].argmax(axis=1))
    right = (table[:, 0] == np.load(MNIST / "labels.npy")).sum()
    assert summary.startswith(f"{right} of 1000 digits")
    return right, table[:, 1:]


@on_each_device
@pytest.mark.parametrize("batch", ["1", "333", "1000"])
def test_f32_reads_993(device, batch):
    right, logits = classified("--device", device, "--batch", batch)
    assert right == 993 and np.abs(logits - LOGITS).max() < 0.01


def halved(x):
    return x.astype(np.float16).astype(np.float64)


def layer_in_f16(x, name, pool):
    filters, bias = (halved(np.load(MNIST / f"{name}_{part}.npy")) for part in ("weight", "bias"))
    padded = np.pad(x, [(0, 0), (0, 0), (2, 2), (2, 2)])
    windows = np.lib.stride_tricks.sliding_window_view(padded, (5, 5), axis=(2, 3))
    y = np.einsum("bcyxrs,fcrs->bfyx", windows, filters, optimize=True) + bias[:, None, None]
    side = y.shape[2] // pool
    squares = y[:, :, : side * pool, : side * pool].reshape(len(y), -1, side, pool, side, pool)
    return halved(squares.max(axis=(3, 5)).clip(0))


@on_each_device
def test_f16_is_within_two_and_rounds_each_layer(device):
    right, logits = classified("--device", device, "--f16")
    assert abs(right - 993) <= 2 and np.abs(logits - LOGITS).max() < 10
    x = np.load(MNIST / "images.npy")[:50, None].astype(np.float64)
    x = layer_in_f16(layer_in_f16(x, "conv1", 2), "conv2", 3).reshape(50, -1)
    weight, bias = (halved(np.load(MNIST / f"dense_{part}.npy")) for part in ("weight", "bias"))
    # A sum that is near a tie may round the other way.
    assert np.median(np.abs(logits[:50] - (x @ weight + bias))) < 0.005


@pytest.mark.skipif(USES_PREBUILT, reason="it needs the compiler")
def test_the_gpu_code_uses_whole_blocks_and_has_no_race():
    source = ROOT / "examples/applications/digits/network.tile"
    stages = re.findall(r"stage classify\w+, (\w+)", tilec(source, "--explain"))
    assert set(stages) == {"tiled"}
    options = ("--kernel", "classify", "-DT=f32", "--device", CLUSTER_SIMULATOR)
    done = run(TILERUN, "check", source, "B=2", *options)
    assert done.returncode == 0 and " 0 failed, 0 skipped" in done.stdout, done.stdout + done.stderr


def cut_short(path):
    path.write_bytes(path.read_bytes()[:-1])


def resaved(change):
    return lambda path: np.save(path, change(np.load(path)))


@pytest.mark.parametrize(
    ("name", "damage", "words"),
    [
        ("images", cut_short, "cut short"),
        ("images", resaved(lambda x: x[:0]), "from 1 to"),
        ("images", resaved(np.float32), "'descr': '|u1'"),
        ("images", resaved(lambda x: x[:, 1:]), "(1000, 28, 28)"),
        ("labels", resaved(lambda x: x[1:]), "(1000,)"),
        ("labels", lambda path: path.write_text("0 1 2"), "not a .npy file"),
        ("conv2_weight", cut_short, "cut short"),
        ("dense_weight", resaved(np.asfortranarray), "'fortran_order': False"),
        ("dense_bias", lambda path: path.unlink(), "No such file"),
    ],
)
def test_a_bad_file_is_named(tmp_path, name, damage, words):
    folder = shutil.copytree(MNIST, tmp_path / "data")
    damage(folder / f"{name}.npy")
    done = run(PROGRAM, folder, "--device", "cpu")
    assert done.returncode == 1 and f"{name}.npy: " in done.stderr and words in done.stderr


def test_output_that_cannot_be_written_is_an_error():
    with open("/dev/full", "w") as full:
        command = [PROGRAM, MNIST, "--device", "cpu"]
        done = subprocess.run(command, stdout=full, stderr=subprocess.PIPE, text=True)
    assert done.returncode == 1 and "standard output: No space" in done.stderr


@pytest.mark.parametrize("arguments", [(), (MNIST, "--batch", "0"), (MNIST, "--time", "x")])
def test_a_wrong_command_line_gives_status_2(arguments):
    done = run(PROGRAM, *arguments)
    assert done.returncode == 2 and done.stderr and not done.stdout
