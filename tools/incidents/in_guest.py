"""The incidents that only a guest may be given. Inside one, prints both summaries of each."""

import functools
import json
import sys
from pathlib import Path
from typing import Callable

from tools.rig import holdups, scenarios
from tools.rig.processes import Record, Tracer

MARK = "summaries: "


def swapped(is_fixed: bool) -> Record:
    with scenarios.swapped(Path(), may_swap=not is_fixed) as scene:
        with Tracer("-p", scene.jvm.pid) as tracer:
            for _ in range(3):
                scene.provoke()
            return tracer.finish()[-1]


def memory_limit(is_fixed: bool) -> Record:
    fault = functools.partial(holdups.memory_high, limit="1G" if is_fixed else "4M")
    return holdups.measure_fault(fault).records[-1]


INCIDENTS: dict[str, Callable[[bool], Record]] = {"Swapped": swapped, "MemoryLimit": memory_limit}

if __name__ == "__main__":
    print(MARK + json.dumps([INCIDENTS[sys.argv[1]](is_fixed) for is_fixed in (False, True)]))
