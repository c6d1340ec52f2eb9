import os

import pytest

from tools.rig import jdks
from tools.rig.logs import Log


def pytest_runtest_setup(item):
    if os.geteuid() != 0:
        pytest.skip("tracing needs root")


@pytest.fixture
def log(tmp_path):
    return Log(jdks.default(), tmp_path / "jvm.log")
