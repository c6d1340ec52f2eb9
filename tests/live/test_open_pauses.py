"""Pauses that do not end, and a healthy JVM that runs beside these tests and gets none."""

import contextlib
import math
import os
import signal
import subprocess
import time

import pytest

from common import MS, SIX_TIMES, check_pause, check_schema, each_jdk, need, parse_lines
from tools.rig import bpf, faults, holdups, jdks, scenarios
from tools.rig.processes import GCBPF, Jvm, Owned, Tracer, gcbpf, of_type, wait_for
from tools.rig.servers import Server

SECOND = 1000 * MS
LATE = scenarios.LATE_THREAD
QUICK_START = ["-XX:-AlwaysPreTouch", "-Xms256m"]


@pytest.fixture(scope="module", autouse=True)
def healthy():
    """In a group of its own, so that its pressure is read. Yields a way to end its trace."""
    with contextlib.ExitStack() as stack:
        group = stack.enter_context(faults.Cgroup("unified"))
        jvm = stack.enter_context(Jvm("-XX:+UseG1GC", first=["live:50"], prefix=group.joining()))
        faults.pin(jvm.pid, faults.first_cpu())
        faults.favour(jvm.pid)
        tracer = stack.enter_context(Tracer("-p", jvm.pid, "-m", "1h"))
        jvm.do("again:busy:paced:20:2:churn:4")
        start, readings = time.monotonic(), []

        def read():
            readings.append(group.pressure_ns("cpu"))
            time.sleep(0.1)

        stack.enter_context(faults.in_background(read))

        def finish():
            time.sleep(max(start + 60 - time.monotonic(), 0))
            worst_ns = max(after - before for before, after in zip(readings, readings[12:]))
            return tracer.finish(), worst_ns

        yield finish


@contextlib.contextmanager
def hung(jdk):
    """Yields a JVM, and a way to have it hang for a long while in reaching a safepoint."""
    with Jvm(
        *scenarios.without_polls("forever"), *QUICK_START, jdk=jdk, first=["forever:0"]
    ) as jvm:

        def hang():
            # These stop in time. On JDK 8 and 11 they then sleep in the state of a late thread.
            jvm.do(*(f"feel:punctual-{number}:1000:0" for number in range(5)))
            scenarios.loop_forever(jvm)
            scenarios.favour_late_thread(jvm, vm_thread_yields=jdk.feature <= 11)
            jvm.send("gc:1")
            return time.monotonic_ns()

        yield jvm, hang


def check_open(pause):
    for thread in pause["threads"]:
        assert sum(thread[time] for time in SIX_TIMES) == pause["judged_ns"]
    assert sum(pause["breakdown"].values()) == pause["judged_ns"] <= pause["traced_ns"]


def check_straggler(pause):
    check_open(pause)
    culprit = pause["verdict"]["culprit"]
    assert pause["phase"] == "reaching"
    assert pause["operation"] in ("ParallelGCSystemGC", "ParallelGCCollect")
    assert pause["verdict"]["cause"] == "slow_safepoint", pause["breakdown"]
    assert (culprit["thread"], culprit["method"]) == (LATE, "Stragglers.forever")
    assert culprit["java_stack"][:3] == ["Stragglers.forever", "Stragglers.hang", "Workload.run"]
    assert culprit["java_stack"][-1] == "java.lang.Thread.run"
    assert pause["requester"]["thread"] == "main"
    assert pause["requester"]["java_stack"][-1] == "Workload.main"


@each_jdk()
def test_a_hang_is_reported_before_and_after_attach_and_at_death(jdk):
    with hung(jdk) as (jvm, hang), Tracer("-p", jvm.pid, "-m", "1h") as early:
        asked_ns = hang()
        first = early.await_records("open_pause")[0]
        with Tracer("-p", jvm.pid) as late:
            adopted = late.await_records("open_pause")[0]
            jvm.process.kill()
            felt_ns = time.monotonic_ns() - asked_ns
            traces = [tracer.finish(interrupt=False) for tracer in (early, late)]
    assert SECOND <= first["age_ns"] and first["ended_by"] is None
    assert adopted["seq"] == 0 and abs(adopted["start_ns"] - first["start_ns"]) < 20 * MS
    assert of_type(traces[1], "jvm")[0]["paused"]["phase"] == "reaching"
    for records in traces:
        last, summary = of_type(records, "open_pause")[-1], records[-1]
        check_straggler(last)
        check_schema(records)
        assert last["ended_by"] == "jvm_exit"
        assert last["age_ns"] == pytest.approx(felt_ns, rel=holdups.TOLERANCE)
        assert summary["open_pauses"][0]["verdict"] == last["verdict"]
        assert last["traced_ns"] <= summary["time_lost_ns"] <= summary["traced_ns"]
        assert not summary["lost_pauses"]


def test_a_heap_dump_to_a_stalled_pipe(tmp_path):
    recording = tmp_path / "r.jsonl"
    jcmd = jdks.default().home / "bin/jcmd"
    with contextlib.ExitStack() as stack:
        pipe = stack.enter_context(faults.LogPipe(tmp_path / "dump.hprof"))
        jvm = stack.enter_context(Jvm(*scenarios.WARM))
        label = f'pid="{jvm.pid}"'
        server = stack.enter_context(Server("--name", "Workload", jvms=2))
        command = [GCBPF, "-p", jvm.pid, "-o", recording]
        screen = stack.enter_context(Owned(command, stdout=subprocess.PIPE, text=True))
        wait_for(lambda: recording.exists() and '"jvm"' in recording.read_text(), "the attach")
        assert server.values("gcbpf_open_pause_seconds", label) == [0]
        tool = stack.enter_context(
            Owned(
                [jcmd, jvm.pid, "GC.heap_dump", "-overwrite", pipe.path],
                stdout=subprocess.DEVNULL,
                stderr=subprocess.DEVNULL,
            )
        )
        server.await_records("open_pause", pid=jvm.pid)
        listing, doctor = gcbpf("list").stdout, gcbpf("doctor", "-p", jvm.pid)
        server.await_records("open_pause", 3, pid=jvm.pid)
        assert server.values("gcbpf_open_pause_seconds", label)[0] >= 4
        jvm.process.kill()
        shown = screen.process.communicate()[0]
        server.await_records("summary", pid=jvm.pid)
        assert server.values("gcbpf_open_pause_seconds", label) == [0]
    *looks, last = of_type(parse_lines(recording.read_text()), "open_pause")
    assert 2 <= len(looks) <= 1 + math.log2(last["age_ns"] / SECOND)
    assert all(look["age_ns"] >= SECOND << turn for turn, look in enumerate(looks))
    check_open(last)
    culprit = last["verdict"]["culprit"]
    assert (last["operation"], last["verdict"]["cause"]) == ("HeapDumper", "blocked_io")
    assert (culprit["syscall"], culprit["file"]) == ("write", str(pipe.path))
    assert any("pipe_write" in frame for frame in culprit["kernel_stack"])
    assert last["requester"]["client"] == {"pid": tool.pid, "comm": "jcmd"}
    assert "PAUSED NOW for" in listing and f"`gcbpf -p {jvm.pid}`" in listing
    assert doctor.returncode == 0 and str(pipe.path) in doctor.stdout
    assert not doctor.stdout.endswith("Tracing works.\n")
    lead = shown.split(f"PID {jvm.pid} (Workload): lost ")[1].split("\n")[1]
    assert "a pause that the JVM died in: HeapDumper" in lead and "JVM DIED" in shown
    assert shown == gcbpf("report", recording).stdout


def test_a_pause_from_before_the_attach_ends_and_counts(tmp_path):
    with scenarios.piped_jvm(tmp_path, "gc,gc+start") as (jvm, pipe):
        pipe.clog()
        jvm.send("gc:1")
        scenarios.await_blocked_vm_thread(jvm)
        with Tracer("-p", jvm.pid) as tracer:
            first = tracer.await_records("open_pause")[0]
            with faults.in_background(pipe.drain):
                jvm.wait()
                jvm.do("gc:1")
            records = tracer.finish()
    assert first["verdict"]["culprit"]["file"] == str(pipe.path)
    last, summary = of_type(records, "open_pause")[-1], records[-1]
    assert (last["ended_by"], last["operation"]) == ("release", "ParallelGCSystemGC")
    assert [pause["seq"] for pause in of_type(records, "pause")] == [1]
    assert summary["time_lost_ns"] == summary["total_ns"] + last["traced_ns"]
    assert summary["lost_pauses"] == 0 and summary["unfinished_pause_ns"] is None


def test_doctor_shows_a_pause_that_begins_in_its_trial(tmp_path):
    with scenarios.piped_jvm(tmp_path, "gc,gc+start") as (jvm, pipe):
        pipe.clog()
        with Owned([GCBPF, "doctor", "-p", jvm.pid], stdout=subprocess.PIPE, text=True) as doctor:
            wait_for(
                lambda: str(jvm.pid) in (fd.get("Pid") for fd in bpf.descriptors_of(doctor.pid)),
                "its pidfd, which it opens to attach",
            )
            time.sleep(0.3)
            jvm.send("gc:1")
            shown = doctor.process.communicate()[0]
    assert f"PAUSED  PID {jvm.pid}" in shown and str(pipe.path) in shown


def test_a_jvm_that_is_killed_early_in_a_pause(tmp_path):
    with scenarios.piped_jvm(tmp_path, "gc,gc+start") as (jvm, pipe):
        with Tracer("-p", jvm.pid) as tracer:
            pipe.clog()
            jvm.send("gc:1")
            scenarios.await_blocked_vm_thread(jvm)
            time.sleep(0.3)
            jvm.process.kill()
            last = of_type(tracer.finish(interrupt=False), "open_pause")[-1]
    check_open(last)
    assert (last["ended_by"], last["operation"]) == ("jvm_exit", "ParallelGCSystemGC")
    assert last["verdict"]["culprit"]["file"] == str(pipe.path)


@pytest.mark.beside_guest
def test_an_endless_loop_under_a_quota_is_not_blamed_on_the_quota():
    def has_run_enough():
        return any(
            p["breakdown"]["straggler_ns"] >= 200 * MS for p in of_type(tracer.read(), "open_pause")
        )

    with faults.Cgroup() as group, hung(jdks.default()) as (jvm, hang), Tracer(
        "-p", jvm.pid
    ) as tracer:
        hang()
        group.add(jvm.pid)
        group.favour()
        group.limit(20_000)
        wait_for(has_run_enough, "the loop to get its share")
        summary = tracer.finish()[-1]
        group.limit(None)
    (frozen,) = [found for found in summary["findings"] if found["code"] == "frozen"]
    assert summary["open_pauses"][0]["verdict"]["cause"] == "cpu_throttled"
    assert LATE in frozen["text"] and "allocation in Stragglers.forever" in frozen["advice"]


def test_a_kill_that_the_jvm_survives_is_no_death():
    """As the first process of a container does."""
    ignoring = ["sh", "-c", 'trap "" ABRT; exec "$@"', "-"]
    with Jvm(*scenarios.without_polls("forever"), first=["forever:0"], prefix=ignoring) as jvm:
        with Tracer("-p", jvm.pid) as tracer:
            scenarios.loop_forever(jvm)
            jvm.send("gc:1")
            time.sleep(0.2)
            jvm.process.send_signal(signal.SIGABRT)
            tracer.await_records("open_pause")
            last = of_type(tracer.finish(), "open_pause")[-1]
    assert last["ended_by"] == "trace_end" and last["age_ns"] > SECOND


def test_a_quota_and_the_activity_of_a_long_collection():
    with faults.Cgroup() as group, Jvm(*scenarios.WARM, first=["live:1200"]) as jvm:
        group.add(jvm.pid)
        with Tracer("-p", jvm.pid) as tracer, holdups.switched(group.limit, 4_000, None):
            jvm.send("gc:1")
            tracer.await_records("open_pause")
            records = tracer.finish()
    last = of_type(records, "open_pause")[-1]
    check_open(last)
    assert (last["ended_by"], last["phase"]) == ("trace_end", "operation")
    assert last["verdict"]["cause"] == "cpu_throttled"
    assert last["verdict"]["culprit"]["cgroup"] == group.name
    assert sum(last["work"].values()) == last["breakdown"]["work_ns"]
    assert records[-1]["time_lost_ns"] <= records[-1]["traced_ns"]


def test_a_thread_that_is_blocked_since_before_the_pause(tmp_path):
    with scenarios.mapped_file(tmp_path) as scene, Tracer("-p", scene.jvm.pid) as tracer:
        with faults.frozen(tmp_path / "mount"):
            scene.jvm.send("empty:1")
            pause = tracer.await_records("open_pause")[0]
        scene.jvm.wait()
        summary = tracer.finish()[-1]
    assert scenarios.is_right(scene, pause), pause["verdict"]
    assert pause["verdict"]["culprit"]["java_stack"][-1] == "java.lang.Thread.run"
    assert not summary["open_pauses"] and summary["max_ns"] >= pause["age_ns"]


@pytest.mark.parametrize("name, ending", [("conda-8", "exit:0"), ("conda-21", None)])
def test_an_ordinary_exit_raises_nothing(name, ending):
    """A thread in native code makes the last safepoint last for 300 ms."""
    native = f"native:spinner:{scenarios.WORKLOADS}/spin.so:5000"
    with Jvm(jdk=need(name), first=[native, "sleep:50"]) as jvm, Tracer("-p", jvm.pid) as tracer:
        if ending:
            jvm.send(ending)
        jvm.end()
        records = tracer.finish(interrupt=False)
    assert not of_type(records, "open_pause") and not records[-1]["open_pauses"]
    assert records[-1]["unfinished_pause_ns"] > 100 * MS


def test_a_process_that_is_killed_after_its_jvm_has_ended_died_in_no_pause():
    loads = [f"load:{scenarios.WORKLOADS}/spin.so"]
    with Jvm(first=loads, prefix=["env", "LINGER=1"]) as jvm, Tracer("-p", jvm.pid) as tracer:
        faults.favour(tracer.pid)
        jvm.process.stdin.close()
        wait_for(lambda: not jvm.threads("VM Thread"), "the JVM to end")
        time.sleep(2)  # for the first look
        jvm.process.kill()
        records = tracer.finish(interrupt=False)
    assert not of_type(records, "open_pause") and records[-1]["unfinished_pause_ns"] > SECOND


@pytest.mark.slow
def test_a_long_pause_keeps_its_length(tmp_path):
    with scenarios.stopped(tmp_path, hold=5) as scene:
        start = time.monotonic_ns()
        (pause,) = scene.play(1)
    check_pause(pause)
    assert 5000 * MS <= pause["duration_ns"] <= time.monotonic_ns() - start
    assert pause["threads"][0]["stopped_ns"] > 4900 * MS


def test_a_healthy_busy_jvm_loses_nothing_outside_pauses(healthy):
    (*records, summary), worst_second_ns = healthy()
    assert not of_type(records, "open_pause") and not of_type(records, "open_stall")
    assert summary["pauses"] > 100 and summary["traced_ns"] >= 60 * SECOND
    assert not summary["open_pauses"] and not summary["by_stall"]
    # Other programs on this machine may really have had its CPU, and then the kernel says so.
    assert set(summary["by_holdup"]) <= ({"cpu_contention"} if worst_second_ns > 90 * MS else set())


# These come after the healthy JVM's minute, since their neighbours would take its CPU too.
def looks_while_starved(name, cpu, others_cpu):
    """What is said of a hang after a thread called `name` has lost its CPU to two neighbours."""
    with hung(jdks.default()) as (jvm, hang), Tracer("-p", jvm.pid) as tracer:
        faults.favour(tracer.pid)
        faults.pin(tracer.pid, others_cpu)
        hang()
        faults.pin(jvm.pid, others_cpu)
        (tid,) = jvm.threads(name)
        os.sched_setaffinity(tid, cpu)
        time.sleep(0.05)  # for the VM thread to tell all to stop
        with faults.neighbours(2, cpu) as rivals:
            for rival in rivals:
                faults.favour(rival)
            os.sched_setscheduler(tid, os.SCHED_IDLE, os.sched_param(0))
            tracer.await_records("open_pause", 2)
            looks = of_type(tracer.finish(), "open_pause")[1:]
        jvm.process.kill()
    return looks, rivals


def test_a_neighbour_that_starves_the_late_thread_is_blamed_for_the_hang():
    looks, rivals = looks_while_starved(LATE, faults.last_cpu(), faults.first_cpu())
    for verdict in (look["verdict"] for look in looks):
        assert (verdict["cause"], verdict["culprit"]["thread"]) == ("cpu_contention", LATE)
        assert verdict["culprit"]["java_stack"][0] == "Stragglers.forever"
    # On a busy machine, one look may find that some other process has the CPU.
    assert {look["verdict"]["culprit"]["pid"] for look in looks} & set(rivals)


def test_a_neighbour_that_starves_only_the_vm_thread_is_not():
    for look in looks_while_starved("VM Thread", faults.first_cpu(), faults.last_cpu())[0]:
        assert look["threads"][0]["runqueue_ns"] > look["judged_ns"] / 2
        check_straggler(look)
