"""Perfetto's JSON, and JFR files as the JDK's own tools read them."""

import json
import re
import subprocess
from collections import Counter, defaultdict
from datetime import datetime, timezone
from decimal import Decimal
from pathlib import Path

import pytest

from common import (
    FIXTURE,
    HOSTILE,
    OUTSIDE,
    as_lines,
    each_jdk,
    fixture_records,
    jfr_events,
    with_hostile_names,
)
from tools.rig import jdks
from tools.rig.processes import gcbpf, of_type

RECORDS = fixture_records()
PAUSES = of_type(RECORDS, "pause")
each_reader = each_jdk(lambda jdk: jdk.feature in (17, 25))


def export(path, records=None):
    result = gcbpf("report", "-" if records else FIXTURE, "-o", path, input=as_lines(records or []))
    assert (result.returncode, result.stderr) == (0, "")
    return path


def trace_events(path):
    return json.loads(path.read_text(), parse_float=Decimal)["traceEvents"]


def check_nesting(events):
    names = {(e["pid"], e["tid"]): e["args"]["name"] for e in events if e["name"] == "thread_name"}
    tracks = defaultdict(list)
    for event in events:
        if event["ph"] == "X":
            tracks[event["pid"], event["tid"]].append(event)
    assert set(tracks) == {track for track, name in names.items() if name != "Findings"}
    for slices in tracks.values():
        ends = []
        for event in sorted(slices, key=lambda event: (event["ts"], -event["dur"])):
            ends = [end for end in ends if end > event["ts"]]
            assert not ends or event["ts"] + event["dur"] <= ends[-1], event
            ends.append(event["ts"] + event["dur"])


def test_perfetto_slices_nest_on_named_tracks(tmp_path):
    events = trace_events(export(tmp_path / "out.trace.json"))
    check_nesting(events)
    assert sum(e["name"] == "process_name" for e in events) == len(of_type(RECORDS, "jvm"))
    kinds = Counter(event.get("args", {}).get("type") for event in events)
    assert (kinds["pause"], kinds["stall"]) == (len(PAUSES), len(of_type(RECORDS, "stall")))
    for state in ("on_cpu", "throttled", "blocked"):
        assert sum(event["dur"] for event in events if event["name"] == state) * 1000 == sum(
            thread[f"{state}_ns"] for pause in PAUSES for thread in pause["threads"]
        )


def test_perfetto_has_the_time_outside_pauses(tmp_path):
    records = fixture_records(OUTSIDE)
    events = trace_events(export(tmp_path / "out.trace.json", records))
    check_nesting(events)
    kinds = Counter(event.get("args", {}).get("type") for event in events)
    for kind in ("open_pause", "holdup", "stall", "handshake"):
        assert kinds[kind] == len(of_type(records, kind)) > 0


def test_perfetto_keeps_two_hosts_with_one_pid_apart(tmp_path):
    twins = with_hostile_names([{**PAUSES[0], "jvm_id": name} for name in "ab"])
    events = trace_events(export(tmp_path / "out.perfetto.json", twins))
    assert len({event["pid"] for event in events}) == 2
    assert HOSTILE in {event["args"]["name"] for event in events if event["ph"] == "M"}


def nanoseconds(iso_duration):
    return int(Decimal(iso_duration[2:-1]) * 10**9)


@each_reader
def test_jfr_has_the_jdks_events(jdk, tmp_path):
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
    summary, printed = (
        subprocess.check_output([jdk.home / "bin/jfr", command, path], text=True)
        for command in ("summary", "print")
    )
    counts = {name: int(count) for name, count in re.findall(r"(jdk\.\w+) +(\d+)", summary)}
    assert counts["jdk.GCCPUTime"] == sum(len(pause["gc"]) for pause in PAUSES)
    assert counts["jdk.SafepointBegin"] == len(PAUSES)
    assert all(
        re.search(rf"{field} = [\d.]+ ms\n", printed)
        for field in ("userTime", "systemTime", "realTime", "longestPause", "duration")
    )


def test_jfr_has_the_time_outside_pauses(tmp_path):
    records = fixture_records(OUTSIDE)
    log = {**of_type(records, "stall")[0], "kind": "log", "holder": None, "file": "/var/log/gc.log"}
    path = export(tmp_path / "out.jfr", [*records[:-1], log, records[-1]])

    def events(name):
        return jfr_events(path, f"gcbpf.{name}", jdks.default())

    assert Counter((e["kind"], nanoseconds(e["timeLost"])) for e in events("Holdup")) == Counter(
        (holdup["kind"], holdup["duration_ns"]) for holdup in of_type(records, "holdup")
    )
    assert [e["endedBy"] for e in events("OpenPause")] == [None, None, "jvm_exit"]
    assert len(events("Handshake")) == len(of_type(records, "handshake"))
    assert [e["holder"]["javaName"] for e in events("Stall") if e["holder"]] == ["resizer"]
    assert [(e["kind"], e["file"]) for e in events("Stall") if e["file"]] == [("log", log["file"])]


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
