"""How gcbpf report scales, on a real recording's pauses repeated with later and later times."""

import datetime
import gzip
import json
import subprocess
import tempfile
import time
from pathlib import Path

from tools.bench.figures import show
from tools.rig.processes import GCBPF, ROOT, of_type, status_kb


def write_recording(path: Path, count: int) -> None:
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


def reports() -> None:
    with tempfile.TemporaryDirectory() as directory:
        path = Path(directory, "recording")
        for count in (100_000, 1_000_000):
            write_recording(path, count)
            start, peak = time.monotonic(), 0
            with subprocess.Popen([GCBPF, "report", path], stdout=subprocess.DEVNULL) as report:
                while report.poll() is None:
                    peak = status_kb(report.pid, "VmHWM") or peak
                    time.sleep(0.01)
            assert report.returncode == 0
            show(
                f"A text report of {count:,} pauses, {path.stat().st_size / 1e6:.0f} MB",
                {"seconds": [time.monotonic() - start], "peak RSS (MB)": [peak / 1024]},
            )
