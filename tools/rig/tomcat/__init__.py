"""Tomcat under wrk and a CPU quota. The ground truth is how long the client got no answers."""

import contextlib
import subprocess
from pathlib import Path
from typing import Iterator, Sequence

from tools.rig import faults, holdups, jdks
from tools.rig.processes import Owned, Record, Tracer

HERE = Path(__file__).parent
JAR = Path("/usr/share/java/tomcat10-embed-core.jar")
CONNECTIONS = 16
QUOTA_US = 50_000


def silent_ns(port: int, seconds: int) -> int:
    """Loads the server, and returns the sum of the gaps of 10 ms or more between answers."""
    options = ["-t1", f"-c{CONNECTIONS}", f"-d{seconds}", "-s", HERE / "silences.lua"]
    with Owned(["wrk", *options, f"http://127.0.0.1:{port}/"], stdout=subprocess.PIPE) as client:
        faults.favour(client.pid)
        return int(client.process.communicate()[0].split()[-1])


@contextlib.contextmanager
def serving(java: Sequence[object], directory: Path) -> Iterator[tuple[int, int]]:
    """Yields its PID and port."""
    command = [*java, "-cp", JAR, HERE / "Shop.java", directory]
    with Owned(command, stdout=subprocess.PIPE, stderr=subprocess.DEVNULL) as server:
        assert server.process.stdout
        yield server.pid, int(server.process.stdout.readline())


def under_quota(directory: Path, seconds: int) -> tuple[int, Record]:
    """Returns the client's stall time, and gcbpf's summary of the same stretch."""
    java = [jdks.default().java, "-XX:+UseG1GC", "-Xmx256m"]
    with contextlib.ExitStack() as stack:
        limited, own = (stack.enter_context(faults.Cgroup(name)) for name in ("cpu", "unified"))
        pid, port = stack.enter_context(serving(java, directory))
        for group in (own, limited):
            group.add(pid)
        limited.favour()
        silent_ns(port, max(seconds // 3, 1))  # to warm it up
        with Tracer("-p", pid, "-m", "1h") as tracer:
            with holdups.switched(limited.limit, QUOTA_US, None):
                felt_ns = silent_ns(port, seconds)
            summary = tracer.finish()[-1]
    return felt_ns, summary
