"""Each fault is injected into a real JVM, and must be named."""

import pytest

from common import MS, check_pause, check_schema, each_jdk
from tools.rig import faults, health, scenarios
from tools.rig.processes import PROC_TICK_NS, Jvm, Tracer

ADVICE = {
    "quota": "from 0.1 to ",
    "neighbour": "cruncher",
    "slow-pipe": "-Xlog:async",
    "rotated-log": "-Xlog:async",
    "frozen-hsperfdata": "-XX:+PerfDisableSharedMem",
    "counted-loop": "Stragglers.checksum",
    "first-touch": "-XX:+AlwaysPreTouch",
}
IN_STACK = {
    "slow-pipe": "pipe_write",
    "frozen-log": "percpu_rwsem_wait",
    "frozen-hsperfdata": "page_mkwrite",
    "first-touch": "fault",
}


def right_ones(scene, count=5):
    """All but one, since this machine may disturb a pause more than the fault does."""
    pauses = scene.play(count)
    check_schema(pauses)
    for pause in pauses:
        check_pause(pause)
    right = [pause for pause in pauses if scenarios.is_right(scene, pause)]
    assert len(right) >= count - 1, [(pause["verdict"], pause["breakdown"]) for pause in pauses]
    return right


@pytest.mark.parametrize("name", scenarios.ON_ANY_HOST)
def test_the_fault_is_named(name, tmp_path):
    with scenarios.ON_ANY_HOST[name](tmp_path) as scene:
        right = right_ones(scene)
    if name in IN_STACK:
        assert any(
            IN_STACK[name] in frame
            for pause in right
            for frame in pause["verdict"]["culprit"]["kernel_stack"]
        )
    (finding,) = (found for found in scene.summary["findings"] if found["code"] == scene.cause)
    if name in ADVICE:
        assert ADVICE[name] in finding["advice"]
        assert any(ADVICE[name] in advice["text"] for advice in scene.summary["advice"])
    if name == "two-faults":
        assert all(p["breakdown"]["cpu_wait_ns"] > p["breakdown"]["work_ns"] / 2 for p in right)
    if name == "frozen-hsperfdata":
        assert all(p["ttsp_ns"] > 100 * MS > p["breakdown"]["straggler_ns"] for p in right)


@each_jdk()
def test_the_straggler_and_its_method_on_every_jdk(jdk, tmp_path):
    with scenarios.straggler(tmp_path, jdk=jdk) as scene:
        right_ones(scene)


def test_a_healthy_jvm_raises_no_alarm():
    judged = health.judge("Parallel", 60)
    doubtful = [pause for pause, confirmed in judged if not confirmed]
    # The kernel counts steal in ticks, which are longer than a short pause.
    wrong = [p for p in doubtful if p["duration_ns"] >= PROC_TICK_NS or not p["cpu"]["steal_ns"]]
    assert len(judged) >= 50 and len(wrong) <= 1, [(p["verdict"], p["breakdown"]) for p in wrong]
    assert {p["verdict"]["cause"] for p in doubtful} <= {"cpu_steal", "unknown"}
    dump = [p["verdict"] for p, _ in judged if p["verdict"]["cause"] == "vm_work"][-1]
    assert dump["culprit"]["thread"] == "main"


def test_more_workers_than_cpus_is_work_with_a_note():
    with Jvm(
        *scenarios.WARM,
        "-XX:ParallelGCThreads=6",
        "-XX:-UseDynamicNumberOfGCThreads",
        first=scenarios.LIVE
    ) as jvm, Tracer("-p", jvm.pid) as tracer:
        faults.pin(jvm.pid, faults.last_cpu())
        jvm.do("gc:5")
        verdicts = [pause["verdict"] for pause in tracer.pauses()]
    first_notes = [v["notes"][0]["code"] for v in verdicts if v["cause"] == "gc_work"]
    assert first_notes.count("workers_exceed_cpus") >= 4


def test_a_slow_release_names_the_file_and_passes_min(tmp_path):
    with scenarios.slow_pipe(tmp_path, tags="safepoint") as scene:
        with Tracer("-p", scene.jvm.pid, "--min", "200ms") as tracer:
            scene.provoke()
            (pause,) = tracer.pauses()
    (note,) = (note for note in pause["verdict"]["notes"] if note["code"] == "slow_release")
    assert str(tmp_path / "gc.pipe") in note["text"]
    assert pause["release_ns"] > 10 * MS and pause["breakdown"]["blocked_ns"] < MS
