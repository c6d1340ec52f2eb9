"""Too few descriptors, a filesystem that hangs, and a pause that never ends."""

import contextlib
import time

import pytest

from common import SMALL, parse_lines
from tools.rig import faults, jdks, scenarios
from tools.rig.bpf import bpftool, maps_of
from tools.rig.processes import Jvm, Owned, Tracer, gcbpf, of_type, wait_for
from tools.rig.servers import Server, fetch


FEW = 56  # descriptors: enough for a JVM or two, but not for four


def limited(descriptors):
    return ["prlimit", f"--nofile={descriptors}"]


@pytest.fixture
def four():
    with contextlib.ExitStack() as stack:
        yield [stack.enter_context(Jvm(*SMALL, first=["empty:1"])) for _ in range(4)]


def await_mention(tracer, jvm):
    return wait_for(lambda: [r for r in tracer.read()[1:] if r["pid"] == jvm.pid], "a mention")[0]


@pytest.mark.parametrize("kind", [Tracer, Server])
def test_every_jvm_is_traced_or_refused_with_the_fix(four, kind):
    with kind(jvms=0, prefix=limited(FEW)) as tracer:
        mentions = [await_mention(tracer, jvm) for jvm in four]
        traced, refused = of_type(mentions, "jvm"), of_type(mentions, "untraceable")
        assert traced and refused
        assert all(r["reason"] == "limit" and "ulimit -n" in r["message"] for r in refused)
        for jvm in four:
            jvm.do("empty:2")
        tracer.await_records("pause", 2 * len(traced))
        if kind is Server:
            assert fetch(tracer.port, "/healthz") == "ok\n"
            assert tracer.values("gcbpf_untraceable_jvms", "limit") == [len(refused)]
        assert len(of_type(tracer.finish(), "summary")) == len(traced)


def test_jvms_named_by_pid_are_traced_as_far_as_they_fit(four):
    pids = ",".join(str(jvm.pid) for jvm in four)
    result = gcbpf("-p", pids, "-j", "-d", "3s", prefix=limited(FEW))
    records = parse_lines(result.stdout)
    traced, refused = of_type(records, "jvm"), of_type(records, "untraceable")
    assert traced and {r["reason"] for r in refused} == {"limit"} and result.returncode == 1
    assert sorted(r["pid"] for r in traced + refused) == sorted(jvm.pid for jvm in four)


def test_every_limit_too_low_to_start_is_named(four):
    for descriptors in range(6, FEW):
        result = gcbpf("-p", four[0].pid, "-d", "1ms", prefix=limited(descriptors))
        if result.returncode == 0:
            assert descriptors > 24 and "Tracing PID" in result.stdout
            return
        assert f"only {descriptors} files" in result.stderr and "ulimit -n" in result.stderr
    pytest.fail("it never started")


def test_list_needs_few_descriptors(four):
    listed = parse_lines(gcbpf("list", "--json", prefix=limited(10)).stdout)
    assert {jvm.pid for jvm in four} <= {record["pid"] for record in of_type(listed, "jvm")}
    assert "ulimit -n" in gcbpf("list", prefix=limited(5)).stderr


@pytest.fixture
def on_fuse(tmp_path):
    """A JVM whose operations are named by strings in its file, and a way to have that hang."""
    jdk = jdks.stripped_jdk(jdks.default(), tmp_path)
    with faults.fuse_over(jdk.libjvm.parent) as hanging:
        with Jvm(*SMALL, jdk=jdk, first=["empty:1"]) as jvm:
            yield jvm, hanging


@pytest.mark.slow
def test_a_jvm_whose_library_hangs_holds_up_no_other(on_fuse, four, tmp_path):
    (stuck, hanging), well = on_fuse, four[0]
    with contextlib.ExitStack() as stack:
        with hanging():
            server = stack.enter_context(Server("--debug-dir", tmp_path))
            tracer = stack.enter_context(Tracer("-p", f"{stuck.pid},{well.pid}"))
            server.await_records("jvm", pid=well.pid)
            well.do("empty:3")
            for each in (server, tracer):
                each.await_records("pause", 3, well.pid)
            listed = parse_lines(gcbpf("list", "--json").stdout)
            assert of_type(listed, "jvm", well.pid) and of_type(listed, "untraceable", stuck.pid)
            assert "hangs" in server.await_records("untraceable", pid=stuck.pid)[0]["message"]
            assert "hangs" in gcbpf("doctor", "-p", stuck.pid).stdout
            assert server.values("gcbpf_untraceable_jvms", "error") == [1]
            with Tracer(jvms=0) as brief:
                brief.await_records("jvm", pid=well.pid)
                assert of_type(brief.finish(), "summary", well.pid)
        for each in (server, tracer):
            each.await_records("jvm", pid=stuck.pid)
        stuck.do("empty:2")
        for each in (server, tracer):
            assert len(of_type(each.finish(), "pause", stuck.pid)) == 2
    assert f"waiting for PID {stuck.pid}" in tracer.errors


def test_the_duration_ends_a_wait_for_a_library(on_fuse):
    stuck, hanging = on_fuse
    with hanging():
        result = gcbpf("-p", stuck.pid, "-d", "1s")
    assert result.returncode == 1 and "hangs" in result.stderr


def test_a_library_that_hangs_later_costs_only_its_jvms_pauses(on_fuse, four, tmp_path):
    (stuck, hanging), well = on_fuse, four[0]
    with Tracer("-p", f"{stuck.pid},{well.pid}", "--debug-dir", tmp_path, jvms=2) as tracer:
        with hanging():
            stuck.do(*["empty:1000", "sleep:20"] * 20)
            tracer.await_records("lost", pid=stuck.pid)
            well.do("empty:3")
            tracer.await_records("pause", 3, well.pid)
            records = tracer.finish()
    counts = {s["pid"]: (s["pauses"], s["lost_pauses"]) for s in of_type(records, "summary")}
    assert counts == {stuck.pid: (0, 20_000), well.pid: (3, 0)}
    assert f"gave up on PID {stuck.pid}" in tracer.errors


def test_a_pause_that_never_ends_stops_taxing_other_processes(tmp_path):
    def follows_a_bystander():
        (cpus,) = (id for id in maps_of(tracer.pid) if names.get(int(id)) == "cpus")
        with Owned(["sh", "-c", "while :; do sleep 0.001; done"]):
            first = bpftool("map", "dump", "id", cpus)
            time.sleep(0.05)
            return first != bpftool("map", "dump", "id", cpus)

    with scenarios.piped_jvm(tmp_path, "gc,gc+start") as (jvm, pipe), Tracer(
        "-p", jvm.pid
    ) as tracer:
        names = {each["id"]: each.get("name") for each in bpftool("map", "show")}
        pipe.clog()
        jvm.send("gc:1")
        scenarios.await_blocked_vm_thread(jvm)
        faults.suspend(jvm.pid, True)  # or its own timers would switch
        assert follows_a_bystander()
        wait_for(lambda: not follows_a_bystander(), "bystanders to be spared", 30)
        faults.suspend(jvm.pid, False)
        pipe.drain()
        jvm.wait()
        (pause,) = tracer.pauses()
    assert pause["verdict"]["cause"] == "stopped" and pause["breakdown"]["work_ns"] > 0
