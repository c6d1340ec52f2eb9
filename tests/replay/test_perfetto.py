"""Perfetto's JSON, read by the rules of its importer."""

import json
import math
import os
import resource
import signal
from collections import Counter, defaultdict
from datetime import datetime, timedelta

import pytest

from common import FIXTURE, HOSTILE, MS, OUTSIDE, export, fixture_records, with_hostile_names
from tools.rig.processes import gcbpf, of_type

RECORDS = fixture_records()
PAUSES = of_type(RECORDS, "pause")
LOSSES = fixture_records(OUTSIDE)
DAY_NS = 86400 * 10**9


def imported_ns(microseconds):
    """Perfetto reads a double, and rounds it to nanoseconds unless it is whole."""
    if microseconds == int(microseconds):
        return int(microseconds) * 1000
    fraction, whole = math.modf(microseconds * 1000)
    return int(whole) + (fraction >= 0.5)


def trace_events(path):
    """With times in nanoseconds, and the name of each one's track."""
    events = json.loads(path.read_text())["traceEvents"]
    names = {(e["pid"], e["tid"]): e["args"]["name"] for e in events if e["name"] == "thread_name"}
    for event in events:
        event.update({key: imported_ns(event[key]) for key in ("ts", "dur") if key in event})
        if event["ph"] in "Xi":
            event["track"] = names[event["pid"], event["tid"]]
    assert min(event["ts"] for event in events if "ts" in event) == 0
    check_nesting(events)
    return events


def check_nesting(events):
    tracks = defaultdict(list)
    for event in events:
        if event["ph"] == "X":
            tracks[event["pid"], event["tid"]].append(event)
    for slices in tracks.values():
        ends = []
        for event in sorted(slices, key=lambda event: (event["ts"], -event["dur"])):
            ends = [end for end in ends if end > event["ts"]]
            assert not ends or event["ts"] + event["dur"] <= ends[-1], event
            ends.append(event["ts"] + event["dur"])


@pytest.fixture
def trace(tmp_path):
    return lambda records=None: trace_events(export(tmp_path / "out.trace.json", records))


def of_record(events, kind):
    return [event for event in events if event.get("args", {}).get("type") == kind]


def moved(records, uptime_days=0, days=0):
    def move(node):
        if node.get("start_ns"):
            node["start_ns"] += (uptime_days + days) * DAY_NS
        if node.get("time"):
            day = datetime.fromisoformat(node["time"][:10]) + timedelta(days)
            node["time"] = day.date().isoformat() + node["time"][10:]
        return node

    return json.loads(json.dumps(records), object_hook=move)


def test_slices_nest_on_named_tracks(trace):
    events = trace()
    assert sum(e["name"] == "process_name" for e in events) == len(of_type(RECORDS, "jvm"))
    for kind in ("pause", "stall"):
        assert len(of_record(events, kind)) == len(of_type(RECORDS, kind))
    for state in ("on_cpu", "throttled", "blocked"):
        assert sum(event["dur"] for event in events if event["name"] == state) == sum(
            thread[f"{state}_ns"] for pause in PAUSES for thread in pause["threads"]
        )


def test_uptime_changes_no_time(tmp_path):
    soon, late = (
        trace_events(export(tmp_path / f"{days}.trace.json", moved(RECORDS, uptime_days=days)))
        for days in (0, 400)
    )
    assert [(e.get("ts"), e.get("dur")) for e in soon] == [
        (e.get("ts"), e.get("dur")) for e in late
    ]


@pytest.mark.parametrize("days, error_ns", [(25, 0), (60, 999), (400, 999)])
def test_a_long_recording_nests(trace, days, error_ns):
    pauses = PAUSES + moved(PAUSES, days=days)
    slices = of_record(trace(pauses), "pause")
    assert len(slices) == len(pauses)
    assert max(abs(e["dur"] - e["args"]["duration_ns"]) for e in slices) <= error_ns
    assert slices[len(PAUSES)]["ts"] - slices[0]["ts"] == days * DAY_NS


def test_a_rotated_recording_begins_with_its_own_events(trace, tmp_path):
    pause = PAUSES[0]
    (jvm,) = of_type(RECORDS, "jvm", pause["pid"])
    (slice,) = of_record(trace([jvm, *moved([pause], days=400)]), "pause")
    assert (slice["ts"], slice["dur"]) == (0, pause["duration_ns"])
    about = json.loads((tmp_path / "out.trace.json").read_text())["otherData"]
    assert about["start_time"] == slice["args"]["time"]


def test_what_began_before_the_first_record_is_whole(trace):
    look = of_type(LOSSES, "open_pause")[0]
    old = {**look, "start_ns": look["start_ns"] - 3000_000 * MS}
    old["age_ns"] += 3000_000 * MS
    second, first = of_type(LOSSES, "pause")[1::-1]
    events = trace([second, first, old])
    (hang,) = of_record(events, "open_pause")
    assert (hang["ts"], hang["dur"]) == (0, old["age_ns"])
    assert [event["ts"] for event in of_record(events, "pause")] == pytest.approx(
        [pause["start_ns"] - old["start_ns"] for pause in (second, first)], abs=MS
    )


def test_a_pause_of_unknown_age_begins_at_attach(trace):
    looks = [{**look, "start_ns": None, "age_ns": None} for look in of_type(LOSSES, "open_pause")]
    assert [
        (e["track"], e["ts"], e["dur"], e["name"].endswith("(began earlier)"))
        for e in of_record(trace(looks), "open_pause")
    ] == [("Open pauses", 0, look["traced_ns"], True) for look in looks]


def test_a_pause_with_only_one_of_its_times_is_kept(trace):
    first, second, third = of_type(LOSSES, "pause")[:3]
    events = trace([first, {**second, "start_ns": None}, {**third, "time": None}])
    assert [event["ts"] for event in of_record(events, "pause")] == [
        pause["start_ns"] - first["start_ns"] for pause in (first, second, third)
    ]


def test_the_time_outside_pauses(trace):
    events = trace(LOSSES)
    for kind in ("open_pause", "holdup", "stall", "open_stall", "handshake", "jvm"):
        assert len(of_record(events, kind)) == len(of_type(LOSSES, kind)) > 0
    look, stall = of_record(events, "open_stall")[0], of_record(events, "stall")[0]
    assert (look["track"], look["ts"]) == (stall["track"], stall["ts"])


def test_a_recording_that_is_cut_off_in_a_stall(trace):
    (look,) = of_type(LOSSES, "open_stall")
    (slice,) = of_record(trace(LOSSES[: LOSSES.index(look) + 1]), "open_stall")
    assert (slice["name"], slice["dur"]) == ("jni_critical stall, so far", look["age_ns"])


def test_stalls_that_overlap_get_a_track_each(trace):
    stall = of_type(LOSSES, "stall")[0]
    later = {**stall, "kind": "pacing", "start_ns": stall["start_ns"] + MS}
    unmeasured = {**stall, "start_ns": stall["start_ns"] + DAY_NS, "duration_ns": None}
    first, second, third = of_record(trace([stall, later, unmeasured]), "stall")
    assert second["track"] == first["track"] + " (2)"
    assert (third["track"], third["ph"]) == (first["track"], "i")


def test_cycles_and_the_heap(trace):
    events = trace(LOSSES)
    counters = defaultdict(list)
    for event in events:
        if event["ph"] == "C":
            counters[event["name"]].append(event["args"]["bytes"])
    cycles = of_type(LOSSES, "collection")
    gcs = [pause["gc"][-1] for pause in of_type(LOSSES, "pause") if pause["gc"]]
    for name, field, holders in (
        ("Heap committed", "heap_committed_bytes", gcs),
        ("Old generation", "old_after_bytes", gcs),
        ("Metaspace", "metaspace_bytes", gcs),
        ("Collection set", "collection_set_bytes", cycles),
    ):
        assert counters[name] == [it[field] for it in holders if it[field] is not None] != []
    phases = Counter((p["name"], p["worker_cpu_ns"]) for c in cycles for p in c["phases"])
    assert phases and phases == Counter(
        (e["name"], e["args"]["worker_cpu_ns"])
        for e in events
        if "worker_cpu_ns" in e.get("args", {})
    )


def test_a_process_has_the_names_that_came_later(trace):
    jvm = of_type(LOSSES, "jvm")[0]
    names = {"k8s_namespace": "shop", "k8s_pod": "cart-7", "container_name": "app"}
    events = trace([jvm, {**jvm, **names, "update": True}])
    assert [event["args"]["name"] for event in events if event["name"] == "process_name"] == [
        f"Workload (PID {jvm['pid']} on {jvm['host']}, pod shop/cart-7, container app)"
    ]


def test_two_hosts_with_one_pid_stay_apart(tmp_path):
    twins = with_hostile_names([{**PAUSES[0], "jvm_id": name} for name in "ab"])
    events = trace_events(export(tmp_path / "out.perfetto.json", twins))
    assert len({event["pid"] for event in events}) == 2
    assert HOSTILE in {event["args"]["name"] for event in events if event["ph"] == "M"}


def test_it_needs_no_temporary_directory(tmp_path):
    without = export(tmp_path / "a.trace.json", env={**os.environ, "TMPDIR": f"{tmp_path}/none"})
    assert without.read_bytes() == export(tmp_path / "b.trace.json").read_bytes()


def test_a_full_temporary_directory_is_an_error():
    def limit_files():
        signal.signal(signal.SIGXFSZ, signal.SIG_IGN)
        resource.setrlimit(resource.RLIMIT_FSIZE, (4096, 4096))

    result = gcbpf("report", FIXTURE, "--format", "perfetto", preexec_fn=limit_files)
    assert (result.returncode, result.stdout) == (1, "") and "TMPDIR" in result.stderr
