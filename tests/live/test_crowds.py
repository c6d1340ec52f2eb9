"""However many threads or samples a pause has, it gets through with its verdict."""

import time

import pytest

from common import QUIET, check_pause, check_schema, each_jdk, made_up_share, not_reading
from tools.rig import faults, jdks, scenarios
from tools.rig.processes import Jvm, Tracer, of_type
from tools.rig.scenarios import LATE_THREAD


def check_straggler(pause):
    check_pause(pause)
    assert pause["verdict"]["cause"] == "slow_safepoint", pause["breakdown"]
    culprit = pause["verdict"]["culprit"]
    assert (culprit["thread"], culprit["method"]) == (LATE_THREAD, "Stragglers.checksum")
    assert [t["role"] for t in pause["threads"] if t["tid"] == culprit["tid"]] == ["java"]


@pytest.mark.parametrize(
    "nappers, selection",
    [
        pytest.param(6000, "--name", marks=pytest.mark.slow),
        (9000, "--name"),
        pytest.param(9000, "-p", marks=pytest.mark.slow),
    ],
)
def test_a_straggler_among_thousands_that_wake(nappers, selection):
    nap = scenarios.crowd(f"nap:{nappers}:700")
    with Jvm(*scenarios.without_polls(), "-Xss256k", first=nap) as jvm:
        with Tracer(selection, jvm.pid if selection == "-p" else "Workload", "-v") as tracer:
            scenarios.be_late_once(jvm, 2000)
            records = tracer.finish()
    (pause,) = (p for p in of_type(records, "pause") if p["operation"] == "FindDeadlocks")
    check_straggler(pause)
    check_schema(of_type(records, "lost"))
    assert records[-1]["lost_pauses"] == 0
    # The past of a thread that gets into a full table late is not known.
    assert nappers > 8192 or made_up_share(tracer) < 0.001
    listed = sum(thread["name"].startswith("napper-") for thread in pause["threads"])
    # Some of the JVM's own threads wake too.
    assert listed < nappers <= listed + records[-1]["lost_threads"] <= nappers + 20


def test_workers_that_wake_after_the_crowd_are_all_there(tmp_path):
    with scenarios.piped_jvm(tmp_path, "gc,gc+start") as (jvm, pipe):
        jvm.do(*scenarios.crowd("nap:9000:400"))
        pipe.drain()
        with Tracer("-p", jvm.pid) as tracer:
            pipe.clog()
            jvm.send("gc:1")
            scenarios.await_blocked_vm_thread(jvm)
            time.sleep(1)
            pipe.drain()
            jvm.wait()
            *records, summary = tracer.finish()
        workers = jvm.threads("GC Thread#")
    pause = of_type(records, "pause")[-1]
    assert pause["verdict"]["culprit"]["file"] == str(pipe.path) and summary["lost_threads"] > 1000
    assert [t["tid"] for t in pause["threads"] if t["role"] == "gc" and t["on_cpu_ns"]] == workers


@pytest.mark.slow
def test_samples_do_not_crowd_out_the_wait_that_explains_the_pause(tmp_path):
    """64 workers copy 2.6 GB into memory that has never been touched, and then the log blocks."""
    flags = ["-XX:+UseParallelGC", "-XX:ParallelGCThreads=64", "-XX:-UseDynamicNumberOfGCThreads"]
    flags += ["-Xms8g", "-Xmx8g", "-Xmn4g", "-XX:-UseTransparentHugePages", *QUIET]
    with faults.LogPipe(tmp_path / "gc.pipe") as pipe:
        with faults.in_background(pipe.drain):
            jvm = Jvm(*flags, f"-Xlog:gc:file={pipe.path}::filecount=0", first=["hoard:2600"])
        with jvm, Tracer("-p", jvm.pid) as tracer:
            pipe.clog()
            start = time.monotonic()
            jvm.send("churn:600")
            scenarios.await_blocked_vm_thread(jvm)
            time.sleep(1.5 * (time.monotonic() - start))
            with faults.in_background(pipe.drain):
                jvm.wait()
            pause = tracer.pauses()[0]
    assert pause["cpu"]["minor_faults"] > 500_000 and len(pause["threads"]) > 64
    assert pause["verdict"]["cause"] == "blocked_io"
    assert pause["verdict"]["culprit"]["file"] == str(pipe.path)


@each_jdk()
def test_a_late_thread_that_has_exited_is_named(jdk):
    with Jvm(*scenarios.without_polls(), jdk=jdk) as jvm, Tracer("-p", jvm.pid) as tracer:
        with not_reading(tracer):
            scenarios.be_late_once(jvm, 400)
            jvm.do("sleep:50")
        pause = max(tracer.pauses(), key=lambda pause: pause["duration_ns"])
    check_straggler(pause)


@each_jdk()
@pytest.mark.parametrize("heap", ["-XX:+UseG1GC", "-XX:-UseCompressedOops", "ZGC"])
def test_requesters_are_named_after_their_jvm_has_gone(jdk, heap):
    zgc = next((name for name in reversed(jdk.collectors) if "ZGC" in name), "CMS")
    flags = jdks.COLLECTOR_FLAGS[zgc] if heap == "ZGC" else [heap]
    names = ["a-name-longer-than-the-kernel-keeps", "Zähler-計数"]
    with Jvm(*flags, jdk=jdk) as jvm, Tracer("-p", jvm.pid) as tracer:
        with not_reading(tracer):
            for name in names:
                jvm.do(f"once:{name}:dump:1", "join")
            jvm.end()
        pauses = of_type(tracer.finish(interrupt=False), "pause")
    assert [p["requester"]["thread"] for p in pauses if p["operation"] == "ThreadDump"] == names


def test_threads_that_come_and_go_have_their_roles_and_names():
    name = "a-short-lived-worker-with-a-long-name"
    with Jvm(*QUIET, first=[f"again:spawner:relay:{name}"]) as jvm, Tracer("-p", jvm.pid) as tracer:
        lasting = set(jvm.threads("")) - set(jvm.threads(name))
        jvm.do("empty:300:3")
        pauses = tracer.pauses()
    brief = [t for pause in pauses for t in pause["threads"] if t["tid"] not in lasting]
    # One that is being born, or has already left the JVM, is no Java thread just then.
    named = [thread for thread in brief if (thread["role"], thread["name"]) == ("java", name)]
    assert len(named) > 0.75 * len(brief) > 100
