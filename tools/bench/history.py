"""What a full history takes, and whether its reports delay a scrape."""

import contextlib
import subprocess
import tempfile
import time
from pathlib import Path

from tools.bench.figures import interleaved, show, show_ratio
from tools.rig import faults
from tools.rig.pods import Node, Pod
from tools.rig.processes import Jvm, status_kb, wait_for
from tools.rig.servers import Server, fetch

PODS = 4
SCRAPES = 40


def figure(server: Server, name: str) -> float:
    return float(server.scrape().split(f"\n{name} ")[1].split()[0])


def has_turned_over(server: Server) -> bool:
    time.sleep(1)
    return figure(server, "gcbpf_history_dropped_records_total") > 4000


def scrape_ms(server: Server) -> float:
    time.sleep(0.01)
    start = time.monotonic()
    server.scrape()
    return (time.monotonic() - start) * 1000


def download(server: Server, path: str) -> None:
    url = f"http://127.0.0.1:{server.port}{path}"
    subprocess.run(["curl", "-fsS", "--noproxy", "*", "-o/dev/null", url], check=True)


def show_scrapes(server: Server) -> None:
    def slowest_ms(name: str) -> float:
        fetching = faults.in_background(lambda: download(server, name.split()[1]))
        with contextlib.nullcontext() if name == "alone" else fetching:
            return max(scrape_ms(server) for _ in range(SCRAPES))

    samples = interleaved(["alone", "beside /report", "beside /pauses"], 9, slowest_ms)
    show(f"The slowest of {SCRAPES} scrapes (ms)", samples, 2)
    show_ratio(samples, "beside /report", "alone")


def full_history() -> None:
    with contextlib.ExitStack() as stack:
        node = stack.enter_context(Node(Path(stack.enter_context(tempfile.TemporaryDirectory()))))
        without = stack.enter_context(Server(*node.options, "--min", "1h"))
        server = stack.enter_context(Server(*node.options, "--min", "1h", "--history", "1h"))
        pods = [Pod(node, "checkout", f"cart-7d9f8b6c54-x2k4{n}", "tomcat") for n in range(PODS)]
        first = ["live:60", "nap:20:1"]
        jvms = [stack.enter_context(Jvm(first=first, prefix=pod.joining())) for pod in pods]
        for jvm in jvms:
            jvm.do("again:collector:gc:1")
        wait_for(lambda: has_turned_over(server), "the history to turn over", 600)
        for jvm in jvms:
            jvm.do("stop")
        own = [line for line in server.scrape().splitlines() if "pid=" in line]
        figures = {"series per JVM": len(own) / PODS}
        figures["kB per JVM in a scrape"] = len("\n".join(own)) / PODS / 1000
        for path in ("/report", "/pauses"):
            start = time.monotonic()
            figures[f"{path} (MB)"] = len(fetch(server.port, path)) / 2**20
            figures[f"{path} (s)"] = time.monotonic() - start
        figures["the history's own count (MB)"] = figure(server, "gcbpf_history_bytes") / 2**20
        added_kb = status_kb(server.pid, "RssAnon") - status_kb(without.pid, "RssAnon")
        figures["RSS that it adds (MB)"] = added_kb / 1024
        show(f"A full history of {PODS} pods", {name: [n] for name, n in figures.items()}, 2)
        show_scrapes(server)
