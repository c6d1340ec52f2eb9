"""Takes measurements in turn, and prints them as medians with their quartiles."""

import random
import statistics
from typing import Callable, Iterable, Mapping, Sequence

Samples = dict[str, list[float]]


def interleaved(names: Iterable[str], rounds: int, measure: Callable[[str], float]) -> Samples:
    samples: Samples = {name: [] for name in names}
    for turn in range(rounds):
        for name in random.Random(turn).sample(list(samples), len(samples)):
            samples[name].append(measure(name))
    return samples


def spread(values: Sequence[float], digits: int) -> str:
    if len(values) == 1:
        return f"{values[0]:.{digits}f}"
    low, middle, high = statistics.quantiles(values, method="inclusive")
    return f"{middle:.{digits}f} ({low:.{digits}f} to {high:.{digits}f})"


def show(title: str, samples: Mapping[str, Sequence[float]], digits: int = 1) -> None:
    print(title)
    for name, values in samples.items():
        print(f"  {name:34}{spread(values, digits)}", flush=True)


def show_ratio(samples: Samples, ours: str, theirs: str) -> None:
    ratio = statistics.median(samples[ours]) / statistics.median(samples[theirs])
    print(f"  => {ours} / {theirs}: {ratio:.2f}\n", flush=True)
