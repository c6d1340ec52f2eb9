import os

import pytest

from tools.rig import jdks
from tools.rig.logs import Log


@pytest.hookimpl(hookwrapper=True)
def pytest_runtest_makereport():
    report = (yield).get_result()
    if report.skipped and os.environ.get("CI") == "true":
        report.outcome = "failed"
        report.longrepr = f"CI allows no skipped test. {report.longrepr[-1]}"


def pytest_runtest_setup(item):
    if os.geteuid() != 0:
        pytest.skip("tracing needs root")


@pytest.fixture
def log(tmp_path):
    return Log(jdks.default(), tmp_path / "jvm.log")
