"""What gcbpf's own process takes: time to start and end, memory, CPU, and how fast it keeps up."""

import contextlib
import ctypes
import json
import os
import time

from tools.bench import contenders
from tools.bench.figures import Samples, interleaved, show, show_ratio
from tools.bench.methods import pinned_jvm
from tools.rig import faults, jdks
from tools.rig.bpf import maps_of
from tools.rig.processes import GCBPF, Jvm, status_kb
from tools.rig.servers import Server

FLEET = 50


def map_megabytes(pid: int) -> float:
    return sum(int(info["memlock"]) for info in maps_of(pid).values()) / 2**20


def cpu_seconds(pid: int) -> float:
    """Of all its threads, also those that have ended."""
    clock = ctypes.c_int()
    assert not ctypes.CDLL(None).clock_getcpuclockid(pid, ctypes.byref(clock))
    return time.clock_gettime(clock.value)


def start_and_end() -> None:
    ends: Samples = {}
    peaks: Samples = {}

    def measure(name: str) -> float:
        tool_name, _, crowded = name.partition(", ")
        jvm = large if crowded else small
        with contenders.TOOLS[tool_name](jvm) as tool:
            jvm.do("churn:500", "dump:1", "sleep:200")
            peaks.setdefault(name, []).append(status_kb(tool.pid, "VmHWM") / 1024)
            ends.setdefault(name, []).append(tool.interrupt())
            return tool.start_seconds

    with pinned_jvm() as small, pinned_jvm(first=["idle:3000"]) as large:
        starts = interleaved([*contenders.TOOLS, "gcbpf, 3,000 threads"], 9, measure)
    show("From start to attached (s)", starts, 3)
    show("From Ctrl-C to the prompt (s)", {name: ends[name] for name in starts}, 3)
    show("Peak RSS (MB)", {name: peaks[name] for name in starts})
    show_ratio(peaks, "gcbpf", "javagc")


def symbols() -> None:
    def grown_mb(name: str) -> float:
        with contenders.Tool(GCBPF, "-p", jvm.pid, "--json", *name.split()[1:]) as tool:
            jvm.do("sleep:300")
            before = status_kb(tool.pid, "RssAnon")
            jvm.do("gc:3", "sleep:500")
            return (status_kb(tool.pid, "RssAnon") - before) / 1024

    jdk = max(jdks.everything(), key=lambda jdk: jdk.libjvm.stat().st_size)
    with Jvm("-XX:+UseSerialGC", "-XX:+AlwaysPreTouch", jdk=jdk, first=["live:400", "gc:1"]) as jvm:
        names = ["gcbpf --no-sampling", "gcbpf", "gcbpf --profile"]
        show(
            f"RSS added by the first samples, on {jdk.name} (MB)",
            interleaved(names, 7, grown_mb),
            2,
        )


def serving() -> None:
    shares, waits = [], []
    with Server("--min", "1h", "--history", "1h") as server, contextlib.ExitStack() as stack:
        for _ in range(FLEET):
            flags = ["-XX:+UseG1GC", "-Xms16m", "-Xmx16m", "-XX:TieredStopAtLevel=1"]
            home = stack.enter_context(faults.Cgroup("unified"))  # so that its pressure is read
            start = time.monotonic()
            jvm = stack.enter_context(Jvm(*flags, prefix=home.joining(), wait=False))
            server.await_records("jvm", pid=jvm.pid)
            waits.append(time.monotonic() - start)
            jvm.send("again:worker:paced:1:1000:young")
        time.sleep(5)
        before = sum(server.values("gcbpf_pauses_total"))
        for _ in range(7):
            used = cpu_seconds(server.pid)
            time.sleep(15)
            page = server.scrape()
            shares.append((cpu_seconds(server.pid) - used) / 15 * 100)
        rate = (sum(server.values("gcbpf_pauses_total")) - before) / (15 * len(shares))
        series = sum(line.startswith("gcbpf_") for line in page.splitlines())
        maps, rss = map_megabytes(server.pid), status_kb(server.pid, "VmRSS") / 1024
    show(
        f"serve with {FLEET} JVMs, {rate:.0f} pauses a second in all, scraped every 15 s",
        {
            "% of a core": shares,
            "RSS (MB)": [rss],
            "BPF maps (MB)": [maps],
            "series per JVM": [series / FLEET],
            "kB per JVM in a scrape": [len(page) / FLEET / 1000],
            "from exec to traced (s)": waits,
        },
        2,
    )


def json_rate() -> None:
    rates, losses = [], []
    with pinned_jvm(first=["empty:50000"]) as jvm:
        for _ in range(7):
            with contenders.Tool(GCBPF, "-p", jvm.pid, "--json") as tool:
                time.sleep(0.3)
                rates.append(200_000 / int(jvm.do("time:empty:200000")) * 1e9)
                tool.interrupt()
                tool.output.seek(0)
                written = sum(line.startswith(b'{"type":"pause"') for line in tool.output)
                tool.output.seek(-(1 << 16), os.SEEK_END)
                summary = json.loads(tool.output.read().splitlines()[-1])
            assert summary["pauses"] + summary["lost_pauses"] >= 200_000
            losses.append(summary["pauses"] + summary["lost_pauses"] - written)
    show(
        "200,000 pauses in a row as JSON", {"pauses a second": rates, "most lost": [max(losses)]}, 0
    )
