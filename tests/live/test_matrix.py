"""Every build with every collector, against its own log, JVM TI and JFR."""

from collections import Counter
from statistics import median_low
from types import SimpleNamespace

import pytest

from common import QUIET, check_pause, check_schema, jfr_events, made_up_share, need
from tools.rig import jdks
from tools.rig.heap_log import HeapLog
from tools.rig.logs import Log
from tools.rig.processes import ROOT, WORKLOADS, Jvm, Tracer, of_type

pytestmark = pytest.mark.beside_guest

MB = 1 << 20
ZGC_PAGE = 2 * MB
GENERATIONAL = ("Serial", "Parallel", "CMS", "G1")
# Young, full and concurrent collections, and pauses that are not collections.
EXERCISE = [
    "churn:200",
    "hoard:110",
    "churn:300",
    "sleep:200",
    "drop",
    "dump:2",
    "gc:1",
    "churn:100",
    "empty:3",
    "gc:1",
    "sleep:300",
    "gc:1",  # of a heap at rest
    "sleep:100",
]


@pytest.fixture(
    scope="module",
    ids=lambda pair: f"{pair[0].name}-{pair[1]}",
    params=[(jdk, name) for jdk in jdks.everything() for name in jdk.collectors],
)
def run(request, tmp_path_factory):
    jdk, collector = request.param
    directory = tmp_path_factory.mktemp("matrix")
    log = Log(jdk, directory / "log")
    flags = [
        *jdks.COLLECTOR_FLAGS[collector],
        *log.flags(),
        *HeapLog(log).flags(),
        *QUIET,
        "-XX:CMSInitiatingOccupancyFraction=40" if collector == "CMS" else "-Xss1m",
        f"-agentpath:{WORKLOADS}/gc_agent.so={directory}/jvmti",
        f"-XX:StartFlightRecording=filename={directory}/run.jfr,dumponexit=true,"
        f"settings={ROOT}/tests/workloads/gc.jfc",
    ]
    with Jvm(*flags, jdk=jdk, first=["live:100", "gc:1", "sleep:50"]) as jvm:
        before = jvm.safepoints()
        with Tracer("-p", jvm.pid, "-v") as tracer:
            attached = jvm.safepoints()
            jvm.do(*EXERCISE)
            assert jvm.end() == 0
            records = tracer.finish(interrupt=False)
    pauses = of_type(records, "pause")
    return SimpleNamespace(
        jdk=jdk,
        collector=collector,
        directory=directory,
        log=log,
        records=records,
        made_up=made_up_share(tracer),
        pauses=pauses,
        before=before,
        attached=attached,
        gcs=[gc for pause in pauses for gc in pause["gc"]],
        collections=of_type(records, "collection"),
        jfr=jfr_events(directory / "run.jfr", "jdk.GarbageCollection,jdk.GCReferenceStatistics"),
        sizes=HeapLog(log).sizes(),
        logged=log.safepoints()[-len(pauses) :],
    )


@pytest.mark.parametrize("name", [*jdks.FROM_CONDA, jdks.NEWEST_RELEASE])
def test_the_matrix_is_whole(name):
    assert need(name) in jdks.everything()


def test_jvm_record(run):
    check_schema(run.records[:30] + run.records[-3:])
    (jvm,) = of_type(run.records, "jvm")
    assert (jvm["name"], jvm["java_version"]) == ("Workload", run.jdk.version)
    assert jvm["collector"] == run.collector.split("-")[0]
    assert (jvm["hooks"], jvm["timing"]) == ("usdt" if run.jdk.has_usdt else "symbols", "exact")


def test_one_record_for_each_logged_safepoint(run):
    total = len(run.log.safepoints())
    assert total - run.attached <= len(run.pauses) <= total - run.before
    assert [pause["seq"] for pause in run.pauses] == list(range(1, len(run.pauses) + 1))
    assert not of_type(run.records, "lost")
    for pause, logged in zip(run.pauses, run.logged):
        check_pause(pause)
        if run.jdk.feature >= 17:
            assert pause["operation"] == logged.operation
            assert pause["ttsp_ns"] == min(logged.ttsp_ns, pause["duration_ns"])
        elif logged.operation:
            assert logged.operation in [pause["operation"], *pause["other_operations"]]


def test_events_account_for_the_threads_times(run):
    assert run.made_up < 0.001


def test_requester_and_thread_counts(run):
    # Before Java 17 a safepoint may run several operations, and the requester is the longest's.
    shared = sum(pause["other_operations"].count("FindDeadlocks") for pause in run.pauses)
    dumps = [pause for pause in run.pauses if pause["operation"] == "FindDeadlocks"]
    assert [pause["requester"]["thread"] for pause in dumps] == ["main"] * (3 - shared)
    assert not shared or run.jdk.feature < 17
    for pause, logged in zip(run.pauses, run.logged):
        stats = pause["safepoint"]
        assert stats["spin_ns"] + stats["block_ns"] == pause["ttsp_ns"]
        assert (
            pause["ttsp_ns"] + (stats["cleanup_ns"] or 0) + stats["operation_ns"]
            == pause["duration_ns"]
        )
        if run.jdk.feature >= 17:
            assert (stats["threads_total"], stats["threads_running"]) == logged.threads
        else:
            assert stats["threads_total"] > 0 and pause["release_ns"] == 0


def encloses_full(run):
    """Whether the log's lines for a young collection enclose a full one that follows it."""
    return run.jdk.feature == 11 and run.collector in ("Serial", "CMS")


def waits_for_a_sweep(run, gc):
    """CMS finishes one within the pause, after the log has read the heap. A young collection
    that was given up at once has the reading of the full one that follows."""
    pause = next(pause for pause in run.pauses if gc in pause["gc"])
    read = gc if gc["duration_ns"] is not None else pause["gc"][-1]
    return (read["kind"], read["heap_before_bytes"]) == ("full", gc["heap_before_bytes"]) and any(
        cycle["name"] == "ConcurrentMarkSweep"
        and 0 <= pause["start_ns"] - cycle["start_ns"] <= cycle["duration_ns"]
        for cycle in run.collections
    )


def megabytes_unseen(run):
    """G1 counts a region once it is full, and since JDK 11 it fills two, of 1 MB here."""
    return 2 if run.collector == "G1" and run.jdk.feature >= 11 else 1


def test_collections_in_pauses_equal_the_gc_log(run):
    logged = [pause for pause in run.log.gc_pauses() if pause.id >= min(g["id"] for g in run.gcs)]
    assert Counter((gc["id"], gc["kind"]) for gc in run.gcs) == Counter(
        (pause.id, pause.kind) for pause in logged
    )
    by_id = sorted(run.gcs, key=lambda gc: gc["id"])
    for gc, pause in zip(by_id, sorted(logged, key=lambda pause: pause.id)):
        if pause.cause:
            assert gc["cause"] == pause.cause
        if pause.heap and (gc["heap_before_bytes"] or run.collector in GENERATIONAL):
            # The log rounds down to megabytes.
            missing = pause.heap[0] // MB - gc["heap_before_bytes"] // MB
            assert missing >= -1, (gc, pause)
            assert missing <= megabytes_unseen(run) or waits_for_a_sweep(run, gc), (gc, pause)
            after = gc["heap_after_bytes"]
            if encloses_full(run):
                after = next(p for p in run.pauses if gc in p["gc"])["gc"][-1]["heap_after_bytes"]
            assert abs(after // MB - pause.heap[1] // MB) <= 1, (gc, pause)


def test_the_heaps_parts_equal_the_gc_log(run):
    (jvm,) = of_type(run.records, "jvm")
    assert jvm["heap_max_bytes"] == jvm["heap_initial_bytes"] == 256 * MB
    # G1's old generation is read in whole regions, of which a few are never quite full.
    slack = 4 * MB if run.collector == "G1" else 1024
    for pause in run.pauses:
        for gc in pause["gc"]:
            logged, last = run.sizes[gc["id"]], pause["gc"][-1]
            if run.collector not in GENERATIONAL:
                assert gc["heap_committed_bytes"] == 256 * MB
            if run.collector not in GENERATIONAL or gc["kind"] == "other":
                continue
            assert gc["evacuation_failed"] == logged.has_failed
            if encloses_full(run):
                logged = run.sizes[pause["gc"][0]["id"]]
            if gc is last:
                assert gc["heap_committed_bytes"] == pytest.approx(logged.committed, abs=MB)
                assert gc["metaspace_bytes"] == pytest.approx(logged.metaspace, abs=MB / 16)
            elif encloses_full(run):
                continue
            assert gc["old_after_bytes"] == pytest.approx(logged.old_after, abs=slack)
            if gc["kind"] == "minor":
                grown = max(logged.old_after - logged.old_before, 0)
                assert (gc["promoted_bytes"] or 0) == pytest.approx(grown, abs=slack)


def test_references_equal_jfr(run):
    theirs = Counter()
    for event in run.jfr:
        theirs[event["gcId"]] += event.get("count", 0)
    counted = [gc for gc in run.gcs if gc["references"] is not None and gc["id"] in theirs]
    assert bool(counted) == (run.collector in GENERATIONAL)
    assert [gc["references"] for gc in counted] == [theirs[gc["id"]] for gc in counted]


def test_a_cycles_heap_equals_the_gc_log(run):
    """The log reads the heap a moment after us. Between the two, the program may take a few
    pages, or another cycle free some. So only a heap at rest must agree every time."""
    cycles = [c for c in run.collections if c["concurrent_cpu_ns"] > 0]
    at_rest, moving = [], []
    for cycle in cycles:
        ours = cycle["heap_before_bytes"], cycle["heap_after_bytes"]
        assert None not in ours or cycle["outcome"]
        if run.collector.startswith("ZGC"):
            gaps = [abs(a - b) for a, b in zip(ours, run.sizes[cycle["gc_id"]].cycle)]
            is_alone = not any(overlap(cycle, other) for other in cycles if other is not cycle)
            (at_rest if cycle["cause"] == "System.gc()" and is_alone else moving).append(gaps)
    if run.collector.startswith("ZGC"):
        assert max(max(gaps) for gaps in at_rest) <= ZGC_PAGE  # JFR's threads never rest
        assert [median_low(gaps) for gaps in zip(*moving)] == [0, 0]


def overlap(one, other):
    ends = [cycle["start_ns"] + cycle["duration_ns"] for cycle in (one, other)]
    return max(one["start_ns"], other["start_ns"]) < min(ends)


def test_the_summary_has_what_the_program_allocated(run):
    """It is 725 MB. The first collection may only start the count."""
    heap = run.records[-1]["heap"]
    assert 500 * MB < heap["allocated_bytes"] < 790 * MB
    medium_page = 32 * MB if run.collector.startswith("ZGC") else 0
    assert 10 * MB < heap["live_bytes"] < 30 * MB + medium_page


def test_gc_pauses_equal_jvmti(run):
    starts = [
        int(line.split()[1])
        for line in (run.directory / "jvmti").read_text().splitlines()
        if line.startswith("start")
    ]
    starts = [start for start in starts if start >= run.pauses[0]["start_ns"]]
    inside = [
        sum(0 <= start - pause["start_ns"] <= pause["duration_ns"] for start in starts)
        for pause in run.pauses
    ]
    assert sum(inside) == len(starts) > 0
    for pause, count in zip(run.pauses, inside):
        # Java 8 reports G1's remark pause to JVM TI, but not its clean-up pause.
        unreported = run.jdk.feature == 8 and pause["operation"] == "CGC_Operation"
        assert bool(pause["gc"]) == (count > 0) or (unreported and pause["gc"])


def test_collections_equal_jfr(run):
    ours = {collection["gc_id"]: collection for collection in run.collections}
    theirs = {
        event["gcId"]: event for event in run.jfr if "name" in event and event["gcId"] >= min(ours)
    }
    assert len(theirs) >= 2
    # JFR stops before the JVM does.
    assert {id for id in ours if id <= max(theirs)} == set(theirs)
    for id, event in theirs.items():
        assert ours[id]["name"] == event["name"]
        assert ours[id]["cause"] == event["cause"]


def test_a_collection_sums_its_own_pauses(run):
    for collection in run.collections:
        own = [
            pause
            for pause in run.pauses
            if [gc["id"] for gc in pause["gc"]] == [collection["gc_id"]]
        ]
        if len(own) == collection["pauses"] and own:
            assert collection["sum_of_pauses_ns"] == sum(pause["duration_ns"] for pause in own)
            assert collection["longest_pause_ns"] == max(pause["duration_ns"] for pause in own)
        assert collection["pauses"] == sum(gc["id"] == collection["gc_id"] for gc in run.gcs)
        assert collection["sum_of_pauses_ns"] <= collection["duration_ns"]
        assert 0 <= collection["concurrent_cpu_ns"]
    cycles = [c for c in run.collections if c["concurrent_cpu_ns"] > 0]
    assert bool(cycles) == (run.collector not in ("Serial", "Parallel"))
