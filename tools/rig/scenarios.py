"""One way to provoke each verdict. Each scenario sets up a JVM and says how to inject its fault."""

import contextlib
import functools
import os
import time
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, Callable, ContextManager, Iterator, Optional

from tools.rig import faults, jdks
from tools.rig.processes import WORKLOADS, Jvm, Record, Tracer, of_type, wait_for

# No first-touch page faults and no periodic safepoints. WARM[1:] leaves the collector open.
WARM = [
    "-XX:+UseParallelGC",
    "-XX:+AlwaysPreTouch",
    "-XX:+UnlockDiagnosticVMOptions",
    "-XX:GuaranteedSafepointInterval=0",
]
LIVE = ["live:400", "gc:2"]
HOLD = 0.25
LATE_THREAD = "ledger-reconciliation-7"


@dataclass
class Scene:
    jvm: Jvm
    provoke: Callable[[], object]  # causes one pause under the fault
    cause: str
    culprit: dict[str, Any] = field(default_factory=dict)
    operation: str = "GC"  # in the name of that pause's operation
    # A pause this long counts as hit by the fault. The JVM's own work takes well under half of it.
    affected_ns: int = 150_000_000
    summary: Record = field(default_factory=dict)
    advice: str = ""  # in the summary

    def affected(self, pauses: list[Record]) -> list[Record]:
        return [
            pause
            for pause in pauses
            if self.operation in pause["operation"] and pause["duration_ns"] >= self.affected_ns
        ]

    def play(self, count: int) -> list[Record]:
        """Traces the JVM, and returns the first `count` pauses that the fault hits."""
        with Tracer("-p", self.jvm.pid) as tracer:
            for _ in range(count * 10 + 20):
                self.provoke()
                if len(self.affected(of_type(tracer.read(), "pause"))) >= count:
                    break
            *records, self.summary = tracer.finish()
        return self.affected(of_type(records, "pause"))[:count]


Scenario = Callable[[Path], ContextManager[Scene]]


def usual_ns(jvm: Jvm) -> int:
    return min(int(jvm.do("time:gc:1")) for _ in range(3))


def collect_while(jvm: Jvm, fault: ContextManager[Any], command: str = "gc:1") -> None:
    with fault:
        jvm.send(command)
        time.sleep(HOLD)
    jvm.wait()


@contextlib.contextmanager
def quota(_: Path, nested: bool = False) -> Iterator[Scene]:
    with contextlib.ExitStack() as stack:
        limited = stack.enter_context(faults.Cgroup())
        leaf = stack.enter_context(faults.Cgroup(parent=limited)) if nested else limited
        jvm = stack.enter_context(Jvm(*WARM, first=LIVE))
        usual = usual_ns(jvm)
        leaf.add(jvm.pid)
        limited.limit(10_000)
        stack.callback(limited.limit, None)
        yield Scene(
            jvm,
            lambda: jvm.do("gc:1"),
            "cpu_throttled",
            {"cgroup": limited.name, "quota_us": 10_000, "period_us": 100_000},
            affected_ns=usual * 4,
        )


@contextlib.contextmanager
def neighbour(_: Path) -> Iterator[Scene]:
    with Jvm(*WARM, first=LIVE) as jvm:
        faults.pin(jvm.pid, faults.last_cpu())
        usual = usual_ns(jvm)
        for tid in jvm.threads(""):
            os.setpriority(os.PRIO_PROCESS, tid, 8)
        with faults.neighbours(1, faults.last_cpu()) as pids:
            yield Scene(
                jvm,
                lambda: jvm.do("gc:1"),
                "cpu_contention",
                {"comm": "cruncher", "pid": pids[0]},
                affected_ns=usual * 3,
            )


def spread_workers(jvm: Jvm) -> int:
    """Gives one GC worker the last CPU, and returns it. All other threads share the first."""
    faults.pin(jvm.pid, faults.first_cpu())
    worker = jvm.threads("GC Thread#")[-1]
    os.sched_setaffinity(worker, faults.last_cpu())
    return worker


@contextlib.contextmanager
def hindered_worker(
    _: Path, collector: str = "Parallel", by_quota: bool = False
) -> Iterator[Scene]:
    """One worker is held up, and the other spins as it waits for that one."""
    flags = [*WARM[1:], *jdks.COLLECTOR_FLAGS[collector], "-XX:-UseDynamicNumberOfGCThreads"]
    flags += ["-Xmn128m", "-XX:SurvivorRatio=2", "-XX:G1ConcRefinementThreads=0"]
    with contextlib.ExitStack() as stack:
        group = stack.enter_context(faults.Cgroup())
        jvm = stack.enter_context(Jvm(*flags, first=["strain:survivors:200"]))
        worker = spread_workers(jvm)
        if by_quota:
            group.add_thread(worker)
            group.limit(2_000, 50_000)
            stack.callback(group.limit, None)
            blamed = "cpu_throttled", {"cgroup": group.name}
        else:
            os.setpriority(os.PRIO_PROCESS, worker, 10)
            stack.enter_context(faults.neighbours(3, faults.last_cpu()))
            blamed = "cpu_contention", {"comm": "cruncher"}
        yield Scene(jvm, lambda: jvm.do("strain:survivors:64"), *blamed, "Alloc", 30_000_000)


@contextlib.contextmanager
def piped_jvm(directory: Path, tags: str, *flags: str) -> Iterator[tuple[Jvm, faults.LogPipe]]:
    with faults.LogPipe(directory / "gc.pipe") as pipe:
        with faults.in_background(pipe.drain):
            jvm = Jvm(*WARM, *flags, f"-Xlog:{tags}:file={pipe.path}::filecount=0", first=LIVE)
        with jvm:
            yield jvm, pipe


def await_blocked_vm_thread(jvm: Jvm) -> None:
    # Not wchan, which Linux 5.10 leaves empty.
    waiting_in = Path(f"/proc/{jvm.pid}/task/{jvm.threads('VM Thread')[0]}/stack")
    wait_for(lambda: "pipe_write" in waiting_in.read_text(), "the VM thread to block")


@contextlib.contextmanager
def slow_pipe(directory: Path, tags: str = "gc,gc+start") -> Iterator[Scene]:
    with piped_jvm(directory, tags) as (jvm, pipe):

        def provoke() -> None:
            pipe.clog()
            jvm.send("gc:1")
            pipe.drain(after=HOLD)
            jvm.wait()

        yield Scene(
            jvm,
            provoke,
            "blocked_io",
            {"thread": "VM Thread", "syscall": "write", "file": str(pipe.path)},
        )


def blocked_vm_thread(
    jvm: Jvm, fault: Callable[[], ContextManager[Any]], syscall: str | None, file: str
) -> Scene:
    culprit = {"thread": "VM Thread", "syscall": syscall, "file": file}
    return Scene(jvm, lambda: collect_while(jvm, fault()), "blocked_io", culprit)


@contextlib.contextmanager
def frozen_log(directory: Path) -> Iterator[Scene]:
    with faults.loop_filesystem(directory) as mount:
        with Jvm(*WARM, f"-Xlog:gc:file={mount}/gc.log", first=LIVE) as jvm:
            yield blocked_vm_thread(jvm, lambda: faults.frozen(mount), "write", f"{mount}/gc.log")


@contextlib.contextmanager
def rotated_log(directory: Path) -> Iterator[Scene]:
    with faults.stalling_disk(directory) as (mount, stalled):
        with Jvm(
            *WARM, "-Xlog:gc:file=gc.log::filecount=1,filesize=1", first=LIVE, cwd=mount
        ) as jvm:
            yield blocked_vm_thread(jvm, stalled, "unlink", f"{mount}/gc.log.0")


@contextlib.contextmanager
def synced_mapping(directory: Path) -> Iterator[Scene]:
    with faults.stalling_disk(directory) as (mount, stalled):
        (mount / "data").write_bytes(b"x")
        agent = [f"-agentpath:{WORKLOADS}/gc_agent.so=/dev/null", f"-Dagent.syncs={mount}/data"]
        with Jvm(*WARM, *agent, first=LIVE) as jvm:
            yield blocked_vm_thread(jvm, stalled, "msync", f"{mount}/data")


@contextlib.contextmanager
def frozen_hsperfdata(directory: Path) -> Iterator[Scene]:
    script = 'mkdir -p /tmp/hsperfdata_root && mount --bind "$0" /tmp/hsperfdata_root && exec "$@"'
    with faults.loop_filesystem(directory) as mount:
        with Jvm(*WARM, first=LIVE, prefix=["unshare", "-m", "sh", "-c", script, mount]) as jvm:
            yield blocked_vm_thread(
                jvm, lambda: faults.frozen(mount), None, f"/tmp/hsperfdata_root/{jvm.pid}"
            )


@contextlib.contextmanager
def mapped_file(directory: Path) -> Iterator[Scene]:
    with faults.loop_filesystem(directory) as mount:
        with Jvm(*WARM, first=[f"touch:{LATE_THREAD}:{mount}/data", "sleep:500", "empty:1"]) as jvm:
            yield Scene(
                jvm,
                lambda: collect_while(jvm, faults.frozen(mount), "empty:1"),
                "blocked_io",
                {"thread": LATE_THREAD, "syscall": None, "file": f"{mount}/data"},
                "FindDeadlocks",
            )


@contextlib.contextmanager
def throttled_thread(_: Path) -> Iterator[Scene]:
    with faults.Cgroup() as group:
        with Jvm(*WARM, first=[f"loop:{LATE_THREAD}:1", "sleep:500", "empty:1"]) as jvm:
            group.add_thread(jvm.threads(LATE_THREAD)[0])
            group.limit(5_000)
            yield Scene(
                jvm,
                lambda: jvm.do("sleep:15", "empty:1"),
                "cpu_throttled",
                {"thread": LATE_THREAD, "cgroup": group.name, "quota_us": 5_000},
                "FindDeadlocks",
                30_000_000,
            )


def without_polls(method: str = "checksum") -> list[str]:
    """Flags under which a method of Stragglers is compiled at once, with no poll in its loop."""
    return [
        *WARM,
        "-Xms1g",
        "-Xmx1g",
        "-XX:CompileCommand=quiet",
        "-Xbatch",
        "-XX:-TieredCompilation",
        f"-XX:CompileCommand=dontinline,Stragglers::{method}",
    ]


def crowd(command: str) -> list[str]:
    """For a command that starts thousands of threads: enlarges the futex table first."""
    return [f"load:{WORKLOADS}/futex_table.so", command]


def loop_forever(jvm: Jvm, name: str = LATE_THREAD) -> None:
    """Returns once a new thread is surely in the loop, which on a busy machine takes a while."""
    jvm.do(f"once:{name}:forever:{2**31 - 1}")
    tids = wait_for(lambda: jvm.threads(name), "the thread")
    wait_for(lambda: jvm.kernel_times(tids).on_cpu_ns > 30_000_000, "30 ms of its CPU time")


def favour_late_thread(jvm: Jvm, vm_thread_yields: bool = True) -> None:
    """Raises its priority and pins it, so that it does not wait for a CPU."""
    (late,) = wait_for(lambda: jvm.threads(LATE_THREAD), "the late thread")
    os.setpriority(os.PRIO_PROCESS, late, -15)
    # On JDK 8 and 11 the VM thread yields while it waits. Let that be to this thread, not a rival.
    for tid in (late, *(jvm.threads("VM Thread") if vm_thread_yields else [])):
        os.sched_setaffinity(tid, faults.last_cpu())


def be_late_once(jvm: Jvm, millions: int) -> None:
    """One pause, held up by a thread that then exits."""
    jvm.do("spin:1", f"once:{LATE_THREAD}:spin:{millions}")
    favour_late_thread(jvm)
    jvm.do("sleep:20", "empty:1", "join")


@contextlib.contextmanager
def straggler(_: Path, work: str = "loop", jdk: Optional[jdks.Jdk] = None) -> Iterator[Scene]:
    size, method = {"loop": (40, "checksum"), "copy": (250, "copyBytes")}[work]
    flags = without_polls(method)
    with Jvm(
        *flags, jdk=jdk, first=[f"{work}:{LATE_THREAD}:{size}", "sleep:700", "empty:2"]
    ) as jvm:
        # On a CPU of its own, or its lateness would rightly be blamed on a neighbour.
        faults.pin(jvm.pid, os.sched_getaffinity(0) - faults.last_cpu())
        favour_late_thread(jvm, vm_thread_yields=bool(jdk and jdk.feature <= 11))
        yield Scene(
            jvm,
            lambda: jvm.do("sleep:7", "empty:1"),
            "slow_safepoint",
            {"thread": LATE_THREAD, "method": f"Stragglers.{method}"},
            "FindDeadlocks",
            10_000_000,
        )


@contextlib.contextmanager
def stopped(directory: Path, freezer: bool = False, hold: float = HOLD) -> Iterator[Scene]:
    with contextlib.ExitStack() as stack:
        group = stack.enter_context(faults.Cgroup("freezer")) if freezer else None
        jvm, pipe = stack.enter_context(piped_jvm(directory, "gc,gc+start"))
        suspend: Callable[[bool], None] = functools.partial(faults.suspend, jvm.pid)
        halt = group.freeze if group else suspend
        if group:
            group.add(jvm.pid)
        usual = usual_ns(jvm)
        hold = max(hold, usual * 3 / 1e9)

        def provoke() -> None:
            pipe.drain()
            jvm.send("gc:1")
            pipe.await_text(b"Pause Full")
            halt(True)
            try:
                time.sleep(hold)
            finally:
                halt(False)
            jvm.wait()

        yield Scene(jvm, provoke, "stopped", affected_ns=int(hold * 1e9))


@contextlib.contextmanager
def first_touch(_: Path) -> Iterator[Scene]:
    # Every survivor is copied straight into old space that has never been touched.
    with Jvm(
        "-XX:+UseSerialGC",
        "-Xms3g",
        "-Xmx3g",
        "-Xmn40m",
        "-XX:MaxTenuringThreshold=0",
        "-XX:-UseTransparentHugePages",
        first=["hoard:80"],
    ) as jvm:
        yield Scene(jvm, lambda: jvm.do("hoard:32"), "kernel_work", {}, "Alloc", 1)


@contextlib.contextmanager
def neighbour_and_slow_pipe(directory: Path) -> Iterator[Scene]:
    with slow_pipe(directory) as scene:
        faults.pin(scene.jvm.pid, faults.last_cpu())
        with faults.neighbours(2, faults.last_cpu()):
            yield scene


ON_ANY_HOST: dict[str, Scenario] = {
    "quota": quota,
    "quota-on-parent": functools.partial(quota, nested=True),
    "throttled-thread": throttled_thread,
    "neighbour": neighbour,
    "neighbour-of-one-worker": hindered_worker,
    "neighbour-of-one-g1-worker": functools.partial(hindered_worker, collector="G1"),
    "quota-on-one-worker": functools.partial(hindered_worker, by_quota=True),
    "slow-pipe": slow_pipe,
    "frozen-log": frozen_log,
    "rotated-log": rotated_log,
    "synced-mapping": synced_mapping,
    "frozen-hsperfdata": frozen_hsperfdata,
    "mapped-file": mapped_file,
    "counted-loop": straggler,
    "arraycopy": functools.partial(straggler, work="copy"),
    "sigstop": stopped,
    "freezer": functools.partial(stopped, freezer=True),
    "first-touch": first_touch,
    "two-faults": neighbour_and_slow_pipe,
}


def is_right(scene: Scene, pause: Record) -> bool:
    culprit = pause["verdict"]["culprit"] or {}
    return bool(
        pause["verdict"]["cause"] == scene.cause
        and all(culprit.get(key) == value for key, value in scene.culprit.items())
    )
