"""A process that fakes a libjvm is bad input: it gets bounded time and memory, and harms none."""

import contextlib
import os
import shutil
import subprocess
import sys
import time
from pathlib import Path

import pytest

from common import QUIET, one_line
from tools.rig.processes import WORKLOADS, Jvm, Owned, gcbpf, of_type, status_kb, wait_for
from tools.rig.servers import Server

POSE = """
import ctypes, sys, threading, time
threading.Thread(target=time.sleep, args=[999]).start()
library = ctypes.CDLL(sys.argv[1])
library.pose(sys.argv[2].encode())
print(flush=True)
sys.stdin.readline()
library.pause_often(ctypes.c_long(1 << 60))
"""


@pytest.fixture
def library(tmp_path):
    return shutil.copy(WORKLOADS / "fake_jvm.so", tmp_path / "libjvm.so")


@contextlib.contextmanager
def impostor(library, lie="none"):
    command = [sys.executable, "-c", POSE, library, lie]
    with Owned(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE) as fake:
        fake.process.stdout.readline()
        yield fake


def test_lies_and_floods_disturb_no_real_jvm(library):
    lies = ["looping list", "longest list", "impossible list", "endless table"]
    with Server("--min", "1h") as server, contextlib.ExitStack() as stack:
        for lie in lies:
            fake = stack.enter_context(impostor(library, lie))
            server.await_records("jvm", pid=fake.pid)
            fake.process.stdin.close()
        with Jvm(*QUIET) as jvm:
            server.await_records("jvm", pid=jvm.pid)
            jvm.do("empty:100:10")
        (summary,) = server.await_records("summary", pid=jvm.pid)
        assert summary["by_operation"]["FindDeadlocks"]["pauses"] == 100
        assert summary["lost_pauses"] == 0
        assert status_kb(server.pid, "VmHWM") < 64 << 10
        floods = [r for r in of_type(server.finish(), "summary") if r["pid"] != jvm.pid]
    assert len(floods) == len(lies) and all(flood["pauses"] > 100 for flood in floods)


@pytest.mark.parametrize("kind", ["FIFO", "link to a FIFO", "link to a device", "loop", "huge"])
def test_something_else_where_the_debug_file_should_be(library, kind, tmp_path):
    subprocess.run(["objcopy", "--strip-all", library], check=True)
    debug, fifo = tmp_path / "libjvm.debuginfo", tmp_path / "fifo"
    os.mkfifo(debug if kind == "FIFO" else fifo)
    if kind == "huge":
        debug.write_bytes(Path(library).read_bytes()[:64])
        os.truncate(debug, 1 << 40)
    elif kind != "FIFO":
        debug.symlink_to({"link to a FIFO": fifo, "loop": debug}.get(kind, "/dev/zero"))
    with impostor(library) as fake:
        result = gcbpf("-p", fake.pid, "-d", "1ms")
    assert result.returncode == 0 and "Impostor" in result.stdout


def test_a_library_swapped_for_a_fifo_is_read_through_its_mapping(library):
    with impostor(library) as fake:
        os.unlink(library)
        os.mkfifo(library)
        assert "Impostor" in gcbpf("-p", fake.pid, "-d", "1ms").stdout
        without = ["setpriv", "--bounding-set=-checkpoint_restore,-sys_admin"]
        one_line(gcbpf("-p", fake.pid, prefix=without), 1, "cannot open")


def test_an_impostor_that_never_ends_its_pause_is_said_to_be_in_one(library):
    script = POSE.replace("pause_often(", "_ZN14RuntimeService22record_safepoint_beginEv(")
    command = [sys.executable, "-c", script + "time.sleep(999)", library, "none"]
    with Owned(command, stdin=subprocess.PIPE) as fake, Server() as server:
        server.await_records("jvm", pid=fake.pid)
        fake.process.stdin.close()
        wait_for(lambda: "sleep" in Path(f"/proc/{fake.pid}/wchan").read_text(), "its pause")
        with Jvm(*QUIET, first=["empty:1"]) as jvm:
            server.await_records("jvm", pid=jvm.pid)
            jvm.do("empty:5")
            server.await_records("pause", 5, jvm.pid)
        time.sleep(0.1)
        (summary,) = of_type(server.finish(), "summary", fake.pid)
    assert summary["pauses"] == 0 and summary["unfinished_pause_ns"] > 100_000_000
