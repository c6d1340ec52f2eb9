"""Takes measurements in turn, and prints them as medians with confidence intervals."""

import random
import statistics
from typing import Callable, Iterable, Mapping, Sequence

Samples = dict[str, list[float]]
RESAMPLES = 2000


def interleaved(names: Iterable[str], rounds: int, measure: Callable[[str], float]) -> Samples:
    samples: Samples = {name: [] for name in names}
    for turn in range(rounds):
        for name in random.Random(turn).sample(list(samples), len(samples)):
            samples[name].append(measure(name))
    return samples


def resampled_medians(values: Sequence[float], seed: str = "") -> list[float]:
    draw = random.Random(seed).choices
    return [statistics.median(draw(values, k=len(values))) for _ in range(RESAMPLES)]


def with_interval(estimate: float, resampled: Sequence[float], digits: int) -> str:
    low, *_, high = statistics.quantiles(resampled, n=40)
    return f"{estimate:.{digits}f} ({low:.{digits}f} to {high:.{digits}f})"


def show(title: str, samples: Mapping[str, Sequence[float]], digits: int = 1) -> None:
    print(title)
    for name, values in samples.items():
        middle = statistics.median(values)
        text = f"{middle:.{digits}f}"
        if len(values) > 1:
            text = f"{with_interval(middle, resampled_medians(values), digits)}, n={len(values)}"
        print(f"  {name:34}{text}", flush=True)


def show_ratio(samples: Samples, ours: str, theirs: str) -> None:
    ratio = statistics.median(samples[ours]) / statistics.median(samples[theirs])
    pairs = zip(*(resampled_medians(samples[name], name) for name in (ours, theirs)))
    text = with_interval(ratio, [above / below for above, below in pairs], 2)
    print(f"  => {ours} / {theirs}: {text}", flush=True)
