"""A real server's throughput and latency. All of gcbpf comes and goes, its host-wide hooks too."""

import contextlib
import os
import subprocess
import tempfile
from pathlib import Path
from typing import NamedTuple

from tools.bench import contenders
from tools.bench.figures import Samples, interleaved, show
from tools.rig import jdks, tomcat
from tools.rig.processes import GCBPF, safepoints_of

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


def under_load() -> None:
    latencies: Samples = {}

    def throughput_change(name: str) -> float:
        with contenders.Tool(GCBPF, "-p", pid) if name == "gcbpf" else contextlib.nullcontext():
            watched = load(port)
        bare.append(load(port))
        rate, p99 = (200 * now / (old + new) - 100 for now, old, new in zip(watched, *bare[-2:]))
        latencies.setdefault(name, []).append(p99)
        return rate

    with tempfile.TemporaryDirectory() as home, tomcat.serving(JAVA, Path(home)) as (pid, port):
        load(port, 40)  # for the JIT
        before = safepoints_of(pid)
        bare = [load(port)]
        pauses = safepoints_of(pid) - before
        rates = interleaved(["nothing", "gcbpf"], ROUNDS, throughput_change)
    show(
        f"Tomcat under wrk, unwatched, with {pauses} pauses a second",
        {name: [getattr(run, name) for run in bare] for name in Load._fields},
        0,
    )
    show("Change in its throughput (%)", rates, 2)
    show("Change in its p99 (%)", {name: latencies[name] for name in rates}, 2)
