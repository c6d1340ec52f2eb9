"""soak.py JVMS MINUTES: runs `serve` while JVMs come and go, until both numbers are reached."""

import sys
import tempfile
import time
from pathlib import Path

from tools.rig import scenarios
from tools.rig.bpf import bpftool, maps_of
from tools.rig.processes import Jvm, status_kb, wait_for
from tools.rig.servers import Server, fetch

WARM_UP_JVMS = 50
MEMORY_SLACK_KB = 1024


def map_entries(pid: int) -> int:
    """Counts only the hash maps, since the others cannot grow."""
    hashes = (number for number, info in maps_of(pid).items() if info["map_type"] == "1")
    return sum(len(bpftool("map", "dump", "id", number)) for number in hashes)


def churn(server: Server, count: int) -> None:
    """Of every three JVMs, one exits, one is killed amid its pauses, and one as it starts."""
    for turn in range(count):
        with Jvm("-Xmx64m", "-Xms64m", wait=turn % 3 != 2) as jvm:
            if turn % 3 == 2:
                time.sleep(turn % 10 / 100)
                continue
            server.await_records("jvm", pid=jvm.pid)
            jvm.do("churn:50", "gc:1", "again:dumper:dump:1", "sleep:10")
            server.scrape()
            fetch(server.port, "/report")
            if turn % 3 == 0:
                jvm.end()
        server.records.clear()


def block_once(server: Server) -> None:
    """The first kernel stack loads the kernel's symbols, megabytes that stay and are no leak."""
    with tempfile.TemporaryDirectory() as directory, scenarios.slow_pipe(Path(directory)) as scene:
        server.await_records("jvm", pid=scene.jvm.pid)
        scene.provoke()


def measure(server: Server) -> tuple[int, int, int]:
    wait_for(lambda: not server.values("gcbpf_jvm_info"), "the series to go")
    time.sleep(2)  # detaching is slow
    return server.descriptors(), map_entries(server.pid), status_kb(server.pid, "RssAnon")


def main(jvms: str, minutes: str) -> int:
    with Server("--grace", "1s", "--history", "1s", "--min", "1s", "--name", "Workload") as server:
        start, done = time.monotonic(), 0
        block_once(server)
        churn(server, WARM_UP_JVMS)
        first = last = measure(server)
        print("JVMs  minutes  descriptors  map entries  heap kB")
        print(f"{0:4} {0:8} {first[0]:12} {first[1]:12} {first[2]:8}", flush=True)
        while done < int(jvms) or time.monotonic() - start < float(minutes) * 60:
            churn(server, 100)
            done += 100
            last = measure(server)
            print(
                f"{done:4} {(time.monotonic() - start) / 60:8.1f} {last[0]:12} {last[1]:12} "
                f"{last[2]:8}",
                flush=True,
            )
        server.finish()
    flat = last[:2] == first[:2] and last[2] <= first[2] + MEMORY_SLACK_KB
    print("Flat." if flat else "Something leaks.")
    return not flat


if __name__ == "__main__":
    sys.exit(main(*sys.argv[1:]))
