"""Shenandoah's collection set, and who evacuated it, against its log."""

import re

import pytest

from common import check_schema, each_jdk
from tools.rig import jdks
from tools.rig.logs import SIZES
from tools.rig.processes import Jvm, Tracer, gcbpf, of_type

pytestmark = pytest.mark.beside_guest

SIZE = r"(\d+[BKMG])"
TRACKING = ["-XX:+UnlockDiagnosticVMOptions", "-XX:+ShenandoahEvacTracking"]
WORK = ["again:other:churn:20", "churn:500", "stop", "join", "checksum:15", "gc:3", "sleep:100"]


def each_mode(since):
    return pytest.mark.parametrize(
        "jdk, mode",
        [
            pytest.param(jdk, mode, id=f"{jdk.name}-{mode}", marks=marks)
            for jdk in jdks.everything()
            for mode, first, marks in (("satb", 17, []), ("generational", 25, pytest.mark.slow))
            if "Shenandoah" in jdk.collectors and jdk.feature >= max(since, first)
        ],
    )


def bounds(*sizes):
    """The range that their sum lies in. The log rounds each down to its unit."""
    low = sum(int(size[:-1]) * SIZES[size[-1]] for size in sizes)
    return range(low, low + sum(SIZES[size[-1]] - 1 for size in sizes) + 1)


def trace(jdk, mode, tmp_path, *flags, tags="gc+ergo"):
    log = tmp_path / "log"
    flags += (f"-XX:ShenandoahGCMode={mode}", f"-Xlog:{tags}:file={log}:none:filecount=0")
    with Jvm("-XX:+UseShenandoahGC", *flags, jdk=jdk, first=["live:100", "gc:1"]) as jvm:
        with Tracer("-p", jvm.pid, "-o", tmp_path / "r.jsonl") as tracer:
            jvm.do(*WORK)
            records = tracer.finish()
        return records, log.read_text()


@each_mode(since=17)
def test_the_collection_set_equals_the_log(jdk, mode, tmp_path):
    records, log = trace(jdk, mode, tmp_path)
    check_schema(records[-40:])
    cycles = [cycle for cycle in of_type(records, "collection") if not cycle["outcome"]]
    for cycle in cycles:
        own = "\n".join(re.findall(rf"GC\({cycle['gc_id']}\) (.*)", log))
        # The log of JDK 26 and later has only its garbage and its live bytes.
        sizes = re.findall(rf"Used CSet: {SIZE}", own) or [
            *re.findall(rf"CSet: {SIZE} \(", own),
            *re.findall(rf"Evacuation Targets: .* TOTAL: {SIZE}", own),
        ]
        assert cycle["collection_set_bytes"] in bounds(*sizes), own
        assert cycle["evacuation"] is None
    assert sum(cycle["collection_set_bytes"] > 0 for cycle in cycles) >= 2


@each_mode(since=26)
def test_evacuated_bytes_equal_the_log(jdk, mode, tmp_path):
    records, log = trace(jdk, mode, tmp_path, *TRACKING, tags="gc+stats")
    check_schema(records[-40:])
    # One report follows each cycle, and the first cycle has the id 0.
    reports = re.findall(r"Workers: \n(.*?)Mutators: \n(.*?)\n\n", log, re.S)
    cycles = of_type(records, "collection")
    # Threads go on evacuating between a cycle that is given up and the one that ends it.
    whole = [cycle for cycle in cycles if not cycle["outcome"] and cycle["gc_id"] < len(reports)]
    for cycle in whole:
        for who, report in zip(("workers", "mutators"), reports[cycle["gc_id"]]):
            moved = cycle["evacuation"][who]
            assert moved["evacuated_bytes"] in bounds(*re.findall(f"Evacuated {SIZE}", report))
            assert moved["abandoned_bytes"] in bounds(*re.findall(f"abandoned {SIZE}", report))
    assert sum(cycle["evacuation"]["workers"]["evacuated_bytes"] > 0 for cycle in whole) >= 2
    text = " ".join(gcbpf("report", tmp_path / "r.jsonl").stdout.split())
    assert re.search(r"of mutators \S+ collection set \d+M: workers evacuated \d+[KM]", text)
    assert re.search(r"In all, collection set \d+M: workers evacuated \d+[KM]", text)


@each_jdk(lambda jdk: jdk.feature >= 26)
def test_evacuated_bytes_need_no_log_of_their_own(jdk, tmp_path):
    """Then the JVM never zeroes its counts. What is moved is what was live in the set."""
    records, log = trace(jdk, "satb", tmp_path, *TRACKING)
    live = dict(re.findall(rf"GC\((\d+)\) Evacuation Targets: .* TOTAL: {SIZE}", log))
    cycles = {cycle["gc_id"]: cycle for cycle in of_type(records, "collection")}
    given_up = {id - before for id in cycles if cycles[id]["outcome"] for before in (0, 1)}
    whole = {int(id) for id in live} & set(cycles) - given_up - {max(cycles)}
    assert len(whole) >= 2
    for id in whole:
        moved = sum(each["evacuated_bytes"] for each in cycles[id]["evacuation"].values())
        # The VM thread and threads that exit take their counts with them.
        assert moved == pytest.approx(bounds(live[str(id)])[0], rel=0.05, abs=50_000)
