"""JFR files, as the JDK's own tools read them."""

import json
import re
import subprocess
from collections import Counter, defaultdict
from datetime import datetime, timezone
from decimal import Decimal
from pathlib import Path

import pytest

from common import OUTSIDE, each_jdk, export, fixture_records, jfr, jfr_events, need
from tools.rig.processes import of_type

RECORDS = fixture_records()
PAUSES = of_type(RECORDS, "pause")
LOSSES = fixture_records(OUTSIDE)
each_reader = each_jdk(lambda jdk: jdk.feature in (17, 25))
each_viewer = pytest.mark.parametrize("name", ["conda-21", "conda-25"])

# Never known, and not needed by any view. Mission Control would show them as numbers.
LEFT_OUT = {
    "jdk.YoungGarbageCollection": {"tenuringThreshold"},
    "jdk.SafepointStateSynchronization": {"runningThreadCount", "iterations"},
    "jdk.types.VirtualSpace": {"start", "committedEnd", "reservedEnd"},
}
ADDED = {
    "jdk.GCCPUTime": {"duration", "splitEstimated"},
    "jdk.GCPhaseConcurrent": {"workerCpuTime", "mutatorCpuTime"},
}


def nanoseconds(iso_duration):
    return int(Decimal(iso_duration[2:-1]) * 10**9)


def cpu_times(pause):
    """The collections whose CPU time is known."""
    return [gc for gc in pause["gc"] if gc["duration_ns"] or len(pause["gc"]) == 1]


def events_by_type(path):
    events = defaultdict(list)
    for event in json.loads(jfr("print", "--json", path))["recording"]["events"]:
        events[event["type"].removeprefix("gcbpf.")].append(event["values"])
    return events


@each_reader
def test_it_has_the_jdks_events(jdk, tmp_path):
    path = export(tmp_path / "out.jfr")
    assert Counter(
        (e["pid"], e["gcId"], e["name"], e["cause"], nanoseconds(e["sumOfPauses"]))
        for e in jfr_events(path, "jdk.GarbageCollection", jdk)
    ) == Counter(
        (c["pid"], c["gc_id"], c["name"], c["cause"], c["sum_of_pauses_ns"])
        for c in of_type(RECORDS, "collection")
    )
    assert Counter(e["cause"] for e in jfr_events(path, "gcbpf.Verdict", jdk)) == Counter(
        pause["verdict"]["cause"] for pause in PAUSES
    )
    summary, printed = (jfr(command, path, jdk=jdk) for command in ("summary", "print"))
    counts = {name: int(count) for name, count in re.findall(r"(jdk\.\w+) +(\d+)", summary)}
    assert counts["jdk.GCCPUTime"] == sum(len(cpu_times(pause)) for pause in PAUSES)
    assert counts["jdk.SafepointBegin"] == counts["jdk.SafepointEnd"] == len(PAUSES)
    assert all(
        re.search(rf"{field} = [\d.]+ ms\n", printed)
        for field in ("userTime", "systemTime", "realTime", "longestPause", "duration")
    )


def test_it_has_the_time_outside_pauses(tmp_path):
    log = {**of_type(LOSSES, "stall")[0], "kind": "log", "holder": None, "file": "/var/log/gc.log"}
    path = export(tmp_path / "out.jfr", [*LOSSES[:-1], log, LOSSES[-1]])
    events = events_by_type(path)
    assert Counter((e["kind"], nanoseconds(e["timeLost"])) for e in events["Holdup"]) == Counter(
        (holdup["kind"], holdup["duration_ns"]) for holdup in of_type(LOSSES, "holdup")
    )
    assert [e["endedBy"] for e in events["OpenPause"]] == [None, None, "jvm_exit"]
    assert len(events["Handshake"]) == len(of_type(LOSSES, "handshake"))
    assert [e["holder"]["javaName"] for e in events["Stall"] if e["holder"]] == ["resizer"]
    assert [(e["kind"], e["file"]) for e in events["Stall"] if e["file"]] == [("log", log["file"])]


@each_reader
def test_recording_file_reads_several_chunks(jdk, tmp_path):
    pause = PAUSES[0]
    path = export(tmp_path / "out.jfr", [{**pause, "threads": pause["threads"][:1]}] * 20000)
    assert path.read_bytes().count(b"FLR\0\0\2") > 1
    lines = subprocess.check_output(
        [jdk.java, Path(__file__).with_name("ReadJfr.java"), path], text=True
    ).splitlines()
    start = datetime.fromisoformat(pause["time"][:26]).replace(tzinfo=timezone.utc).timestamp()
    ((line, count),) = Counter(lines).items()
    end_ms, rest = line.split(" ", 1)
    assert (count, rest) == (20000, f"{pause['operation']} VM Thread")
    assert int(end_ms) == pytest.approx(start * 1000 + pause["duration_ns"] / 1e6, abs=1.1)


def declared(metadata):
    """From a type's name to its annotations, and to each field's type and annotations."""
    types = {}
    for name, head, body in re.findall(r'@Name\("(.*)"\)\n((?:@.*\n)*)class .*\n([^}]*)', metadata):
        fields = {
            field: (kind, set(re.findall(r"@(?!Description).*", notes)))
            for notes, kind, field in re.findall(r"((?: +@.*\n)*) +(\S+) (\w+);", body)
        }
        types[name] = set(re.findall(r"@(?:Label|Category).*", head)), fields
    return types


@each_viewer
def test_the_jdks_events_are_declared_as_the_jdk_does(name, tmp_path):
    jdk = need(name)
    path = export(tmp_path / "out.jfr", of_type(LOSSES, "jvm"))
    ours, theirs = declared(jfr("metadata", path, jdk=jdk)), declared(jfr("metadata", jdk=jdk))
    events = {kind for kind in ours if re.fullmatch(r"jdk\.\w+", kind)}
    assert len(events) == 13
    assert events - set(theirs) == ({"jdk.SafepointCleanup"} if jdk.feature > 21 else set())
    for kind in events & set(theirs) | {"jdk.types.VirtualSpace"}:
        (our_head, our_fields), (head, fields) = ours[kind], theirs[kind]
        added = {"pid", "jvmId", *ADDED.get(kind, ())}
        assert our_head == head, kind
        assert {field: it for field, it in our_fields.items() if field not in added} == {
            field: it for field, it in fields.items() if field not in LEFT_OUT.get(kind, ())
        }, kind


@each_viewer
def test_the_views_of_the_first_format(name, tmp_path):
    printed = jfr("view", "--width", "150", "all-views", export(tmp_path / "o.jfr"), jdk=need(name))
    for view in ("gc", "gc-pauses", "gc-cpu-time", "gc-concurrent-phases", "safepoints"):
        assert f"Missing event found for {view}\n" not in printed
    assert "Missing event found for gc-references\n" in printed
    assert f"GC Count: {sum(len(cpu_times(pause)) for pause in PAUSES)}\n" in printed
    times = re.findall(r"GC (?:User|System) Time: ([\d.]+) (m?s)\n", printed)
    assert sum(
        float(number) * {"ms": 1e6, "s": 1e9}[unit] for number, unit in times
    ) == pytest.approx(
        sum(pause["cpu"]["on_cpu_ns"] for pause in PAUSES if cpu_times(pause)), rel=0.01
    )


def test_an_estimated_split_and_the_ids_of_a_second_trace(tmp_path):
    about = of_type(RECORDS, "jvm")[0]
    pause = {**next(p for p in PAUSES if len(p["gc"]) == 1 and p["pid"] == about["pid"]), "seq": 1}
    ticked = {**pause, "cpu": {"on_cpu_ns": 4000, "user_ns": 3000, "system_ns": 1000}}
    path = export(
        tmp_path / "out.jfr", [about, ticked, about, {**pause, "cpu": {"on_cpu_ns": 800}}]
    )
    events = events_by_type(path)
    assert [
        (nanoseconds(e["userTime"]), nanoseconds(e["systemTime"]), e["splitEstimated"])
        for e in events["jdk.GCCPUTime"]
    ] == [(3000, 1000, False), (600, 200, True)]
    assert [event["safepointId"] for event in events["jdk.SafepointEnd"]] == [1, 2]


@each_reader
def test_what_is_unknown_is_shown_as_missing(jdk, tmp_path):
    pause = next(p for p in of_type(LOSSES, "pause") if p["gc"] and p["cpu"]["user_ns"])
    bare = {
        **pause,
        "cpu": None,
        "safepoint": None,
        "gc": [{"kind": "minor", "heap_after_bytes": 1 << 20}],
    }
    printed = jfr("print", export(tmp_path / "out.jfr", [bare]), jdk=jdk)
    for field in ("gcId", "totalThreadCount", "committedSize", "promoted", "cpuTime"):
        assert set(re.findall(rf" {field} = (.*)", printed)) == {"N/A"}, field
    assert re.findall(r"when = (.*)", printed) == ['"After GC"']
    assert "jdk.GCCPUTime" not in printed and "jdk.GCPhasePause" in printed


def test_it_has_the_work_the_heap_and_the_cycles(tmp_path):
    events = events_by_type(export(tmp_path / "out.jfr", LOSSES))
    pauses = of_type(LOSSES, "pause")
    cycles = [cycle for cycle in of_type(LOSSES, "collection") if cycle["phases"]]

    def same(ours, theirs):
        assert Counter(ours) == Counter(theirs) != Counter()

    same(
        ((e["safepointId"], e["activity"], nanoseconds(e["time"])) for e in events["Work"]),
        ((pause["seq"], *part) for pause in pauses for part in (pause["work"] or {}).items()),
    )
    same(
        ((e["gcId"], e["committed"], e["old"], e["promoted"]) for e in events["Heap"]),
        (
            (gc["id"], gc["heap_committed_bytes"], gc["old_after_bytes"], gc["promoted_bytes"])
            for pause in pauses
            for gc in pause["gc"]
        ),
    )
    same(
        ((e["gcId"], e["outcome"], e["collectionSet"]) for e in events["Cycle"] if e["live"]),
        ((c["gc_id"], c["outcome"], c["collection_set_bytes"]) for c in cycles if c["live_bytes"]),
    )
    same(
        ((e["name"], nanoseconds(e["workerCpuTime"])) for e in events["jdk.GCPhaseConcurrent"]),
        ((phase["name"], phase["worker_cpu_ns"]) for cycle in cycles for phase in cycle["phases"]),
    )


def test_it_has_names_stacks_and_a_stall_that_is_cut_off(tmp_path):
    jvm, pause, look = (of_type(LOSSES, kind)[0] for kind in ("jvm", "pause", "open_stall"))
    requester = {"tid": 7, "java_stack": ["A.in", "A.out"], "client": {"pid": 9, "comm": "jcmd"}}
    verdict = {"cause": "straggler", "culprit": {"java_stack": ["B.loop", "B.main"]}}
    records = [
        jvm,
        {**pause, "requester": requester, "verdict": verdict},
        {**jvm, "k8s_namespace": "shop", "k8s_pod": "cart-7", "update": True},
        look,
    ]
    events = events_by_type(export(tmp_path / "out.jfr", records))
    assert [(e["pod"], e["update"]) for e in events["Jvm"]] == [(None, False), ("cart-7", True)]
    assert [(e["requesterStack"], e["client"], e["javaStack"]) for e in events["Verdict"]] == [
        ("A.in < A.out", "jcmd (PID 9)", "B.loop < B.main")
    ]
    assert [(e["holder"]["javaName"], nanoseconds(e["age"])) for e in events["OpenStall"]] == [
        (look["holder"]["thread"], look["age_ns"])
    ]
