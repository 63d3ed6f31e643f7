import pytest

from tests.release.installed import Installed
from tests.support.build import BUILD, run


@pytest.fixture(scope="session")
def prefix(tmp_path_factory):
    """Installed, and then moved."""
    folder = tmp_path_factory.mktemp("installed")
    done = run("cmake", "--install", BUILD, "--prefix", folder / "first")
    assert done.returncode == 0, done.stderr
    return (folder / "first").rename(folder / "moved")


@pytest.fixture
def installed(prefix, tmp_path):
    return Installed(prefix, tmp_path)
