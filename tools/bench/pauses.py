"""What the JVM pays: per pause, in throughput, and while probes come and go."""

import functools
import os
import statistics
import time
from typing import Callable, Iterable

from tools.bench import contenders
from tools.bench.figures import Samples, interleaved, show, show_ratio
from tools.rig.processes import Jvm

FLAGS = [
    "-XX:+UseG1GC",
    "-XX:ParallelGCThreads=1",
    "-XX:+AlwaysPreTouch",
    "-XX:+UnlockDiagnosticVMOptions",
    "-XX:GuaranteedSafepointInterval=0",
    "-Xlog:jfr+startup=off",
]
WHOLE = "(the whole, unwatched)"
ROUNDS = 9
OURS_AND_CONTROL = ["nothing", "gcbpf"]
# Slowly enough that the caches are as cold as in real life.
PACED = "paced:20:6"


def pinned_jvm(*flags: str, first: Iterable[str] = ()) -> Jvm:
    return Jvm(*FLAGS, *flags, first=list(first), prefix=contenders.PINNED)


def added(
    jvm: Jvm, names: Iterable[str], measure: Callable[[], float], rounds: int = ROUNDS
) -> Samples:
    """Each measurement less the mean of the bare ones just before and after it."""
    bare = []

    def difference(name: str) -> float:
        before = measure()
        with contenders.ALL[name](jvm):
            measure()
            watched = measure()
        bare.append((before + measure()) / 2)
        return watched - bare[-1]

    interleaved(names, 1, difference)  # for the JIT
    bare.clear()
    return {**interleaved(names, rounds, difference), WHOLE: bare}


def loop_us(jvm: Jvm) -> float:
    return statistics.median(int(jvm.do("time:empty:1000")) / 1e6 for _ in range(13))


def empty_safepoints() -> None:
    with pinned_jvm(first=["empty:50000"]) as jvm:
        samples = added(jvm, contenders.ALL, lambda: loop_us(jvm))
        show("Added to an empty safepoint, in a loop (us)", samples)
        show_ratio(samples, "gcbpf", "-Xlog:safepoint")
        names = ["nothing", "-Xlog:safepoint", "gcbpf"]
        samples = added(jvm, names, lambda: int(jvm.do(f"{PACED}:empty:1")) / 1000, 3 * ROUNDS)
        show("Added to an empty safepoint, one every 6 ms (us)", samples)
        show_ratio(samples, "gcbpf", "-Xlog:safepoint")


def young_pauses() -> None:
    jvm = functools.partial(pinned_jvm, "-Xmn4m", first=["gc:1", "paced:3000:0:young"])
    both = side_by_side(jvm, contenders.ALL, "paced:3:6:young", 25, 11)
    samples = {name: [ns / 1000 for ns in values] for name, values in both.items()}
    show("Added to a G1 young pause, one every 6 ms (us)", samples)
    show_ratio(samples, "gcbpf", "javagc")


def side_by_side(
    start: Callable[[], Jvm], names: Iterable[str], command: str, turns: int, rounds: int
) -> Samples:
    """For a difference far below the machine's drift: two JVMs take short turns on one CPU.

    Each is watched for half of a round, so that what sets them apart cancels out. In ns a turn.
    """
    bare = []

    def half(name: str, watched: Jvm, other: Jvm) -> float:
        with contenders.ALL[name](watched):
            pairs = [(int(watched.do(command)), int(other.do(command))) for _ in range(turns)]
        bare.append(statistics.median(pair[1] for pair in pairs))
        return statistics.median(pair[0] - pair[1] for pair in pairs)

    def difference(name: str) -> float:
        return (half(name, one, two) + half(name, two, one)) / 2

    with start() as one, start() as two:
        return {**interleaved(names, rounds, difference), WHOLE: bare}


def idle_threads() -> None:
    samples: Samples = {}
    for count in (30, 3000):
        jvm = functools.partial(pinned_jvm, first=["empty:50000", f"idle:{count}"])
        both = side_by_side(jvm, OURS_AND_CONTROL, "time:empty:20", 100, ROUNDS)
        samples |= {f"{count}: {name}": [ns / 20_000 for ns in both[name]] for name in both}
    show("Added to an empty safepoint, by idle threads (us)", samples)
    show_ratio(samples, "3000: gcbpf", "30: gcbpf")


def running_threads() -> None:
    """A thread in compiled code passes one more probe as it stops. It needs a CPU of its own."""
    with pinned_jvm(first=["empty:50000", "loop:looper:1", "sleep:500"]) as jvm:
        (tid,) = jvm.threads("looper")
        os.sched_setaffinity(tid, os.sched_getaffinity(0) - os.sched_getaffinity(jvm.pid))
        names = ["nothing", "-Xlog:safepoint", "gcbpf"]
        samples = added(jvm, names, lambda: int(jvm.do(f"{PACED}:empty:1")) / 1000, 3 * ROUNDS)
    show("Added to a safepoint that stops one running thread, one every 6 ms (us)", samples)


def possible_cpus() -> None:
    tools = {"as they are": contenders.gcbpf, "1,024": contenders.gcbpf_with_1024_cpus}
    with pinned_jvm(first=["empty:50000"]) as jvm:

        def whole_us(name: str) -> float:
            with tools[name](jvm):
                loop_us(jvm)
                return loop_us(jvm)

        samples = interleaved(tools, 2 * ROUNDS, whole_us)
    show("An empty safepoint in a loop, whole, by the host's possible CPUs (us)", samples)
    show_ratio(samples, "1,024", "as they are")


def throughput() -> None:
    jvm = functools.partial(pinned_jvm, first=["live:100", "churn:20000"])
    samples = side_by_side(jvm, OURS_AND_CONTROL, "time:churn:600", 9, 2 * ROUNDS)
    bare = statistics.median(samples.pop(WHOLE))
    show(
        f"Added to allocating 600 MB, with 4 young pauses, which takes {bare / 1e6:.0f} ms (%)",
        {name: [100 * ns / bare for ns in values] for name, values in samples.items()},
        2,
    )


def stalls() -> None:
    def longest_ms(name: str) -> float:
        jvm.send("hiccup:1000")
        with contenders.ALL[name](jvm):
            time.sleep(0.05)
        return int(jvm.wait()) / 1e6

    with pinned_jvm(first=["hiccup:1000"]) as jvm:
        show(
            "Longest gap in a thread that maps memory, during attach and detach (ms)",
            interleaved(OURS_AND_CONTROL, ROUNDS, longest_ms),
            2,
        )
