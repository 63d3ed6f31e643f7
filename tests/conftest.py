"""Fixtures for the build under test, and the --long option."""

import pytest

from tests.support.build import BUILD, ROOT, TILEC, TILERUN, run
from tests.support.devices import devices


def pytest_addoption(parser):
    parser.addoption("--long", action="store_true", help="also run the tests marked long")


def pytest_collection_modifyitems(config, items):
    if not config.getoption("--long"):
        config.hook.pytest_deselected(
            items=[item for item in items if item.get_closest_marker("long")]
        )
        items[:] = [item for item in items if not item.get_closest_marker("long")]


def pytest_generate_tests(metafunc):
    """A test that takes `target_device` runs on ref, cpu, the simulator and any GPU."""
    if "target_device" in metafunc.fixturenames:
        metafunc.parametrize("target_device", devices())


@pytest.fixture(scope="session")
def root():
    return ROOT


@pytest.fixture(scope="session")
def build():
    return BUILD


@pytest.fixture(scope="session")
def tilec():
    return TILEC


@pytest.fixture(scope="session")
def tilerun():
    return TILERUN


@pytest.fixture(scope="session")
def prefix(tmp_path_factory):
    """Where the build was installed, and then moved to."""
    folder = tmp_path_factory.mktemp("installed")
    done = run("cmake", "--install", BUILD, "--prefix", folder / "first")
    assert done.returncode == 0, done.stderr
    return (folder / "first").rename(folder / "moved")
