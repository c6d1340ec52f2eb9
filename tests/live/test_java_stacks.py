"""Java stacks, against what a Throwable recorded at the same place."""

import subprocess

import pytest

from common import QUIET, check_schema, each_jdk
from tools.rig import faults, jdks, scenarios
from tools.rig.processes import Jvm, Tracer, gcbpf, of_type

pytestmark = pytest.mark.beside_guest

EAGER = ["-Xbatch", "-XX:CompileCommand=quiet"]
MODES = {
    "interpreted": ["-Xint"],
    "c1": [*EAGER, "-XX:TieredStopAtLevel=1"],
    "c2": [*EAGER, "-XX:-TieredCompilation"],
}
SYSTEM_GC = ["java.lang.Runtime.gc", "java.lang.System.gc"]
fetched = each_jdk(lambda jdk: jdk.name.startswith(("conda", "sid")))


def called(jvm, tracer, command, operation):
    """The pause that the command causes, and the stack that the program saw from `act` down."""
    before = len(of_type(tracer.read(), "pause"))
    trace = jvm.do(command).split()
    while True:
        before += 1
        pause = tracer.await_records("pause", before)[before - 1]
        if operation(pause):
            return pause, trace


def is_explicit(pause):
    return any(gc["cause"] == "System.gc()" for gc in pause["gc"])


def check_stack(stack, innermost, trace):
    assert trace[0] == "Callers.act"
    assert stack == [*innermost, "Callers.perform", *trace][:64]


@fetched
@pytest.mark.parametrize("mode", MODES)
def test_a_requesters_stack_equals_its_own_account(jdk, mode):
    with Jvm(*QUIET, *MODES[mode], jdk=jdk, first=["stress:stacks:20"]) as jvm:
        with Tracer("-p", jvm.pid) as tracer:
            for command in ("call:gc:direct:3", "call:gc:reflection:2", "call:gc:direct:100"):
                pause, trace = called(jvm, tracer, command, is_explicit)
                check_stack(pause["requester"]["java_stack"], SYSTEM_GC, trace)
                assert pause["requester"]["thread_kind"] == "platform"
            dump, trace = called(
                jvm, tracer, "call:dump:direct:1", lambda p: p["operation"] == "ThreadDump"
            )
            check_schema(tracer.finish())
    stack = dump["requester"]["java_stack"]
    tool = stack[: stack.index("Callers.perform")]
    assert "dumpThreads0" in tool[0] and all("management" in frame for frame in tool)
    check_stack(stack, tool, trace)


@fetched
@pytest.mark.parametrize("inlined", [False, True])
def test_a_late_threads_stack_equals_its_own_account(jdk, inlined):
    flags = scenarios.without_polls("none")
    flags += [] if inlined else ["-XX:CompileCommand=dontinline,Callers::spin"]
    with Jvm(*flags, jdk=jdk, prefix=["nice", "-n", "-15"]) as jvm, Tracer("-p", jvm.pid) as tracer:
        faults.pin(jvm.pid, faults.last_cpu())
        trace = jvm.do("again:asker:empty:1:30", "call:spin:direct:2", "stop").split()
        jvm.do("empty:1")  # main runs again before the VM thread has ended the pause
        pause = max(tracer.pauses(), key=lambda pause: pause["breakdown"]["straggler_ns"])
    culprit = pause["verdict"]["culprit"]
    assert culprit["thread"] == "main", pause
    if inlined:  # it stops at the first poll after the loop, in whichever frame that lies
        stack = culprit["java_stack"]
        assert stack == ["Callers.spin", "Callers.perform", *trace][-len(stack) :]
        assert culprit["method"] in stack and len(stack) >= trace.index("Callers.call")
    else:
        check_stack(culprit["java_stack"], ["Callers.spin"], trace)


def test_a_renamed_requester_goes_by_its_new_name():
    with Jvm(*QUIET) as jvm, Tracer("-p", jvm.pid) as tracer:
        for name in ("request-1", "request-2"):
            jvm.do(f"rename:{name}")
            pause, _ = called(jvm, tracer, "call:gc:direct:1", is_explicit)
            assert pause["requester"]["thread"] == name


@each_jdk(lambda jdk: jdk.name.startswith(("conda", "sid")) and jdk.feature >= 21)
def test_a_carrier_is_said_to_be_one(jdk, tmp_path):
    with Jvm(*MODES["c2"], jdk=jdk) as jvm, Tracer("-p", jvm.pid, "-o", tmp_path / "r") as tracer:
        pause, trace = called(jvm, tracer, "call:gc:virtual:2", is_explicit)
        tracer.finish()
    check_stack(pause["requester"]["java_stack"], SYSTEM_GC, trace)
    assert pause["requester"]["thread_kind"] == "carrier"
    text = " ".join(gcbpf("report", tmp_path / "r", "-t").stdout.split())
    assert 'a virtual thread on carrier "ForkJoinPool-1-worker-1" called System.gc()' in text
    assert "from Callers.perform" in text and "at Callers.descend at Callers.descend" in text


@pytest.mark.parametrize("collector", ["ZGC", "Shenandoah", "stripped"])
def test_the_caller_is_named_where_the_operation_does_not_lead_to_it(collector, tmp_path):
    jdk = jdks.stripped_jdk(jdks.default(), tmp_path) if collector == "stripped" else None
    with Jvm(*jdks.COLLECTOR_FLAGS.get(collector, []), jdk=jdk) as jvm:
        with Tracer("-p", jvm.pid, "--debug-dir", tmp_path) as tracer:
            trace = jvm.do("call:gc:direct:2").split()
            jvm.do("once:janitor:gc:1", "join", "sleep:300")
            requesters = [pause["requester"] for pause in tracer.pauses() if is_explicit(pause)]
    names = [requester["thread"] for requester in requesters]
    assert names == sorted(names, reverse=True) and set(names) == {"main", "janitor"}
    for requester in requesters[: names.count("main")]:
        check_stack(requester["java_stack"], SYSTEM_GC, trace)


def test_only_what_will_be_shown_is_copied():
    with Jvm(*QUIET, "-XX:+UseSerialGC") as jvm, Tracer("-p", jvm.pid) as tracer:
        jvm.do("churn:300", "gc:200")
        pauses = tracer.pauses()
    assert not any(pause["requester"]["java_stack"] for pause in pauses if not is_explicit(pause))
    brief = [p for p in pauses if is_explicit(p) and p["duration_ns"] < 20_000_000]
    seconds = (brief[-1]["start_ns"] - brief[0]["start_ns"]) / 1e9
    copied = sum(bool(pause["requester"]["java_stack"]) for pause in brief)
    assert 16 <= copied <= 18 + 4 * seconds


@fetched
def test_the_tool_is_named_and_its_pause_is_not_the_collectors(jdk, tmp_path):
    commands = {
        "ThreadDump|PrintThreads": ["jstack", "{}"],
        "GC_HeapInspection": ["jcmd", "{}", "GC.class_histogram"],
        "HeapDumper": ["jmap", f"-dump:live,file={tmp_path}/dump", "{}"],
    }
    with Jvm(*scenarios.WARM, jdk=jdk, first=["live:100"]) as jvm:
        with Tracer("-p", jvm.pid, "-o", tmp_path / "r") as tracer:
            clients = {}
            for operation, (tool, *words) in commands.items():
                command = [jdk.home / "bin" / tool, *(word.format(jvm.pid) for word in words)]
                with subprocess.Popen(command, stdout=subprocess.DEVNULL) as client:
                    clients[operation] = {"pid": client.pid, "comm": tool}
            jvm.do("dump:1")
            *pauses, own = (p for p in tracer.pauses() if "Bias" not in p["operation"])
    assert own["requester"]["client"] is None
    for operation, client in clients.items():
        (pause,) = (pause for pause in pauses if pause["operation"] in operation.split("|"))
        assert pause["requester"]["client"] == client
        assert pause["verdict"]["cause"] not in ("gc_work", "kernel_work")
        if pause["verdict"]["cause"] == "vm_work":
            assert pause["verdict"]["culprit"]["comm"] == client["comm"]
    assert pause["gc"] and pause["work"]["heap_walk"] > 0
    assert f"asked for by jmap (PID {client['pid']})" in gcbpf("report", tmp_path / "r").stdout


@pytest.mark.parametrize("collector", ["ZGC", "Shenandoah", "stripped"])
def test_the_tool_is_named_where_the_operation_does_not_lead_to_it(collector, tmp_path):
    jdk = jdks.stripped_jdk(jdks.default(), tmp_path) if collector == "stripped" else None
    with Jvm(*jdks.COLLECTOR_FLAGS.get(collector, []), jdk=jdk) as jvm:
        with Tracer("-p", jvm.pid, "--debug-dir", tmp_path) as tracer:
            command = [jdks.default().home / "bin/jcmd", str(jvm.pid), "GC.run"]
            with subprocess.Popen(command, stdout=subprocess.DEVNULL) as client:
                pass
            pauses = [pause for pause in tracer.pauses() if pause["gc"]]
    assert pauses and all(
        p["requester"]["client"] == {"pid": client.pid, "comm": "jcmd"} for p in pauses
    )
