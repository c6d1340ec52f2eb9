"""Measures verdicts against injected faults, and pause lengths against the JVM's log."""

import statistics
import sys
import tempfile
from collections import Counter
from pathlib import Path

from tools.guest import boot
from tools.rig import jdks, scenarios
from tools.rig.logs import Log
from tools.rig.processes import Jvm, Record, Tracer, of_type

PAUSES = 20
HEALTHY_ROUNDS = 100
TICK_NS = 10_000_000
# What the kernel counts of each disturbance, and what gcbpf claims of it.
CLAIMS = {
    "cpu_contention": ("breakdown", "cpu_wait_ns"),
    "cpu_steal": ("cpu", "steal_ns"),
    "kernel_work": ("cpu", "system_ns"),
}


def print_row(name: str, verdicts: Counter[str], right: int) -> None:
    given = ", ".join(f"{cause} {count}" for cause, count in verdicts.most_common())
    print(f"| {name} | {given} | {right} of {verdicts.total()} |", flush=True)


def measure_fault(name: str, directory: Path) -> bool:
    with scenarios.ON_ANY_HOST[name](directory) as scene:
        pauses = scene.play(PAUSES)
    right = sum(scenarios.is_right(scene, pause) for pause in pauses)
    print_row(name, Counter(pause["verdict"]["cause"] for pause in pauses), right)
    return right >= 0.95 * PAUSES


def measure_swap() -> bool:
    console = boot.check(boot.GUESTS["6.1"], [str(PAUSES), "swap"])[1]
    _, right, *causes = console.split("verdicts: swap ")[1].splitlines()[0].split()
    print_row("swap (6.1 guest)", Counter(causes), int(right))
    return int(right) >= 0.95 * PAUSES


def kernel_counts(jvm: Jvm) -> Counter[str]:
    tasks = [
        Path(f"/proc/{jvm.pid}/task/{tid}")
        for prefix in ("VM Thread", "GC Thread", "main", "java")
        for tid in jvm.threads(prefix)
    ]
    return Counter(
        {
            "cpu_contention": sum(
                int((task / "schedstat").read_text().split()[1]) for task in tasks
            ),
            "kernel_work": sum(
                int((task / "stat").read_text().split(")")[-1].split()[12]) * TICK_NS
                for task in tasks
            ),
            "cpu_steal": int(Path("/proc/stat").read_text().split()[8]) * TICK_NS,
        }
    )


def is_borne_out(pause: Record, counted: Counter[str]) -> bool:
    cause = pause["verdict"]["cause"]
    if cause not in CLAIMS:
        return cause in ("gc_work", "vm_work")
    group, field = CLAIMS[cause]
    return bool(counted[cause] >= pause[group][field] / 2)


def measure_health(collector: str) -> bool:
    verdicts: Counter[str] = Counter()
    right = 0
    with Jvm(
        *scenarios.WARM[1:], *jdks.COLLECTOR_FLAGS[collector], first=scenarios.LIVE
    ) as jvm, Tracer("-p", jvm.pid) as tracer:
        for turn in range(HEALTHY_ROUNDS):
            before = kernel_counts(jvm)
            jvm.do(["churn:100", "gc:1", "dump:1"][turn % 3])
            counted = kernel_counts(jvm) - before
            jvm.do("sleep:130")
            for pause in of_type(tracer.read(), "pause")[verdicts.total() :]:
                verdicts[pause["verdict"]["cause"]] += 1
                right += is_borne_out(pause, counted)
    print_row(f"none ({collector})", verdicts, right)
    return right > 0.98 * verdicts.total()


def measure_lengths(jdk: jdks.Jdk, directory: Path) -> bool:
    errors = []
    for collector in jdk.collectors:
        log = Log(jdk, directory / collector)
        with Jvm(
            *jdks.COLLECTOR_FLAGS[collector], *log.flags(gc=False), jdk=jdk, first=["live:100"]
        ) as jvm, Tracer("-p", jvm.pid) as tracer:
            jvm.do("churn:2000", "gc:10", "dump:50:1")
            jvm.end()
            pauses = of_type(tracer.finish(interrupt=False), "pause")
        errors += [
            abs(pause["duration_ns"] + pause["release_ns"] - logged.total_ns) / 1000
            for pause, logged in zip(pauses, log.safepoints()[-len(pauses) :])
        ]
    median, p95 = statistics.median(errors), statistics.quantiles(errors, n=20)[-1]
    print(f"| {jdk.name} | {len(errors)} | {median:.0f} us | {p95:.0f} us |", flush=True)
    return bool(median <= 30 and p95 <= 200)


def main(*parts: str) -> int:
    results = []
    with tempfile.TemporaryDirectory() as scratch:

        def directory() -> Path:
            return Path(tempfile.mkdtemp(dir=scratch))

        print("| Fault | Verdicts | Right, culprit included |\n|---|---|---|")
        results += [
            measure_fault(name, directory())
            for name in scenarios.ON_ANY_HOST
            if not parts or name in parts
        ]
        if not parts or "swap" in parts:
            results.append(measure_swap())
        if not parts or "none" in parts:
            results += [measure_health(collector) for collector in ("G1", "Parallel", "Serial")]
        if not parts or "lengths" in parts:
            print("\n| JDK | Pauses | Median error | p95 |\n|---|---|---|---|")
            results += [
                measure_lengths(jdk, directory()) for jdk in jdks.everything() if jdk.feature >= 17
            ]
    print("\nAll within bounds." if all(results) else "\nNot all within bounds.")
    return not all(results)


if __name__ == "__main__":
    sys.exit(main(*sys.argv[1:]))
