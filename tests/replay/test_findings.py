"""Findings in a replay, in a stretch of one, and in a recording from before there were any."""

import json
import shlex
import subprocess

import pytest

from common import (
    FIXTURE,
    OUTSIDE,
    as_lines,
    check_schema,
    fixture_records,
    jfr_events,
    parse_lines,
)
from tools.rig.processes import GCBPF, gcbpf, of_type

RECORDS = fixture_records(OUTSIDE)


def findings_in(records):
    return [finding for summary in of_type(records, "summary") for finding in summary["findings"]]


def report(records, *options):
    return parse_lines(gcbpf("report", "-", "--json", *options, input=as_lines(records)).stdout)


def test_the_records_alone_give_the_findings_of_the_live_run():
    again = parse_lines(gcbpf("report", OUTSIDE, OUTSIDE, "--json").stdout)
    assert all(summary["recomputed"] for summary in of_type(again, "summary"))
    assert findings_in(again) == findings_in(RECORDS) != []


def test_a_recording_of_the_first_release_gets_findings():
    records = parse_lines(gcbpf("report", FIXTURE, "--json").stdout)
    check_schema(records)
    by_code = {finding["code"]: finding for finding in findings_in(records)}
    assert {"cpu_throttled", "blocked_io", "slow_safepoint"} <= set(by_code)
    assert "Raise the CPU quota" in by_code["cpu_throttled"]["advice"]
    assert all(summary["heap"]["max_bytes"] is None for summary in of_type(records, "summary"))


def test_a_stretch_has_only_its_own():
    records = fixture_records()
    blocked = [p for p in of_type(records, "pause") if p["verdict"]["cause"] == "blocked_io"]
    late = [p for p in of_type(records, "pause") if p["verdict"]["cause"] == "slow_safepoint"]
    assert blocked[-1]["time"] < late[0]["time"]
    before, after = (
        {finding["code"] for finding in findings_in(report(records, option, pause["time"]))}
        for option, pause in (("--until", blocked[-1]), ("--since", late[0]))
    )
    assert "blocked_io" in before - after and "slow_safepoint" in after - before


@pytest.mark.parametrize("path", [FIXTURE, OUTSIDE])
def test_each_summary_opens_with_them_and_no_operation_is_cut(path):
    records = parse_lines(gcbpf("report", path, "--json").stdout)
    shown = gcbpf("report", path).stdout
    assert max(map(len, shown.splitlines())) <= 100
    assert all(f" {pause['operation']} " in shown for pause in of_type(records, "pause"))
    prose = " ".join(shown.split())
    for summary in of_type(records, "summary"):
        for finding in summary["findings"]:
            told = f"{finding['text']} [{finding['code']}] What to do: {finding['advice']}"
            assert prose.index(told) < prose.rindex(f"PID {summary['pid']} (")


def test_the_exports_have_them(tmp_path):
    for name in ("out.jfr", "out.trace.json"):
        assert gcbpf("report", OUTSIDE, "-o", tmp_path / name).returncode == 0
    events = json.loads((tmp_path / "out.trace.json").read_text())["traceEvents"]
    in_trace = [event["args"] for event in events if "advice" in event.get("args", {})]
    for exported in (in_trace, jfr_events(tmp_path / "out.jfr", "gcbpf.Finding")):
        assert [(found["text"], found["advice"]) for found in exported] == [
            (found["text"], found["advice"]) for found in findings_in(RECORDS)
        ]


def test_a_pause_that_began_before_the_stretch_counts_for_its_part():
    header, *records = fixture_records()
    pause = next(p for p in of_type(records, "pause") if p["operation"] == "ParallelGCSystemGC")
    work = {**dict.fromkeys(pause["breakdown"], 0), "work_ns": 9 * 10**9}
    verdict = {**pause["verdict"], "cause": "gc_work", "culprit": None}
    long = {**pause, "time": "2026-01-01T00:00:01.000000000Z", "duration_ns": 9 * 10**9}
    long.update(breakdown=work, verdict=verdict)
    shown = gcbpf("report", "-", "--since", "2026-01-01T00:00:07Z", input=as_lines([header, long]))
    assert "3.00s  System.gc() is called: 1 full collection" in shown.stdout


def test_a_terminal_gets_the_first_finding_again_below_the_tables():
    summary = next(s for s in of_type(RECORDS, "summary") if s["pauses"] and s["findings"])
    command = [GCBPF, "report", OUTSIDE, "--pid", summary["pid"], "--min", "1h"]
    shown = subprocess.check_output(["script", "-qec", shlex.join(map(str, command)), "/dev/null"])
    again = shown.decode().split("The first finding again")[1]
    assert f"[{summary['findings'][0]['code']}]" in again and "By cause" not in again
    assert "again" not in gcbpf(*command[1:]).stdout
