"""The JVM's own account of its safepoints and collections."""

import re
from dataclasses import dataclass
from pathlib import Path
from typing import Optional

from tools.rig.jdks import Jdk

SIZES = {"B": 1, "K": 1 << 10, "M": 1 << 20, "G": 1 << 30}
HEAP = re.compile(r"(\d+)([BKMG])->(\d+)([BKMG])\(")
SUBTYPES = r"(?:\((?:Normal|Concurrent Start|Prepare Mixed|Mixed)\) )?"
PAUSE = re.compile(
    r"GC\((\d+)\) (?:[YyO]: )?Pause (Young |Full |)" + SUBTYPES + r"(?:\((.*?)\)(?= |$))?(.*)ms$"
)
OLD_PAUSE = re.compile(
    r"#(\d+): \[(Full GC|GC pause|GC remark|GC cleanup|GC(?! conc)) ?" r"(?:\((.*?)\)(?=[ -]))?(.*)"
)
# On JDK 8 a concurrent thread writes its lines into the middle of a pause's.
INTERRUPTED = re.compile(r"(?m)^(.*?[^\d\n])((?:\d+\.\d+: #\d+: \[GC concurrent.*\n)+)")


@dataclass
class Safepoint:
    operation: Optional[str] = None
    ttsp_ns: Optional[int] = None
    total_ns: Optional[int] = None
    threads: Optional[tuple[int, int]] = None


@dataclass
class GcPause:
    id: int
    kind: str
    cause: Optional[str]
    heap: Optional[tuple[int, int]]


class Log:
    def __init__(self, jdk: Jdk, path: Path) -> None:
        self.jdk = jdk
        self.path = path

    def flags(self, gc: bool = True) -> list[str]:
        if self.jdk.feature == 8:
            return [f"-Xloggc:{self.path}", "-XX:+PrintGCID", "-XX:+PrintGCApplicationStoppedTime"]
        tags = "safepoint,gc,gc+phases" if gc else "safepoint"
        stats = ",safepoint+stats" if gc and self.jdk.feature >= 17 else ""
        return [f"-Xlog:{tags}{stats}:file={self.path}:none:filecount=0"]

    def lines(self) -> list[str]:
        return INTERRUPTED.sub(r"\2\1", self.path.read_text(errors="replace")).splitlines()

    def safepoints(self) -> list[Safepoint]:
        found = []
        next_one = Safepoint()
        for line in self.lines():
            if match := re.match(
                r'Safepoint "(\w+)".*safepoint: (\d+) ns, (Cleanup|At).*?' r"Total: (\d+) ns", line
            ):
                reaching = re.search(r"Reaching safepoint: (\d+)", line)
                assert reaching
                found.append(Safepoint(match[1], int(reaching[1]), int(match[4]), next_one.threads))
                next_one = Safepoint()
            elif match := re.match(r"\w+ +\[ +(\d+) +(\d+) +\]\[", line):
                next_one.threads = int(match[1]), int(match[2])
            elif match := re.match(r"Entering safepoint region: (\w+)$", line):
                next_one.operation = match[1]
            elif "Total time for which application threads were stopped" in line:
                found.append(next_one)
                next_one = Safepoint()
        return found

    def gc_pauses(self) -> list[GcPause]:
        found = []
        for line in self.lines():
            if not (match := (OLD_PAUSE if self.jdk.feature == 8 else PAUSE).search(line)):
                continue
            kind = {
                "Young ": "minor",
                "GC": "minor",
                "GC pause": "minor",
                "Full ": "full",
                "Full GC": "full",
            }.get(match[2], "other")
            if match[3] and match[3].startswith("CMS "):
                kind = "other"
            heap = HEAP.search(match[4])
            found.append(
                GcPause(
                    int(match[1]),
                    kind,
                    match[3] if kind != "other" else None,
                    (int(heap[1]) * SIZES[heap[2]], int(heap[3]) * SIZES[heap[4]])
                    if heap
                    else None,
                )
            )
        return found
