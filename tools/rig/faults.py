"""Fault injection for our own JVMs: cgroups, busy neighbours, and pipes and disks that stall."""

import contextlib
import ctypes
import fcntl
import itertools
import os
import signal
import subprocess
import sys
import threading
import time
from pathlib import Path
from typing import Callable, ContextManager, Iterator, Optional

from tools.rig.processes import ROOT, Owned, wait_for

CGROUPS = Path("/sys/fs/cgroup")
FIFREEZE, FITHAW = 0xC0045877, 0xC0045878
PTRACE_ATTACH, PTRACE_DETACH, WAIT_FOR_THREADS = 16, 17, 0x40000000
serial = itertools.count()


def is_cgroup_v2() -> bool:
    return (CGROUPS / "cgroup.controllers").exists()


class Cgroup:
    """A new group under `parent`, or else under the one that we are in.

    "unified" is not a controller: it asks for a cgroup v2 group, even on a hybrid host.
    """

    def __init__(
        self, controller: str = "cpu", parent: Optional["Cgroup"] = None, name: Optional[str] = None
    ) -> None:
        self.v2 = is_cgroup_v2() or controller == "unified"
        self.root = CGROUPS if is_cgroup_v2() else CGROUPS / controller
        lines = (line.split(":", 2) for line in Path("/proc/self/cgroup").read_text().splitlines())
        own = next(
            path
            for _, names, path in lines
            if (not names if self.v2 else controller in names.split(","))
        )
        self.home = self.root / own.lstrip("/")
        # In cgroup v2 only the root may hold both processes and groups with limits.
        above = parent.path if parent else self.root if is_cgroup_v2() else self.home
        if self.v2 and controller not in ("freezer", "unified"):
            (above / "cgroup.subtree_control").write_text(f"+{controller}")
        self.path: Path = above / (name or f"gcbpf-test-{os.getpid()}-{next(serial)}")
        self.name = f"/{self.path.relative_to(self.root)}"
        self.path.mkdir()

    def __enter__(self) -> "Cgroup":
        return self

    def __exit__(self, *_: object) -> None:
        def removed() -> bool:
            with contextlib.suppress(OSError):
                for pid in (self.path / "cgroup.procs").read_text().split():
                    (self.home / "cgroup.procs").write_text(pid)
                self.path.rmdir()
            return not self.path.exists()

        wait_for(removed, f"{self.path} to empty")

    def write(self, name: str, value: object) -> None:
        (self.path / name).write_text(str(value))

    def add(self, pid: int) -> None:
        self.write("cgroup.procs", pid)

    def add_thread(self, tid: int) -> None:
        if self.v2:
            self.write("cgroup.type", "threaded")
        self.write("cgroup.threads" if self.v2 else "tasks", tid)

    def joining(self) -> list[str]:
        """A prefix that starts a command in this group."""
        return ["sh", "-c", 'echo $$ >"$0/cgroup.procs" && exec "$@"', str(self.path)]

    def limit(self, quota_us: Optional[int], period_us: int = 100_000) -> None:
        if self.v2:
            self.write("cpu.max", f"{quota_us or 'max'} {period_us}")
        else:
            self.write("cpu.cfs_period_us", period_us)
            self.write("cpu.cfs_quota_us", quota_us or -1)

    def favour(self) -> None:
        """Gives it a CPU weight far above that of any rival."""
        self.write(*(("cpu.weight", 10_000) if self.v2 else ("cpu.shares", 100_000)))

    def disfavour(self) -> None:
        """Gives it a quarter of the usual CPU weight."""
        self.write(*(("cpu.weight", 25) if self.v2 else ("cpu.shares", 256)))

    def pressure_ns(self, resource: str) -> int:
        return int((self.path / f"{resource}.pressure").read_text().split("total=")[-1]) * 1000

    def freeze(self, frozen: bool) -> None:
        if self.v2:
            self.write("cgroup.freeze", int(frozen))
        else:
            self.write("freezer.state", "FROZEN" if frozen else "THAWED")


def pin(pid: int, cpus: set[int]) -> None:
    for task in Path(f"/proc/{pid}/task").iterdir():
        with contextlib.suppress(ProcessLookupError):
            os.sched_setaffinity(int(task.name), cpus)


def first_cpu() -> set[int]:
    return {min(os.sched_getaffinity(0))}


def last_cpu() -> set[int]:
    return {max(os.sched_getaffinity(0))}


@contextlib.contextmanager
def neighbours(count: int, cpus: set[int]) -> Iterator[list[int]]:
    """Busy processes named `cruncher`."""
    script = "printf cruncher >/proc/$$/comm; while :; do :; done"
    with contextlib.ExitStack() as stack:
        pids = [stack.enter_context(Owned(["sh", "-c", script])).pid for _ in range(count)]
        for pid in pids:
            pin(pid, cpus)
        yield pids


@contextlib.contextmanager
def in_background(step: Callable[[], object]) -> Iterator[None]:
    """Repeats `step` until the block ends."""
    ending = threading.Event()

    def repeat() -> None:
        while not ending.is_set():
            step()

    thread = threading.Thread(target=repeat)
    thread.start()
    try:
        yield
    finally:
        ending.set()
        thread.join()


class LogPipe:
    """A FIFO of one page for the JVM's log, read by us."""

    def __init__(self, path: Path) -> None:
        os.mkfifo(path)
        self.path = path
        self.fd = os.open(path, os.O_RDWR | os.O_NONBLOCK)
        fcntl.fcntl(self.fd, fcntl.F_SETPIPE_SZ, 4096)

    def __enter__(self) -> "LogPipe":
        return self

    def __exit__(self, *_: object) -> None:
        os.close(self.fd)

    def drain(self, after: float = 0.002) -> bytes:
        time.sleep(after)
        try:
            return os.read(self.fd, 1 << 16)
        except BlockingIOError:
            return b""

    def clog(self) -> None:
        with contextlib.suppress(BlockingIOError):
            while True:
                os.write(self.fd, b"\n")

    def leave_room(self, size: int) -> None:
        self.drain()
        os.write(self.fd, b"\n" * (fcntl.fcntl(self.fd, fcntl.F_GETPIPE_SZ) - size))

    def await_text(self, text: bytes) -> None:
        deadline = time.monotonic() + 60
        while text not in self.drain(0.0002):
            if time.monotonic() > deadline:
                raise TimeoutError(f"the log never said {text!r}")


@contextlib.contextmanager
def loop_filesystem(directory: Path, megabytes: int = 32, options: str = "loop") -> Iterator[Path]:
    image, mount = directory / "image", directory / "mount"
    mount.mkdir()
    subprocess.run(
        ["/sbin/mkfs.ext4", "-q", image, f"{megabytes}M"], check=True, capture_output=True
    )
    subprocess.run(["mount", "-o", options, image, mount], check=True)
    try:
        yield mount
    finally:
        subprocess.run(["umount", "--lazy", mount], check=True)


@contextlib.contextmanager
def frozen(mount: Path) -> Iterator[None]:
    assert os.path.ismount(mount) and mount != Path("/")
    fd = os.open(mount, os.O_RDONLY)
    fcntl.ioctl(fd, FIFREEZE, 0)
    try:
        yield
    finally:
        fcntl.ioctl(fd, FITHAW, 0)
        os.close(fd)


@contextlib.contextmanager
def stalling_disk(directory: Path) -> Iterator[tuple[Path, Callable[[], ContextManager[None]]]]:
    """Yields a filesystem, and a way to have the disk under it hang for a while."""
    with loop_filesystem(directory, 64) as outer:
        with loop_filesystem(outer, options="loop,dirsync") as mount:
            yield mount, lambda: frozen(outer)


def favour(pid: int) -> None:
    for task in Path(f"/proc/{pid}/task").iterdir():
        with contextlib.suppress(ProcessLookupError):
            os.setpriority(os.PRIO_PROCESS, int(task.name), -15)


@contextlib.contextmanager
def debugged(pid: int) -> Iterator[None]:
    """Holds every thread through ptrace, as a debugger does."""
    ptrace = ctypes.CDLL(None).ptrace
    tids = [int(task.name) for task in Path(f"/proc/{pid}/task").iterdir()]
    for tid in tids:
        if not ptrace(PTRACE_ATTACH, tid, None, None):
            os.waitpid(tid, WAIT_FOR_THREADS)
    try:
        yield
    finally:
        for tid in tids:
            ptrace(PTRACE_DETACH, tid, None, None)


def suspend(pid: int, stopped: bool) -> None:
    os.kill(pid, signal.SIGSTOP if stopped else signal.SIGCONT)


def unit_capabilities() -> list[str]:
    unit = (ROOT / "deploy/gcbpf.service").read_text()
    return unit.split("AmbientCapabilities=")[1].split("\n")[0].replace("CAP_", "").split()


def as_the_unit(without: str = "") -> list[str]:
    """A prefix that runs a command as an unknown user with the systemd unit's capabilities."""
    names = ",".join(f"+{name.lower()}" for name in unit_capabilities() if name != without)
    return [
        "setpriv",
        "--reuid=61234",
        "--regid=61234",
        "--clear-groups",
        f"--inh-caps={names}",
        f"--ambient-caps={names}",
    ]


def with_pid(pid: int) -> list[str]:
    """A prefix that runs a command as a child with this PID, through clone3's set_tid."""
    return [
        sys.executable,
        "-c",
        f"""
import ctypes, os, signal, sys
pid = ctypes.c_int({pid})
arguments = (ctypes.c_uint64 * 10)(0, 0, 0, 0, signal.SIGCHLD, 0, 0, 0, ctypes.addressof(pid), 1)
if ctypes.CDLL(None).syscall(435, arguments, ctypes.c_size_t(80)) == 0:
    os.execv(sys.argv[1], sys.argv[1:])
os.wait()""",
    ]


@contextlib.contextmanager
def fuse_over(directory: Path) -> Iterator[Callable[[], ContextManager[None]]]:
    """Serves a directory's files through FUSE. Yields a way to have that hang for a while."""

    @contextlib.contextmanager
    def hanging() -> Iterator[None]:
        suspend(daemon.pid, True)
        try:
            yield
        finally:
            suspend(daemon.pid, False)

    real = directory.rename(directory.with_suffix(".real"))
    directory.mkdir()
    with Owned(["bindfs", "-f", "-o", "kernel_cache", real, directory]) as daemon:
        wait_for(lambda: os.path.ismount(directory), "bindfs")
        try:
            yield hanging
        finally:
            subprocess.run(["umount", "--lazy", directory], check=True)
