"""A JVM that takes commands, and a gcbpf whose records can be waited for."""

import json
import os
import select
import signal
import subprocess
import tempfile
import time
from pathlib import Path
from typing import Any, Callable, NamedTuple, Optional, Sequence, TypeVar

from tools.rig import jdks

ROOT = Path(__file__).resolve().parents[2]
BUILD = ROOT / "build"
WORKLOADS = BUILD / "workloads"
GCBPF = os.environ.get("GCBPF", str(BUILD / "gcbpf"))
PATIENCE = 120  # the usual timeout, in seconds
PROC_TICK_NS = 10_000_000

Record = dict[str, Any]
T = TypeVar("T")
P = TypeVar("P", bound="Owned")


class KernelTimes(NamedTuple):
    on_cpu_ns: int
    queued_ns: int
    user_ns: int
    system_ns: int


def wait_for(condition: Callable[[], Optional[T]], what: str, seconds: float = PATIENCE) -> T:
    deadline = time.monotonic() + seconds
    while not (result := condition()):
        if time.monotonic() > deadline:
            raise TimeoutError(f"waited {seconds} s for {what}")
        time.sleep(0.01)
    return result


class Owned:
    """A process that is killed at the end of its `with` block."""

    def __init__(self, command: Sequence[Any], **options: Any) -> None:
        self.process = subprocess.Popen([str(word) for word in command], **options)
        self.pid = self.process.pid

    def __enter__(self: P) -> P:
        return self

    def __exit__(self, *_: object) -> None:
        self.process.kill()
        self.process.__exit__(None, None, None)


def java_command(
    jdk: jdks.Jdk, flags: Sequence[str], commands: Sequence[str] = (), classes: Any = WORKLOADS
) -> list[str]:
    return [
        str(jdk.java),
        "-Xms256m",
        "-Xmx256m",
        "-XX:ParallelGCThreads=2",
        *flags,
        "-cp",
        str(classes),
        "Workload",
        *commands,
    ]


class Jvm(Owned):
    """Runs tests/workloads/Workload.java, which lists the commands. `first` are run at start."""

    def __init__(
        self,
        *flags: str,
        jdk: Optional[jdks.Jdk] = None,
        first: Sequence[str] = (),
        prefix: Sequence[Any] = (),
        wait: bool = True,
        classes: Any = WORKLOADS,
        **options: Any,
    ) -> None:
        super().__init__(
            [*prefix, *java_command(jdk or jdks.default(), flags, first, classes)],
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            bufsize=0,
            **options,
        )
        self.unread = b""
        if wait:
            self.wait()

    def send(self, command: str) -> None:
        assert self.process.stdin
        self.process.stdin.write(command.encode() + b"\n")

    def wait(self) -> str:
        """Waits for the next command to finish, and returns what it printed."""
        assert self.process.stdout
        while b"done\n" not in self.unread:
            ready = select.select([self.process.stdout], [], [], PATIENCE)[0]
            more = self.process.stdout.read(65536) if ready else b""
            if not more:
                self.process.kill()
                raise RuntimeError(f"the JVM stopped answering, after: {self.unread[-500:]!r}")
            self.unread += more
        printed, self.unread = self.unread.split(b"done\n", 1)
        return printed.decode(errors="replace")

    def do(self, *commands: str) -> str:
        printed = ""
        for command in commands:
            self.send(command)
            printed += self.wait()
        return printed

    def end(self) -> int:
        self.process.communicate(timeout=PATIENCE)
        return self.process.returncode

    def safepoints(self) -> int:
        return safepoints_of(self.pid)

    def threads(self, prefix: str) -> list[int]:
        return thread_ids(self.pid, prefix)

    def kernel_times(self, tids: Sequence[int]) -> KernelTimes:
        """What the kernel has counted for these threads together."""

        def total(file: str, field: int) -> int:
            texts = (Path(f"/proc/{self.pid}/task/{tid}/{file}").read_text() for tid in tids)
            return sum(int(text.split(")")[-1].split()[field]) for text in texts)

        return KernelTimes(
            on_cpu_ns=total("schedstat", 0),
            queued_ns=total("schedstat", 1),
            user_ns=total("stat", 11) * PROC_TICK_NS,
            system_ns=total("stat", 12) * PROC_TICK_NS,
        )


def safepoints_of(pid: int) -> int:
    """By the JVM's own counter, which unlike its log is never buffered."""
    counters = next(Path("/tmp").glob(f"hsperfdata_*/{pid}")).read_bytes()
    after_name = counters.index(b"sun.rt.safepoints\0") + len(b"sun.rt.safepoints\0")
    return int.from_bytes(counters[(after_name + 7) // 8 * 8 :][:8], "little")


def thread_ids(pid: int, prefix: str) -> list[int]:
    name = prefix.encode()
    # Since JDK 26, a long name loses its middle.
    spellings = name[:15], name[:7] + b".." + name[-6:]

    def matches(task: Path) -> bool:
        try:
            return (task / "comm").read_bytes().startswith(spellings)
        except (FileNotFoundError, ProcessLookupError):
            return False

    return sorted(int(task.name) for task in Path(f"/proc/{pid}/task").iterdir() if matches(task))


def status_kb(pid: int, field: str) -> int:
    """0 for a process that is exiting."""
    _, found, rest = Path(f"/proc/{pid}/status").read_text().partition(f"{field}:")
    return int(rest.split()[0]) if found else 0


def of_type(records: Sequence[Record], kind: str, pid: Optional[int] = None) -> list[Record]:
    return [r for r in records if r["type"] == kind and (pid is None or r["pid"] == pid)]


class Tracer(Owned):
    """Runs gcbpf --json, and waits until it has attached to `jvms` JVMs."""

    def __init__(
        self,
        *arguments: Any,
        jvms: int = 1,
        prefix: Sequence[Any] = (),
        program: Any = GCBPF,
        **options: Any,
    ) -> None:
        self.output = tempfile.NamedTemporaryFile()
        self.reader = open(self.output.name, "rb")
        self.records: list[Record] = []
        self.partial = b""
        self.errors = ""
        super().__init__(
            [*prefix, program, *arguments, "--json"],
            stdout=self.output,
            stderr=subprocess.PIPE,
            text=True,
            **options,
        )
        self.await_records("jvm" if jvms else "header", jvms or 1)

    def __exit__(self, *exception: object) -> None:
        super().__exit__(*exception)
        self.reader.close()
        self.output.close()

    def read(self) -> list[Record]:
        *lines, self.partial = (self.partial + self.reader.read()).split(b"\n")
        self.records += map(json.loads, lines)
        return self.records

    def await_records(self, kind: str, count: int = 1, pid: Optional[int] = None) -> list[Record]:
        def enough() -> Optional[list[Record]]:
            ended = self.process.poll() is not None
            found = of_type(self.read(), kind, pid)
            if len(found) < count and ended:
                raise RuntimeError(f"gcbpf ended: {self.process.communicate()[1]}")
            return found if len(found) >= count else None

        return wait_for(enough, f"{count} {kind} records")

    def finish(self, interrupt: bool = True) -> list[Record]:
        if interrupt:
            self.process.send_signal(signal.SIGINT)
        self.errors = self.process.communicate(timeout=PATIENCE)[1]
        if self.process.returncode:
            raise RuntimeError(f"gcbpf ended with {self.process.returncode}: {self.errors}")
        return self.read()

    def pauses(self) -> list[Record]:
        return of_type(self.finish(), "pause")


def gcbpf(
    *arguments: Any, prefix: Sequence[Any] = (), **options: Any
) -> "subprocess.CompletedProcess[str]":
    return subprocess.run(
        [str(word) for word in (*prefix, GCBPF, *arguments)],
        text=True,
        capture_output=True,
        timeout=PATIENCE,
        **options,
    )
