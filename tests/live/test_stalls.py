"""JNI critical sections, pacing and handshakes, against what the waiting thread felt."""

import contextlib
import functools
import re
import time

import pytest

from common import MS, check_schema, each_jdk, need
from tools.rig import faults, holdups, jdks, scenarios
from tools.rig.processes import WORKLOADS, Jvm, Tracer, gcbpf, of_type, wait_for
from tools.rig.servers import Server

HOLDER = "image-resizer-with-a-long-name"
SMALL_HEAP = ["-Xms48m", "-Xmx48m", "-XX:TieredStopAtLevel=1", "-XX:ConcGCThreads=1"]


def hold(milliseconds):
    return f"once:{HOLDER}:hold:{WORKLOADS}/spin.so:{milliseconds}"


def waits_for_critical_sections(jdk, collector):
    return collector != "Shenandoah" and not (collector == "G1" and jdk.feature >= 22)


def within_tolerance(felt_ns):
    return pytest.approx(felt_ns, rel=holdups.TOLERANCE)


@each_jdk()
def test_a_stall_names_who_holds_the_critical_section(jdk, tmp_path):
    with contextlib.ExitStack() as stack:
        jvms = {
            name: stack.enter_context(
                Jvm(*jdks.COLLECTOR_FLAGS[name], *SMALL_HEAP, jdk=jdk, wait=False)
            )
            for name in jdk.collectors
            if waits_for_critical_sections(jdk, name)
        }
        for jvm in jvms.values():
            jvm.wait()
        pids = ",".join(str(jvm.pid) for jvm in jvms.values())
        tracer = stack.enter_context(Tracer("-p", pids, jvms=len(jvms)))
        for jvm in jvms.values():
            jvm.do(hold(1200), "sleep:20", "feel:victim:400:1000")
        felt = {}
        time.sleep(0.7)
        for name, jvm in jvms.items():
            felt[name] = int(jvm.do("stop", "join", "felt"))
        records = tracer.finish()
    check_schema(records)
    for name, jvm in jvms.items():
        stalls = [s for s in of_type(records, "stall", jvm.pid) if s["duration_ns"] >= 400 * MS]
        stalls = [stall for stall in stalls if stall["thread"] == "victim"]
        assert [(s["kind"], s["holder"]["thread"]) for s in stalls] == [
            ("jni_critical", HOLDER)
        ], name
        assert stalls[0]["duration_ns"] == within_tolerance(felt[name]), name
        (summary,) = of_type(records, "summary", jvm.pid)
        assert summary["by_stall"]["jni_critical"]["holder"] == stalls[0]["holder"]
        assert 0.8 * stalls[0]["duration_ns"] <= summary["time_lost_ns"] <= summary["traced_ns"]
    # Its requests for memory are no fault of its own. It may truly be late, or revoke a bias.
    for pause in of_type(records, "pause"):
        verdict = pause["verdict"]
        assert "victim" not in str([n for n in verdict["notes"] if n["code"] != "late_thread"])
        is_for_memory = re.search("Collect|Alloc|GC", pause["operation"] or "")
        if verdict["cause"] == "vm_work" and is_for_memory:
            assert "victim" not in str(verdict), pause["operation"]


@pytest.mark.parametrize(
    "name, collector",
    [
        ("conda-17", "G1"),
        pytest.param("conda-17", "ZGC", marks=pytest.mark.slow),
        ("conda-25", "Parallel"),
        ("conda-25", "ZGC"),
    ],
)
def test_a_section_that_never_ends(name, collector, tmp_path):
    """Others come and go in short ones, and many threads wait."""
    flags = [*jdks.COLLECTOR_FLAGS[collector], *SMALL_HEAP]
    recording = tmp_path / "r.jsonl"
    with Jvm(*flags, jdk=need(name)) as jvm, Tracer("-p", jvm.pid, "-o", recording) as early:
        jvm.do(hold(600_000), "sleep:20")
        if collector != "ZGC":
            jvm.do("again:zipper:compress")
        jvm.do("feel:a:1:1000")
        jvm.send("churn:100")
        early.await_records("open_stall")
        with Server("--name", "Workload", jvms=1) as server, Tracer("-p", jvm.pid) as late:
            doctor = gcbpf("doctor", "-p", jvm.pid).stdout
            late.await_records("open_stall")
            assert server.values("gcbpf_open_stall_seconds", f'pid="{jvm.pid}"')[0] > 1
            traces = [early.finish(), late.finish()]
    assert f"STALLED PID {jvm.pid}" in doctor and HOLDER in doctor
    for records in traces:
        check_schema(records)
        assert {stall["holder"]["thread"] for stall in of_type(records, "open_stall")} == {HOLDER}
        assert records[-1]["by_stall"]["jni_critical"]["holder"]["thread"] == HOLDER
        assert records[-1]["by_stall"]["jni_critical"]["ended_by"] == "trace_end"
        assert records[-1]["traced_ns"] / 2 < records[-1]["stalled_ns"] <= records[-1]["traced_ns"]
    shown = gcbpf("report", recording).stdout
    assert (
        "STILL WAITING" in shown
        and shown.count("JNI critical stall:") <= 3
        and "NOT ENDED" in shown
    )


def test_the_metric_of_waits_for_memory_keeps_those_behind_a_critical_section():
    with Jvm(*jdks.COLLECTOR_FLAGS["ZGC"], *SMALL_HEAP, jdk=need("conda-25")) as jvm:
        with Server("--name", "Workload", jvms=1) as server:
            felt_ns = int(
                jvm.do(
                    hold(1000),
                    "sleep:20",
                    "feel:victim:400:1000",
                    "sleep:500",
                    "stop",
                    "join",
                    "felt",
                )
            )
            label = f'pid="{jvm.pid}"'
            wait_for(
                lambda: server.values("gcbpf_stall_seconds_total", label, "jni_critical")[0], "it"
            )
            (seconds,) = server.values("gcbpf_allocation_stall_seconds_total", label)
    assert seconds * 1000 * MS >= (1 - holdups.TOLERANCE) * felt_ns > 0


def test_a_wait_whose_event_was_lost_is_found():
    with Jvm("-XX:+UseG1GC", *SMALL_HEAP, jdk=need("conda-17")) as jvm:
        with Tracer("-p", jvm.pid, "-m", "1h") as tracer:
            with holdups.switched(functools.partial(faults.suspend, tracer.pid)):
                jvm.do("empty:8000", hold(600_000), "sleep:20")
                jvm.send("churn:100")
                time.sleep(0.3)
            stall = tracer.await_records("open_stall")[0]
            lost = of_type(tracer.finish(), "lost")
    assert sum(record["gc_events"] for record in lost) > 0
    assert (stall["kind"], stall["holder"]["thread"]) == ("jni_critical", HOLDER)


def test_a_stall_from_before_the_attach_ends_and_counts():
    with Jvm("-XX:+UseG1GC", *SMALL_HEAP, jdk=need("conda-17")) as jvm:
        jvm.do(hold(3000), "sleep:20")
        jvm.send("churn:100")
        time.sleep(0.2)
        with Tracer("-p", jvm.pid) as tracer:
            attached_ns = time.monotonic_ns()
            jvm.wait()
            felt_ns = time.monotonic_ns() - attached_ns
            summary = tracer.finish()[-1]
    assert summary["time_lost_ns"] == within_tolerance(felt_ns)
    assert summary["by_stall"]["jni_critical"]["holder"]["thread"] == HOLDER


@pytest.mark.parametrize("collector, seconds", [("G1", 0.5), ("ZGC", 0.5), ("ZGC", 1.6)])
def test_a_stall_that_ends_soon_after_the_attach_counts_once(collector, seconds, tmp_path):
    release = tmp_path / "release"
    flags = [*jdks.COLLECTOR_FLAGS[collector], *SMALL_HEAP]
    with Jvm(*flags, jdk=need("conda-17"), prefix=["env", f"RELEASE={release}"]) as jvm:
        jvm.do(hold(60000), "sleep:20")
        jvm.send("churn:100")
        time.sleep(0.2)
        with Tracer("-p", jvm.pid) as tracer:
            attached_ns = time.monotonic_ns()
            time.sleep(seconds)
            least_ns = (time.monotonic_ns() - attached_ns) * (1 - holdups.TOLERANCE)
            release.touch()
            jvm.wait()
            records = tracer.finish()
    (stall,) = [s for s in of_type(records, "stall") if s["duration_ns"] >= least_ns]
    assert (stall["kind"], stall["holder"]["thread"]) == ("jni_critical", HOLDER)
    assert least_ns <= records[-1]["stalled_ns"] <= records[-1]["traced_ns"]


@pytest.mark.parametrize("name, collector", [("conda-8", "Parallel"), ("conda-25", "Serial")])
def test_short_sections_make_no_long_stall(name, collector):
    with Jvm(*jdks.COLLECTOR_FLAGS[collector], *SMALL_HEAP, jdk=need(name)) as jvm:
        with Tracer("-p", jvm.pid) as tracer:
            jvm.do("again:zip-1:compress", "again:zip-2:compress", "feel:victim:1:1000")
            felt_ns = int(jvm.do("sleep:800", "stop", "join", "felt"))
            records = tracer.finish()
    stalls = of_type(records, "stall")
    of_victim = [stall["duration_ns"] for stall in stalls if stall["thread"] == "victim"]
    assert stalls and sum(ns for ns in of_victim if ns > MS) <= felt_ns
    for stall in stalls:
        assert (stall["holder"] or {}).get("thread") in {"zip-1", "zip-2", None} - {stall["thread"]}


@each_jdk(lambda jdk: "Shenandoah" in jdk.collectors and jdk.feature < 26)
def test_pacing_equals_the_log(jdk, tmp_path):
    """With statistics logged the JVM zeroes its sums, and without it does not."""
    log = tmp_path / "log"
    flags = ["-XX:+UseShenandoahGC", "-Xms96m", "-Xmx96m", "-XX:ConcGCThreads=1"]
    with Jvm(
        *flags, f"-Xlog:gc+stats:file={log}", jdk=jdk, first=["live:400", "gc:1", "sleep:50"]
    ) as jvm:
        with Tracer("-p", jvm.pid) as tracer:
            skipped = len(log.read_text())
            jvm.do("gc:1", "again:eater:churn:10", "sleep:900", "stop", "join", "gc:1", "sleep:50")
            records = tracer.finish()
    logged = re.findall(r"(\d+) of +\d+ ms \(.*\): eater", log.read_text()[skipped:])
    sums = [s for s in of_type(records, "stall") if (s["kind"], s["thread"]) == ("pacing", "eater")]
    assert sum(s["duration_ns"] for s in sums) == within_tolerance(sum(map(int, logged)) * MS)
    assert 0 < len(sums) <= records[-1]["traced_ns"] // 10**9 + 2
    check_schema(records)


def test_pacing_is_what_the_thread_felt_and_leaves_out_its_past():
    flags = ["-XX:+UseShenandoahGC", "-Xms96m", "-Xmx96m", "-XX:ConcGCThreads=1"]
    with Jvm(*flags, first=["live:400", "feel:eater:1:1000", "sleep:700"]) as jvm:
        faults.favour(jvm.pid)
        with Tracer("-p", jvm.pid) as tracer:
            before_ns = int(jvm.do("felt"))
            felt_ns = int(jvm.do("sleep:2000", "felt")) - before_ns
            summary = tracer.finish()[-1]
    assert summary["by_stall"]["pacing"]["total_ns"] > felt_ns / 4
    assert summary["time_lost_ns"] == within_tolerance(felt_ns)


def test_a_handshake_that_holds_up_every_collection():
    late = scenarios.LATE_THREAD
    flags = scenarios.without_polls("forever")
    with Jvm(*flags, jdk=need("conda-25"), first=["forever:0", "arena"]) as jvm:
        with Tracer("-p", jvm.pid) as early:
            jvm.do("again:closer:arena", "sleep:2500", "stop", "join")
            assert not of_type(early.read(), "open_stall")
            scenarios.loop_forever(jvm, late)
            jvm.do("once:closer:arena")
            early.await_records("open_stall")
            with Tracer("-p", jvm.pid) as tracer:
                tracer.await_records("open_stall")
                jvm.process.kill()
                traces = [each.finish(interrupt=False) for each in (early, tracer)]
    for records in traces:
        check_schema(records)
        (stall,) = of_type(records, "stall")
        assert (stall["kind"], stall["thread"]) == ("handshake", "closer")
        assert (stall["holder"]["thread"], stall["ended_by"]) == (late, "jvm_exit")
    assert traces[1][-1]["time_lost_ns"] == within_tolerance(traces[1][-1]["traced_ns"])


def test_a_handshake_that_waits_for_a_page_fault_blames_no_bystander(tmp_path):
    """Interpreted, a thread touches a mapped file from within the VM."""
    with faults.loop_filesystem(tmp_path) as mount:
        first = ["arena", f"touch:writer:{mount}/data", "loop:bystander:1", "sleep:200"]
        with Jvm("-Xint", jdk=need("conda-25"), first=first) as jvm, faults.frozen(mount):
            with Tracer("-p", jvm.pid) as tracer:
                jvm.send("arena")
                (stall, *_) = tracer.await_records("open_stall")
    assert (stall["kind"], stall["thread"], stall["holder"]) == ("handshake", "main", None)


@each_jdk(lambda jdk: jdk.feature >= 11)
def test_handshakes_equal_the_log_and_name_the_late_thread(jdk, tmp_path):
    """ZGC has a handshake with all threads to end its marking, on every JDK."""
    log = tmp_path / "log"
    flags = [*scenarios.without_polls()[2:], "-Xms64m", "-Xmx64m", *jdks.COLLECTOR_FLAGS["ZGC"]]
    flags += ["-XX:-UseCountedLoopSafepoints", f"-Xlog:handshake*=debug:file={log}"]
    late = scenarios.LATE_THREAD
    with Jvm(*flags, jdk=jdk, first=["spin:1", f"loop:{late}:20", "sleep:100"]) as jvm:
        with Tracer("-p", jvm.pid, "--detail") as tracer, Tracer("-p", jvm.pid) as plain:
            felt_ns = int(jvm.do("gc:1", "sample:8"))
            records, plain_records = tracer.finish(), plain.finish()
    check_schema(records)
    handshakes = of_type(records, "handshake")
    assert not of_type(plain_records, "handshake")
    of_collector = [h for h in handshakes if h["requester"]["thread"] != "main"]
    assert max(of_collector, key=lambda h: h["duration_ns"])["slowest"]["thread"] == late
    assert all(handshake["name"] in log.read_text() for handshake in handshakes)
    assert sum(row["handshakes"] for row in records[-1]["by_handshake"].values()) == len(handshakes)
    if jdk.feature >= 21:  # before that it takes a safepoint
        own = [h for h in handshakes if h["requester"]["thread"] == "main"]
        assert [h["slowest"]["thread"] for h in own] == [late] * 8
        assert sum(h["duration_ns"] for h in own) == within_tolerance(felt_ns)
