"""HotSpot's safepoint statistics, against its own account of them."""

import re
from statistics import median

import pytest

from common import MS, QUIET, check_schema, each_jdk, need
from tools.incidents import trial
from tools.incidents.cases import CASES
from tools.rig.processes import WORKLOADS, Jvm, Tracer, gcbpf

pytestmark = pytest.mark.beside_guest

PRINTED = ["-XX:+PrintSafepointStatistics", "-XX:PrintSafepointStatisticsCount=1"]
# In compiled code, in the VM and in native code, so that the counts differ from each other.
BUSY = ["loop:a:1", "loop:b:1", "again:c:rename:c", "again:d:compress", "sleep:300"]
COUNTS = re.compile(r"FindDeadlocks +\[([\d ]+)\] *\[[\d ]+\] +(\d+)")
TASK = re.compile(r"^\[?([a-z][a-z ]+), (\d+\.\d+) secs\]?$", re.M)


def deadlock_searches(tracer):
    return [
        pause
        for pause in tracer.pauses()
        if "FindDeadlocks" in [pause["operation"], *pause["other_operations"]]
    ]


def is_subsequence(some, whole):
    rest = iter(whole)
    return all(item in rest for item in some)


@each_jdk()
def test_thread_counts_equal_the_jvms_own(jdk):
    logging = PRINTED if jdk.feature <= 11 else ["-Xlog:safepoint+stats::none"]
    with Jvm("-XX:+UseSerialGC", *QUIET, *logging, jdk=jdk, first=BUSY) as jvm:
        with Tracer("-p", jvm.pid) as tracer:
            printed = jvm.do("empty:40:1")
            pauses = deadlock_searches(tracer)
    logged = [(*map(int, row.split()), int(traps)) for row, traps in COUNTS.findall(printed)]
    keys = ["total", "running", *(["waited_for"] if jdk.feature <= 11 else []), "page_trap"]
    ours = [tuple(pause["safepoint"][f"threads_{key}"] for key in keys) for pause in pauses]
    # Of operations that share a safepoint the log names only the first.
    alone = [counts for counts, pause in zip(ours, pauses) if not pause["other_operations"]]
    assert is_subsequence(alone, logged) and is_subsequence(logged, ours) and len(alone) >= 30
    assert all(map(any, zip(*ours)))


@each_jdk(lambda jdk: jdk.feature <= 11)
def test_without_the_flag_only_those_initially_running_are_unknown(jdk):
    with Jvm("-XX:+UseSerialGC", jdk=jdk, first=BUSY[:2]) as jvm, Tracer("-p", jvm.pid) as tracer:
        jvm.do("sleep:200", "empty:20:1")
        counts = [pause["safepoint"] for pause in deadlock_searches(tracer)]
    assert {each["threads_running"] for each in counts} == {None}
    assert all(each["threads_page_trap"] <= each["threads_waited_for"] for each in counts)
    assert any(each["threads_page_trap"] for each in counts)


@each_jdk()
def test_threads_in_critical_sections_are_counted_unless_they_pin(jdk):
    holders = [f"once:holder-{n}:hold:{WORKLOADS}/spin.so:60000" for n in range(2)]
    with Jvm("-XX:+UseG1GC", *QUIET, jdk=jdk) as jvm, Tracer("-p", jvm.pid) as tracer:
        jvm.do("empty:1", *holders)
        for _ in range(200):
            if jvm.do("holders") == "2\n":
                break
        jvm.do("empty:1")
        counts = [each["safepoint"]["threads_jni_critical"] for each in deadlock_searches(tracer)]
    assert counts == ([0, 2] if jdk.feature <= 21 else [None, None])


@each_jdk(lambda jdk: jdk.feature <= 21)
def test_cleanup_tasks_equal_the_log(jdk):
    logging = (
        "-XX:+TraceSafepointCleanupTime" if jdk.feature == 8 else "-Xlog:safepoint+cleanup::none"
    )
    flags = [
        "-XX:+UseParallelGC",
        "-Xint",
        "-XX:+IgnoreUnrecognizedVMOptions",
        "-XX:-UseBiasedLocking",
    ]
    with Jvm(*flags, *QUIET, logging, jdk=jdk, first=["empty:1"]) as jvm:
        with Tracer("-p", jvm.pid, "--detail") as tracer, Tracer("-p", jvm.pid) as plain:
            printed = jvm.do("empty:10", "gc:1")
            pauses, plain_pauses = tracer.pauses(), plain.pauses()
    check_schema(pauses)
    logged = [task for task in TASK.findall(printed) if task[0] != "safepoint cleanup tasks"]
    ours = [task for pause in pauses for task in pause["safepoint"]["cleanup_tasks"]]
    ours.sort(key=lambda task: task["name"])
    logged.sort(key=lambda task: task[0])
    assert [task["name"] for task in ours] == [name for name, _ in logged] != []
    errors = [abs(a["duration_ns"] - float(b[1]) * 1e9) for a, b in zip(ours, logged)]
    assert median(errors) < 0.1 * MS
    assert {pause["safepoint"]["cleanup_tasks"] for pause in plain_pauses} == {None}


def test_the_cleanup_finding_names_the_task(tmp_path):
    (case,) = [case for case in CASES if case.name == "IdleMonitors"]
    command = trial.command_of(case.run_on(need("conda-8"), "Serial"))
    gcbpf("--detail", "-o", tmp_path / "r.jsonl", "--", *command, input="")
    report = " ".join(gcbpf("report", tmp_path / "r.jsonl").stdout.split())
    assert re.search(r"ms went to deflating idle monitors\. \[cleanup\]", report), report
