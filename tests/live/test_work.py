"""Work by activity and the profile, against the JVM's own phase times and known workloads."""

import re
from collections import Counter
from pathlib import Path

import pytest

from common import MS, QUIET, check_pause, check_schema, need, one_line
from tools.rig import faults, jdks, phases, scenarios
from tools.rig.processes import WORKLOADS, Jvm, Tracer, gcbpf, of_type, wait_for
from tools.rig.servers import Server

FAVOURED = ["nice", "-n", "-15"]


def shares(pauses):
    work = sum((Counter(pause["work"] or {}) for pause in pauses), Counter())
    return Counter({activity: ns / work.total() for activity, ns in work.items()})


def until_sampled(jvm, tracer, samples, *commands):
    for _ in range(300):
        jvm.do(*commands)
        if sum(pause["samples"] for pause in of_type(tracer.read(), "pause")) >= samples:
            break
    return tracer.pauses()


@pytest.mark.parametrize("stress", phases.STRESSES)
@pytest.mark.parametrize("collector", ["G1", pytest.param("Parallel", marks=pytest.mark.slow)])
@pytest.mark.parametrize(
    "name",
    [
        *(pytest.param(name, marks=pytest.mark.slow) for name in ["conda-17", *jdks.FROM_SID]),
        "conda-25",
    ],
)
def test_shares_equal_the_jvms_own_phase_times(name, collector, stress, tmp_path):
    compared = phases.compare(need(name), collector, stress, tmp_path / "log")
    assert compared.largest_error() <= 10, (compared.shares, compared.logged)
    assert compared.shares[phases.STRESSES[stress].activity] > 10, compared.shares
    check_schema(compared.pauses[:3])
    for pause in compared.pauses:
        check_pause(pause)
    if (collector, stress) == ("G1", "chain"):
        assert {pause["verdict"]["cause"] for pause in compared.pauses} == {"gc_work"}
        assert 35 < compared.shares["idle"] < 60


PAIRS = [(jdk, collector) for jdk in jdks.everything() for collector in jdk.collectors]


@pytest.mark.parametrize(
    "jdk, collector",
    [pytest.param(j, c, id=f"{j.name}-{c}") for j, c in PAIRS if not phases.pauses_briefly(c)],
)
def test_little_is_other(jdk, collector):
    work = phases.sampled_work(jdk, collector, seconds=30)[0]
    assert work["other"] < work.total() / 10, work


@pytest.mark.slow
def test_little_is_other_in_the_concurrent_collectors():
    """Together, since few ticks fall in their pauses. `make accuracy` has the time for each."""
    runs = [phases.sampled_work(j, c, seconds=1) for j, c in PAIRS if phases.pauses_briefly(c)]
    others = sum(samples * work["other"] / work.total() for work, samples in runs if samples)
    assert others < sum(samples for _, samples in runs) / 10, runs


@pytest.mark.parametrize(
    "activity, name, flags, first, command",
    [
        (
            "string_table",
            "conda-8",
            ["-XX:+UseConcMarkSweepGC", "-XX:StringTableSize=1000003"],
            ["stress:strings:1000000", "gc:1"],
            "strain:garbage:200",
        ),
        (
            "string_table",
            "conda-11",
            ["-XX:+UseG1GC", "-Xmn48m", "-XX:MaxTenuringThreshold=0"],
            ["stress:strings:1000000", "gc:1"],
            "strain:garbage:200",
        ),
        ("thread_stacks", "conda-21", [], ["stress:stacks:300"], "dump:1"),
        (
            "heap_walk",
            "conda-17",
            ["-XX:+UseSerialGC"],
            ["live:1000"],
            "jcmd:gcClassHistogram:-all",
        ),
        (
            "evacuation_failure",
            "conda-11",
            ["-XX:+UseG1GC", "-Xmn150m"],
            ["hoard:90"],
            "strain:burst:60",
        ),
    ],
)
def test_a_known_workload_shows_as_its_activity(activity, name, flags, first, command):
    with Jvm(*QUIET, *flags, jdk=need(name), first=first) as jvm, Tracer("-p", jvm.pid) as tracer:
        found = shares(until_sampled(jvm, tracer, 60, command))
    assert found[activity] > (0.1 if activity == "evacuation_failure" else 0.6), found


def test_clean_up_is_not_the_requesters_fault():
    flags = [*scenarios.WARM, "-XX:-UseBiasedLocking", "-Xmn200m"]
    with Jvm(*flags, jdk=need("conda-8"), prefix=FAVOURED) as jvm, Tracer("-p", jvm.pid) as tracer:
        jvm.do(*["stress:monitors:1500000", "empty:1"] * 3)
        *records, summary = tracer.finish()
    pauses = [p for p in of_type(records, "pause") if p["operation"] == "FindDeadlocks"]
    assert len(pauses) == 3 and shares(pauses)["cleanup"] > 0.8
    for verdict in (pause["verdict"] for pause in pauses):
        assert (verdict["cause"], verdict["culprit"]["thread"]) == ("vm_work", None)
        assert [note["code"] for note in verdict["notes"]] == ["slow_cleanup"]
    assert not any("main" in advice["text"] for advice in summary["advice"])


def test_workers_on_a_cpu_each_do_not_share_one():
    with Jvm(*scenarios.WARM, first=scenarios.LIVE) as jvm, Tracer("-p", jvm.pid) as tracer:
        scenarios.spread_workers(jvm)
        jvm.do("gc:3")
        notes = [note for pause in tracer.pauses() for note in pause["verdict"]["notes"]]
    assert "workers_exceed_cpus" not in [note["code"] for note in notes]


@pytest.fixture(scope="module")
def profiled(tmp_path_factory):
    recording = tmp_path_factory.mktemp("profiled") / "r.jsonl"
    with Jvm(*scenarios.WARM, first=["stress:stacks:3000"], prefix=FAVOURED) as jvm:
        with Tracer("-p", jvm.pid, "--profile", "-o", recording) as tracer:
            jvm.do("strain:garbage:400", "gc:2")
            return recording, tracer.finish()


def folded(*arguments):
    lines = gcbpf("report", *arguments, "--format", "folded", check=True).stdout.splitlines()
    return Counter({line.rsplit(" ", 1)[0]: int(line.rsplit(" ", 1)[1]) for line in lines})


def counted(pauses):
    return sum(stack["count"] for pause in pauses for stack in pause["profile"] or [])


def test_the_line_the_details_and_the_summary_name_the_activity(profiled):
    recording, records = profiled
    check_schema(records)
    text = gcbpf("report", recording, "--threads").stdout
    assert (
        re.search(r"/256M .*thread stacks \d+%", text) and max(map(len, text.splitlines())) <= 100
    )
    assert "work, by " in text and text.split("By activity")[1].split("\n")[1].startswith(
        "  thread stacks"
    )
    work = sum((Counter(pause["work"] or {}) for pause in of_type(records, "pause")), Counter())
    assert {name: total["total_ns"] for name, total in records[-1]["by_work"].items()} == work


def test_folded_stacks_hold_the_profile_and_obey_the_filters(profiled):
    recording, records = profiled
    pauses, stacks = of_type(records, "pause"), folded(recording)
    assert stacks.total() == counted(pauses) >= sum(pause["samples"] for pause in pauses) > 50
    assert {stack.split(";")[0] for stack in stacks} == {
        p["operation"] for p in pauses if p["profile"]
    }
    rooted = sum(count for stack, count in stacks.items() if ";Thread::call_run;" in stack)
    assert rooted > 0.8 * stacks.total()
    longest = max(pauses, key=lambda pause: pause["duration_ns"] + pause["release_ns"])
    least_ns = longest["duration_ns"] + longest["release_ns"]
    assert folded(recording, "--min", f"{least_ns}ns").total() == counted([longest])
    assert folded(recording, "--since", pauses[-2]["time"]).total() == counted(pauses[-2:])
    one_line(gcbpf("report", recording, "--format", "folded", "--min", "1h"), 1, "filters")


def test_kernel_frames_come_without_the_timers_own(tmp_path):
    with scenarios.first_touch(tmp_path) as scene:
        with Tracer("-p", scene.jvm.pid, "--profile") as tracer:
            pauses = until_sampled(scene.jvm, tracer, 20, "hoard:32")
    stacks = [" ".join(stack["stack"]) for pause in pauses for stack in pause["profile"] or []]
    faulting = [stack for stack in stacks if "page_fault_[k]" in stack or "_abort_[k]" in stack]
    assert faulting and all("DefNewGeneration" in stack for stack in faulting)
    assert not any("on_timer" in stack for stack in stacks)


def test_a_long_pause_is_sampled_less_often_and_counts_stay_true(tmp_path):
    """While the log blocks, a thread in native code uses up the samples of the full rate.
    It then takes turns with the one worker, tick by tick."""
    flags = ["-XX:ParallelGCThreads=1", "-Xmx400m"]
    with scenarios.piped_jvm(tmp_path, "gc,gc+start", *flags) as (jvm, pipe):
        with faults.in_background(pipe.drain):
            jvm.do("live:1500", "gc:1", f"native:spinner:{WORKLOADS}/spin.so:60000", "sleep:100")
        (spinner,) = jvm.threads("spinner")
        faults.pin(jvm.pid, faults.last_cpu())
        with Tracer("-p", jvm.pid, "--profile") as tracer:
            pipe.clog()
            jvm.send("gc:1")
            scenarios.await_blocked_vm_thread(jvm)
            until_ns = jvm.kernel_times([spinner]).on_cpu_ns + 320 * phases.TICK_NS
            wait_for(lambda: jvm.kernel_times([spinner]).on_cpu_ns > until_ns, "the spinner")
            with faults.in_background(pipe.drain):
                jvm.wait()
            records = tracer.finish()
    (pause,) = of_type(records, "pause")
    ticks = pause["cpu"]["on_cpu_ns"] / phases.TICK_NS
    assert counted([pause]) == pytest.approx(ticks, rel=0.3, abs=8)
    assert 0 < pause["samples"] <= counted([pause]) / 2 + 1 and not of_type(records, "lost")


def test_without_symbols_or_sampling_work_is_null(tmp_path):
    jdk = jdks.stripped_jdk(jdks.default(), tmp_path)
    with Jvm(*scenarios.WARM, jdk=jdk, first=scenarios.LIVE) as jvm:
        with Tracer("-p", jvm.pid, "--debug-dir", tmp_path, "--profile") as tracer:
            with Tracer("-p", jvm.pid, "--no-sampling") as unsampled:
                jvm.do("gc:5")
                pauses, others = tracer.pauses(), unsampled.pauses()
        assert (
            "missing   activities" in gcbpf("doctor", "-p", jvm.pid, "--debug-dir", tmp_path).stdout
        )
    assert {(pause["work"], pause["samples"]) for pause in pauses} == {(None, 0)}
    assert "[libjvm.so]" in pauses[0]["profile"][0]["stack"]
    assert {(p["work"], p["samples"], p["profile"]) for p in others} == {(None, None, None)}


def test_sampling_takes_no_descriptor_for_a_worker():
    flags = ["-XX:+UseParallelGC", "-XX:ParallelGCThreads=64", "-XX:-UseDynamicNumberOfGCThreads"]
    with Jvm(*flags, first=scenarios.LIVE) as jvm, Tracer("-p", jvm.pid) as tracer:
        jvm.do("gc:3")
        assert any(pause["work"] for pause in tracer.await_records("pause", 3))
        assert len(list(Path(f"/proc/{tracer.pid}/fd").iterdir())) < 64


def test_metrics_give_work_by_activity():
    with Jvm(*scenarios.WARM, first=scenarios.LIVE) as jvm, Server() as server:
        server.await_records("jvm", pid=jvm.pid)
        assert f'gcbpf_pause_work_seconds_total{{pid="{jvm.pid}"' not in server.scrape()
        jvm.do("gc:5")
        pauses = server.await_records("pause", 5, jvm.pid)
        page = server.scrape().splitlines()
    ours = [
        line for line in page if line.startswith(f'gcbpf_pause_work_seconds_total{{pid="{jvm.pid}"')
    ]
    served = {
        line.split('activity="')[1].split('"')[0]: float(line.split()[-1]) * 1e9 for line in ours
    }
    work = sum((Counter(pause["work"] or {}) for pause in pauses), Counter())
    assert served == pytest.approx(dict(work), abs=1) and work.total() > 10 * MS
