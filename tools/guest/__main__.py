"""Boots the named guests, or all of them, and runs in each the checks that its kernel supports."""

import sys

from tools.guest import boot
from tools.rig import holdups


def checks_of(name: str) -> list[str]:
    checks = ["basics", "quota", "quota-on-parent", *holdups.IN_A_GUEST]
    checks += ["memory-high", "frozen-by-limit", "cpu-returns"]
    if name == "5.10":
        checks.remove("held-by-neighbours")  # cpu.pressure has no `full` line before 5.13
    if name == "6.1":
        checks += ["swap", "freezer", "memory-max", "compaction"]
    return [*checks, "lockdown"]


RUNS = {name: (guest, checks_of(name)) for name, guest in boot.GUESTS.items()}
RUNS["numa"] = boot.TWO_NODES, ["numa-moving", "numa-in-place"]
RUNS["many-cpus"] = boot.MANY_CPUS, ["many-cpus", "cpu-returns"]


def main(names: list[str]) -> int:
    if unknown := set(names) - set(RUNS):
        sys.exit(f"No guest is called {', '.join(unknown)}. Try: {' '.join(RUNS)}")
    failed = []
    for name in names or RUNS:
        guest, checks = RUNS[name]
        passed, console = boot.check(guest, ["3", *checks])
        print(f"== {name}\n{console}", flush=True)
        failed += [] if passed else [name]
    print(f"Failed on: {', '.join(failed)}" if failed else "Every guest passed.")
    return bool(failed)


sys.exit(main(sys.argv[1:]))
