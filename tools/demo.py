"""Traces a sample JVM through a healthy stretch and five faults. Arguments go to gcbpf."""

import contextlib
import os
import signal
import sys
import tempfile
import time
from pathlib import Path

from tools.rig import faults, scenarios
from tools.rig.processes import GCBPF, Jvm, Owned, wait_for

FLAGS = [
    *scenarios.WARM,
    "-Xmn48m",
    "-XX:-TieredCompilation",
    "-Xbatch",
    "-XX:CompileCommand=quiet",
    "-XX:CompileCommand=dontinline,Stragglers::checksum",
    "-XX:CompileCommand=dontinline,Stragglers::forever",
]


def announce(text: str) -> None:
    time.sleep(0.3)
    print(f"\n--- {text}", flush=True)


def is_attached(tracer: Owned) -> bool:
    if tracer.process.poll() is not None:
        sys.exit(1)
    with contextlib.suppress(OSError):
        return any("pidfd" in os.readlink(fd) for fd in Path(f"/proc/{tracer.pid}/fd").iterdir())
    return False


def throttle(jvm: Jvm) -> None:
    announce("Its container gets a quota of a fifth of a CPU.")
    try:
        with faults.Cgroup(name=f"billing-{os.getpid()}") as group:
            group.add(jvm.pid)
            group.limit(20_000)
            jvm.do("gc:3:100")
    except OSError as error:
        print(f"Left out, as no cgroup can be made here: {error}")


def play(jvm: Jvm, log: faults.LogPipe) -> None:
    with faults.in_background(log.drain):
        announce("A healthy JVM allocates, and dumps its threads.")
        jvm.do(*["churn:40", "sleep:150"] * 6, "dump:1")
        throttle(jvm)
    announce("The reader of its GC log falls behind.")
    for _ in range(2):
        log.clog()
        jvm.send("gc:1")
        log.drain(after=0.3)
        jvm.wait()
    announce("A thread runs a long loop that has no safepoint poll.")
    jvm.do(f"loop:{scenarios.LATE_THREAD}:150", "sleep:500", "dump:2:50", "stop")
    announce("A cache grows until the heap is nearly full.")
    with faults.in_background(log.drain):
        jvm.do("hoard:165", "churn:250")
    announce("A loop never ends, and the JVM freezes at its next pause.")
    scenarios.loop_forever(jvm, "report-builder")
    jvm.send("dump:1")
    time.sleep(2.5)


def main(*options: str) -> None:
    if os.geteuid():
        sys.exit("Tracing needs root: sudo make demo")
    with tempfile.TemporaryDirectory(prefix="demo-") as directory, faults.LogPipe(
        Path(directory) / "gc.log"
    ) as log:
        with faults.in_background(log.drain):
            jvm = Jvm(*FLAGS, f"-Xlog:gc:file={log.path}::filecount=0", first=scenarios.LIVE)
        print("$ sudo build/gcbpf -p", jvm.pid, *options, flush=True)
        with jvm, Owned([GCBPF, "-p", jvm.pid, *options]) as tracer:
            wait_for(lambda: is_attached(tracer), "gcbpf to attach")
            play(jvm, log)
            announce("Ctrl-C")
            tracer.process.send_signal(signal.SIGINT)
            sys.exit(tracer.process.wait())


if __name__ == "__main__":
    main(*sys.argv[1:])
