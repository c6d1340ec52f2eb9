"""The BPF objects that the kernel, or one process, holds."""

import json
import subprocess
from pathlib import Path

from tools.rig.processes import Record


def bpftool(*words: str) -> list[Record]:
    printed = subprocess.run(["/usr/sbin/bpftool", "-j", *words], capture_output=True)
    return list(json.loads(printed.stdout) or [])


def descriptors_of(pid: int) -> list[dict[str, str]]:
    """The fields of each open descriptor, such as map_id, map_type and memlock."""
    found = []
    for info in Path(f"/proc/{pid}/fdinfo").iterdir():
        try:
            lines = info.read_text().splitlines()
        except FileNotFoundError:  # closed meanwhile
            continue
        found.append({key: rest.strip() for key, _, rest in (it.partition(":") for it in lines)})
    return found


def maps_of(pid: int) -> dict[str, dict[str, str]]:
    """By id: a map may be open more than once."""
    return {info["map_id"]: info for info in descriptors_of(pid) if "map_type" in info}
