"""What every record must satisfy, and ways to pick JDKs."""

import json
import subprocess

import pytest

from tools.rig import jdks

SIX_TIMES = ["on_cpu_ns", "runqueue_ns", "throttled_ns", "blocked_ns", "stopped_ns", "sleep_ns"]
MS = 1_000_000
# No safepoint but those that the test asks for.
QUIET = ["-XX:+UnlockDiagnosticVMOptions", "-XX:GuaranteedSafepointInterval=0"]
SMALL = [*QUIET, "-XX:+UseSerialGC", "-Xms16m", "-Xmx16m", "-XX:TieredStopAtLevel=1"]


def each_jdk(wanted=lambda jdk: True):
    return pytest.mark.parametrize(
        "jdk", [pytest.param(jdk, id=jdk.name) for jdk in jdks.everything() if wanted(jdk)])


def need(name):
    return jdks.fetched(name) or pytest.skip(f"{name} is missing: `make jdks` fetches it")


def check_pause(pause):
    for thread in pause["threads"]:
        assert sum(thread[time] for time in SIX_TIMES) == pause["duration_ns"]
    assert sum(pause["breakdown"].values()) == pause["duration_ns"]
    assert [thread["role"] for thread in pause["threads"]].count("vm") == 1
    assert len({thread["tid"] for thread in pause["threads"]}) == len(pause["threads"])
    assert pause["ttsp_ns"] is None or 0 <= pause["ttsp_ns"] <= pause["duration_ns"]
    largest = max(pause["breakdown"].values())
    assert pause["verdict"]["share"] == pytest.approx(largest / pause["duration_ns"], abs=2e-4)


def jfr_events(path, name):
    printed = subprocess.run([jdks.default().home / "bin/jfr", "print", "--json", "--events", name,
                              path], check=True, capture_output=True).stdout
    return [event["values"] for event in json.loads(printed)["recording"]["events"]]
