"""Hangs, holdups and stalls in reports that merge, cut and filter."""

import re

import pytest

from common import OUTSIDE, as_lines, check_schema, fixture_records, parse_lines
from tools.rig.processes import gcbpf, of_type

SECOND = 10**9
LIKE = {record["type"]: record for record in fixture_records(OUTSIDE)}


def clock(second):
    return f"2026-01-01T00:00:{second:02}.000000000Z"


def made(kind, second, /, **fields):
    """Each number that ends in _ns is given in seconds."""
    fields = {key: n * SECOND if key.endswith("_ns") else n for key, n in fields.items()}
    return {**LIKE[kind], "jvm_id": "x", "pid": 1, "time": clock(second), **fields}


def trace(attached, *records):
    return [
        {**LIKE["header"], "time": clock(attached)},
        made("jvm", attached),
        *records,
        made("summary", 30, traced_ns=30 - attached),
    ]


def look(second, attached=1, ended_by=None):
    """An open_pause record, of a pause that began in second 1."""
    times = {"start_ns": 1, "age_ns": second - 1, "traced_ns": second - attached}
    return made("open_pause", second, seq=int(attached == 1), ended_by=ended_by, **times)


LOOKS = [look(second) for second in (2, 3, 5, 9, 17)]
LATER = made("pause", 25, seq=2, start_ns=25, duration_ns=1)
JNI = {"kind": "jni_critical", "start_ns": 1}
HANGS = {  # from second 1 to 20
    "dies": trace(0, *LOOKS, look(20, ended_by="jvm_exit")),
    "ends": trace(0, *LOOKS, made("pause", 1, seq=1, start_ns=1, duration_ns=19), LATER),
    "stalls": trace(
        0,
        made("open_stall", 9, age_ns=8, **JNI),
        made("stall", 1, duration_ns=19, span_ns=19, **JNI),
    ),
    "is stopped": trace(0, made("holdup", 1, start_ns=1, duration_ns=19, span_ns=19)),
}


@pytest.fixture
def summary(tmp_path):
    def run(traces, *options):
        paths = [tmp_path / str(number) for number in range(len(traces))]
        for path, records in zip(paths, traces):
            path.write_text(as_lines(records))
        return parse_lines(gcbpf("report", *paths, "--json", *options).stdout)[-1]

    return run


@pytest.mark.parametrize("hang", HANGS)
@pytest.mark.parametrize("since, until, lost", [(10, 16, 6), (4, 22, 16), (21, 24, 0)])
def test_a_stretch_has_its_part_of_a_hang(hang, since, until, lost, summary):
    found = summary([HANGS[hang]], "--since", clock(since), "--until", clock(until))
    assert found["time_lost_ns"] == lost * SECOND
    assert all((pause["ended_by"] is None) == (until < 20) for pause in found["open_pauses"])


@pytest.mark.parametrize(
    "hang, end, lost",
    [("dies", [look(20, 4, "jvm_exit")], 19), ("ends", [look(20, 4, "release")], 20)],
)
def test_a_hang_that_two_tracers_saw_counts_once(hang, end, lost, summary):
    early, late = HANGS[hang], trace(4, look(7, 4), look(13, 4), *end)
    for traces in ([early, late], [late, early], [early, early]):
        found = summary(traces)
        assert found["time_lost_ns"] == lost * SECOND
        assert len(found["open_pauses"]) == (hang == "dies")


def test_a_recording_that_is_cut_off_in_a_stall_leads_with_it():
    shown = gcbpf("report", "-", input=as_lines(HANGS["stalls"][:3])).stdout
    assert "lost 8.00s in 9.00s" in shown and "1 JNI critical stall" in shown


def test_time_outside_pauses_sums_the_same_from_its_records_and_once():
    records = fixture_records(OUTSIDE)
    assert parse_lines(gcbpf("report", OUTSIDE, "--json").stdout) == records
    check_schema(records)
    twice = of_type(parse_lines(gcbpf("report", OUTSIDE, OUTSIDE, "--json").stdout), "summary")
    assert all(summary["recomputed"] for summary in twice)
    for field in ("time_lost_ns", "open_pauses", "by_holdup", "by_stall", "by_handshake"):
        assert [s[field] for s in twice] == [s[field] for s in of_type(records, "summary")]


def test_min_never_hides_what_has_not_ended():
    kept = parse_lines(gcbpf("report", OUTSIDE, "--json", "--min", "1h").stdout)
    assert {r["type"] for r in kept} == {"header", "jvm", "open_pause", "open_stall", "summary"}


def test_a_recording_that_is_cut_off_in_a_pause_leads_with_it():
    *records, died, _ = fixture_records(OUTSIDE)
    own = as_lines(record for record in records if record.get("pid") == died["pid"])
    shown = gcbpf("report", "-", input=own).stdout
    assert re.search(r"\((9\d|100)% of the time\)\n.*in a pause that has not ended", shown)


def test_threads_that_stall_together_get_one_row():
    stalls = [
        made("stall", start, kind="allocation", tid=tid, start_ns=start, duration_ns=2, span_ns=2)
        for start in (1, 5)
        for tid in range(50)
    ]
    for options, rows in (((), 2), (["--threads"], 100)):
        shown = gcbpf("report", "-", *options, input=as_lines(trace(0, *stalls)[:-1])).stdout
        assert shown.count("allocation stall: ") == rows and "100 allocation stalls" in shown
