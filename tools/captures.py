"""
Writes tests/captured/*.gz from real JVMs, and beside some the GC log's account of them. It also
records the time outside pauses that the replay tests read.
"""

import gzip
import json
import os
import tempfile
import time
from pathlib import Path
from typing import Any, Callable

from tools.rig import holdups, jdks, scenarios
from tools.rig.logs import Log
from tools.rig.processes import BUILD, ROOT, WORKLOADS, Jvm, Record, Tracer

CAPTURED = ROOT / "tests/captured"
FAULTS = ["quota", "neighbour", "slow-pipe", "counted-loop", "first-touch"]
ATTEMPTS = 10


def capture(name: str, jvm: Jvm, act: Callable[[], object], scratch: Path, *options: Any) -> Tracer:
    environment = {**os.environ, "GCBPF_CAPTURE": str(scratch / "capture")}
    with Tracer(
        "-p", jvm.pid, *options, program=BUILD / "gcbpf-capturing", env=environment
    ) as tracer:
        act()
        tracer.finish()
    (CAPTURED / f"{name}.gz").write_bytes(
        gzip.compress((scratch / "capture").read_bytes(), mtime=0)
    )
    return tracer


def capture_fault(name: str, scratch: Path) -> None:
    """Captures exactly one pause, which the fault has hit."""
    with scenarios.ON_ANY_HOST[name](scratch) as scene:
        for _ in range(ATTEMPTS):
            *_, summary = capture(name, scene.jvm, scene.provoke, scratch, "--timeline").records
            if summary["pauses"] == 1 and summary["max_ns"] >= scene.affected_ns:
                return
    raise RuntimeError(f"{name} never struck a single pause")


def capture_collector(name: str, jdk: jdks.Jdk, collector: str, scratch: Path) -> None:
    log = Log(jdk, scratch / "log")
    flags = [
        *jdks.COLLECTOR_FLAGS[collector],
        *log.flags(),
        *scenarios.WARM[1:],
        "-Xms64m",
        "-Xmx64m",
    ]
    with Jvm(*flags, jdk=jdk, first=["live:50", "gc:1", "sleep:300"]) as jvm:
        before = len(log.gc_pauses())
        work = ["hoard:30", "churn:60", "sleep:200", "gc:1", "dump:1", "sleep:300"]
        capture(name, jvm, lambda: jvm.do(*work), scratch, "--debug-dir", scratch)
        logged = sorted((pause.id, pause.kind) for pause in log.gc_pauses()[before:])
    (CAPTURED / f"{name}.txt").write_text("".join(f"{id} {kind}\n" for id, kind in logged))


def fetched(name: str) -> jdks.Jdk:
    jdk = jdks.fetched(name)
    assert jdk, f"{name} is missing: `make jdks` fetches it"
    return jdk


def capture_critical(scratch: Path) -> list[Record]:
    with Jvm("-XX:+UseG1GC", "-Xms48m", "-Xmx48m", jdk=fetched("conda-17")) as jvm:
        work = [f"once:resizer:hold:{WORKLOADS}/spin.so:2500", "sleep:20", "churn:100"]
        return capture("critical", jvm, lambda: jvm.do(*work), scratch).records


def capture_outside(scratch: Path) -> list[Record]:
    """Pacing and handshakes, then a quota, then a stop."""
    flags = ["-XX:+UseShenandoahGC", "-Xms96m", "-Xmx96m", "-XX:ConcGCThreads=1"]
    with Jvm(*flags, jdk=fetched("conda-21"), first=["live:400"]) as jvm:

        def act() -> None:
            jvm.do("once:eater:churn:200", "join", "gc:1", "loop:busy:1")
            for name in ("held-by-quota", "held-by-sigstop"):
                with holdups.FAULTS[name](jvm) as found, found.strike():
                    time.sleep(1.2)

        return capture("outside", jvm, act, scratch, "--detail").records


def record_death(scratch: Path) -> list[Record]:
    with scenarios.piped_jvm(scratch, "gc,gc+start") as (jvm, pipe):
        with Tracer("-p", jvm.pid) as tracer:
            pipe.clog()
            jvm.send("gc:1")
            tracer.await_records("open_pause", 2)
            jvm.process.kill()
            return tracer.finish(interrupt=False)


def main() -> None:
    with tempfile.TemporaryDirectory() as scratch:
        traces = [make(Path(scratch)) for make in (capture_critical, capture_outside, record_death)]
    lines = "".join(json.dumps(record) + "\n" for records in traces for record in records)
    (ROOT / "tests/replay/outside.jsonl.gz").write_bytes(gzip.compress(lines.encode(), mtime=0))
    for name in FAULTS:
        with tempfile.TemporaryDirectory() as scratch:
            capture_fault(name, Path(scratch))
    for version, collector in [(11, "CMS"), (17, "G1"), (21, "Shenandoah"), (25, "ZGC")]:
        with tempfile.TemporaryDirectory() as scratch:
            capture_collector(
                collector.lower(), fetched(f"conda-{version}"), collector, Path(scratch)
            )
    with tempfile.TemporaryDirectory() as scratch:
        stripped = jdks.stripped_jdk(jdks.default(), Path(scratch))
        capture_collector("stripped", stripped, "Parallel", Path(scratch))


if __name__ == "__main__":
    main()
