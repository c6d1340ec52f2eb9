"""gcbpf diff on real JVMs, with the work that each got done as the truth."""

import json
import time

import pytest

from tools.rig import faults
from tools.rig.processes import Jvm, Tracer, gcbpf

SECONDS = 11
MEGABYTES = 100


def record(path, quota_us=None):
    """Returns the megabytes that it was asked to allocate."""
    flags = ["-XX:+UseSerialGC", "-XX:+AlwaysPreTouch", "-Xmn64m"]
    with faults.Cgroup() as group, Jvm(*flags, first=["live:20", "churn:500"]) as jvm:
        group.add(jvm.pid)
        group.limit(quota_us)
        with Tracer("-p", jvm.pid, "-m", "1s", "-o", path) as tracer:
            rounds, end = 0, time.monotonic() + SECONDS
            while time.monotonic() < end:
                jvm.do(f"churn:{MEGABYTES}")
                rounds += 1
            tracer.finish()
    return rounds * MEGABYTES


@pytest.mark.slow
def test_lifting_a_quota_helps_though_there_are_more_pauses(tmp_path):
    paths = tmp_path / "before.jsonl", tmp_path / "after.jsonl"
    done = record(paths[0], quota_us=20_000), record(paths[1])
    comparison = json.loads(gcbpf("diff", *paths, "--json").stdout)
    before, after = comparison["before"], comparison["after"]
    assert comparison["verdict"] == "better"
    assert "cpu_throttled" in before["findings"].keys() - after["findings"].keys()
    assert after["pauses"] > 2 * before["pauses"]
    assert after["pauses_per_gb"] == pytest.approx(before["pauses_per_gb"], rel=0.2)
    for run, megabytes in zip((before, after), done):
        assert run["allocated_bytes"] == pytest.approx(megabytes << 20, rel=0.1)
