"""-o and --timeline, and that a replay shows what the live run did."""

import signal
import subprocess

import pytest

from common import QUIET, SIX_TIMES, check_schema, one_line, parse_lines
from tools.rig import faults, jdks, scenarios
from tools.rig.processes import Jvm, Tracer, gcbpf, of_type, wait_for

pytestmark = pytest.mark.beside_guest


@pytest.fixture(scope="module")
def busy():
    with Jvm(
        "-XX:+UseShenandoahGC", first=["live:200", "again:a:churn:50", "again:dumper:dump:1:20"]
    ) as jvm:
        yield jvm


@pytest.mark.parametrize("options", [[], ["--json"], ["--threads", "--min", "200us"]], ids=str)
def test_a_replay_equals_the_live_output(busy, options, tmp_path):
    live = gcbpf("-p", busy.pid, "-d", "700ms", "--timeline", "-o", tmp_path / "r.gz", *options)
    assert "ThreadDump" in live.stdout
    assert gcbpf("report", tmp_path / "r.gz", *options).stdout == live.stdout


@pytest.mark.parametrize("collector", ["G1", "Parallel", "ZGC"])
def test_the_same_min_in_a_replay_drops_nothing_more(collector, tmp_path):
    with Jvm(*jdks.COLLECTOR_FLAGS[collector], first=["live:200", "hoard:90"]) as jvm, Tracer(
        "-p", jvm.pid, "--min", "60us", "-o", tmp_path / "r"
    ) as tracer:
        jvm.do("churn:600", "gc:2", "empty:20")
        live = tracer.finish()
    assert of_type(live, "pause")
    assert parse_lines(gcbpf("report", tmp_path / "r", "-j", "--min", "60us").stdout) == live


@pytest.mark.parametrize("name", ["r.jsonl", "r.jsonl.gz"])
def test_all_that_was_shown_survives_kill_9(name, tmp_path):
    with Jvm(*QUIET) as jvm, Tracer("-p", jvm.pid, "-o", tmp_path / name) as tracer:
        jvm.do("empty:30")
        tracer.await_records("pause", 30)
        tracer.process.send_signal(signal.SIGKILL)
    result = gcbpf("report", tmp_path / name, "--json")
    assert result.returncode == 0 and parse_lines(result.stdout) == tracer.records


@pytest.mark.parametrize("name", ["r.jsonl", "r.jsonl.gz"])
def test_a_full_disk_is_reported_and_what_fitted_reads_back(name, tmp_path):
    with faults.loop_filesystem(tmp_path, 2) as mount, Jvm(first=["again:storm:empty:9:1"]) as jvm:
        (mount / "spare").write_bytes(bytes(40000))
        subprocess.run(["dd", "if=/dev/zero", f"of={mount}/filler"], capture_output=True)
        (mount / "spare").unlink()
        subprocess.run(["sync", "-f", mount], check=True)
        live = gcbpf("-p", jvm.pid, "--json", "-o", mount / name)
        replay = gcbpf("report", mount / name, "--json")
    assert live.returncode == 1 and live.stderr.count("No space left") == 1
    assert replay.returncode == 0 and len(of_type(parse_lines(replay.stdout), "pause")) > 3
    assert live.stdout.startswith(replay.stdout)


def test_nothing_is_overwritten_or_written_through_a_link(busy, tmp_path):
    precious, link, twin = (tmp_path / name for name in ("precious", "link", "twin"))
    precious.write_text("kept")
    link.symlink_to(precious)
    twin.hardlink_to(precious)
    trace = ["-p", busy.pid, "-d", "1ms", "-o"]
    one_line(gcbpf(*trace, precious), 1, "--force")
    one_line(gcbpf(*trace, link, "--force"), 1, "symbolic link")
    assert gcbpf(*trace, twin, "--force").returncode == 0
    assert precious.read_text() == "kept" and '"summary"' in twin.read_text()


def test_a_timeline_adds_up_to_the_six_times(tmp_path):
    with scenarios.quota(tmp_path) as scene, Tracer("-p", scene.jvm.pid, "--timeline") as tracer:
        scene.jvm.do("gc:3")  # the first may fit into the quota
        pause = max(tracer.pauses(), key=lambda pause: pause["breakdown"]["throttled_ns"])
    check_schema([pause])
    for thread in pause["threads"]:
        ends = [at for at, _ in thread["timeline"][1:]] + [pause["duration_ns"]]
        for time in SIX_TIMES:
            assert thread[time] == pytest.approx(
                sum(
                    end - at
                    for (at, state), end in zip(thread["timeline"], ends)
                    if time == f"{state}_ns"
                ),
                abs=pause["duration_ns"] / 1000,
            )
    assert any(thread["throttled_ns"] for thread in pause["threads"])


def test_a_timeline_is_bounded_and_drops_are_counted(tmp_path):
    with scenarios.stopped(tmp_path) as scene:
        scene.jvm.do("idle:2500")
        with Tracer("-p", scene.jvm.pid, "--timeline") as tracer:
            wait_for(lambda: scene.provoke() or of_type(tracer.read(), "lost"), "a crowded pause")
            records = tracer.finish()
    check_schema(of_type(records, "lost"))
    assert all(lost["timeline_events"] and not lost["pauses"] for lost in of_type(records, "lost"))
