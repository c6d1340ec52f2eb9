"""An output that stalls, closes or is rotated costs that output's lines, and nothing else."""

import gzip
import os
import re
import shutil
import signal
import socket
import subprocess
import time

import pytest

from common import QUIET, check_schema, parse_lines
from tools.rig import faults
from tools.rig.processes import GCBPF, PATIENCE, Jvm, Owned, Tracer, gcbpf, of_type, wait_for
from tools.rig.servers import fetch

pytestmark = pytest.mark.beside_guest

PIPES = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE, "text": True}
# More than an output's queue holds, at a rate that the ring can take on a busy machine.
STORM = ["empty:1000", "sleep:30"] * 40


@pytest.fixture
def jvm():
    with Jvm(*QUIET, first=["empty:1"]) as jvm:
        yield jvm


def await_text(path, text):
    wait_for(lambda: path.exists() and text in path.read_text(), f"{text} in {path}")


def accounted_for(records):
    missed = sum(lost["pauses"] + lost["output_records"] for lost in of_type(records, "lost"))
    return len(of_type(records, "pause")) + missed


@pytest.mark.parametrize("ending", ["duration", "SIGTERM"])
def test_an_unread_screen_leaves_the_file_whole_and_is_told_what_it_missed(jvm, ending, tmp_path):
    file, limit = tmp_path / "r", ["-d", "4s"] if ending == "duration" else []
    with Owned([GCBPF, "-p", jvm.pid, "-j", "-o", file, *limit], **PIPES) as tracer:
        await_text(file, '"jvm"')
        jvm.do(*STORM[:12])
        if not limit:
            tracer.process.terminate()
        assert tracer.process.wait(30) == 0
        shown = parse_lines(tracer.process.stdout.read())
    recorded = parse_lines(file.read_text())
    assert not of_type(recorded, "lost") and shown[-1] == recorded[-1]
    assert len(of_type(recorded, "pause")) == recorded[-1]["pauses"] == accounted_for(shown) > 2000
    assert limit or recorded[-1]["pauses"] == 6000
    check_schema(of_type(shown, "lost"))
    assert len(of_type(shown, "lost")) == 1


def test_a_reader_that_comes_back_is_told_and_goes_on(jvm):
    with Owned([GCBPF, "-p", jvm.pid], **PIPES) as tracer:
        assert tracer.process.stdout.readline().startswith("Tracing")
        jvm.do(*STORM)
        assert "not being read" in tracer.process.stderr.readline()
        lines = []
        while "too slow to take" not in (line := tracer.process.stdout.readline()):
            assert line
            lines.append(line)
        jvm.do("dump:1")
        jvm.end()
        text = "".join(lines) + line + tracer.process.stdout.read()
        assert (tracer.process.wait(), tracer.process.stderr.read()) == (0, "")
    shown = len(re.findall(r"^[\d:.]{12} FindDeadlocks", text, re.M))
    missed = sum(map(int, re.findall(r"(?:LOST: |, )(\d+) (?:records that|pauses)", text)))
    assert shown + missed == 40_000 and re.search(r"^[\d:.]{12} ThreadDump", text, re.M)


def test_a_slow_reader_is_waited_for(jvm):
    ours, theirs = socket.socketpair()
    theirs.setsockopt(socket.SOL_SOCKET, socket.SO_SNDBUF, 4096)
    with ours, Owned([GCBPF, "-p", jvm.pid, "-j"], **{**PIPES, "stdout": theirs}) as tracer:
        theirs.close()
        wait_for(lambda: b'"jvm"' in ours.recv(4096, socket.MSG_PEEK), "it to attach")
        jvm.do("empty:100")
        tracer.process.terminate()
        text = b""
        while piece := ours.recv(4096):
            text += piece
            time.sleep(0.1)
        assert (tracer.process.wait(30), tracer.process.stderr.read()) == (0, "")
    assert len(of_type(parse_lines(text.decode()), "pause")) == 100


def test_a_message_never_splits_a_record(jvm):
    merged = {**PIPES, "stderr": subprocess.STDOUT}
    with Owned([GCBPF, "-p", jvm.pid, "-j"], **merged) as tracer:
        lines = [tracer.process.stdout.readline(), tracer.process.stdout.readline()]
        jvm.do(*STORM)
        time.sleep(2.5)
        jvm.end()
        lines += tracer.process.stdout.readlines()
    assert any(line.startswith("gcbpf: standard output is not being read") for line in lines)
    records = parse_lines("".join(line for line in lines if not line.startswith("gcbpf: ")))
    assert records[-1]["type"] == "summary"


def test_giving_up_on_a_stuck_output_is_an_error(jvm):
    ours, theirs = socket.socketpair()
    with ours, theirs, Owned([GCBPF, "-p", jvm.pid, "-j"], **{**PIPES, "stdout": theirs}) as tracer:
        wait_for(lambda: b'"jvm"' in ours.recv(4096, socket.MSG_PEEK), "it to attach")
        jvm.do(*STORM[:6])
        tracer.process.terminate()
        assert tracer.process.wait(30) == 1
        assert re.search(
            r"gave up on standard output.* \d{4} records", tracer.process.stderr.read()
        )


@pytest.mark.parametrize("reader, word", [("stalls", "not being read"), ("exits", "was closed")])
def test_serve_goes_on_without_its_log_and_says_so_once(jvm, reader, word):
    command = [GCBPF, "serve", "--json", "--name", "Workload", "--listen", "127.0.0.1:0"]
    with Owned(command, **PIPES) as server:
        port = int(re.search(r":(\d+)/metrics", server.process.stderr.readline())[1])

        def counted():
            pattern = rf'^gcbpf_(?:lost_)?pauses_total{{pid="{jvm.pid}".* (\d+)$'
            return [int(count) for count in re.findall(pattern, fetch(port, "/metrics"), re.M)]

        wait_for(counted, "it to attach")
        if reader == "exits":
            server.process.stdout.close()
        jvm.do(*STORM)
        assert re.search(f"{word}.*serving goes on", server.process.stderr.readline())
        jvm.do("empty:5")
        wait_for(lambda: sum(counted()) == 40_005, "the metrics to have every pause")
        assert fetch(port, "/healthz") == "ok\n"
        server.process.terminate()
        assert (server.process.wait(30), server.process.stderr.read()) == (0, "")


def test_a_recording_whose_directory_is_removed_is_an_error(jvm, tmp_path):
    file = tmp_path / "gone/r"
    file.parent.mkdir()
    with Owned([GCBPF, "-p", jvm.pid, "-o", file], **PIPES) as tracer:
        assert tracer.process.stdout.readline().startswith("Tracing")
        faults.suspend(tracer.process.pid, True)  # or it could make the file again in between
        shutil.rmtree(file.parent)
        faults.suspend(tracer.process.pid, False)
        assert tracer.process.wait(30) == 1
        assert "was removed, and cannot be made again" in tracer.process.stderr.read()


def test_a_closed_stdout_is_not_taken_for_another_file(jvm):
    result = gcbpf("-p", jvm.pid, "-d", "1s", prefix=["sh", "-c", 'exec "$@" >&-', "sh"])
    assert result.returncode == 1 and "standard output: Bad file descriptor" in result.stderr


def test_a_recording_outlasts_a_closed_pipe(jvm, tmp_path):
    jvm.do("again:dumper:dump:1:20")
    pipeline = ["bash", "-c", 'set -o pipefail; "$@" | head -3', "bash"]
    result = gcbpf("-p", jvm.pid, "-o", tmp_path / "r", "-d", "2s", prefix=pipeline)
    assert result.returncode == 0 and result.stderr.count("recording goes on") == 1
    *_, last, summary = parse_lines((tmp_path / "r").read_text())
    assert summary["traced_ns"] > 1.5e9 and last["seq"] == summary["pauses"] > 20


def test_a_frozen_recording_leaves_the_screen_going_and_is_whole_afterwards(jvm, tmp_path):
    with faults.loop_filesystem(tmp_path) as mount, Tracer(
        "-p", jvm.pid, "-o", mount / "r"
    ) as tracer:
        with faults.frozen(mount):
            jvm.do("empty:500")
            tracer.await_records("pause", 500)
        assert tracer.finish() == parse_lines((mount / "r").read_text())


def rotate(how, file, old):
    if how == "copytruncate":
        shutil.copy(file, old)
        os.truncate(file, 0)
    else:
        file.rename(old)
    if how == "rename and create":
        file.touch()


@pytest.mark.parametrize("name", ["r.jsonl", "r.jsonl.gz"])
@pytest.mark.parametrize("how", ["copytruncate", "rename", "rename and create"])
def test_what_follows_a_rotation_is_a_recording(jvm, how, name, tmp_path):
    file, old = tmp_path / name, tmp_path / "old"
    with Tracer("-p", jvm.pid, "-o", file) as tracer:
        jvm.do("empty:3")
        tracer.await_records("pause", 3)
        rotate(how, file, old)
        jvm.do("dump:4")
        live = tracer.finish()
    text = gzip.decompress(file.read_bytes()) if name.endswith(".gz") else file.read_bytes()
    header, *rest = parse_lines(text.decode())
    assert {**header, "time": None} == {**live[0], "time": None}
    assert rest == [live[1], *live[5:]]
    both = gcbpf("report", old, file, "--json")
    assert both.returncode == 0
    assert [r for r in parse_lines(both.stdout) if r["type"] != "header"] == live[1:]


@pytest.mark.parametrize("name", ["r.jsonl", "r.jsonl.gz"])
def test_a_truncation_may_come_in_mid_write(jvm, name, tmp_path):
    jvm.do("again:storm:empty:100:0", "again:second:empty:100:0")
    file = tmp_path / name
    with Owned([GCBPF, "-p", jvm.pid, "-o", file], stdout=subprocess.DEVNULL) as tracer:
        for _ in range(30):
            wait_for(lambda: file.exists() and file.stat().st_size > 20_000, "more records")
            os.truncate(file, 0)
        tracer.process.send_signal(signal.SIGINT)
        assert tracer.process.wait(PATIENCE) == 0
    result = gcbpf("report", file, "--json")
    types = [record["type"] for record in parse_lines(result.stdout)]
    assert (result.returncode, result.stderr) == (0, "")
    assert types[:2] + types[-1:] == ["header", "jvm", "summary"]


@pytest.mark.parametrize("kind", ["link", "hard link", "file in use", "stranger's file"])
def test_nothing_that_is_put_in_its_place_is_written_to(jvm, kind, tmp_path):
    file, old, other = (tmp_path / name for name in ("r", "old", "other"))
    other.write_text("kept" if kind == "file in use" else "")
    if kind == "stranger's file":
        os.chown(other, 65534, 65534)
    with Tracer("-p", jvm.pid, "-o", file) as tracer:
        os.link(file, old)
        (os.symlink if kind == "link" else os.link)(other, tmp_path / "planted")
        if "link" not in kind:
            other.unlink()
        (tmp_path / "planted").rename(file)
        jvm.do("empty:3")
        live = tracer.finish()
    assert file.read_text() == ("kept" if kind == "file in use" else "")
    assert parse_lines(old.read_text()) == live and tracer.errors.count("was moved") == 1
