"""Concurrent collectors under pressure: stalls, phases, and cycles that give up."""

import re

import pytest

from common import MS, each_jdk
from tools.rig import jdks
from tools.rig.processes import Jvm, Tracer, of_type

PRESSURE = [
    "churn:100",
    "gc:3",
    "hoard:130",
    "again:a:churn:10",
    "again:b:churn:10",
    "sleep:1200",
    "stop",
    "sleep:400",
]


def run(jdk, tmp_path, *flags):
    log = tmp_path / "log"
    with Jvm(
        *flags,
        f"-Xlog:gc,gc+phases:file={log}:none:filecount=0",
        "-XX:ConcGCThreads=1",
        jdk=jdk,
        first=["live:300", "gc:1", "sleep:50"],
    ) as jvm:
        with Tracer("-p", jvm.pid) as tracer:
            skipped = len(log.read_text())
            jvm.do(*PRESSURE)
            jvm.end()
            return tracer.finish(interrupt=False), log.read_text()[skipped:]


@pytest.mark.parametrize(
    "jdk, collector",
    [
        pytest.param(jdk, name, id=f"{jdk.name}-{name}")
        for jdk in jdks.everything()
        for name in jdk.collectors
        if "ZGC" in name
    ],
)
def test_zgc_stalls_equal_the_log(jdk, collector, tmp_path):
    records, log = run(jdk, tmp_path, *jdks.COLLECTOR_FLAGS[collector])
    logged = sorted(
        (name, float(ms)) for name, ms in re.findall(r"Allocation Stall \((.*)\) ([\d.]+)ms", log)
    )
    ours = sorted(
        (stall["thread"], stall["duration_ns"] / MS)
        for stall in of_type(records, "stall")
        if stall["kind"] == "allocation"
    )
    assert len(ours) == len(logged) > 0
    assert ours == [(name, pytest.approx(ms, abs=0.001)) for name, ms in logged]
    causes = {
        int(id): cause
        for id, cause in re.findall(r"GC\((\d+)\) \w+ Collection \((.*?)\)(?: |$)", log, re.M)
    }
    assert all(
        c["cause"] == causes[c["gc_id"]]
        for c in of_type(records, "collection")
        if c["gc_id"] in causes
    )
    assert of_type(records, "summary")[0]["stalls"] == len(of_type(records, "stall"))


@each_jdk(lambda jdk: "Shenandoah" in jdk.collectors)
def test_shenandoah_phases_and_failures_equal_the_log(jdk, tmp_path):
    records, log = run(
        jdk,
        tmp_path,
        "-XX:+UseShenandoahGC",
        "-XX:+UnlockExperimentalVMOptions",
        *(["-XX:-ShenandoahPacing"] if jdk.feature < 26 else []),
    )
    cycles = {cycle["gc_id"]: cycle for cycle in of_type(records, "collection")}
    logged = {
        int(id): float(ms)
        for id, ms in re.findall(r"GC\((\d+)\) Concurrent evacuation.* ([\d.]+)ms", log)
    }
    ours = {
        id: phase
        for id, cycle in cycles.items()
        for phase in cycle["phases"]
        if phase["name"].startswith("Concurrent evacuation")
    }
    assert set(ours) == set(logged) & set(cycles) != set()
    errors = sorted(abs(phase["duration_ns"] - logged[id] * MS) for id, phase in ours.items())
    assert errors[(len(errors) - 1) // 2] < 0.2 * MS
    for id, phase in ours.items():
        assert phase["duration_ns"] <= cycles[id]["duration_ns"]
        assert phase["worker_cpu_ns"] >= 0 and phase["mutator_cpu_ns"] >= 0
    gave_up = {int(id) for id in re.findall(r"GC\((\d+)\) Pause (?:Degenerated|Full)", log)}
    aborted = {id for id, cycle in cycles.items() if cycle["outcome"] == "aborted"}
    assert {id for id, cycle in cycles.items() if cycle["outcome"]} - aborted == gave_up != set()
    marked = {int(id) for id in re.findall(r"GC\((\d+)\) Pause Final Mark", log)}
    assert {id + 1 for id in aborted & marked} <= gave_up | {max(cycles) + 1}
    for id in re.findall(r"GC\((\d+)\) Pause Degenerated GC \(Evacuation\)", log):
        assert int(id) - 1 in aborted or int(id) - 1 not in ours
    assert {cycles[id]["live_bytes"] for id in aborted} <= {None}
    # The log names only the first thread to fail in each cycle.
    failures = len(re.findall(r"Failed to allocate (?!.*evacuation)", log))
    stalls = of_type(records, "stall")
    assert 0 < failures <= len(stalls) <= 3 * len(gave_up)
    # A compiler allocates too, for the strings in the code.
    assert {s["thread"] for s in stalls if "Compiler" not in s["thread"]} <= {"a", "b", "main"}


@pytest.mark.parametrize(
    "collector, prefixes",
    [
        ("ZGC", ["ZWorker", "ZDriver"]),
        ("Shenandoah", ["Shenandoah"]),
        ("G1", ["G1 Conc", "G1 Main"]),
    ],
)
def test_concurrent_cpu_equals_schedstat(collector, prefixes):
    def counted():
        tids = [tid for prefix in prefixes for tid in jvm.threads(prefix)]
        return jvm.kernel_times(tids).on_cpu_ns

    with Jvm(
        *jdks.COLLECTOR_FLAGS[collector],
        "-XX:+ExplicitGCInvokesConcurrent",
        first=["live:600", "gc:3", "sleep:100"],
    ) as jvm, Tracer("-p", jvm.pid) as tracer:
        before = counted()
        jvm.do("gc:15", "sleep:50")
        used = counted() - before
        records = tracer.finish()
    assert sum(c["concurrent_cpu_ns"] for c in of_type(records, "collection")) == pytest.approx(
        used, rel=0.1
    )
