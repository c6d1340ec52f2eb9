"""Memory faults. They set limits and sysctls, so they are only for a guest."""

import contextlib
import functools
import mmap
import os
import subprocess
from pathlib import Path
from typing import Iterator, Sequence

from tools.rig import faults
from tools.rig.processes import Jvm
from tools.rig.scenarios import Scenario, Scene, usual_ns

MB = 1 << 20
HUGE_PAGES = Path("/sys/kernel/mm/transparent_hugepage")
# Every survivor is copied straight into old space that has never been touched.
PROMOTING = ["-XX:+UseSerialGC", "-XX:MaxTenuringThreshold=0", "-XX:-UsePerfData", "-Xint"]


@contextlib.contextmanager
def set_to(path: Path, value: object) -> Iterator[None]:
    before = path.read_text()
    path.write_text(str(value))
    try:
        yield
    finally:
        path.write_text(before.partition("[")[2].partition("]")[0] or before)


def free_bytes() -> int:
    return os.sysconf("SC_AVPHYS_PAGES") * mmap.PAGESIZE


@contextlib.contextmanager
def swapped(_: Path, may_swap: bool = True) -> Iterator[Scene]:
    with faults.Cgroup("memory") as group:
        group.write("memory.swap.max", "max" if may_swap else 0)
        with Jvm("-XX:+UseSerialGC", first=["live:5", "gc:1"], prefix=group.joining()) as jvm:
            usual = usual_ns(jvm)

            def provoke() -> None:
                with contextlib.suppress(BlockingIOError):
                    group.write("memory.reclaim", "20M")
                jvm.do("gc:1")

            yield Scene(jvm, provoke, "swapping", {}, "GenCollectFull", usual * 4)


@contextlib.contextmanager
def limited(_: Path, limit: str = "memory.high", room: int = -4 * MB) -> Iterator[Scene]:
    """The limit is on the group above the JVM's. With memory.high and no swap it is put to sleep,
    and with memory.max it must swap out a page for each that it takes."""
    with contextlib.ExitStack() as stack:
        stack.enter_context(set_to(HUGE_PAGES / "enabled", "never"))
        group = stack.enter_context(faults.Cgroup("memory"))
        leaf = stack.enter_context(faults.Cgroup("memory", parent=group))
        group.write("memory.swap.max", 0 if limit == "memory.high" else "max")
        jvm = stack.enter_context(Jvm(*PROMOTING, "-Xmn2500k", first=["hoard:5"]))
        leaf.add(jvm.pid)  # only now, so that its code is not among what is reclaimed
        jvm.do("hoard:100")
        size = int((group.path / "memory.stat").read_text().split()[1]) // MB * MB + room  # anon
        group.write(limit, size)
        stack.callback(group.write, limit, "max")
        culprit = {"cgroup": group.name, "limit": limit, "limit_bytes": size}
        yield Scene(jvm, lambda: jvm.do("hoard:2"), "memory_pressure", culprit, "Alloc", 1)


@contextlib.contextmanager
def crowded_host(_: Path, is_crowded: bool = True) -> Iterator[Scene]:
    """Memory is full, and the kernel's own reclaimer hardly gets a CPU. The JVM is kept out of
    swap, or reading its heap back would sometimes be the larger fault."""
    (reclaimer,) = map(int, subprocess.check_output(["pgrep", "kswapd"]).split())
    with contextlib.ExitStack() as stack:
        stack.enter_context(set_to(HUGE_PAGES / "enabled", "never"))
        group = stack.enter_context(faults.Cgroup("memory"))
        group.write("memory.swap.max", 0)
        jvm = stack.enter_context(
            Jvm(*PROMOTING, "-Xmn10m", first=["hoard:20"], prefix=group.joining())
        )
        faults.pin(jvm.pid, faults.first_cpu())
        os.sched_setaffinity(reclaimer, faults.last_cpu())
        os.sched_setscheduler(reclaimer, os.SCHED_IDLE, os.sched_param(0))
        stack.callback(os.sched_setscheduler, reclaimer, os.SCHED_OTHER, os.sched_param(0))
        stack.enter_context(faults.neighbours(1, faults.last_cpu()))

        def provoke() -> None:
            if is_crowded:
                flags = mmap.MAP_PRIVATE | mmap.MAP_POPULATE
                stack.enter_context(mmap.mmap(-1, free_bytes(), flags))
            jvm.do("hoard:8")

        yield Scene(
            jvm, provoke, "memory_pressure", {"cgroup": None}, "Alloc", 1, advice="on the host"
        )


@contextlib.contextmanager
def fragmented() -> Iterator[None]:
    """Leaves a quarter of the memory free, in pieces smaller than a huge page. Making room for one
    then costs more than clearing it."""
    Path("/proc/sys/vm/drop_caches").write_text("1")
    piece = b"x" * (128 << 10)
    size = (free_bytes() - 120 * MB) // 4 // MB * MB
    with mmap.mmap(-1, 3 * size, mmap.MAP_PRIVATE) as kept:
        with mmap.mmap(-1, size, mmap.MAP_PRIVATE) as freed:
            for area in (kept, freed):
                area.madvise(mmap.MADV_NOHUGEPAGE)
            while freed.tell() < size:
                kept.write(piece * 3)
                freed.write(piece)
        yield


@contextlib.contextmanager
def compacting(_: Path, flags: Sequence[str] = ()) -> Iterator[Scene]:
    with contextlib.ExitStack() as stack:
        stack.enter_context(set_to(HUGE_PAGES / "enabled", "madvise"))
        stack.enter_context(set_to(HUGE_PAGES / "defrag", "madvise"))
        stack.enter_context(set_to(Path("/proc/sys/vm/compaction_proactiveness"), 0))
        stack.enter_context(fragmented())
        jvm = stack.enter_context(
            Jvm(
                *PROMOTING,
                "-Xms320m",
                "-Xmx320m",
                "-Xmn30m",
                "-XX:+UseTransparentHugePages",
                *flags,
                first=["hoard:120"],
            )
        )
        # The heap has room for few rounds, so each leaves the tracer time to report it.
        provoke = functools.partial(jvm.do, "hoard:24", "sleep:2000")
        yield Scene(jvm, provoke, "kernel_work", {}, "Alloc", 1, advice="huge pages")


@contextlib.contextmanager
def balancing(
    _: Path, is_on: bool = True, moves: bool = True, prefix: Sequence[str] = ()
) -> Iterator[Scene]:
    """On two nodes. The kernel scans often, and pages follow a JVM that `moves` between them."""
    scanning = Path("/sys/kernel/debug/sched/numa_balancing")
    with contextlib.ExitStack() as stack:
        stack.enter_context(set_to(HUGE_PAGES / "enabled", "never"))
        stack.enter_context(set_to(Path("/proc/sys/kernel/numa_balancing"), int(is_on)))
        for name in ("scan_delay_ms", "scan_period_min_ms", "scan_period_max_ms"):
            stack.enter_context(set_to(scanning / name, 100))
        stack.enter_context(set_to(scanning / "scan_size_mb", 4096))
        jvm = stack.enter_context(
            Jvm(
                "-XX:+UseSerialGC",
                "-XX:+AlwaysPreTouch",
                "-Xms400m",
                "-Xmx400m",
                "-Xmn20m",
                first=["pages:320", "gc:1"],  # so that one scan's faults are enough for a finding
                prefix=prefix,
            )
        )
        cpus = [faults.first_cpu(), faults.last_cpu()]

        def provoke() -> None:
            cpus.reverse()
            if moves and not prefix:
                faults.pin(jvm.pid, cpus[0])
            jvm.do("hiccup:4000", "gc:1")  # the kernel scans for 3% of a thread's time at most

        yield Scene(jvm, provoke, "kernel_work", {}, "GenCollectFull", 1, advice="numa_balancing")


SCENARIOS: dict[str, Scenario] = {
    "swap": swapped,
    "memory-high": limited,
    "memory-max": functools.partial(limited, limit="memory.max"),
    "crowded-host": crowded_host,
    "compaction": compacting,
    "numa": balancing,
}
