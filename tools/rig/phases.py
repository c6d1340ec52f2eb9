"""A run's work by activity, beside what -Xlog:gc+phases=debug says of the same collections."""

import re
import time
from collections import Counter, defaultdict
from dataclasses import dataclass
from pathlib import Path
from typing import Sequence

from tools.rig import jdks, scenarios
from tools.rig.processes import Jvm, Record, Tracer, of_type

PHASE = re.compile(
    r"GC\((\d+)\) +(?:Phase \d: )?([\w -]+?)(?: \(ms\): .*Avg: +([\d.]+),|:? ([\d.]+)ms$)"
)
PAUSE = re.compile(r"GC\((\d+)\) Pause (Young|Full) .* ([\d.]+)ms$")
ROOTS = ("thread_stacks", "string_table", "other_roots")
SCAVENGING = ("copy", "other", "old_to_young", "code_roots", *ROOTS)
SAMPLED_NS = 800_000_000
MAX_TURNS = 400
ENOUGH_SAMPLES = 100
CLOCK_MONOTONIC_COARSE = 6
TICK_NS = time.clock_getres(CLOCK_MONOTONIC_COARSE) * 1e9

Group = tuple[str, ...]  # the activities that the log does not tell apart


@dataclass
class Stress:
    activity: str  # the one that this stress makes large
    first: Sequence[str]
    again: str


STRESSES = {
    "stacks": Stress("thread_stacks", ["stress:stacks:1200"], "strain:garbage:128"),
    "cards": Stress("old_to_young", ["stress:cards:16000000", "gc:1"], "strain:cards:128"),
    "references": Stress("references", [], "strain:references:128"),
    "survivors": Stress("copy", [], "strain:survivors:128"),
    "chain": Stress("idle", ["strain:chain:1", "gc:1"], "strain:chain:128"),
    "full": Stress("compact", ["live:1000"], "gc:3"),
}


def logged_phases(log: Path) -> dict[int, Counter[str]]:
    """In microseconds, by collection. Of parallel phases, the workers' mean."""
    phases: dict[int, Counter[str]] = defaultdict(Counter)
    for line in log.read_text().splitlines():
        if match := PAUSE.match(line):
            phases[int(match[1])][match[2]] = int(float(match[3]) * 1000)
        elif match := PHASE.match(line):
            phases[int(match[1])][match[2]] += int(float(match[3] or match[4]) * 1000)
    return phases


def as_activities(us: Counter[str]) -> Counter[Group]:
    found: Counter[Group] = Counter({("references",): us["Reference Processing"]})
    if us["Full"]:
        unloading = us["Class Unloading"] + us["Class Unloading and Cleanup"]
        marking = us["Mark live objects"] + us["Marking Phase"]
        found[("class_unloading",)] = unloading
        found[("mark",)] = marking - found.total() - us["Weak Processing"]
        found[("compact",)] = us["Full"] - marking
    elif us["Scavenge"]:
        found[SCAVENGING] = us["Young"] - found.total()
    else:
        # A worker that has not started yet is in no phase, so the others stand for that time.
        stretch = us["Evacuate Collection Set"] / max(us["GC Worker Total"], 1)
        cards = us["Merge Heap Roots"] + us["Redirty Logged Cards"]
        found[ROOTS] = round(stretch * us["Ext Root Scanning"]) + us["Weak Processing"]
        found[("old_to_young",)] = round(stretch * us["Scan Heap Roots"]) + cards
        found[("code_roots",)] = round(stretch * us["Code Root Scan"])
        found[("idle",)] = round(stretch * us["Termination"])
        found[("copy", "other")] = us["Young"] - found.total()
    return found


def is_undisturbed(pause: Record, kind: str) -> bool:
    """The log's phases include any wait for a CPU, which is not an activity."""
    return bool(
        pause["work"]
        and pause["gc"]
        and pause["gc"][-1]["kind"] == kind
        and pause["breakdown"]["work_ns"] > 0.9 * pause["duration_ns"]
    )


@dataclass
class Comparison:
    shares: dict[str, float]  # ours, in percent
    logged: dict[Group, float]
    pauses: list[Record]

    def error(self, group: Group) -> float:
        """In percentage points. A log that does not list idle time may have it in any phase."""
        ours = sum(self.shares.get(activity, 0) for activity in group)
        hidden = 0 if ("idle",) in self.logged else self.shares.get("idle", 0)
        return max(ours - self.logged[group], self.logged[group] - ours - hidden, 0)

    def largest_error(self) -> float:
        return max(map(self.error, self.logged))


def compare(jdk: jdks.Jdk, collector: str, name: str, log: Path) -> Comparison:
    stress, kind = STRESSES[name], "full" if name == "full" else "minor"
    flags = [
        *jdks.COLLECTOR_FLAGS[collector],
        *scenarios.WARM[1:],
        *["-Xms640m", "-Xmx640m", "-Xmn128m", "-XX:-UseAdaptiveSizePolicy", "-XX:SurvivorRatio=2"],
        "-XX:G1ConcRefinementThreads=0",
        f"-Xlog:gc,gc+phases=debug:file={log}:none:filecount=0",
    ]

    def chosen() -> list[Record]:
        return [p for p in of_type(tracer.read(), "pause") if is_undisturbed(p, kind)]

    with Jvm(*flags, jdk=jdk, first=stress.first, prefix=["nice", "-n", "-15"]) as jvm:
        with Tracer("-p", jvm.pid) as tracer:
            for _ in range(MAX_TURNS):
                jvm.do(stress.again)
                if sum(pause["duration_ns"] for pause in chosen()) >= SAMPLED_NS:
                    break
            pauses = chosen()
    phases = logged_phases(log)
    ours: Counter[str] = Counter()
    theirs: Counter[Group] = Counter()
    for pause in pauses:
        ours.update(pause["work"])
        for gc in pause["gc"]:
            theirs.update(as_activities(phases[gc["id"]]))
    return Comparison(
        {activity: 100 * ns / ours.total() for activity, ns in ours.most_common()},
        {group: 100 * us / theirs.total() for group, us in theirs.most_common()},
        pauses,
    )


def pauses_briefly(collector: str) -> bool:
    return collector.startswith(("ZGC", "Shenandoah"))


def sampled_work(jdk: jdks.Jdk, collector: str, seconds: float) -> tuple[Counter[str], int]:
    """Returns work by activity and the sample count, after ENOUGH_SAMPLES or `seconds`."""
    flags = [*jdks.COLLECTOR_FLAGS[collector], *scenarios.WARM[1:]]
    first, again = ["live:400"], ["churn:300", "gc:1"]
    if pauses_briefly(collector):
        first, again = ["idle:200"], ["gc:20"]
    with Jvm(*flags, jdk=jdk, first=first) as jvm, Tracer("-p", jvm.pid) as tracer:
        deadline = time.monotonic() + seconds
        while time.monotonic() < deadline:
            jvm.do(*again)
            if sum(pause["samples"] for pause in of_type(tracer.read(), "pause")) >= ENOUGH_SAMPLES:
                break
        summary = tracer.finish()[-1]
    work = Counter({name: total["total_ns"] for name, total in summary["by_work"].items()})
    return work, summary["samples"]
