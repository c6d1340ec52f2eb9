"""How gcbpf report scales."""

import datetime
import gzip
import json
import subprocess
import tempfile
import time
from pathlib import Path
from typing import Union

from tools.bench.figures import show
from tools.rig.processes import GCBPF, ROOT, Jvm, Owned, of_type, status_kb, wait_for

SMALL_HEAPS = {
    "G1": "-Xmn2m",
    "Shenandoah": "-XX:+UnlockDiagnosticVMOptions -XX:ShenandoahGCHeuristics=aggressive -Xmx16m"
    " -Xms16m -XX:-ClassUnloading",
}


def write_recording(path: Path, count: int) -> None:
    """A real recording's pauses, repeated with later and later times."""
    lines = gzip.decompress((ROOT / "tests/replay/format-1.jsonl.gz").read_bytes()).splitlines()
    records = [json.loads(line) for line in lines]
    templates = []
    for pause in of_type(records, "pause"):
        pause["threads"] = [{**thread, "timeline": None} for thread in pause["threads"]]
        rest = {key: pause[key] for key in pause if key not in ("seq", "time", "start_ns")}
        templates.append(json.dumps(rest, separators=(",", ":")).replace(',"timeline":null', ""))
    with path.open("w") as file:
        file.writelines(json.dumps(r) + "\n" for r in records if r["type"] in ("header", "jvm"))
        for seq in range(count):
            moment = datetime.datetime(2030, 1, 1) + datetime.timedelta(seconds=seq)
            file.write(templates[seq % len(templates)][:-1])
            file.write(f',"seq":{seq},"start_ns":{seq * 10**9},"time":"{moment.isoformat()}Z"}}\n')


def cost_of_report(*arguments: Union[str, Path]) -> dict[str, list[float]]:
    start, peak = time.monotonic(), 0
    with subprocess.Popen([GCBPF, "report", *arguments], stdout=subprocess.DEVNULL) as report:
        while report.poll() is None:
            peak = status_kb(report.pid, "VmHWM") or peak
            time.sleep(0.01)
    assert report.returncode == 0
    return {"seconds": [time.monotonic() - start], "peak RSS (MB)": [peak / 1024]}


def reports() -> None:
    with tempfile.TemporaryDirectory() as directory:
        path = Path(directory, "recording")
        for count in (100_000, 1_000_000):
            write_recording(path, count)
            title = f"A text report of {count:,} pauses, {path.stat().st_size / 1e6:.0f} MB"
            show(title, cost_of_report(path))


def record(path: Path, pauses: int, *flags: str) -> int:
    """Of a real JVM with hardly any room, until it has paused that often. Returns how often."""
    with Jvm(*flags) as jvm:
        command = [GCBPF, "-p", jvm.pid, "--timeline", "--profile", "-o", path]
        with Owned(command, stdout=subprocess.DEVNULL) as tracer:
            wait_for(path.exists, "the recording")
            while (count := jvm.safepoints()) < pauses:
                jvm.do("churn:500")
            jvm.end()
            tracer.process.wait()
    return count


def pages() -> None:
    for collector, flags in SMALL_HEAPS.items():
        with tempfile.TemporaryDirectory() as directory:
            path, page = Path(directory, "recording"), Path(directory, "page.html")
            count = record(path, 150_000, f"-XX:+Use{collector}GC", *flags.split())
            cost = cost_of_report(path, "-o", page)
            show(
                f"The page for {count:,} pauses of {collector}, {path.stat().st_size / 1e6:.0f} MB",
                {**cost, "size (MB)": [page.stat().st_size / 1e6]},
            )
