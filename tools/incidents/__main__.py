"""Prints a line for each run, then a table. Arguments pick cases, JDK releases and collectors."""

import os
import sys
from pathlib import Path
from typing import Sequence

from tools.incidents.cases import CASES
from tools.incidents.trial import (
    NO_SUMMARY,
    Case,
    DidNotStart,
    Outcome,
    all_lost,
    lost_to,
    try_case,
)
from tools.rig import jdks

FIRST_SHARE = 0.9  # of the runs, that must rank the expected finding first
KEEP = os.environ.get("KEEP")  # a directory for the recordings


def one_of_each_release() -> list[jdks.Jdk]:
    by_release = {jdk.feature: jdk for jdk in reversed(jdks.everything())}
    return [by_release[release] for release in sorted(by_release)]


def is_picked(word: str, among: Sequence[str], words: Sequence[str]) -> bool:
    """True if the arguments name this word, or name none of its kind."""
    return word in words or not set(among) & set(words)


def is_sound(outcome: Outcome) -> bool:
    return outcome.place in (1, 2) and (outcome.has_helped or not outcome.case.fix)


def describe(outcome: Outcome) -> str:
    def times(summary: dict[str, int]) -> str:
        return (
            f"{lost_to(summary, outcome.case.finding) / 1e9:.2f} of {all_lost(summary) / 1e9:.2f} s"
        )

    after = f", then {times(outcome.after)}" if outcome.after else ""
    mark = "" if is_sound(outcome) else "  FAILED"
    return f"{', '.join(outcome.codes) or 'no finding'}: {times(outcome.before)}{after}{mark}"


def run_case(case: Case, words: Sequence[str]) -> list[Outcome]:
    releases = [str(jdk.feature) for jdk in one_of_each_release()]
    outcomes = []
    for jdk in one_of_each_release():
        for collector in jdk.collectors:
            if (
                case.applies(jdk, collector)
                and is_picked(str(jdk.feature), releases, words)
                and is_picked(collector, list(jdks.COLLECTOR_FLAGS), words)
            ):
                name = f"{case.name}-{jdk.feature}-{collector}"
                keep = Path(KEEP, f"{name}.jsonl") if KEEP else None
                try:
                    outcomes.append(try_case(case, jdk, collector, keep))
                except DidNotStart as error:
                    print(f"{name} did not start: {error}")
                    outcomes.append(Outcome(case, NO_SUMMARY))
                print(f"{name:36} {describe(outcomes[-1])}", flush=True)
    return outcomes


def print_row(title: str, finding: str, outcomes: Sequence[Outcome]) -> None:
    followed = [outcome for outcome in outcomes if outcome.case.fix]
    left = [
        lost_to(outcome.after, outcome.case.finding) / lost_to(outcome.before, outcome.case.finding)
        for outcome in followed
        if outcome.after
    ]
    cells = [
        title,
        finding,
        len(outcomes),
        sum(outcome.place == 1 for outcome in outcomes),
        sum(outcome.place in (1, 2) for outcome in outcomes),
        f"{sum(outcome.has_helped for outcome in followed)} of {len(followed)}" if followed else "",
        f"{max(left):.0%}" if left else "",
    ]
    print("", *cells, "", sep=" | ")


def main(*words: str) -> None:
    names = [case.name for case in CASES]
    known = [*names, *jdks.COLLECTOR_FLAGS, *(str(jdk.feature) for jdk in jdks.everything())]
    if unknown := set(words) - set(known):
        sys.exit(
            f"No case, JDK or collector is called {', '.join(unknown)}. Try: {' '.join(known)}"
        )
    runs = [(case, run_case(case, words)) for case in CASES if is_picked(case.name, names, words)]
    everything = [outcome for _, outcomes in runs for outcome in outcomes]
    print("\n | Case | Finding | Runs | First | In the first two | Advice helped | Most left |")
    print(" |---|---|---|---|---|---|---|")
    for case, outcomes in runs:
        print_row(case.name, f"`{case.finding}`" if case.finding else "none", outcomes)
    print_row("All", "", everything)
    firsts = sum(outcome.place == 1 for outcome in everything)
    sys.exit(not all(map(is_sound, everything)) or firsts < FIRST_SHARE * len(everything))


if __name__ == "__main__":
    main(*sys.argv[1:])
