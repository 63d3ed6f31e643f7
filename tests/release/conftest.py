import pytest

from tests.release.installed import Installed


@pytest.fixture
def installed(prefix, tmp_path):
    return Installed(prefix, tmp_path)
