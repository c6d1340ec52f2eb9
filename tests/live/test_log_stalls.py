"""A log that stalls outside pauses, against what the program felt."""

import contextlib
import time

import pytest

from common import MS, QUIET, check_schema, need
from tools.rig import faults, holdups, jdks, scenarios
from tools.rig.processes import Jvm, Tracer, gcbpf, of_type

SMALL_HEAP = ["-Xms48m", "-Xmx48m", "-XX:TieredStopAtLevel=1"]
NO_OTHER_SAFEPOINTS = [*QUIET, "-XX:+IgnoreUnrecognizedVMOptions", "-XX:-UseBiasedLocking"]


@contextlib.contextmanager
def logging_jvm(directory, name, collector, tags):
    with faults.LogPipe(directory / "gc.pipe") as pipe:
        flags = [f"-Xlog:{tags}:file={pipe.path}::filecount=0"]
        if name == "conda-8":
            flags = [f"-Xloggc:{pipe.path}", "-XX:-PrintGC", "-XX:+PrintGCApplicationStoppedTime"]
        with faults.in_background(pipe.drain):
            jvm = Jvm(
                *jdks.COLLECTOR_FLAGS[collector],
                *SMALL_HEAP,
                *NO_OTHER_SAFEPOINTS,
                *flags,
                jdk=need(name),
            )
        with jvm:
            yield jvm, pipe


def stall_until_reported(jvm, pipe, tracer, command, record_type="open_stall"):
    """Returns gcbpf's first record of the stall, how long the command took, and all records."""
    asked_ns = time.monotonic_ns()
    jvm.send(command)
    reported = tracer.await_records(record_type)[0]
    with faults.in_background(pipe.drain):
        jvm.wait()
        felt_ns = time.monotonic_ns() - asked_ns
        tracer.await_records("stall")
    return reported, felt_ns, tracer.finish()


def blame(stall):
    return stall["holder"]["thread"], stall["file"]


def test_a_vm_thread_that_hangs_in_its_safepoint_log(tmp_path):
    with scenarios.piped_jvm(tmp_path, "safepoint") as (jvm, pipe):
        with Tracer("-p", jvm.pid) as tracer:
            pipe.clog()
            pause, felt_ns, records = stall_until_reported(
                jvm, pipe, tracer, "empty:1", "open_pause"
            )
    assert (pause["phase"], pause["verdict"]["cause"]) == ("release", "blocked_io")
    stall = of_type(records, "stall")[0]
    assert (stall["kind"], stall["thread"], stall["file"]) == ("log", "main", str(pipe.path))
    assert records[-1]["time_lost_ns"] == pytest.approx(felt_ns, rel=holdups.TOLERANCE)
    check_schema(records)


@pytest.mark.parametrize("name", ["conda-8", "conda-11"])
def test_a_safepoint_log_that_is_written_after_the_last_probe(name, tmp_path):
    with logging_jvm(tmp_path, name, "Parallel", "safepoint") as (jvm, pipe):
        with Tracer("-p", jvm.pid) as tracer:
            # JDK 11 logs three lines within a safepoint, and JDK 8 buffers those of some dozens.
            pipe.leave_room(250)
            command = "empty:100" if name == "conda-8" else "empty:1"
            reported, felt_ns, records = stall_until_reported(jvm, pipe, tracer, command)
    check_schema(records)
    assert blame(reported) == blame(records[-1]["by_stall"]["log"]) == ("VM Thread", str(pipe.path))
    assert records[-1]["time_lost_ns"] == pytest.approx(felt_ns, rel=holdups.TOLERANCE)


def test_a_short_stall_counts_only_if_a_java_thread_waits(tmp_path):
    with logging_jvm(tmp_path, "conda-21", "ZGC", "safepoint") as (jvm, pipe):
        with faults.in_background(pipe.drain):
            jvm.do("gc:3")  # or ZGC would warm up with cycles of its own
        with Tracer("-p", jvm.pid) as tracer:
            for command in ("empty:1", "churn:100"):
                pipe.clog()
                jvm.send(command)
                scenarios.await_blocked_vm_thread(jvm)
                pipe.drain(after=0.15)
                with faults.in_background(pipe.drain):
                    jvm.wait()
            records = tracer.finish()
    slow = {
        pause["requester"]["thread"]: pause["release_ns"]
        for pause in sorted(of_type(records, "pause"), key=lambda pause: pause["release_ns"])
    }
    assert min(slow["main"], slow["XDriver"]) >= 150 * MS
    assert [
        (stall["thread"], stall["duration_ns"])
        for stall in of_type(records, "stall")
        if stall["kind"] == "log"
        and (stall["thread"] == "main" or stall["duration_ns"] < 1000 * MS)
    ] == [("main", slow["main"])]


def test_a_safepoint_log_that_stalled_before_the_attach(tmp_path):
    with logging_jvm(tmp_path, "conda-21", "G1", "safepoint") as (jvm, pipe):
        pipe.clog()
        jvm.send("empty:1")
        scenarios.await_blocked_vm_thread(jvm)
        with Tracer("-p", jvm.pid) as tracer:
            doctor = gcbpf("doctor", "-p", jvm.pid).stdout
            tracer.await_records("open_stall")
            jvm.process.kill()
            summary = tracer.finish(interrupt=False)[-1]
    assert f"STALLED PID {jvm.pid}" in doctor and str(pipe.path) in doctor
    assert blame(summary["by_stall"]["log"]) == ("VM Thread", str(pipe.path))
    assert summary["by_stall"]["log"]["ended_by"] == "jvm_exit"
    assert summary["time_lost_ns"] == pytest.approx(summary["traced_ns"], rel=holdups.TOLERANCE)


@pytest.mark.parametrize(
    "name, collector, driver",
    [("conda-25", "ZGC", "ZDriver"), ("conda-21", "Shenandoah", "Shenandoah Cont")],
)
def test_a_concurrent_collector_that_is_blocked_on_its_log(name, collector, driver, tmp_path):
    recording = tmp_path / "r.jsonl"
    with logging_jvm(tmp_path, name, collector, "gc") as (jvm, pipe):
        with Tracer("-p", jvm.pid, "-o", recording) as tracer:
            pipe.clog()
            reported, felt_ns, records = stall_until_reported(jvm, pipe, tracer, "gc:1")
    check_schema(records)
    assert reported["holder"]["thread"].startswith(driver) and reported["file"] == str(pipe.path)
    (stall,) = of_type(records, "stall")
    assert 1000 * MS <= stall["duration_ns"] <= (1 + holdups.TOLERANCE) * felt_ns
    assert records[-1]["time_lost_ns"] >= stall["duration_ns"]
    assert str(pipe.path) in gcbpf("report", recording).stdout.split("(Workload): lost ")[1]
