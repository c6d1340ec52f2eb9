"""Compares what a deployed gcbpf reports with the facts, and collects the failures."""

import json
import os
import re
from contextlib import suppress
from pathlib import Path
from typing import Any, Callable

from tools.deployment.engines import Contained
from tools.rig.processes import Record, of_type, wait_for

COLLECTIONS = 3

Fetch = Callable[[str], str]
failures: list[str] = []


def expect(what: str, found: Any, wanted: Any) -> None:
    """Goes on after a failure, since a guest takes long to get this far."""
    if found == wanted:
        print(f"ok      {what}: {found}")
    else:
        print(f"FAILED  {what}: {found}, not {wanted}")
        failures.append(what)


def expect_fields(what: str, record: Record, **wanted: Any) -> None:
    expect(what, {key: record.get(key) for key in wanted}, wanted)


def parse(text: str) -> list[Record]:
    return [json.loads(line) for line in text.splitlines() if line.startswith("{")]


def series(metrics: str, name: str, **labels: Any) -> list[Record]:
    """Each one's labels, and its `value`."""
    found: list[Record] = [
        {**dict(re.findall(r'(\w+)="([^"]*)"', text)), "value": float(value)}
        for text, value in re.findall(rf"^{name}{{(.*)}} (\S+)$", metrics, re.MULTILINE)
    ]
    return [one for one in found if all(one.get(key) == str(labels[key]) for key in labels)]


def soon(condition: Callable[[], Any]) -> bool:
    try:
        return bool(wait_for(condition, "it", 20))
    except TimeoutError:
        return False


def await_named(log: Callable[[], list[Record]], pid: int) -> Record:
    """The latest `jvm` record. A container's name may come only with an update."""
    wait_for(lambda: of_type(log(), "jvm", pid), f"PID {pid} to be traced")
    soon(lambda: of_type(log(), "jvm", pid)[-1].get("container_name"))
    return of_type(log(), "jvm", pid)[-1]


def reads_pressure(tracer_pid: int, cgroup: str) -> bool:
    """Compares inodes, since gcbpf's path to the file is in its own mount namespace."""
    wanted = os.stat(f"/sys/fs/cgroup{cgroup}/memory.pressure")
    for descriptor in Path(f"/proc/{tracer_pid}/fd").iterdir():
        with suppress(FileNotFoundError):
            if os.path.samestat(descriptor.stat(), wanted):
                return True
    return False


def expect_traced(target: Contained, tracer_pid: int, fetch: Fetch) -> None:
    """Makes the JVM collect, and finds just those pauses in the metrics and in the history."""

    def counter() -> Record:
        metrics = fetch("/metrics")
        return series(metrics, "gcbpf_pause_duration_seconds_count", pid=target.pid, kind="full")[0]

    def kept() -> int:
        pauses = of_type(parse(fetch(f"/pauses?pid={target.pid}")), "pause")
        return sum(gc["cause"] == "System.gc()" for pause in pauses for gc in pause["gc"])

    counted, before = counter()["value"], kept()
    target.jvm.do(f"gc:{COLLECTIONS}")
    soon(lambda: counter()["value"] >= counted + COLLECTIONS)
    expect_fields("/metrics", counter(), container_name=target.name, value=counted + COLLECTIONS)
    expect("collections in /pauses", kept() - before, COLLECTIONS)
    expect(
        "its cgroup's pressure is read",
        soon(lambda: reads_pressure(tracer_pid, target.cgroup)),
        True,
    )
