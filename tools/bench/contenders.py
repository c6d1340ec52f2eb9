"""The ways to watch a running JVM. Each is on for the length of a `with` block."""

import contextlib
import os
import signal
import struct
import subprocess
import tempfile
import time
from pathlib import Path
from typing import Any, Callable, ContextManager, Iterator

from tools.rig import faults, jdks
from tools.rig.bpf import bpftool, descriptors_of, maps_of
from tools.rig.processes import GCBPF, PATIENCE, Jvm, Owned, wait_for

JVM_CPU = faults.last_cpu()
OTHER_CPUS = os.sched_getaffinity(0) - JVM_CPU
PINNED = ["taskset", "-c", str(*JVM_CPU)]
# For tracefs, without touching the host's mounts.
WITH_TRACEFS = [
    "unshare",
    "-m",
    "sh",
    "-c",
    'mount -t tracefs x /sys/kernel/tracing; exec "$@"',
    "sh",
]


def prepare_child() -> None:
    os.sched_setaffinity(0, OTHER_CPUS)
    signal.signal(signal.SIGINT, signal.SIG_DFL)  # a background job inherits it ignored


class Tool(Owned):
    """A tracer on the other CPUs that writes to a file, ready once it has written something."""

    def __init__(self, *command: Any) -> None:
        self.output = tempfile.TemporaryFile()
        start = time.monotonic()
        super().__init__(
            command, stdout=self.output, stderr=subprocess.PIPE, preexec_fn=prepare_child
        )
        while not os.fstat(self.output.fileno()).st_size:
            if self.process.poll() is not None:
                raise RuntimeError(f"{command} failed: {self.process.communicate()[1]!r}")
            time.sleep(0.001)
        self.start_seconds = time.monotonic() - start

    def interrupt(self) -> float:
        start = time.monotonic()
        for _ in range(PATIENCE // 5):  # bpftrace can miss one
            self.process.send_signal(signal.SIGINT)
            with contextlib.suppress(subprocess.TimeoutExpired):
                self.process.communicate(timeout=5)
                return time.monotonic() - start
        raise RuntimeError(f"{self.process.args!r} ignores SIGINT")

    def __exit__(self, *exception: object) -> None:
        super().__exit__(*exception)
        self.output.close()
        time.sleep(0.1)  # the kernel frees its maps later, which must not slow a bare measurement


def gcbpf(jvm: Jvm) -> Tool:
    return Tool(GCBPF, "-p", jvm.pid)


def gcbpf_with_1024_cpus(jvm: Jvm) -> Tool:
    """It alone is shown a kernel with room for so many, as a hypervisor may give any guest."""
    script = 'mount --bind "$0" /sys/devices/system/cpu/possible && exec "$@"'
    with tempfile.NamedTemporaryFile("w") as possible:
        print("0-1023", file=possible, flush=True)
        return Tool("unshare", "-m", "sh", "-c", script, possible.name, GCBPF, "-p", jvm.pid)


def bare_hooks(jvm: Jvm) -> Tool:
    """The kernel's own share: gcbpf is made to forget the JVM, so each program returns at once.

    That works only before the JVM's first pause, after which the programs need no table for it.
    """
    safepoints = jvm.safepoints()
    tool = gcbpf(jvm)

    def is_settled() -> bool:
        links = descriptors_of(tool.pid)
        return not any(link.get("tp_name") == "rcu_utilization" for link in links)

    wait_for(is_settled, "gcbpf to find the tick")
    tool.process.send_signal(signal.SIGSTOP)  # or it would notice the silence, and detach
    own = maps_of(tool.pid)
    (table,) = (m for m in bpftool("map") if str(m["id"]) in own and m.get("name") == "slot_of_pid")
    bpftool("map", "delete", "id", str(table["id"]), "key", *map(str, struct.pack("i", jvm.pid)))
    assert not bpftool("map", "dump", "id", str(table["id"])) and jvm.safepoints() == safepoints
    return tool


def javagc(jvm: Jvm) -> Tool:
    return Tool("stdbuf", "-oL", "/usr/sbin/javagc", "-p", jvm.pid)


def runqlat(jvm: Jvm) -> Tool:
    return Tool("stdbuf", "-oL", "/usr/sbin/runqlat", "-p", jvm.pid)


def bpftrace(jvm: Jvm) -> Tool:
    script = Path(__file__).with_name("pauses.bt").read_text()
    script = script.replace("LIBJVM", str(jdks.default().libjvm))
    tool = Tool(*WITH_TRACEFS, "bpftrace", "-q", "-p", jvm.pid, "-e", script)
    size = os.fstat(tool.output.fileno()).st_size
    wait_for(lambda: jvm.do("empty:1") or os.fstat(tool.output.fileno()).st_size > size, "bpftrace")
    return tool


@contextlib.contextmanager
def safepoint_log(jvm: Jvm) -> Iterator[None]:
    with tempfile.TemporaryDirectory() as directory:
        output = f"output={directory}/log"
        jvm.do(f"jcmd:vmLog:{output}:what=safepoint:output_options=filecount=0")
        yield
        assert Path(directory, "log").stat().st_size
        jvm.do(f"jcmd:vmLog:{output}:what=all=off")


@contextlib.contextmanager
def jfr(jvm: Jvm) -> Iterator[None]:
    events = "jdk.SafepointBegin#threshold=0ms:jdk.ExecuteVMOperation#threshold=0ms"
    jvm.do(f"jcmd:jfrStart:name=bench:{events}")
    jvm.do("sleep:500")  # its start-up is no cost of a pause
    yield
    jvm.do("jcmd:jfrStop:name=bench")


Contender = Callable[[Jvm], ContextManager[Any]]
TOOLS: dict[str, Callable[[Jvm], Tool]] = {
    "gcbpf": gcbpf,
    "javagc": javagc,
    "runqlat": runqlat,
    "bpftrace": bpftrace,
}
LOG, BARE_HOOKS, MANY_CPUS = "-Xlog:safepoint", "gcbpf's hooks alone", "gcbpf, 1,024 CPUs"
PEERS = ["JFR", "javagc", "runqlat", "bpftrace"]
ALL: dict[str, Contender] = {
    "nothing": lambda jvm: contextlib.nullcontext(),
    LOG: safepoint_log,
    "JFR": jfr,
    BARE_HOOKS: bare_hooks,
    MANY_CPUS: gcbpf_with_1024_cpus,
    **TOOLS,
}
