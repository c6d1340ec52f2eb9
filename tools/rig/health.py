"""Verdicts on a healthy JVM. The machine may disturb it, and then the kernel's counters say so."""

import time
from collections import Counter
from pathlib import Path

from tools.rig import jdks, scenarios
from tools.rig.processes import PROC_TICK_NS, Jvm, Record, Tracer

# What the kernel counts of each disturbance, and what gcbpf claims of it.
CLAIMS = {
    "cpu_contention": ("breakdown", "cpu_wait_ns"),
    "cpu_steal": ("cpu", "steal_ns"),
    "kernel_work": ("cpu", "system_ns"),
}


def kernel_counts(jvm: Jvm) -> Counter[str]:
    prefixes = ("VM Thread", "GC Thread", "main", "java")
    times = jvm.kernel_times([tid for prefix in prefixes for tid in jvm.threads(prefix)])
    return Counter(
        {
            "cpu_contention": times.queued_ns,
            "kernel_work": times.system_ns,
            "cpu_steal": int(Path("/proc/stat").read_text().split()[8]) * PROC_TICK_NS,
        }
    )


def is_confirmed(pause: Record, counted: Counter[str]) -> bool:
    cause = pause["verdict"]["cause"]
    if cause not in CLAIMS:
        return bool(cause == ("gc_work" if pause["gc"] else "vm_work"))
    group, field = CLAIMS[cause]
    return bool(counted[cause] >= pause[group][field] / 2)


def judge(collector: str, rounds: int, rest_ms: int = 0) -> list[tuple[Record, bool]]:
    """Each pause, and whether its verdict is healthy or the kernel's counters confirm it."""
    stretches = []
    with Jvm(
        *scenarios.WARM[1:], *jdks.COLLECTOR_FLAGS[collector], first=scenarios.LIVE
    ) as jvm, Tracer("-p", jvm.pid) as tracer:
        for turn in range(rounds):
            start_ns, before = time.monotonic_ns(), kernel_counts(jvm)
            jvm.do(["churn:100", "gc:1", "dump:1"][turn % 3])
            stretches.append((start_ns, kernel_counts(jvm) - before))
            jvm.do(f"sleep:{rest_ms}")
        pauses = tracer.pauses()
    return [
        (pause, is_confirmed(pause, [c for at, c in stretches if at <= pause["start_ns"]][-1]))
        for pause in pauses
        if pause["start_ns"] >= stretches[0][0]
    ]
