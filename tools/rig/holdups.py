"""Ways to hold up a whole JVM outside pauses. The ground truth is the time a busy thread lost."""

import contextlib
import functools
import os
import sys
import time
from dataclasses import dataclass, field
from typing import Any, Callable, ContextManager, Iterator

from tools.rig import faults
from tools.rig.processes import Jvm, Owned, Record, Tracer, of_type

TOLERANCE = 0.2
SECONDS = 1.5
FLAGS = ["-XX:+UseSerialGC", "-XX:TieredStopAtLevel=1", "-Xmn200m"]


@dataclass
class Fault:
    kind: str
    strike: Callable[[], ContextManager[Any]]
    expected: dict[str, Any] = field(default_factory=dict)  # in the record or its culprit
    least_gap_ms: int = 50
    bytes_per_step: int = 0
    seconds: float = SECONDS


@dataclass
class Outcome:
    fault: Fault = field(repr=False)
    felt_ns: int
    reported_ns: int
    paused_ns: int
    longest: Record
    records: list[Record] = field(repr=False)

    def is_right(self) -> bool:
        found = {**self.longest, **(self.longest.get("culprit") or {})}
        expected = {"kind": self.fault.kind, **self.fault.expected}
        has_fields = all(found.get(key) == value for key, value in expected.items())
        error_ns = abs(self.reported_ns + self.paused_ns - self.felt_ns)
        return error_ns <= TOLERANCE * self.felt_ns and has_fields


@contextlib.contextmanager
def switched(switch: Callable[[Any], object], on: Any = True, off: Any = False) -> Iterator[None]:
    switch(on)
    try:
        yield
    finally:
        switch(off)


@contextlib.contextmanager
def quota(jvm: Jvm, on_parent: bool = False) -> Iterator[Fault]:
    """The JVM is moved there, and the quota set, only once gcbpf has attached."""
    with contextlib.ExitStack() as stack:
        limited = stack.enter_context(faults.Cgroup())
        leaf = stack.enter_context(faults.Cgroup(parent=limited)) if on_parent else limited
        limited.favour()
        if on_parent:
            sibling = stack.enter_context(faults.Cgroup(parent=limited))
            idler = Owned([sys.executable, "-c", "import signal; signal.pause()"])
            sibling.add(stack.enter_context(idler).pid)

        def strike() -> ContextManager[None]:
            leaf.add(jvm.pid)
            return switched(limited.limit, 30_000, None)

        expected = {"cgroup": limited.name, "quota_us": 30_000, "shared": on_parent}
        yield Fault("cpu_throttled", strike, expected, least_gap_ms=20)


@contextlib.contextmanager
def sigstop(jvm: Jvm) -> Iterator[Fault]:
    yield Fault(
        "stopped",
        lambda: switched(functools.partial(faults.suspend, jvm.pid)),
        {"stopped_by": "signal", "pid": os.getpid()},
    )


@contextlib.contextmanager
def debugger(jvm: Jvm) -> Iterator[Fault]:
    yield Fault(
        "stopped", lambda: faults.debugged(jvm.pid), {"stopped_by": "debugger", "pid": os.getpid()}
    )


@contextlib.contextmanager
def freezer(jvm: Jvm, controller: str = "freezer") -> Iterator[Fault]:
    with faults.Cgroup(controller) as group:
        group.add(jvm.pid)
        yield Fault("stopped", lambda: switched(group.freeze), {"stopped_by": "freezer"})


@contextlib.contextmanager
def neighbours(jvm: Jvm) -> Iterator[Fault]:
    @contextlib.contextmanager
    def strike() -> Iterator[None]:
        with faults.neighbours(2, faults.last_cpu()) as pids:
            for pid in pids:
                faults.favour(pid)
            yield

    with faults.Cgroup("unified") as group:
        group.add(jvm.pid)
        faults.pin(jvm.pid, faults.last_cpu())
        yield Fault("cpu_contention", strike, {"shared": False}, least_gap_ms=1, seconds=2.5)


@contextlib.contextmanager
def memory_high(jvm: Jvm, limit: str = "4M") -> Iterator[Fault]:
    """Only for a guest. With a tiny memory.high and no swap, the JVM is throttled as it grows."""
    with faults.Cgroup("memory") as group:
        group.write("memory.swap.max", 0)
        group.add(jvm.pid)
        yield Fault(
            "memory_pressure",
            lambda: switched(functools.partial(group.write, "memory.high"), limit, "max"),
            {"cgroup": group.name, "shared": False},
            bytes_per_step=100,
            seconds=6,
        )


FaultMaker = Callable[[Jvm], ContextManager[Fault]]
Faults = dict[str, FaultMaker]
ON_ANY_HOST: Faults = {
    "held-by-quota": quota,
    "held-by-shared-quota": functools.partial(quota, on_parent=True),
    "held-by-sigstop": sigstop,
    "held-by-debugger": debugger,
    "held-by-freezer": freezer,
    "held-by-v2-freezer": functools.partial(freezer, controller="unified"),
    "held-by-neighbours": neighbours,
}
FAULTS: Faults = dict(ON_ANY_HOST)
FAULTS["held-by-memory"] = memory_high
IN_A_GUEST = ["held-by-shared-quota", "held-by-freezer", "held-by-neighbours", "held-by-memory"]


def measure(name: str, work: tuple[str, ...] = ()) -> Outcome:
    return measure_fault(FAULTS[name], work)


def measure_fault(make: FaultMaker, work: tuple[str, ...] = ()) -> Outcome:
    with Jvm(*FLAGS) as jvm, make(jvm) as fault:
        faults.favour(jvm.pid)
        with Tracer("-p", jvm.pid) as tracer:
            jvm.do(*work, f"feel:feeler:{fault.least_gap_ms}:{fault.bytes_per_step}", "sleep:200")
            with fault.strike():
                time.sleep(fault.seconds)
            felt_ns = int(jvm.do("sleep:150", "stop", "join", "felt"))
            records = tracer.finish()
    found = of_type(records, "holdup")
    return Outcome(
        fault,
        felt_ns,
        sum(holdup["duration_ns"] for holdup in found),
        records[-1]["total_ns"],
        max(found, key=lambda holdup: int(holdup["duration_ns"]), default={}),
        records,
    )
