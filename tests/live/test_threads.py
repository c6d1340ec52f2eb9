"""Where each thread's time goes, against the kernel's own counts."""

import os

import pytest

from common import MS, QUIET, check_pause, jfr_events
from tools.rig import faults, jdks, scenarios
from tools.rig.logs import Log
from tools.rig.processes import ROOT, WORKLOADS, Jvm, Tracer, of_type


def test_workers_time_on_the_cpu_equals_schedstat():
    with Jvm(*scenarios.WARM, first=scenarios.LIVE) as jvm, Tracer("-p", jvm.pid) as tracer:
        workers = jvm.threads("GC Thread#")
        before = jvm.kernel_times(workers).on_cpu_ns
        jvm.do("churn:1500", "gc:20", "sleep:50")
        counted = jvm.kernel_times(workers).on_cpu_ns - before
        pauses = tracer.pauses()
    ours = sum(t["on_cpu_ns"] for pause in pauses for t in pause["threads"] if t["tid"] in workers)
    # The kernel leaves out what the hypervisor took.
    stolen = sum(pause["cpu"]["steal_ns"] or 0 for pause in pauses)
    assert counted * 0.95 <= ours <= counted * 1.05 + stolen


def test_user_and_system_time_equal_proc_and_jfr(tmp_path):
    jdk = max(jdks.everything(), key=lambda jdk: jdk.feature)
    recording = (
        f"-XX:StartFlightRecording=filename={tmp_path}/r.jfr,settings={ROOT}/tests/workloads/gc.jfc"
    )
    with Jvm(
        "-XX:+UseParallelGC", "-Xms1g", "-Xmx1g", recording, jdk=jdk, first=scenarios.LIVE
    ) as jvm:
        with Tracer("-p", jvm.pid) as tracer:
            tids = jvm.threads("GC Thread#") + jvm.threads("VM Thread")
            before = jvm.kernel_times(tids)
            jvm.do("hoard:400", "gc:25")
            after = jvm.kernel_times(tids)
            user, system = after.user_ns - before.user_ns, after.system_ns - before.system_ns
            pauses = [pause for pause in tracer.pauses() if pause["gc"]]
        jvm.end()
    assert {pause["cpu"]["split"] for pause in pauses if pause["cpu"]["on_cpu_ns"] > 20 * MS} == {
        "sampled"
    }
    ours = [sum(pause["cpu"][key] or 0 for pause in pauses) for key in ("user_ns", "system_ns")]
    assert ours == pytest.approx([user, system], abs=0.15 * (user + system))
    if jdk.feature >= 20:
        ids = {gc["id"] for pause in pauses for gc in pause["gc"]}
        events = [e for e in jfr_events(tmp_path / "r.jfr", "jdk.GCCPUTime") if e["gcId"] in ids]
        theirs = [
            sum(float(e[key][2:-1]) * 1e9 for e in events) for key in ("userTime", "systemTime")
        ]
        assert ours == pytest.approx(theirs, abs=0.2 * sum(theirs))


def test_without_sampling_ticks_still_split_the_time():
    with Jvm(*scenarios.WARM, first=scenarios.LIVE) as jvm:
        with Tracer("-p", jvm.pid, "--no-sampling") as tracer:
            jvm.do("gc:5")
            pauses = tracer.pauses()
    assert {pause["cpu"]["split"] for pause in pauses} - {None} == {"ticks"}


def test_native_code_that_never_switches_is_on_the_cpu():
    spin = f"native:spinner:{WORKLOADS}/spin.so:60000"
    # Without the compilers, whose threads are now and then truly late.
    with Jvm("-XX:+UseSerialGC", "-Xint", first=[spin, "sleep:200"]) as jvm:
        (spinner,) = jvm.threads("spinner")
        faults.pin(jvm.pid, os.sched_getaffinity(0) - faults.last_cpu())
        os.sched_setaffinity(spinner, faults.last_cpu())
        with Tracer("-p", jvm.pid) as tracer:
            jvm.do("dump:50:1")
            pauses = tracer.pauses()
    rows = [(p, t) for p in pauses for t in p["threads"] if t["tid"] == spinner]
    assert len(rows) == len(pauses) >= 50
    undisturbed = [(p, t) for p, t in rows if t["switches"] == 0 and t["runqueue_ns"] == 0]
    assert len(undisturbed) >= 25
    assert all(t["on_cpu_ns"] == p["duration_ns"] and t["role"] == "java" for p, t in undisturbed)
    assert not any(pause["verdict"]["cause"] == "slow_safepoint" for pause in pauses)


def test_a_thread_queued_throughout_is_listed():
    with Jvm(
        "-XX:+UseSerialGC", first=[f"native:starved:{WORKLOADS}/spin.so:60000", "sleep:200"]
    ) as jvm:
        (starved,) = jvm.threads("starved")
        faults.pin(jvm.pid, faults.last_cpu())
        os.sched_setscheduler(starved, os.SCHED_IDLE, os.sched_param(0))
        with Tracer("-p", jvm.pid) as tracer:
            jvm.do("empty:50")
            pauses = tracer.pauses()
    rows = [(p, t) for p in pauses for t in p["threads"] if t["tid"] == starved]
    assert sum(t["runqueue_ns"] == p["duration_ns"] for p, t in rows) >= 25


def test_three_thousand_threads_are_traced_whole(tmp_path):
    with scenarios.stopped(tmp_path) as scene:
        scene.jvm.do("idle:3000")
        idle = set(scene.jvm.threads("idle-"))
        # SIGSTOP wakes every thread, so all of them take part in the pause.
        with Tracer("-p", scene.jvm.pid) as tracer:
            for _ in range(3):
                scene.provoke()
            records = tracer.finish()
    pause = max(of_type(records, "pause"), key=lambda pause: len(pause["threads"]))
    check_pause(pause)
    assert len(idle) == 3000 and not of_type(records, "lost")
    assert {t["tid"] for t in pause["threads"] if t["role"] == "java"} >= idle
    assert pause["safepoint"]["threads_total"] > 3000


def test_two_jvms_pausing_at_once_do_not_mix(tmp_path):
    logs = [Log(jdks.default(), tmp_path / name) for name in "ab"]
    with Jvm(*QUIET, *logs[0].flags(), "-XX:+UseG1GC", first=scenarios.LIVE) as a, Jvm(
        *QUIET, *logs[1].flags(), "-XX:+UseParallelGC", first=scenarios.LIVE
    ) as b:
        with Tracer("-p", f"{a.pid},{b.pid}", jvms=2) as tracer:
            before = [len(log.safepoints()) for log in logs]
            a.send("gc:15")
            b.do("gc:15")
            a.wait()
            records = tracer.finish()
        first, second = (of_type(records, "pause", jvm.pid) for jvm in (a, b))
        for jvm, log, skipped, pauses in zip((a, b), logs, before, (first, second)):
            assert [p["operation"] for p in pauses] == [
                s.operation for s in log.safepoints()[skipped:]
            ]
            assert {t["tid"] for p in pauses for t in p["threads"]} <= set(jvm.threads(""))
    assert any(0 < p["start_ns"] - q["start_ns"] < q["duration_ns"] for p in first for q in second)
