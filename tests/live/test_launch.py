"""gcbpf -- COMMAND: no pause is missed, and the command runs as it would without gcbpf."""

import json
import os
import select
import shlex
import signal
import subprocess
import time
from pathlib import Path

import pytest

from common import each_jdk
from tools.rig import jdks
from tools.rig.logs import Log
from tools.rig.processes import GCBPF, Jvm, Owned, gcbpf, java_command, of_type, wait_for

# A safepoint as early as the JVM can have one.
EAGER = [
    "-XX:+UseSerialGC",
    "-Xmn2m",
    "-Xshare:off",
    "-XX:+UnlockDiagnosticVMOptions",
    "-XX:GuaranteedSafepointInterval=1",
]


def launch(directory, *command, **options):
    result = gcbpf("-o", directory / "out", "--", *command, stdin=subprocess.DEVNULL, **options)
    return result, [json.loads(line) for line in (directory / "out").read_text().splitlines()]


def state(pid):
    return Path(f"/proc/{pid}/stat").read_text().rsplit(")")[-1].split()[0]


@each_jdk()
def test_no_safepoint_is_missed(jdk, tmp_path):
    log = Log(jdk, tmp_path / "log")
    flags = [*EAGER, *log.flags(gc=False)]
    result, records = launch(tmp_path, *java_command(jdk, flags, ["gc:1", "churn:20"]))
    assert (result.returncode, result.stdout) == (0, "done\n") and "pauses in" in result.stderr
    assert len(of_type(records, "pause")) == len(log.safepoints()) > 5
    assert [p["requester"]["thread"] for p in of_type(records, "pause") if p["gc"]][-1] == "main"
    assert min(gc["id"] for pause in of_type(records, "pause") for gc in pause["gc"]) == 0


def test_several_jvms_behind_a_script_and_no_stranger(tmp_path):
    logs = [Log(jdks.default(), tmp_path / name) for name in "abc"]
    a, b, c = (
        shlex.join(java_command(jdks.default(), log.flags(gc=False), [f"gc:{index + 1}"]))
        for index, log in enumerate(logs)
    )
    script = (
        f"({a} >{tmp_path}/orphan &); {b} & {c}; wait; until [ -s {tmp_path}/orphan ]; "
        "do sleep 0.1; done; exit 7"
    )
    with Jvm(first=["again:dumper:dump:1:10"]):
        result, records = launch(tmp_path, "sh", "-c", script)
    assert result.returncode == 7
    assert sorted(summary["pauses"] for summary in of_type(records, "summary")) == sorted(
        len(log.safepoints()) for log in logs
    )


def test_under_sudo_the_command_and_the_file_are_the_callers(tmp_path):
    result, _ = launch(
        tmp_path,
        "sh",
        "-c",
        "id -u; id -G; echo $USER; grep CapEff /proc/$$/status",
        env={"PATH": "/usr/bin:/bin", "SUDO_UID": "65534", "SUDO_GID": "65534"},
    )
    assert result.stdout.split() == ["65534", "65534", "nobody", "CapEff:", "0" * 16]
    assert (tmp_path / "out").stat().st_uid == 65534


def test_the_command_inherits_nothing_of_gcbpfs(tmp_path):
    command = ["sh", "-c", "grep -E 'Sig(Blk|Ign)' /proc/self/status; ulimit -n; ls /proc/self/fd"]
    assert (
        launch(tmp_path, *command)[0].stdout
        == subprocess.run(command, capture_output=True, text=True, stdin=subprocess.DEVNULL).stdout
    )


@pytest.mark.parametrize(
    "command, status",
    [(["sh", "-c", "kill -9 $$"], 137), (["no-such-command"], 127), (["/etc/passwd"], 126)],
)
def test_statuses_are_a_shells(command, status):
    assert gcbpf("--", *command).returncode == status


def test_it_does_not_run_if_tracing_cannot(tmp_path):
    assert gcbpf("-o", tmp_path, "--", "touch", tmp_path / "ran").returncode == 1
    time.sleep(0.1)
    assert not (tmp_path / "ran").exists()


@pytest.mark.parametrize("options", [[], ["-d", "1ms"]], ids=["tracing", "after the trace"])
@pytest.mark.parametrize("number", [signal.SIGTERM, signal.SIGUSR1])
def test_signals_pass_through(number, options):
    script = "trap 'exit 42' TERM USR1; sleep 0.3; echo; while :; do sleep 0.05; done"
    with Owned([GCBPF, *options, "--", "sh", "-c", script], stdout=subprocess.PIPE) as tracer:
        tracer.process.stdout.readline()
        tracer.process.send_signal(number)
        assert tracer.process.wait(60) == 42


def test_killing_gcbpf_leaves_nothing_held():
    script = f"echo $$; read go; exec {shlex.join(java_command(jdks.default(), []))}"
    with Owned(
        [GCBPF, "--", "sh", "-c", script], stdin=subprocess.PIPE, stdout=subprocess.PIPE, bufsize=0
    ) as tracer:
        pid = int(tracer.process.stdout.readline())
        os.kill(tracer.pid, signal.SIGSTOP)
        tracer.process.stdin.write(b"\n")
        wait_for(lambda: state(pid) == "T", "the JVM to be held")
        tracer.process.kill()
        wait_for(lambda: state(pid) != "T", "the JVM to be resumed")
        assert tracer.process.stdout.readline() == b"done\n"


@pytest.mark.parametrize("trouble", ["is stopped", "cannot write", "has lost its guard"])
def test_a_hold_ends_within_two_seconds_though_gcbpf(trouble, tmp_path):
    noisy = shlex.join(java_command(jdks.default(), [], ["empty:3000", "exit"]))
    script = f"{noisy}; echo $$; read go; exec {shlex.join(java_command(jdks.default(), []))}"
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "stderr": subprocess.PIPE}
    if trouble != "cannot write":
        script = script.split("; ", 1)[1]
    with Owned([GCBPF, "--", "sh", "-c", script], **pipes, bufsize=0) as tracer:
        pid = int(tracer.process.stdout.readline())
        if trouble == "has lost its guard":
            children = Path(f"/proc/{tracer.pid}/task/{tracer.pid}/children").read_text().split()
            (guard,) = {int(child) for child in children} - {pid}
            os.kill(guard, signal.SIGKILL)
            assert b"none is held" in tracer.process.stderr.readline()
        if trouble != "cannot write":
            os.kill(tracer.pid, signal.SIGSTOP)
        tracer.process.stdin.write(b"\n")
        stopped, deadline = [0.0], time.monotonic() + 30
        while not select.select([tracer.process.stdout], [], [], 0.01)[0]:
            assert time.monotonic() < deadline
            now = time.monotonic()
            stopped += [now] if state(pid) == "T" else []
        assert tracer.process.stdout.readline() == b"done\n"
        assert len(stopped) == 1 or stopped[-1] - stopped[1] < 2
        if trouble == "is stopped":
            os.kill(tracer.pid, signal.SIGCONT)
            assert any(b"first pauses may be missed" in line for line in tracer.process.stderr)
