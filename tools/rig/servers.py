"""`gcbpf serve` and Prometheus, on loopback."""

import json
import re
import socket
import subprocess
import urllib.parse
import urllib.request
from pathlib import Path
from typing import Any, Optional, Sequence

from tools.rig.processes import PATIENCE, Owned, Record, Tracer, wait_for

DIRECT = urllib.request.build_opener(urllib.request.ProxyHandler({}))


def fetch(port: int, path: str) -> str:
    with DIRECT.open(f"http://127.0.0.1:{port}{path}", timeout=PATIENCE) as reply:
        return str(reply.read().decode())


def firing(port: int, name: str, **labels: str) -> Optional[Record]:
    """The firing alert with this name and these labels, if the Prometheus at `port` has one."""
    alerts = json.loads(fetch(port, "/api/v1/alerts"))["data"]["alerts"]
    wanted = {"alertname": name, **labels}.items()
    found = (a for a in alerts if a["state"] == "firing" and wanted <= a["labels"].items())
    return next(found, None)


class Server(Tracer):
    def __init__(self, *arguments: Any, jvms: int = 0, **options: Any) -> None:
        super().__init__("serve", "--listen", "127.0.0.1:0", *arguments, jvms=jvms, **options)
        assert self.process.stderr
        banner = self.process.stderr.readline()
        address = re.search(r":(\d+)/metrics", banner)
        assert address, banner
        self.port = int(address[1])

    def scrape(self) -> str:
        return fetch(self.port, "/metrics")

    def values(self, name: str, *labels: str) -> list[float]:
        return [
            float(line.rsplit(" ", 1)[1])
            for line in self.scrape().split("\n")
            if line.startswith(name + "{") and all(label in line for label in labels)
        ]

    def descriptors(self) -> int:
        return len(list(Path(f"/proc/{self.pid}/fd").iterdir()))


class Prometheus(Owned):
    def __init__(self, directory: Path, ports: Sequence[int], rules: Sequence[Path] = ()) -> None:
        with socket.create_server(("127.0.0.1", 0)) as probe:
            self.port = probe.getsockname()[1]
        targets = [{"targets": [f"127.0.0.1:{port}" for port in ports]}]
        (directory / "prometheus.yml").write_text(
            json.dumps(
                {
                    "global": {"scrape_interval": "500ms", "evaluation_interval": "500ms"},
                    "rule_files": [str(path) for path in rules],
                    "scrape_configs": [{"job_name": "gcbpf", "static_configs": targets}],
                }
            )
        )
        super().__init__(
            [
                "prometheus",
                f"--config.file={directory}/prometheus.yml",
                f"--storage.tsdb.path={directory}/data",
                f"--web.listen-address=127.0.0.1:{self.port}",
            ],
            stderr=subprocess.DEVNULL,
        )

    def query(self, expression: str) -> list[Record]:
        try:
            reply = fetch(self.port, f"/api/v1/query?query={urllib.parse.quote(expression)}")
        except OSError:  # not up yet
            return []
        return list(json.loads(reply)["data"]["result"])

    def await_alert(self, name: str, **labels: str) -> Record:
        return wait_for(lambda: firing(self.port, name, **labels), f"{name} to fire", 60)

    def await_value(self, expression: str, value: int) -> None:
        wait_for(
            lambda: self.query(f"({expression}) == {value}"), f"{expression} to be {value}", 60
        )
