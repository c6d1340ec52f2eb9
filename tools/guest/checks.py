"""Runs inside a guest: checks.py PAUSES CHECK..."""

import json
import os
import signal
import socket
import subprocess
import sys
import tempfile
import time
from collections import Counter
from pathlib import Path

from tools.guest import machine, memory
from tools.rig import faults, holdups, jdks, scenarios
from tools.rig.logs import Log
from tools.rig.processes import GCBPF, Jvm, Tracer, gcbpf, of_type, wait_for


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
        and all(pause["cpu"]["steal_ns"] is None for pause in pauses)  # QEMU has no such clock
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


def check_profile_and_stacks() -> bool:
    """The tick, both kinds of native stack, and a Java stack through a call from the VM."""
    with Jvm("-XX:+UseSerialGC", "-DwarmUp=1000", first=["live:100"]) as jvm:
        with Tracer("-p", jvm.pid, "--profile") as tracer:
            jvm.do("gc:2")
            trace = jvm.do("call:gc:reflection:2").split()
            client = attach_and_dump_threads(jvm)
            pauses = tracer.pauses()
    work = sum((Counter(pause["work"] or {}) for pause in pauses), Counter[str]())
    stacks = [stack["stack"] for pause in pauses for stack in pause["profile"] or []]
    in_kernel = [stack for stack in stacks if stack[0].endswith("_[k]")]
    java_stack = [pause for pause in pauses if pause["gc"]][-1]["requester"]["java_stack"]
    clients = [
        pause["requester"]["client"] for pause in pauses if pause["operation"] == "PrintThreads"
    ]
    print("work:", dict(work), "in the kernel:", in_kernel[:1], "caller:", java_stack, clients)
    return (
        work["mark"] > 0
        and work["compact"] > 0
        and work["other"] < work.total() / 4
        and bool(in_kernel)
        and java_stack[3:] == trace
        and [found["pid"] for found in clients] == [client]
    )


def attach_and_dump_threads(jvm: Jvm) -> int:
    """As jstack does, which a guest's JRE lacks. Returns the client's PID."""
    Path(f"/tmp/.attach_pid{jvm.pid}").touch()
    jvm.process.send_signal(signal.SIGQUIT)
    address = Path(f"/tmp/.java_pid{jvm.pid}")
    wait_for(address.exists, "the attach socket")
    with socket.socket(socket.AF_UNIX) as connection:
        connection.connect(str(address))
        connection.sendall(b"1\0threaddump\0\0\0\0")
        while connection.recv(65536):
            pass
    return os.getpid()


def check_scenario(name: str, count: int, directory: Path) -> bool:
    with {**scenarios.ON_ANY_HOST, **memory.SCENARIOS}[name](directory) as scene:
        pauses = scene.play(count)
    wrong = [pause for pause in pauses if not scenarios.is_right(scene, pause)]
    print(
        "verdicts:",
        name,
        scene.cause,
        len(pauses) - len(wrong),
        *(pause["verdict"]["cause"] for pause in pauses),
    )
    advice = " ".join(given["text"] for given in scene.summary["advice"])
    for pause in wrong or (pauses[:1] if scene.advice in advice else pauses):
        print(pause["breakdown"], pause["cpu"], pause["verdict"])
    print("advice:", advice)
    return len(pauses) == count and not wrong and scene.advice in advice


def check_holdup(name: str) -> bool:
    """The guest also feels its own waits for the host's CPU, which nothing in it can see. So a
    shortfall is measured up to three times, and any other error fails at once."""
    for _ in range(3):
        outcome = holdups.measure(name)
        print("holdup:", name, outcome)
        if outcome.reported_ns + outcome.paused_ns >= (1 - holdups.TOLERANCE) * outcome.felt_ns:
            break
    return outcome.is_right()


def check_open_pause(directory: Path) -> bool:
    """Attached in mid-pause, before any probe has fired."""
    with scenarios.piped_jvm(directory, "gc,gc+start") as (jvm, pipe):
        pipe.clog()
        jvm.send("gc:1")
        scenarios.await_blocked_vm_thread(jvm)
        with Tracer("-p", jvm.pid) as tracer:
            (pause, *_) = tracer.await_records("open_pause")
    print("open pause:", pause["age_ns"], pause["requester"], pause["verdict"])
    culprit = pause["verdict"]["culprit"] or {}
    return bool(culprit.get("file") == str(pipe.path) and culprit["kernel_stack"])


def check_basics() -> bool:
    return all(
        [
            check_counts(Path(tempfile.mkdtemp())),
            check_launch_and_discovery(),
            check_profile_and_stacks(),
            check_open_pause(Path(tempfile.mkdtemp())),
        ]
    )


def check_frozen_by_limit() -> bool:
    with memory.limited(Path(), room=-30 * memory.MB) as scene:
        with Tracer("-p", scene.jvm.pid) as tracer:
            scene.jvm.send("hoard:4")
            (pause, *_) = tracer.await_records("open_pause")
    print("frozen by a limit:", pause["verdict"])
    return scenarios.is_right(scene, pause)


def check(name: str, count: int) -> bool:
    own = {"basics": check_basics, "frozen-by-limit": check_frozen_by_limit, **machine.CHECKS}
    if name in own:
        return own[name]()
    if name in holdups.FAULTS:
        return check_holdup(name)
    return check_scenario(name, count, Path(tempfile.mkdtemp()))


def main(count: str, *names: str) -> int:
    failed = []
    for name in names:
        start = time.monotonic()
        failed += [] if check(name, int(count)) else [name]
        print(f"{name} took {time.monotonic() - start:.0f} s\n")
    print("failed:", *failed or ["none"])
    return bool(failed)


if __name__ == "__main__":
    sys.exit(main(*sys.argv[1:]))
