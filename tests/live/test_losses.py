"""What does not fit is counted: reported and lost add up to the JVM's log, in every output."""

from common import QUIET, check_pause, jfr_events, not_reading
from tools.rig import scenarios
from tools.rig.processes import Jvm, Tracer, gcbpf, of_type, wait_for
from tools.rig.servers import Server

SAFEPOINTS = 100_000


def test_a_stopped_reader_loses_pauses_and_counts_them(log, tmp_path):
    recording = tmp_path / "r.gz"
    with Jvm(*QUIET, *log.flags(gc=False), first=["empty:1"]) as jvm:
        before = jvm.safepoints()
        with Tracer("-p", jvm.pid, "-o", recording) as tracer:
            with not_reading(tracer):
                jvm.do(f"empty:{SAFEPOINTS}")
            tracer.await_records("lost")
            jvm.do("sleep:1000", "gc:1")
            jvm.end()
            records = tracer.finish(interrupt=False)
    pauses, lost = of_type(records, "pause"), sum(r["pauses"] for r in of_type(records, "lost"))
    assert lost > SAFEPOINTS / 2
    assert len(pauses) + lost == len(log.safepoints()) - before == pauses[-1]["seq"]
    assert (records[-1]["pauses"], records[-1]["lost_pauses"]) == (len(pauses), lost)
    assert f"missing from these figures: {lost} pauses" in gcbpf("report", recording).stdout
    for name in ("r.html", "r.jfr", "r.trace.json"):
        assert gcbpf("report", recording, "-o", tmp_path / name).returncode == 0
    assert f'"lost_pauses":{lost}' in (tmp_path / "r.html").read_text()
    assert f'"pauses":{lost}' in (tmp_path / "r.trace.json").read_text()
    assert sum(event["pauses"] for event in jfr_events(tmp_path / "r.jfr", "gcbpf.Lost")) == lost


def test_a_storm_adds_up_in_the_metrics_and_spares_the_other_jvm():
    with Jvm(*QUIET, first=["empty:1"]) as storm, Jvm(*QUIET, first=["empty:1"]) as calm:
        with Server("--min", "1h") as server:
            for jvm in (storm, calm):
                server.await_records("jvm", pid=jvm.pid)
            before = storm.safepoints()
            with not_reading(server):
                storm.do(f"empty:{SAFEPOINTS}")
                calm.do("empty:20")

            def counts(jvm):
                names = "gcbpf_pauses_total", "gcbpf_lost_pauses_total"
                return [sum(server.values(name, f'pid="{jvm.pid}"')) for name in names]

            wait_for(lambda: sum(counts(storm)) == storm.safepoints() - before, "the sum to match")
            wait_for(lambda: counts(calm)[0] >= 20, "the calm JVM's pauses")
            assert counts(storm)[1] > 0 and counts(calm)[1] == 0


def test_a_full_thread_map_loses_threads_but_no_pause(tmp_path):
    """Stopping a process wakes every thread, so all of them join the pause."""
    with scenarios.stopped(tmp_path, hold=1) as scene:
        scene.jvm.do(*scenarios.crowd("idle:8500"))
        before = scene.jvm.safepoints()
        with Tracer("-p", scene.jvm.pid) as tracer:
            wait_for(lambda: scene.provoke() or of_type(tracer.read(), "lost"), "a crowded pause")
            scene.jvm.do("empty:1")
            records = tracer.finish()
        assert len(of_type(records, "pause")) == scene.jvm.safepoints() - before
    crowded = max(of_type(records, "pause"), key=lambda pause: len(pause["threads"]))
    check_pause(crowded)
    assert len(crowded["threads"]) + records[-1]["lost_threads"] >= 8500
