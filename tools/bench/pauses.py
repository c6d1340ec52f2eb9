"""What the JVM pays: per pause, in throughput, and while probes come and go."""

import statistics
import time
from typing import Callable, Iterable

from tools.bench import contenders
from tools.bench.figures import Samples, interleaved, show, show_ratio
from tools.rig.processes import Jvm

FLAGS = [
    "-XX:+UseG1GC",
    "-XX:+AlwaysPreTouch",
    "-XX:+UnlockDiagnosticVMOptions",
    "-XX:GuaranteedSafepointInterval=0",
    "-Xlog:jfr+startup=off",
]
ROUNDS = 9
# Slowly enough that the samplers stay on, and the caches are as cold as in real life.
PACED = "paced:60:6"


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
    return {**interleaved(names, rounds, difference), "(the whole, unwatched)": bare}


def loop_us(jvm: Jvm, count: int = 1000) -> float:
    return statistics.median(int(jvm.do(f"time:empty:{count}")) / count / 1000 for _ in range(13))


def empty_safepoints() -> None:
    with pinned_jvm(first=["empty:50000"]) as jvm:
        samples = added(jvm, contenders.ALL, lambda: loop_us(jvm))
        show("Added to an empty safepoint, in a loop (us)", samples)
        show_ratio(samples, "gcbpf", "-Xlog:safepoint")
        names = ["nothing", "-Xlog:safepoint", "gcbpf"]
        samples = added(jvm, names, lambda: int(jvm.do(f"{PACED}:empty:1")) / 1000)
        show("Added to an empty safepoint, one every 6 ms (us)", samples)
        show_ratio(samples, "gcbpf", "-Xlog:safepoint")


def young_pauses() -> None:
    with pinned_jvm(
        "-Xmn4m", "-XX:ParallelGCThreads=1", first=["gc:1", "paced:3000:0:young"]
    ) as jvm:
        samples = added(jvm, contenders.ALL, lambda: int(jvm.do(f"{PACED}:young")) / 1000)
    show("Added to a G1 young pause, one every 6 ms (us)", samples)
    show_ratio(samples, "gcbpf", "javagc")


def idle_threads() -> None:
    samples: Samples = {}
    for count, loop in ((30, 1000), (3000, 40)):
        with pinned_jvm(first=["empty:50000", f"idle:{count}"]) as jvm:
            both = added(jvm, ["nothing", "gcbpf"], lambda: loop_us(jvm, loop), 2 * ROUNDS)
            samples |= {f"{count}: {name}": values for name, values in both.items()}
    show("Added to an empty safepoint, by idle threads (us)", samples)
    show_ratio(samples, "3000: gcbpf", "30: gcbpf")


def throughput() -> None:
    with pinned_jvm(first=["live:100", "churn:20000"]) as jvm:
        samples = added(
            jvm, ["nothing", "gcbpf"], lambda: int(jvm.do("time:churn:1000")) / 1e6, 5 * ROUNDS
        )
    bare = statistics.median(samples.pop("(the whole, unwatched)"))
    show(
        f"Added to allocating 1,000 MB, which takes {bare:.0f} ms (%)",
        {name: [100 * ms / bare for ms in values] for name, values in samples.items()},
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
            interleaved(["nothing", "gcbpf"], ROUNDS, longest_ms),
            2,
        )
