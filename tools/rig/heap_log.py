"""The JVM's own account of its heap around each collection."""

import re
from collections import defaultdict
from dataclasses import dataclass
from typing import Optional

from tools.rig.logs import SIZES, Log

KB = SIZES["K"]
MB = SIZES["M"]
OLD = re.compile(r"(?i:tenured|ParOldGen|mark-sweep).* total \d+K, used (\d+)K")
G1_USED = re.compile(r"garbage-first heap .* used (\d+)K")
G1_YOUNG = re.compile(r"region size \d+K, \d+ young \((\d+)K\)")
G1_EDEN_AND_SURVIVORS = re.compile(
    r"region size \d+M, \d+ eden \((\d+)M\), \d+ survivor \((\d+)M\)"
)
METASPACE = re.compile(r"Metaspace(?: +used |: \S+->)(\d+)K")
COMMITTED = re.compile(r"(?:Pause|\[(?:Full )?GC).*->\d+[BKMG]\((\d+)([BKMG])\)")
CYCLE = re.compile(r"Collection \(.*\) (\d+)M\(\d+%\)->(\d+)M")
FAILED = re.compile(r"(?i)to-space exhausted|evacuation failure|promotion failed|\)--")


@dataclass
class Sizes:
    old_before: Optional[int] = None
    old_after: Optional[int] = None
    committed: Optional[int] = None
    metaspace: Optional[int] = None
    cycle: Optional[tuple[int, int]] = None  # ZGC's heap before and after
    has_failed: bool = False


class HeapLog:
    def __init__(self, log: Log) -> None:
        """JDK 8 has only one log."""
        self.log = log if log.jdk.feature == 8 else Log(log.jdk, log.path.with_suffix(".heap"))

    def flags(self) -> list[str]:
        if self.log.jdk.feature == 8:
            return ["-XX:+PrintHeapAtGC"]
        tags = "gc,gc+heap=debug,gc+metaspace,gc+promotion"
        return [f"-Xlog:{tags}:file={self.log.path}:none:filecount=0"]

    def by_collection(self) -> dict[int, list[str]]:
        """On JDK 8 only a collection's own line has its id, and the heap before precedes that."""
        lines: dict[int, list[str]] = defaultdict(list)
        waiting: list[str] = []
        gc_id: Optional[int] = None
        for line in self.log.lines():
            if line.startswith("{Heap before"):
                gc_id = None
            if match := re.search(r"^GC\((\d+)\)|#(\d+): \[(?!GC conc)", line):
                gc_id = int(match[1] or match[2])
            waiting.append(line)
            if gc_id is not None:
                lines[gc_id] += waiting
                waiting = []
        return lines

    def sizes(self) -> dict[int, Sizes]:
        return {gc_id: sizes_in(lines) for gc_id, lines in self.by_collection().items()}


def old_in(text: str) -> Optional[int]:
    if old := OLD.search(text):
        return int(old[1]) * KB
    used = G1_USED.search(text)
    if used and (young := G1_YOUNG.search(text)):
        return max(int(used[1]) - int(young[1]), 0) * KB
    if used and (young := G1_EDEN_AND_SURVIVORS.search(text)):
        return max(int(used[1]) * KB - (int(young[1]) + int(young[2])) * MB, 0)
    return None


def sizes_in(lines: list[str]) -> Sizes:
    text = "\n".join(lines)
    before, after = (re.split(r"(?i)Heap after GC", text) + [""])[:2]
    sizes = Sizes(old_in(before), old_in(after), has_failed=bool(FAILED.search(text)))
    if committed := COMMITTED.findall(text):
        sizes.committed = int(committed[-1][0]) * SIZES[committed[-1][1]]
    if metaspace := METASPACE.findall(text):
        sizes.metaspace = int(metaspace[-1]) * KB
    if cycle := CYCLE.search(text):
        sizes.cycle = int(cycle[1]) * MB, int(cycle[2]) * MB
    return sizes
