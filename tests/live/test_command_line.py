"""The text view, the ways that a trace ends, and bad input."""

import os
import pty
import re
import signal
import subprocess

import pytest

from common import QUIET, one_line
from tools.rig import jdks, scenarios
from tools.rig.processes import GCBPF, Jvm, Owned, Tracer, gcbpf, of_type

pytestmark = pytest.mark.beside_guest

NOBODY = {"user": 65534, "group": 65534, "extra_groups": []}


@pytest.fixture(scope="module")
def busy():
    with Jvm(
        "-XX:+UseG1GC", first=["live:50", "again:allocator:churn:50", "again:dumper:dump:1:50"]
    ) as jvm:
        yield jvm


def test_table_and_summary(busy):
    result = gcbpf("-p", busy.pid, "-d", "1s", "--threads")
    assert (result.returncode, result.stderr) == (0, "")
    assert result.stdout.startswith(
        f"Tracing PID {busy.pid} (Workload): Java {jdks.default().version}, G1"
    )
    rows = re.findall(r"^\d\d:\d\d:\d\d\.\d{3} (\w+) +[\d.]+[mu]?s ", result.stdout, re.M)
    assert {"G1CollectForAllocation", "ThreadDump"} <= set(rows)
    assert f": {len(rows)} pauses in " in result.stdout
    assert result.stdout.count("VM Thread") > len(rows)
    assert re.search(r"By requester.*\n(.+\n)*  dumper +\d+ ", result.stdout)
    assert max(map(len, result.stdout.splitlines())) <= 100 and "\x1b" not in result.stdout


@pytest.mark.parametrize("environment, coloured", [({}, True), ({"NO_COLOR": "1"}, False)])
def test_colour_on_a_terminal(busy, environment, coloured):
    terminal, device = pty.openpty()
    subprocess.run(
        [GCBPF, "-p", str(busy.pid), "-d", "50ms", "-m", "1h"],
        stdout=device,
        env=environment,
        check=True,
    )
    assert (b"\x1b[" in os.read(terminal, 1000)) == coloured


def test_min_hides_pauses_but_counts_them():
    with Jvm(*QUIET, first=scenarios.LIVE) as jvm:
        with Tracer("-p", jvm.pid, "--min", "5ms") as some, Tracer("-p", jvm.pid) as every:
            jvm.do("empty:20", "gc:2")
            shown, everything = some.finish(), every.finish()
    assert all(p["duration_ns"] + p["release_ns"] >= 5e6 for p in of_type(shown, "pause"))
    assert [p["seq"] for p in of_type(shown, "pause") if p["gc"]] == [21, 22]
    assert of_type(shown, "summary")[0]["pauses"] == 22 > len(of_type(shown, "pause"))
    (summary,) = of_type(everything, "summary")
    durations = sorted(pause["duration_ns"] for pause in of_type(everything, "pause"))
    assert (summary["total_ns"], summary["p50_ns"], summary["max_ns"]) == (
        sum(durations),
        durations[10],
        durations[-1],
    )
    assert sum(bucket["count"] for bucket in summary["histogram"]) == 22
    assert summary["by_operation"]["FindDeadlocks"]["pauses"] == 20
    assert sum(cause["total_ns"] for cause in summary["by_cause"].values()) == sum(durations)
    assert of_type(shown, "jvm")[0]["jvm_id"] == summary["jvm_id"]


@pytest.mark.parametrize("number", [signal.SIGINT, signal.SIGTERM, signal.SIGHUP])
def test_a_signal_ends_with_the_summary(busy, number):
    with Tracer("-p", busy.pid) as tracer:
        tracer.process.send_signal(number)
        assert tracer.finish(interrupt=False)[-1]["type"] == "summary"


def test_a_jvm_killed_in_mid_pause(tmp_path):
    with scenarios.piped_jvm(tmp_path, "gc,gc+start") as (jvm, pipe), Tracer(
        "-p", jvm.pid
    ) as tracer:
        jvm.do("empty:3")
        pipe.clog()
        jvm.send("gc:1")
        scenarios.await_blocked_vm_thread(jvm)
        jvm.process.kill()
        summary = tracer.finish(interrupt=False)[-1]
    assert summary["pauses"] == 3 and summary["unfinished_pause_ns"] > 0


def test_a_closed_pipe_ends_it_quietly_even_with_nothing_to_say():
    with Jvm(*QUIET) as jvm:
        with Owned(
            [GCBPF, "-p", jvm.pid], stdout=subprocess.PIPE, stderr=subprocess.PIPE
        ) as tracer:
            assert tracer.process.stdout.readline().startswith(b"Tracing")
            tracer.process.stdout.close()
            assert (tracer.process.wait(30), tracer.process.stderr.read()) == (0, b"")


def test_a_starting_jvm_is_waited_for():
    with Jvm(wait=False, prefix=["sh", "-c", 'sleep 0.3; exec "$@"', "sh"]) as jvm:
        with Tracer("-p", jvm.pid) as tracer:
            jvm.wait()
            jvm.do("gc:1")
            assert [gc["cause"] for pause in tracer.pauses() for gc in pause["gc"]] == [
                "System.gc()"
            ]


def test_a_thread_id_stands_for_its_process(busy):
    with Tracer("-p", f"{busy.threads('VM Thread')[0]},{busy.pid}") as tracer:
        assert [jvm["pid"] for jvm in of_type(tracer.finish(), "jvm")] == [busy.pid]


@pytest.mark.parametrize(
    "arguments, word",
    [
        ("-p abc", "'abc'"),
        ("-p 12x", "'12x'"),
        ("-p 0", "'0'"),
        ("-p 1,", "'1,'"),
        ("-p -3", "'-3'"),
        ("-p 99999999999", "99999999999"),
        ("-p", "needs a value"),
        ("--json=yes", "--json takes no value"),
        ("--hist 1h", "is the start of several"),
        ("-p 1 -d 5", "30s"),
        ("-p 1 -d 0s", "more than zero"),
        ("-p 1 --min 3parsecs", "3parsecs"),
        ("--hooks x", "usdt"),
        ("--bogus", "--bogus"),
        ("-vx", "-x"),
        ("4242", "-p"),
        ("--", "needs a command"),
        ("-p 1 -- java", "--pid"),
        ("list --listen :1", "--listen"),
        ("serve -- java", "does not go with serve"),
        ("--profile", "-o FILE"),
        ("-j --profile --no-sampling", "choose one"),
        ("report", "recording"),
    ],
)
def test_wrong_usage(arguments, word):
    one_line(gcbpf(*arguments.split()), 2, word)


def test_help_and_version():
    assert "sudo gcbpf -p 4242" in gcbpf("--help").stdout
    assert re.fullmatch(r"gcbpf \d+\.\d+\.\d+\n", gcbpf("--version").stdout)


def test_no_such_process_and_not_a_jvm():
    one_line(gcbpf("-p", 2**22 + 1), 1, "no process", str(2**22 + 1))
    one_line(gcbpf("-p", os.getpid()), 1, "not a JVM", str(os.getpid()))


@pytest.mark.parametrize("kind", ["OpenJ9", "native image"])
def test_other_java_runtimes_are_named(tmp_path, kind):
    """These are stand-ins, with the library or the section by which the real ones are known."""
    source = """#include <unistd.h>
        __attribute__((section("%s"))) int heap = 1;
        int main() { write(1, "", 1); pause(); }"""
    library = tmp_path / "libj9vm29.so"
    subprocess.run(["cc", "-shared", "-xc", "/dev/null", "-o", library], check=True)
    subprocess.run(
        ["cc", "-xc", "-", "-o", tmp_path / "app"],
        check=True,
        text=True,
        input=source % (".data" if kind == "OpenJ9" else ".svm_heap"),
    )
    with Owned(
        [tmp_path / "app"],
        stdout=subprocess.PIPE,
        env={"LD_PRELOAD": str(library)} if kind == "OpenJ9" else {},
    ) as app:
        app.process.stdout.read(1)
        one_line(gcbpf("-p", app.pid), 1, kind, "only HotSpot")


def test_no_privilege(busy):
    with open(GCBPF) as binary:
        result = subprocess.run(
            [f"/proc/self/fd/{binary.fileno()}", "-p", str(busy.pid)],
            text=True,
            capture_output=True,
            pass_fds=[binary.fileno()],
            **NOBODY,
        )
    one_line(result, 1, "sudo")
    one_line(
        gcbpf("-p", busy.pid, prefix=["setpriv", "--bounding-set=-bpf,-sys_admin"]), 1, "CAP_BPF"
    )


def test_no_btf(busy):
    hide = ["unshare", "-m", "sh", "-c", 'mount -t tmpfs none /sys/kernel/btf && exec "$@"', "sh"]
    one_line(gcbpf("-p", busy.pid, prefix=hide), 1, "BTF", "CONFIG_DEBUG_INFO_BTF")


def test_a_memlock_limit_that_cannot_be_raised_is_no_error(busy):
    result = gcbpf(
        "-p",
        busy.pid,
        "-d",
        "100ms",
        prefix=["prlimit", "--memlock=8388608", "setpriv", "--bounding-set=-sys_resource"],
    )
    assert (result.returncode, result.stderr) == (0, "")
