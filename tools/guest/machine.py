"""Checks that change the guest itself, or need hardware of their own."""

import functools
import os
import time
from pathlib import Path
from typing import Callable

from tools.guest import memory
from tools.rig import faults
from tools.rig.processes import WORKLOADS, Jvm, Tracer, gcbpf, of_type

FULL_SCAN_NS = 20_000  # for each CPU: after a shorter pause only some run queues are scanned
QUICK = ["-XX:+UseSerialGC", "-Xint", "-Xms16m", "-Xmx16m"]


def plug(cpu: int, is_online: bool) -> None:
    Path(f"/sys/devices/system/cpu/cpu{cpu}/online").write_text(str(int(is_online)))


def check_cpu_that_returns() -> bool:
    """A JVM is traced on a CPU that came back online, whether or not it was online at the start."""
    (cpu,), found = faults.last_cpu(), []
    for is_online_at_start in (True, False):
        plug(cpu, is_online_at_start)
        with Tracer(jvms=0) as tracer:
            plug(cpu, False)
            plug(cpu, True)
            time.sleep(2)  # for the search of /proc that follows, which would find any JVM
            with Jvm(*QUICK, prefix=["taskset", "-c", cpu]) as jvm:
                tracer.await_records("jvm", pid=jvm.pid)
                jvm.do("gc:1")
                found += of_type(tracer.finish(), "pause", jvm.pid)[-1:]
    print("on a CPU that came back:", [pause["operation"] for pause in found])
    return len(found) == 2 and all(pause["cpu"]["on_cpu_ns"] > 0 for pause in found)


def check_lockdown() -> bool:
    """It cannot be undone, so this comes last."""
    mode = Path("/sys/kernel/security/lockdown")
    with Jvm(*QUICK) as jvm:
        mode.write_text("integrity")
        with Tracer("-p", jvm.pid) as tracer:
            jvm.do("gc:1")
            pauses = tracer.pauses()
        mode.write_text("confidentiality")
        refusal = gcbpf("-p", jvm.pid)
    print(f"under lockdown: {len(pauses)} pauses, and then: {refusal.stderr}")
    return (
        any(pause["gc"] for pause in pauses)
        and refusal.returncode == 1
        and "lockdown=integrity" in refusal.stderr
    )


def check_numa_balancing(moves: bool) -> bool:
    """The NUMA hinting faults that gcbpf reports in pauses match the count in /proc/vmstat."""

    def hinting_faults() -> int:
        return int(Path("/proc/vmstat").read_text().split("numa_hint_faults ")[1].split()[0])

    with memory.balancing(Path(), moves=moves) as scene, Tracer("-p", scene.jvm.pid) as tracer:
        before = hinting_faults()
        for _ in range(5):
            scene.provoke()
        counted = hinting_faults() - before
        *records, summary = tracer.finish()
    pauses = [pause for pause in of_type(records, "pause") if pause["operation"] == scene.operation]
    ours = sum(pause["cpu"]["numa_faults"] for pause in of_type(records, "pause"))
    advice = [
        finding["advice"] for finding in summary["findings"] if finding["code"] == scene.cause
    ]
    print(
        f"hinting faults: {ours} in pauses, of {counted};",
        *(p["verdict"]["cause"] for p in pauses),
        advice,
    )
    return (
        [len(pause["gc"]) for pause in pauses] == [1] * 5
        and counted * 0.8 <= ours <= counted
        and scene.advice in "".join(advice)
    )


def check_many_cpus() -> bool:
    """Pauses list threads on the highest CPUs: workers, and native code that never switches."""
    cpus = sorted(os.sched_getaffinity(0))
    flags = ["-XX:+UseParallelGC", "-XX:-UseDynamicNumberOfGCThreads", "-Xint"]
    spin = f"native:spinner:{WORKLOADS}/spin.so:600000"
    with Jvm(*flags, first=["live:20", "gc:1", spin, "sleep:1000"]) as jvm:
        faults.pin(jvm.pid, {cpus[0]})
        far = [*jvm.threads("spinner"), *jvm.threads("GC Thread#")]
        for tid, cpu in zip(far, reversed(cpus)):
            os.sched_setaffinity(tid, {cpu})
        with Tracer("-p", jvm.pid) as tracer:
            jvm.do("gc:2", "empty:300")
            records = tracer.finish()
    pauses = of_type(records, "pause")
    tids = [{thread["tid"] for thread in pause["threads"]} for pause in pauses]
    print(
        f"{len(cpus)} CPUs of {Path('/sys/devices/system/cpu/possible').read_text().strip()}:",
        f"the spinner is in {sum(far[0] in each for each in tids)} of {len(pauses)} pauses,",
        f"the shortest of {min(pause['duration_ns'] for pause in pauses)} ns",
    )
    return (
        len(pauses) >= 302
        and sum(pause["duration_ns"] < len(cpus) * FULL_SCAN_NS for pause in pauses) > 100
        and not of_type(records, "lost")
        and all(far[0] in each for each in tids)
        and all(set(far) <= each for each, pause in zip(tids, pauses) if pause["gc"])
    )


CHECKS: dict[str, Callable[[], bool]] = {
    "numa-moving": functools.partial(check_numa_balancing, True),
    "numa-in-place": functools.partial(check_numa_balancing, False),
    "cpu-returns": check_cpu_that_returns,
    "lockdown": check_lockdown,
    "many-cpus": check_many_cpus,
}
