"""A real server's throughput and latency. gcbpf comes and goes, with its host-wide hooks."""

import contextlib
import json
import os
import subprocess
import tempfile
import time
from pathlib import Path
from typing import Callable, ContextManager, NamedTuple

from tools.bench import contenders, hooks
from tools.bench.figures import Samples, interleaved, show
from tools.bench.footprint import cpu_seconds
from tools.rig import jdks, tomcat
from tools.rig.processes import GCBPF, safepoints_of, wait_for

ROUNDS = 100
JAVA = [*contenders.PINNED, jdks.default().java, "-XX:+UseG1GC", "-Xms256m", "-Xmx256m"]


class Load(NamedTuple):
    requests_per_second: float
    p99_us: float


def prepare_client() -> None:
    """It shares its CPU with gcbpf, as a real client does not, so it goes first."""
    contenders.prepare_child()
    os.sched_setscheduler(0, os.SCHED_FIFO, os.sched_param(1))


def load(port: int, seconds: int = 1) -> Load:
    script = Path(__file__).with_name("load.lua")
    options = ["-t1", f"-c{tomcat.CONNECTIONS}", f"-d{seconds}", f"-s{script}"]
    printed = subprocess.check_output(
        ["wrk", *options, f"http://127.0.0.1:{port}/"], preexec_fn=prepare_client
    )
    return Load(*map(float, printed.split()[-2:]))


def traced_load(pid: int, port: int, cpu_shares: list[float]) -> Load:
    with contenders.Tool(GCBPF, "-p", pid, "--json") as tool:
        wait_for(lambda: b'"type":"jvm"' in os.pread(tool.output.fileno(), 4096, 0), "the attach")
        pauses, used = safepoints_of(pid), cpu_seconds(tool.pid)
        watched = load(port)
        pauses = safepoints_of(pid) - pauses
        cpu_shares.append(100 * (cpu_seconds(tool.pid) - used))
        time.sleep(0.05)  # the JVM counts a pause as it begins, and gcbpf as it ends
        tool.interrupt()
        tool.output.seek(0)
        summary = json.loads(tool.output.readlines()[-1])
    assert summary["pauses"] >= pauses > 0 and not summary["lost_pauses"], (summary, pauses)
    return watched


def load_beside(port: int, control: ContextManager[None]) -> Load:
    """The server idles for as long as it does while gcbpf starts and ends."""
    with control:
        time.sleep(0.22)
        watched = load(port)
    time.sleep(0.15)
    return watched


def under_load() -> None:
    latencies: Samples = {}
    cpu_shares: list[float] = []
    bare: list[Load] = []
    loads: dict[str, Callable[[], Load]] = {
        "nothing": lambda: load_beside(port, contextlib.nullcontext()),
        hooks.EMPTY: lambda: load_beside(port, hooks.empty_programs()),
        "gcbpf": lambda: traced_load(pid, port, cpu_shares),
    }

    def throughput_change(name: str) -> float:
        watched = loads[name]()
        bare.append(load(port))
        readings = zip(watched, bare[-2], bare[-1])
        rate, p99 = (200 * now / (before + after) - 100 for now, before, after in readings)
        latencies.setdefault(name, []).append(p99)
        return rate

    with tempfile.TemporaryDirectory() as home, tomcat.serving(JAVA, Path(home)) as (pid, port):
        load(port, 40)  # for the JIT
        pauses, used, start = safepoints_of(pid), cpu_seconds(pid), time.monotonic()
        bare.append(load(port))
        busy = (cpu_seconds(pid) - used) / (time.monotonic() - start)
        pauses = safepoints_of(pid) - pauses
        rates = interleaved(loads, ROUNDS, throughput_change)
    show(
        f"Tomcat under wrk, unwatched: {busy:.0%} of its CPU, {pauses} pauses a second",
        {name: [getattr(run, name) for run in bare] for name in Load._fields},
        0,
    )
    show("Change in its throughput (%)", rates, 2)
    show("Change in its p99 (%)", {name: latencies[name] for name in rates}, 2)
    show("gcbpf's own process, in its first second", {"% of a core": cpu_shares}, 2)
