"""The whole process held up outside pauses, against what a busy thread of it felt."""

import os
import shutil
import subprocess
import time

import pytest

from common import MS, check_schema, parse_lines
from tools.rig import faults, holdups, tomcat
from tools.rig.processes import GCBPF, Jvm, Owned, Tracer, gcbpf, of_type, wait_for
from tools.rig.servers import Server


def check_sums(records):
    summary, found = records[-1], of_type(records, "holdup")
    totals = {kind: row["total_ns"] for kind, row in summary["by_holdup"].items()}
    assert totals == {
        kind: sum(h["duration_ns"] for h in found if h["kind"] == kind)
        for kind in {holdup["kind"] for holdup in found}
    }
    assert summary["time_lost_ns"] <= summary["traced_ns"]
    assert all(0 < holdup["duration_ns"] <= holdup["span_ns"] for holdup in found)
    assert len(found) <= len(totals) * (summary["traced_ns"] // 10**9 + 2)
    check_schema(records)


def check_kind(summary, kind):
    """Other programs on this machine may really have had its CPU for a moment."""
    rows = summary["by_holdup"]
    assert set(rows) <= {kind, "cpu_contention"}
    assert rows[kind]["total_ns"] > 0.7 * sum(row["total_ns"] for row in rows.values())


@pytest.mark.parametrize("name", holdups.ON_ANY_HOST)
def test_a_holdup_is_what_the_program_felt(name):
    outcome = holdups.measure(name)
    assert outcome.is_right(), outcome
    assert not any(holdup["ended_by"] for holdup in of_type(outcome.records, "holdup"))
    assert outcome.reported_ns > outcome.felt_ns / 2
    check_kind(outcome.records[-1], outcome.fault.kind)
    check_sums(outcome.records)


def test_what_a_pause_holds_is_not_counted_again():
    outcome = holdups.measure("held-by-quota", work=("live:1000", "again:cleaner:gc:1:300"))
    pauses = of_type(outcome.records, "pause")
    assert sum(pause["breakdown"]["throttled_ns"] for pause in pauses) > 100 * MS
    assert outcome.is_right(), outcome
    check_sums(outcome.records)


def test_throttling_is_wall_time_and_no_contention():
    """With a thread on each CPU cpu.stat has a multiple of it, and the pressure file has it too."""
    with faults.Cgroup() as limited, faults.Cgroup("unified") as own, Jvm(*holdups.FLAGS) as jvm:
        for group in (own, limited):
            group.add(jvm.pid)
        limited.favour()
        with Tracer("-p", jvm.pid) as tracer:
            faults.favour(tracer.pid)
            jvm.do("loop:a:1", "loop:b:1", "feel:feeler:20", "sleep:200")
            before_ns = int(jvm.do("felt"))
            with holdups.switched(limited.limit, 40_000, None):
                time.sleep(2)
            felt_ns = int(jvm.do("sleep:100", "stop", "felt")) - before_ns
            summary = tracer.finish()[-1]
    assert summary["time_lost_ns"] == pytest.approx(felt_ns, rel=holdups.TOLERANCE)
    check_kind(summary, "cpu_throttled")


@pytest.mark.slow
def test_a_real_servers_stalls_are_accounted_for(tmp_path):
    if not (tomcat.JAR.exists() and shutil.which("wrk")):
        pytest.skip("Tomcat or wrk is not installed")
    felt_ns, summary = tomcat.under_quota(tmp_path, 3)
    assert felt_ns > 500 * MS
    assert summary["time_lost_ns"] == pytest.approx(felt_ns, rel=holdups.TOLERANCE)


def test_a_stopped_jvm_is_reported_at_once_and_by_doctor(tmp_path):
    recording = tmp_path / "r.jsonl"
    with Jvm() as jvm, Server("--name", "Workload", jvms=1) as server:
        label = f'pid="{jvm.pid}"'
        assert server.values("gcbpf_holdup_seconds_total", label) == [0, 0, 0, 0]
        faults.suspend(jvm.pid, True)
        command = [GCBPF, "-p", jvm.pid, "-o", recording, "-d", "4.5s", "-m", "10ms"]
        with Owned(command, stdout=subprocess.PIPE, text=True) as screen:
            doctor, listing = gcbpf("doctor", "-p", jvm.pid), gcbpf("list").stdout
            shown = screen.process.communicate()[0]
        wait_for(lambda: server.values("gcbpf_holdup_seconds_total", label, "stopped")[0] > 3, "it")
        jvm.process.kill()
    assert doctor.returncode == 0 and f"HELD UP PID {jvm.pid}" in doctor.stdout
    assert "no pauses" not in shown and "stopped, outside pauses; it has NOT ENDED" in shown
    assert f"kill -CONT {jvm.pid}" in shown and "STOPPED NOW" in listing
    records = parse_lines(recording.read_text())
    assert records[-1]["time_lost_ns"] > 0.9 * records[-1]["traced_ns"]
    assert shown == gcbpf("report", recording).stdout
    long = parse_lines(gcbpf("report", recording, "-m", "2s", "--json").stdout)
    assert of_type(long, "holdup")[-1]["so_far_ns"] == records[-1]["time_lost_ns"]
    hidden = gcbpf("report", recording, "-m", "1m", "--json").stdout
    assert [record["type"] for record in parse_lines(hidden)] == ["header", "jvm", "summary"]


def test_doctor_shows_pressure():
    with Jvm(first=["loop:busy:1"]) as jvm, holdups.neighbours(jvm) as fault, fault.strike():
        doctor = gcbpf("doctor", "-p", jvm.pid).stdout
    assert f"HELD UP PID {jvm.pid}" in doctor and "others had the CPUs" in doctor
    assert "only in pauses" not in " ".join(doctor.split())


def test_a_stop_under_a_quota_keeps_its_sender():
    with faults.Cgroup() as group, Jvm(first=["loop:busy:1"]) as jvm:
        group.add(jvm.pid)
        with Tracer("-p", jvm.pid) as tracer, holdups.switched(group.limit, 2_000, None):
            for stopped in (True, False) * 3:
                faults.suspend(jvm.pid, stopped)
                time.sleep(0.35)
            stops = [h for h in of_type(tracer.finish(), "holdup") if h["kind"] == "stopped"]
    assert {(h["stopped_by"], h["culprit"]["pid"]) for h in stops} == {("signal", os.getpid())}


def test_the_hold_of_a_launched_jvm_is_no_holdup(tmp_path):
    recording = tmp_path / "r.jsonl"
    with Jvm(first=["sleep:300"], prefix=[GCBPF, "-o", recording, "--"]) as jvm:
        jvm.end()
    assert "stopped" not in parse_lines(recording.read_text())[-1]["by_holdup"]
