"""The simulation, however it is shared out, follows one written with NumPy in f64."""

import os
import re
import subprocess

import numpy as np
import pytest

from tests.support.build import BUILD, USES_PREBUILT
from tests.support.devices import GPU, devices

PROGRAM = BUILD / "examples/simulation"
pytestmark = pytest.mark.skipif(USES_PREBUILT and not PROGRAM.exists(), reason="it was not copied")
STEP, SOFTENING, DIFFUSION = 0.002, 0.002, 0.2


def simulation(*arguments, **variables):
    command = [PROGRAM, *map(str, arguments)]
    environment = os.environ | variables
    return subprocess.run(command, env=environment, capture_output=True, text=True, timeout=300)


def simulated(folder, bodies, side, steps, names):
    sizes = ("--bodies", bodies, "--side", side, "--steps", steps)
    done = simulation(*sizes, "--save", folder, *names)
    assert done.returncode == 0 and not done.stderr, done.stderr
    shares = np.int64(re.findall(r"(\d+) rows, (\d+) bodies", done.stdout))
    assert shares.sum(axis=0).tolist() == [side, bodies] and len(shares) >= len(names)
    return [np.load(folder / f"{name}.npy") for name in ("bodies", "velocities", "heat")]


def evolved(bodies, velocity, heat, steps):
    place, mass = bodies[:, :2].astype(float), bodies[:, 2].astype(float)
    side = len(heat)
    for _ in range(steps):
        cold = np.pad(heat.astype(float), 1)
        around = cold[:-2, 1:-1] + cold[2:, 1:-1] + cold[1:-1, :-2] + cold[1:-1, 2:]
        across, down = (
            np.maximum(0, 1 - abs(at[:, None] * side - np.arange(side))) for at in place.T
        )
        heat = (1 - 4 * DIFFUSION) * heat + DIFFUSION * around + down.T @ (mass[:, None] * across)
        gap = place - place[:, None]
        strength = mass / (SOFTENING + (gap**2).sum(axis=2)) ** 1.5
        velocity = velocity + STEP * np.einsum("ij,ijk->ik", strength, gap)
        place = place + STEP * velocity
    return place, velocity, heat


def check(folder, bodies, side, steps, names):
    start = simulated(folder, bodies, side, 0, ["cpu"])
    place, velocity, heat = evolved(*start, steps)
    ours = simulated(folder, bodies, side, steps, names)
    np.testing.assert_allclose(ours[0][:, :2], place, rtol=0, atol=2e-6)
    np.testing.assert_array_equal(ours[0][:, 2], start[0][:, 2])
    np.testing.assert_allclose(ours[1], velocity, rtol=0, atol=2e-5)
    np.testing.assert_allclose(ours[2], heat, rtol=0, atol=1e-4 * heat.max())
    assert abs(place - start[0][:, :2]).max() > 0.005 and heat.max() > 0


@pytest.mark.parametrize(
    ("bodies", "side", "names"),
    [
        (301, 70, "cpu"),
        (301, 70, "cpu=1 cpu=1"),
        (150, 37, "cpu=3 ref=1 sim:sm_80=1 cpu=3"),
        (150, 37, "cpu ref cpu"),  # by their measured speeds
        (150, 37, "cpu=1000 ref=1 cpu=1000"),  # the middle one has a row, and no body
        (3, 4, "cpu=1 cpu=1 cpu=1 cpu=1"),
        (301, 70, ""),
    ],
)
def test_host_devices_together_follow_numpy(tmp_path, bodies, side, names):
    check(tmp_path, bodies, side, 25, names.split())


@pytest.mark.parametrize("names", ["{0}", "{0}=1 cpu=1", "cpu=2 {0}=3 {0}=2", "{0} cpu"])
def test_a_gpu_and_the_cpu_together_follow_numpy(tmp_path, names):
    if GPU not in devices():
        pytest.skip("there is no GPU")
    check(tmp_path, 1001, 301, 25, names.format(GPU).split())


def test_it_finds_every_gpu_and_names_those_it_has_no_code_for():
    """The stand-in drivers run no kernel, but refuse a wrong call."""
    sizes = ("--bodies", 64, "--side", 32, "--steps", 3)
    done = simulation(*sizes, LD_LIBRARY_PATH=str(BUILD / "tests/driver"))
    assert done.returncode == 0, done.stderr
    assert re.findall(r"^(\S+): \d+ rows", done.stdout, re.M) == ["cuda:0", "cuda:1", "cpu"]
    assert "hip:0 is left out" in done.stderr


@pytest.mark.parametrize(
    ("arguments", "status", "message"),
    [
        ("--steps many", 2, "--steps takes a number from 0 to 1073741824, not 'many'"),
        ("cpu=0", 2, "a share takes a number from 1"),
        ("--side 1 cpu cpu", 2, "2 devices need a side"),
        ("--fast", 2, "usage:"),
        ("abacus", 1, "abacus"),
        ("--steps 0 --save /dev/null/out", 1, "cannot create '/dev/null/out'"),
    ],
)
def test_a_wrong_command_line_is_explained(arguments, status, message):
    done = simulation(*arguments.split())
    assert done.returncode == status and message in done.stderr and not done.stdout
