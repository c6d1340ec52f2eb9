"""Incidents that are safe only in a guest. Prints one's summaries before and after its fix."""

import functools
import json
import sys
from pathlib import Path
from typing import Any, Callable

from tools.guest import memory
from tools.rig import holdups
from tools.rig.processes import Record, Tracer

MARK = "summaries: "
ON_TWO_NODES = ["NumaBalancing", "NumaBound"]

Incident = Callable[[bool], Record]


def of_scenario(name: str, **fix: Any) -> Incident:
    def trace(is_fixed: bool) -> Record:
        scenario = functools.partial(memory.SCENARIOS[name], **(fix if is_fixed else {}))
        with scenario(Path()) as scene:
            with Tracer("-p", scene.jvm.pid) as tracer:
                for _ in range(4):
                    scene.provoke()
                return tracer.finish()[-1]

    return trace


def memory_limit(is_fixed: bool) -> Record:
    fault = functools.partial(holdups.memory_high, limit="1G" if is_fixed else "4M")
    return holdups.measure_fault(fault).records[-1]


INCIDENTS: dict[str, Incident] = {
    "Swapped": of_scenario("swap", may_swap=False),
    "MemoryLimit": memory_limit,
    "MemoryHigh": of_scenario("memory-high", room=100 * memory.MB),
    "MemoryMax": of_scenario("memory-max", room=100 * memory.MB),
    "CrowdedHost": of_scenario("crowded-host", is_crowded=False),
    "HugePages": of_scenario("compaction", flags=["-XX:+AlwaysPreTouch"]),
    "NumaBalancing": of_scenario("numa", is_on=False),
    "NumaBound": of_scenario("numa", prefix=["numactl", "--cpunodebind=0", "--membind=0"]),
}

if __name__ == "__main__":
    print(MARK + json.dumps([INCIDENTS[sys.argv[1]](is_fixed) for is_fixed in (False, True)]))
