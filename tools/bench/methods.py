"""Two ways to measure what a contender adds, on a machine whose speed drifts."""

import statistics
from typing import Callable, Iterable

from tools.bench import contenders
from tools.bench.figures import Samples, interleaved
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


def pinned_jvm(*flags: str, first: Iterable[str] = ()) -> Jvm:
    return Jvm(*FLAGS, *flags, first=list(first), prefix=contenders.PINNED)


def in_turn(jvm: Jvm, names: Iterable[str], measure: Callable[[], float], rounds: int) -> Samples:
    """Each measurement, from the moment of attaching, less the mean of bare ones around it."""
    bare = []

    def difference(name: str) -> float:
        before = measure()
        with contenders.ALL[name](jvm):
            watched = measure()
        bare.append((before + measure()) / 2)
        return watched - bare[-1]

    interleaved(names, 1, difference)  # for the JIT
    bare.clear()
    return {**interleaved(names, rounds, difference), WHOLE: bare}


def side_by_side(
    start: Callable[[], Jvm],
    names: Iterable[str],
    measure: Callable[[Jvm], float],
    turns: int,
    rounds: int,
) -> Samples:
    """For a difference far below the drift: two JVMs take short turns on one CPU.

    Each is watched for half of a round, so that what sets them apart cancels out.
    Each goes first in half of the turns.
    """
    bare = []

    def half(name: str, watched: Jvm, other: Jvm) -> float:
        with contenders.ALL[name](watched):
            pairs = [(measure(watched), measure(other)) for _ in range(turns // 2)]
            pairs += [(measure(other), measure(watched))[::-1] for _ in range(turns // 2)]
        bare.append(statistics.median(pair[1] for pair in pairs))
        return statistics.median(pair[0] - pair[1] for pair in pairs)

    def difference(name: str) -> float:
        return (half(name, one, two) + half(name, two, one)) / 2

    with start() as one, start() as two:
        return {**interleaved(names, rounds, difference), WHOLE: bare}
