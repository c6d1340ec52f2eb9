"""Runs inside a guest: checks.py PAUSES SCENARIO..."""

import json
import subprocess
import sys
import tempfile
from pathlib import Path

from tools.rig import faults, jdks, scenarios
from tools.rig.logs import Log
from tools.rig.processes import GCBPF, Jvm, Tracer, gcbpf, of_type


def check_counts(directory: Path) -> bool:
    log = Log(jdks.default(), directory / "log")
    with Jvm(*scenarios.WARM, "-XX:-AlwaysPreTouch", *log.flags(gc=False), first=["gc:1"]) as jvm:
        before = len(log.safepoints())
        print(gcbpf("doctor", "-p", jvm.pid).stdout)
        with Tracer("-p", jvm.pid) as tracer:
            jvm.do("churn:100", "gc:2", "empty:20", "dump:2")
            jvm.end()
            pauses = of_type(tracer.finish(interrupt=False), "pause")
    logged = [safepoint.operation for safepoint in log.safepoints()[before:]]
    print(f"{len(pauses)} pauses reported, {len(logged)} logged")
    print("collections:", *(pause["gc"] for pause in pauses if "SystemGC" in pause["operation"]))
    return (
        logged == [pause["operation"] for pause in pauses]
        and pauses[-1]["requester"]["thread"] == "main"
        and all(gc["id"] is not None and gc["cause"] for pause in pauses for gc in pause["gc"])
        and all(
            sum(ns for key, ns in thread.items() if key.endswith("_ns")) == pause["duration_ns"]
            for pause in pauses
            for thread in pause["threads"]
        )
    )


def check_launch_and_discovery() -> bool:
    """A second gcbpf, with only the systemd unit's capabilities, finds what the first launches."""
    with Tracer(
        jvms=0, prefix=["prlimit", "--memlock=unlimited", *faults.as_the_unit()]
    ) as watcher:
        with Jvm(
            "-XX:+UseSerialGC",
            first=["gc:1"],
            prefix=[GCBPF, "-o", "/tmp/out", "--"],
            stderr=subprocess.DEVNULL,
        ) as jvm:
            watcher.await_records("jvm")
            jvm.do("gc:1")
            jvm.end()
        watched = [gc["id"] for pause in watcher.pauses() for gc in pause["gc"]]
    records = [json.loads(line) for line in Path("/tmp/out").read_text().splitlines()]
    launched = [gc["id"] for pause in of_type(records, "pause") for gc in pause["gc"]]
    print(f"GC ids: {launched} when launched, {watched} when found")
    return launched == [0, 1] and watched[-1:] == [1]


def check_scenario(name: str, count: int, directory: Path) -> bool:
    with {**scenarios.ON_ANY_HOST, **scenarios.IN_A_GUEST}[name](directory) as scene:
        pauses = scene.play(count)
    wrong = [pause for pause in pauses if not scenarios.is_right(scene, pause)]
    print(
        "verdicts:",
        name,
        scene.cause,
        len(pauses) - len(wrong),
        *(pause["verdict"]["cause"] for pause in pauses),
    )
    for pause in wrong or pauses[:1]:
        print(pause["breakdown"], pause["verdict"])
    return len(pauses) == count and not wrong


def main(count: str, *names: str) -> int:
    results = [
        check_counts(Path(tempfile.mkdtemp())),
        check_launch_and_discovery(),
        *(check_scenario(name, int(count), Path(tempfile.mkdtemp())) for name in names),
    ]
    return not all(results)


if __name__ == "__main__":
    sys.exit(main(*sys.argv[1:]))
