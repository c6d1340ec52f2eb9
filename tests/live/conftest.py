"""Skips the live tests without root, and marks repeats of a case on similar JDKs as slow."""

import os
import signal

import pytest

from tools.rig import jdks
from tools.rig.logs import Log

# Two builds of one release. `make test` runs the values: one hooked by USDT, one by symbols.
TWINS = {"conda-17": "java-17-openjdk", "temurin-25": "conda-25"}
NEIGHBOURS = {
    "conda-11": ["conda-8", "java-17-openjdk"],
    "conda-21": ["java-17-openjdk", "conda-25"],
    "conda-25": ["java-17-openjdk", jdks.NEWEST_RELEASE],
}


def pytest_configure():
    """Under nohup the programs that are tested would ignore SIGHUP too. A handler ends at exec."""
    if signal.getsignal(signal.SIGHUP) == signal.SIG_IGN:
        signal.signal(signal.SIGHUP, lambda *_: None)


@pytest.hookimpl(tryfirst=True)
def pytest_collection_modifyitems(items):
    """Marks a case as slow if it also runs on its JDK's twin, or if its JDK is from sid and is not
    NEWEST_RELEASE. A case that must run alone is also slow if it runs on both NEIGHBOURS too."""
    cases = {item.nodeid for item in items}
    for item in items:
        stand_ins = [(name, [twin]) for name, twin in TWINS.items()]
        stand_ins += [(name, []) for name in jdks.FROM_SID if name != jdks.NEWEST_RELEASE]
        if not item.get_closest_marker("beside_guest"):
            stand_ins += NEIGHBOURS.items()
        for name, others in stand_ins:
            if name in item.nodeid and {item.nodeid.replace(name, o) for o in others} <= cases:
                item.add_marker(pytest.mark.slow)


def pytest_runtest_setup(item):
    if os.geteuid() != 0:
        pytest.skip("tracing needs root")


@pytest.fixture
def log(tmp_path):
    return Log(jdks.default(), tmp_path / "jvm.log")
