"""A quick subset of `make incidents`, and what the lines and the findings say of real JVMs."""

import os
import re

import pytest

from common import QUIET, check_schema, need
from tools.incidents import trial
from tools.incidents.cases import CASES
from tools.rig import faults, jdks, scenarios
from tools.rig.heap_log import HeapLog
from tools.rig.logs import Log
from tools.rig.processes import Jvm, Tracer, gcbpf, of_type, wait_for
from tools.rig.servers import Server

CASE = {case.name: case for case in CASES}
OF_A_BUSY_HOST = {"cpu_contention", "cpu_steal", "kernel_work", "unknown"}


@pytest.fixture(autouse=True)
def favoured():
    usual = os.getpriority(os.PRIO_PROCESS, 0)
    os.setpriority(os.PRIO_PROCESS, 0, -15)
    yield
    os.setpriority(os.PRIO_PROCESS, 0, usual)


def own_findings(summary):
    return [finding for finding in summary["findings"] if finding["code"] not in OF_A_BUSY_HOST]


def codes(summary):
    return [finding["code"] for finding in own_findings(summary)]


def as_prose(text):
    return " ".join(text.split())


@pytest.mark.parametrize(
    "name, release, collector",
    [
        ("SlowLeak", 8, "CMS"),
        ("Humongous", 21, "G1"),
        pytest.param("MetaspaceLimit", 11, "Parallel", marks=pytest.mark.slow),
        ("WeakKeys", 25, "Serial"),
        ("DirectBuffers", 17, "Parallel"),
    ],
)
def test_it_is_found_first_and_the_advice_helps(name, release, collector):
    outcome = trial.try_case(CASE[name], need(f"conda-{release}"), collector)
    check_schema([outcome.before])
    assert codes(outcome.before)[0] == CASE[name].finding
    assert outcome.has_helped, (outcome.before["findings"], outcome.after["findings"])


def test_a_healthy_jvm_has_none():
    for collector in ("G1", "ZGC"):
        summary = trial.try_case(CASE["Orders"], jdks.default(), collector).before
        assert summary["pauses"] > 0 and codes(summary) == []


@pytest.mark.slow
def test_h2s_full_heap_is_reported_before_it_dies(tmp_path):
    run = CASE["H2"].run_on(jdks.default(), "G1")
    ended = gcbpf("-o", tmp_path / "r.jsonl", "--", *trial.command_of(run))
    assert re.search("Out ?[oO]f ?[mM]emory", ended.stdout + ended.stderr)
    table, lead = gcbpf("report", tmp_path / "r.jsonl").stdout.split(" finding", 1)
    assert len(re.findall(r"4\dM/48M full GC #\d+:? heap full, freed \d+%", as_prose(table))) > 3
    assert re.search(r"The heap is full: .* left 4\d of 48 MB in use.*-Xmx96m", as_prose(lead))


@pytest.mark.parametrize("name", ["conda-8", "conda-17", "conda-25"])
def test_evacuation_failures_equal_the_gc_log(name, tmp_path):
    log = Log(need(name), tmp_path / "log")
    flags = ["-XX:+UseG1GC", "-Xmn150m", *log.flags(), *HeapLog(log).flags()]
    with Jvm(*flags, jdk=log.jdk, first=["hoard:90"]) as jvm, Tracer("-p", jvm.pid) as tracer:
        jvm.do(*["strain:burst:60"] * 3, "drop", "gc:1", "churn:200")
        jvm.end()
        pauses = of_type(tracer.finish(interrupt=False), "pause")
    young = [gc for pause in pauses for gc in pause["gc"] if gc["kind"] == "minor"]
    logged = HeapLog(log).sizes()
    assert [gc["evacuation_failed"] for gc in young] == [logged[g["id"]].has_failed for g in young]
    assert {gc["evacuation_failed"] for gc in young} == {True, False}


@pytest.mark.parametrize("name", ["conda-8", "conda-17"])
def test_a_humongous_object_counts_with_all_its_regions(name):
    """The array is 20 million bytes, in 20 regions."""
    flags = ["-XX:+UseG1GC", "-XX:G1HeapRegionSize=1m"]
    with Jvm(*flags, jdk=need(name)) as jvm, Tracer("-p", jvm.pid) as tracer:
        jvm.do("gc:1", "stress:cards:5000000", "gc:1")
        before, *_, after = (gc for pause in tracer.pauses() for gc in pause["gc"])
    assert after["humongous_bytes"] - before["humongous_bytes"] == 20 << 20
    assert 20_000_000 < after["old_after_bytes"] <= after["heap_after_bytes"]


def test_system_gc_and_its_caller_show_in_the_lines_the_tables_and_the_metrics(tmp_path):
    first = ["live:1000", "gc:2", "rename:cleaner"]
    with faults.Cgroup() as group, Jvm(*scenarios.WARM, first=first, prefix=group.joining()) as jvm:
        options = ["--cgroup", group.name, "--min", "1us", "-o", tmp_path / "r.jsonl"]
        with Server(*options, jvms=1) as server:
            jvm.do("churn:100", "gc:6", "empty:20")
            wait_for(lambda: server.values("gcbpf_pauses_total", "Deadlocks") == [20], "them all")
            seconds = server.values("gcbpf_finding_seconds_total", "explicit_gc")
            sizes = [server.values(f"gcbpf_heap_{size}_bytes")[0] for size in ("after_gc", "max")]
            allocated = server.values("gcbpf_allocated_bytes_total")
            *records, summary = server.finish()
    pauses = of_type(records, "pause")
    (finding,) = own_findings(summary)
    assert (finding["code"], seconds) == ("explicit_gc", [pytest.approx(finding["lost_ns"] / 1e9)])
    assert sizes == [summary["heap"]["live_bytes"], 256 << 20]
    assert allocated == [summary["heap"]["allocated_bytes"]]
    assert summary["by_gc_cause"]["System.gc()"]["pauses"] == 6
    assert summary["by_requester"]["cleaner"]["pauses"] == 26
    repeated = [p for p in pauses if "repeated_requests" in str(p["verdict"]["notes"])]
    assert {pause["operation"] for pause in repeated} == {"ParallelGCSystemGC"}
    lines = gcbpf("report", tmp_path / "r.jsonl").stdout.splitlines()
    assert max(map(len, lines)) <= 100
    assert sum('"cleaner" has asked for System.gc()' in line for line in lines) == 1
    assert sum('"cleaner" called System.gc() from' in line for line in lines) >= 6


def test_a_thread_in_epoll_is_asleep():
    with Jvm(*QUIET, first=["live:400", "again:poller:select:1"]) as jvm:
        with Tracer("-p", jvm.pid) as tracer:
            jvm.do("gc:3")
            threads = [thread for pause in tracer.pauses() for thread in pause["threads"]]
    pollers = [thread for thread in threads if thread["name"] == "poller"]
    assert any(thread["sleep_ns"] for thread in pollers)
    assert not any(thread["blocked_ns"] > 100_000 for thread in pollers)


def test_a_rival_jvm_is_named():
    with Jvm(*scenarios.WARM, first=scenarios.LIVE) as jvm, Jvm(first=["loop:busy:1"]) as rival:
        for each in (jvm, rival):
            faults.pin(each.pid, faults.last_cpu())
        for tid in jvm.threads(""):
            os.setpriority(os.PRIO_PROCESS, tid, -8)
        with Tracer("-p", jvm.pid) as tracer:
            jvm.do("gc:5")
            findings = tracer.finish()[-1]["findings"]
    assert findings[0]["code"] == "cpu_contention"
    assert f"Move Workload (PID {rival.pid})" in findings[0]["advice"]


@pytest.mark.parametrize(
    "flags, options, is_set",
    [(["-Xlog:async"], "", True), ([], "-Xlog:async", True), (["-Dnote=-Xlog:async"], "", False)],
)
def test_it_is_known_whether_the_log_is_asynchronous(flags, options, is_set):
    with Jvm(*flags, env={"JAVA_TOOL_OPTIONS": options}) as jvm, Tracer("-p", jvm.pid) as tracer:
        assert ("Xlog:async" in of_type(tracer.finish(), "jvm")[0]["flags"]) == is_set
