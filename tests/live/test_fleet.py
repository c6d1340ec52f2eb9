"""Every JVM on the host: finding them, containers, filters, `list` and `doctor`."""

import contextlib
import json
import shutil
import subprocess
import sys
import time
from pathlib import Path

import pytest

from common import QUIET, SMALL, check_pause, check_schema
from tools.rig import faults, jdks
from tools.rig.logs import Log
from tools.rig.processes import (
    ROOT,
    WORKLOADS,
    Jvm,
    Owned,
    Tracer,
    gcbpf,
    java_command,
    of_type,
    wait_for,
)

CONTAINER = "c0ffee" + "0123456789" * 5 + "abcdef01"
POD = "1f3c0000-1111-2222-3333-444455556666"


def attached(tracer, pid):
    return tracer.await_records("jvm", pid=pid)[-1]


def collections_seen(tracer, jvm, pid=None):
    pid = pid or jvm.pid
    attached(tracer, pid)
    jvm.do("gc:3")
    pauses = tracer.await_records("pause", 3, pid)
    for pause in pauses:
        check_pause(pause)
    return [pause["requester"]["thread"] for pause in pauses if pause["gc"]]


def child_of(pid):
    return int(Path(f"/proc/{pid}/task/{pid}/children").read_text())


def in_container(directory):
    return Jvm(
        *QUIET,
        prefix=[ROOT / "tools/rig/container.sh", directory, WORKLOADS],
        classes="/tmp/workloads",
    )


def test_present_and_future_jvms_are_traced_and_let_go():
    with Jvm(*QUIET) as present, Tracer(jvms=0) as tracer:
        assert collections_seen(tracer, present) == ["main"] * 3
        descriptors = len(list(Path(f"/proc/{tracer.pid}/fd").iterdir()))
        with Jvm(*QUIET) as future:
            assert collections_seen(tracer, future) == ["main"] * 3
        assert tracer.await_records("summary", pid=future.pid)[0]["pauses"] == 3
        wait_for(
            lambda: len(list(Path(f"/proc/{tracer.pid}/fd").iterdir())) <= descriptors,
            "its descriptors to close",
        )


def test_the_draining_thread_touches_no_file_pipe_or_jvm(tmp_path):
    calls = "%file,%fstat,read,pread64,write,writev,getdents64"
    with Tracer("-o", tmp_path / "r", jvms=0) as tracer, Owned(
        ["strace", "-y", "-e", f"trace={calls}", "-p", tracer.pid],
        text=True,
        stderr=subprocess.PIPE,
    ) as strace:
        assert "attached" in strace.process.stderr.readline()
        with Jvm(*QUIET) as jvm:
            assert collections_seen(tracer, jvm) == ["main"] * 3
        tracer.await_records("summary", pid=jvm.pid)
        strace.process.terminate()
        made = [line for line in strace.process.stderr if "(" in line]
    assert made and all("[eventfd]" in line for line in made), made


def test_other_processes_are_not_searched_again():
    with Tracer(jvms=0) as tracer, Jvm() as first:
        attached(tracer, first.pid)
        with Owned(
            ["strace", "-f", "-e", "trace=openat", "-p", tracer.pid],
            text=True,
            stderr=subprocess.PIPE,
        ) as strace, Jvm() as second:
            attached(tracer, second.pid)
            time.sleep(1)
            strace.process.terminate()
            opened = strace.process.stderr.read()
    assert "attached" in opened and '"/proc"' not in opened


def test_a_reused_pid_is_another_jvm():
    """In a PID namespace of our own, which gcbpf is inside too."""
    script = f"""
from tools.rig import faults
from tools.rig.processes import Jvm, Tracer, of_type, thread_ids
with Tracer(jvms=0) as tracer:
    for count in (1, 2):
        with Jvm(*{QUIET}, prefix=faults.with_pid(5000)) as jvm:
            tracer.await_records("jvm", count, 5000)
            jvm.do(f"gc:{{count}}")
            tracer.await_records("pause", 2 * count - 1)
            threads = thread_ids(5000, "")
            jvm.end()
    records = tracer.finish()
assert {{t["tid"] for t in of_type(records, "pause")[-1]["threads"]}} <= set(threads)
summaries = of_type(records, "summary")
print([(s["pid"], s["pauses"]) for s in summaries], len({{s["jvm_id"] for s in summaries}}))
"""
    result = subprocess.run(
        ["unshare", "-pf", "--mount-proc", sys.executable, "-Bc", script],
        cwd=ROOT,
        capture_output=True,
        text=True,
    )
    assert result.stdout == "[(5000, 1), (5000, 2)] 2\n", result.stderr


def test_a_foreign_proc_is_refused():
    assert "another PID namespace" in gcbpf(prefix=["unshare", "-pf"]).stderr


def test_an_untraceable_jvm_is_reported_once_and_disturbs_none(tmp_path):
    bare = jdks.stripped_jdk(jdks.default(), tmp_path, "--remove-section=.note.stapsdt")
    with Tracer("--debug-dir", tmp_path, jvms=0) as tracer, Jvm(jdk=bare) as bad, Jvm(
        *QUIET
    ) as good:
        assert len(collections_seen(tracer, good)) == 3
        time.sleep(1.2)
        (refusal,) = of_type(tracer.finish(), "untraceable", bad.pid)
        check_schema([refusal])
        assert (refusal["reason"], refusal["name"]) == ("no_hooks", "Workload")
        listed = [
            json.loads(line)
            for line in gcbpf("list", "--json", "--debug-dir", tmp_path).stdout.splitlines()
        ]
        assert of_type(listed, "untraceable", bad.pid)[0]["jvm_id"] == refusal["jvm_id"]
        assert of_type(listed, "jvm", good.pid)[0]["hooks"] == "usdt"
        assert (
            "Cannot be traced: its libjvm.so has neither"
            in gcbpf("list", "--debug-dir", tmp_path).stdout
        )
        doctor = gcbpf("doctor", "-p", bad.pid, "--debug-dir", tmp_path)
        assert doctor.returncode == 1 and "debug" in doctor.stdout.split("FAILED")[1]


def test_a_jvm_past_the_limit_gets_the_next_free_place():
    with faults.Cgroup() as group, Jvm(prefix=group.joining()) as first:
        with Tracer("--max-jvms", 1, "--cgroup", group.name) as tracer, Jvm(
            *QUIET, prefix=group.joining()
        ) as second:
            assert tracer.await_records("untraceable", pid=second.pid)[0]["reason"] == "limit"
            first.end()
            assert len(collections_seen(tracer, second)) == 3


def test_filters_and_container_labels():
    with faults.Cgroup() as top, faults.Cgroup(parent=top, name=f"pod{POD}") as pod, faults.Cgroup(
        parent=pod, name=CONTAINER
    ) as container, faults.Cgroup(parent=top, name="billing.service") as unit, Jvm(
        prefix=container.joining()
    ) as inside, Jvm(
        prefix=unit.joining()
    ) as service:

        def listed(*filters):
            lines = gcbpf("list", "--json", *filters).stdout.splitlines()
            return {jvm["pid"]: jvm for jvm in map(json.loads, lines)}

        both = listed("--cgroup", top.name + "/")
        assert set(both) == {inside.pid, service.pid}
        assert [both[inside.pid][key] for key in ("container_id", "pod_uid", "cgroup")] == [
            CONTAINER,
            POD,
            container.name,
        ]
        assert both[service.pid]["unit"] == "billing.service"
        assert set(listed("--container", "c0ffee")) == {inside.pid}
        assert set(listed("--container", POD)) == {inside.pid}
        assert set(listed("--name", "W*d", "--cgroup", unit.name)) == {service.pid}
        assert not listed("--name", "no such name") and not listed("--cgroup", top.name[:-1])
        with Tracer("--container", "c0ffee") as tracer:
            assert [jvm["pid"] for jvm in of_type(tracer.finish(), "jvm")] == [inside.pid]


def test_a_renamed_launcher_and_a_jvm_embedded_long_after_loading(tmp_path):
    jdk = jdks.copy_jdk(jdks.default(), tmp_path)
    shutil.copy(jdk.java, jdk.home / "bin/billing")
    script = (
        f"import ctypes, sys; ctypes.CDLL('{jdks.default().libjvm}')\nfor _ in sys.stdin: "
        f"ctypes.CDLL('{WORKLOADS}/embed.so').collect_in_new_jvm(b'{jdks.default().libjvm}')"
    )
    with Tracer(jvms=0) as tracer, Owned(
        [jdk.home / "bin/billing", *java_command(jdk, [])[1:]],
        stdin=subprocess.PIPE,
        stdout=subprocess.DEVNULL,
    ) as renamed, Owned([sys.executable, "-c", script], stdin=subprocess.PIPE, bufsize=0) as host:
        assert attached(tracer, renamed.pid)["name"] == "Workload"
        time.sleep(3)
        host.process.stdin.write(b"\n")
        assert attached(tracer, host.pid)["name"].startswith("python")
        host.process.stdin.write(b"\n")
        wait_for(lambda: any(p["gc"] for p in of_type(tracer.read(), "pause", host.pid)), "its GC")


@pytest.mark.parametrize("libjvm", ["intact", "deleted", "replaced"])
def test_a_container(libjvm, tmp_path):
    with in_container(tmp_path) as jvm:
        pid = child_of(jvm.pid)
        inside = Path(f"/proc/{pid}/root{jdks.default().libjvm}")
        if libjvm != "intact":
            inside.unlink()
        if libjvm == "replaced":
            shutil.copy("/bin/true", inside)
        with Tracer(jvms=0) as tracer:
            assert collections_seen(tracer, jvm, pid) == ["main"] * 3
            assert attached(tracer, pid)["ns_pid"] == 1
            pause = of_type(tracer.records, "pause", pid)[0]
            assert Path(f"/proc/{pid}/task/{pause['requester']['tid']}").exists()


def test_silent_probes_are_reported(tmp_path):
    with in_container(tmp_path) as jvm:
        pid = child_of(jvm.pid)
        Path(f"/proc/{pid}/root{jdks.default().libjvm}").chmod(0o755)  # copies it up
        jvm.do("again:dumper:dump:1:20")
        with Tracer(jvms=0) as tracer:
            assert tracer.await_records("untraceable", pid=pid)[0]["reason"] == "silent_probes"
        result = gcbpf("-p", pid, "--json")
        assert result.returncode == 1 and "silent_probes" in result.stdout
        assert "do not fire" in " ".join(gcbpf("doctor", "-p", pid).stdout.split())


def test_fifty_jvms_at_once(tmp_path):
    logs = [Log(jdks.default(), tmp_path / str(index)) for index in range(50)]
    with contextlib.ExitStack() as stack:
        tracer = stack.enter_context(Tracer(jvms=0))
        jvms = [stack.enter_context(Jvm(*SMALL, *log.flags(gc=False), wait=False)) for log in logs]
        for jvm in jvms:
            jvm.wait()
            attached(tracer, jvm.pid)
        before = [len(log.safepoints()) for log in logs]
        for jvm in jvms:
            jvm.send("gc:2\nempty:20")
        for jvm in jvms:
            jvm.end()
        records = tracer.finish()
    for jvm, log, skipped in zip(jvms, logs, before):
        assert [p["operation"] for p in of_type(records, "pause", jvm.pid)] == [
            safepoint.operation for safepoint in log.safepoints()[skipped:]
        ]
    assert not of_type(records, "lost")


def test_doctor():
    with Jvm() as jvm:
        well = gcbpf("doctor", "-p", jvm.pid)
    assert well.returncode == 0 and "hooked through USDT" in well.stdout
    assert max(map(len, well.stdout.splitlines())) <= 100
    partly = gcbpf("doctor", prefix=["setpriv", "--bounding-set=-sys_ptrace"])
    assert partly.returncode == 0 and "grant CAP_SYS_PTRACE" in partly.stdout
    ill = gcbpf("doctor", prefix=["setpriv", "--bounding-set=-all"])
    assert ill.returncode == 1 and "CAP_BPF" in ill.stdout.split("FAILED")[1]


def test_libbpf_has_no_warning():
    """It goes on without BTF that the kernel refuses, and then only a recent verifier copes."""
    result = gcbpf("doctor", "-v")
    assert result.returncode == 0 and "libbpf" not in result.stderr


def test_the_units_capabilities_are_enough(tmp_path):
    with in_container(tmp_path) as jvm, Tracer(jvms=0, prefix=faults.as_the_unit()) as tracer:
        assert collections_seen(tracer, jvm, child_of(jvm.pid)) == ["main"] * 3
