"""What the JVM pays: per pause, in throughput, and while probes come and go."""

import functools
import os
import statistics
import time
from typing import Callable

from tools.bench import contenders
from tools.bench.contenders import BARE_HOOKS, LOG, PEERS
from tools.bench.figures import Samples, interleaved, show, show_ratio
from tools.bench.methods import WHOLE, in_turn, pinned_jvm, side_by_side
from tools.rig.processes import Jvm

ROUNDS = 9
MAIN = ["nothing", BARE_HOOKS, LOG, "gcbpf"]
WARMED_UP = ["empty:50000"]
young_jvm = functools.partial(pinned_jvm, "-Xmn4m", first=["gc:1", "paced:3000:0:young"])


def loop_us(jvm: Jvm, count: int = 20_000) -> float:
    return int(jvm.do(f"time:empty:{count}")) / count / 1000


def paced_us(jvm: Jvm, pause: str = "empty:1", count: int = 3) -> float:
    """Slowly enough that the caches are as cold as in real life."""
    return int(jvm.do(f"paced:{count}:6:{pause}")) / 1000


def empty_safepoints() -> None:
    with pinned_jvm(first=WARMED_UP) as jvm:
        samples = in_turn(jvm, [*MAIN, *PEERS], lambda: loop_us(jvm), ROUNDS)
        show("Added to an empty safepoint, in a loop (us)", samples)
        show_ratio(samples, "gcbpf", LOG)
        show_ratio(samples, BARE_HOOKS, LOG)
        samples = in_turn(jvm, MAIN, lambda: paced_us(jvm, count=20), 3 * ROUNDS)
        show("Added to an empty safepoint, one every 6 ms (us)", samples)
        show_ratio(samples, "gcbpf", LOG)


def young_pauses() -> None:
    young_us = functools.partial(paced_us, pause="young")
    samples = side_by_side(young_jvm, [*MAIN, "javagc"], young_us, 24, 21)
    show("Added to a G1 young pause, one every 6 ms (us)", samples)
    show_ratio(samples, "gcbpf", "javagc")
    show_ratio(samples, BARE_HOOKS, "javagc")
    others = [name for name in PEERS if name != "javagc"]
    show("The same for other tools (us)", side_by_side(young_jvm, others, young_us, 24, 7))


def idle_threads() -> None:
    paces: dict[str, tuple[Callable[[Jvm], float], int]] = {
        "in a loop": (functools.partial(loop_us, count=20), 40),
        "one every 6 ms": (paced_us, 16),
    }
    for pace, (measure, turns) in paces.items():
        samples: Samples = {}
        for count in (30, 3000):
            jvm = functools.partial(pinned_jvm, first=[*WARMED_UP, f"idle:{count}"])
            both = side_by_side(jvm, MAIN, measure, turns, ROUNDS)
            samples |= {f"{count}: {name}": values for name, values in both.items()}
        show(f"Added to an empty safepoint, {pace}, by idle threads (us)", samples)
        for name in ("gcbpf", BARE_HOOKS, LOG):
            show_ratio(samples, f"3000: {name}", f"30: {name}")


def running_threads() -> None:
    """A thread in compiled code passes one more probe as it stops. It needs a CPU of its own."""
    with pinned_jvm(first=[*WARMED_UP, "loop:looper:1", "sleep:500"]) as jvm:
        (tid,) = jvm.threads("looper")
        os.sched_setaffinity(tid, contenders.OTHER_CPUS)
        samples = in_turn(jvm, MAIN, lambda: paced_us(jvm, count=20), 2 * ROUNDS)
    show("Added to a safepoint that stops one running thread, one every 6 ms (us)", samples)


def possible_cpus() -> None:
    with pinned_jvm(first=WARMED_UP) as jvm:
        samples = in_turn(jvm, ["gcbpf", contenders.MANY_CPUS], lambda: loop_us(jvm), ROUNDS)
    show("Added to an empty safepoint in a loop, by the host's possible CPUs (us)", samples)
    show_ratio(samples, contenders.MANY_CPUS, "gcbpf")


def throughput() -> None:
    def churn_ms(jvm: Jvm) -> float:
        return int(jvm.do("time:churn:600")) / 1e6

    jvm = functools.partial(pinned_jvm, first=["live:100", "churn:20000"])
    samples = side_by_side(jvm, ["nothing", "gcbpf"], churn_ms, 10, 2 * ROUNDS)
    bare = statistics.median(samples.pop(WHOLE))
    show(
        f"Added to allocating 600 MB, with 4 young pauses, which takes {bare:.0f} ms (%)",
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
            interleaved(["nothing", "gcbpf"], 2 * ROUNDS, longest_ms),
            2,
        )
