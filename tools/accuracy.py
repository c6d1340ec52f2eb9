"""Measures verdicts and holdups against faults, and lengths and activities against the log."""

import statistics
import sys
import tempfile
from collections import Counter
from pathlib import Path

from tools.guest import boot
from tools.rig import health, holdups, jdks, phases, scenarios, tomcat
from tools.rig.logs import Log
from tools.rig.processes import Jvm, Tracer, of_type

PAUSES = 20
HEALTHY_ROUNDS = 100
SAMPLING_SECONDS = 10
HOLDUP_ROUNDS = 5
SERVER_SECONDS = 30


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


def measure_health(collector: str) -> bool:
    judged = health.judge(collector, HEALTHY_ROUNDS, rest_ms=130)
    right = sum(confirmed for _, confirmed in judged)
    print_row(f"none ({collector})", Counter(p["verdict"]["cause"] for p, _ in judged), right)
    return right > 0.98 * len(judged)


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


def measure_phases(jdk: jdks.Jdk, collector: str, directory: Path) -> bool:
    runs = [phases.compare(jdk, collector, name, directory / name) for name in phases.STRESSES]
    errors = [run.largest_error() for run in runs]
    cells = " | ".join(f"{error:.1f}" for error in errors)
    print(f"| {jdk.name}, {collector} | {cells} |", flush=True)
    return max(errors) <= 10


def measure_other(jdk: jdks.Jdk) -> bool:
    runs = {name: phases.sampled_work(jdk, name, SAMPLING_SECONDS) for name in jdk.collectors}
    shares = {name: 100 * work["other"] / max(work.total(), 1) for name, (work, _) in runs.items()}
    cells = (f"{name} {shares[name]:.0f}% of {samples}" for name, (_, samples) in runs.items())
    print(f"| {jdk.name} | {', '.join(cells)} |", flush=True)
    return max(shares.values()) < 10


def measure_holdup(name: str) -> bool:
    runs = [holdups.measure(name) for _ in range(HOLDUP_ROUNDS)]
    shares = [100 * (run.reported_ns + run.paused_ns) / run.felt_ns for run in runs]
    print(f"| {name} | {min(shares):.0f} to {max(shares):.0f}% |", flush=True)
    return all(run.is_right() for run in runs)


def measure_server(directory: Path) -> bool:
    felt_ns, summary = tomcat.under_quota(directory, SERVER_SECONDS)
    print(
        f"\nTomcat's client stalled for {felt_ns / 1e9:.2f} s of {SERVER_SECONDS}. gcbpf reported",
        f"{summary['time_lost_ns'] / 1e9:.2f} s, {summary['time_lost_ns'] / felt_ns:.0%} of that,",
        f"and {summary['total_ns'] / 1e9:.2f} s of it in pauses.",
    )
    return bool(abs(summary["time_lost_ns"] - felt_ns) <= holdups.TOLERANCE * felt_ns)


def main(*parts: str) -> int:
    known = [*scenarios.ON_ANY_HOST, *"swap none holdups server lengths phases other".split()]
    if not set(parts) <= set(known):
        sys.exit(f"The parts are: {', '.join(known)}")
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
        if not parts or "holdups" in parts:
            print("\n| Holdup | Reported, of what a busy thread felt |\n|---|---|")
            results += [measure_holdup(name) for name in holdups.ON_ANY_HOST]
        if not parts or "server" in parts:
            results.append(measure_server(directory()))
        if not parts or "lengths" in parts:
            print("\n| JDK | Pauses | Median error | p95 |\n|---|---|---|---|")
            results += [
                measure_lengths(jdk, directory()) for jdk in jdks.everything() if jdk.feature >= 17
            ]
        if not parts or "phases" in parts:
            print("\n| Largest error, in points", *phases.STRESSES, "", sep=" | ")
            results += [
                measure_phases(jdk, collector, directory())
                for jdk in jdks.installed()
                for collector in ("G1", "Parallel")
            ]
        if not parts or "other" in parts:
            print("\n| JDK | Share of `other`, and of how many samples |\n|---|---|")
            results += [measure_other(jdk) for jdk in jdks.everything()]
    print("\nAll within bounds." if all(results) else "\nNot all within bounds.")
    return not all(results)


if __name__ == "__main__":
    sys.exit(main(*sys.argv[1:]))
