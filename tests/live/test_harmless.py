"""Tracing leaves the JVM, and the kernel, as they were."""

import random
import re
import signal
import subprocess
import time
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import pytest

from common import QUIET, check_pause, need
from tools.rig import jdks
from tools.rig.bpf import bpftool, descriptors_of
from tools.rig.processes import GCBPF, Jvm, Owned, Tracer, gcbpf, of_type, wait_for

pytestmark = pytest.mark.beside_guest

KINDS = ["prog", "map", "link"]


def objects_of(pid):
    infos = descriptors_of(pid)
    return {(kind, int(it[f"{kind}_id"])) for it in infos for kind in KINDS if f"{kind}_id" in it}


def objects_in_kernel():
    return {(kind, each.get("id")) for kind in KINDS for each in bpftool(kind, "show")}


def code_of(pid):
    maps = Path(f"/proc/{pid}/maps").read_text().splitlines()
    line = next(line for line in maps if "r-xp" in line and line.endswith("/libjvm.so"))
    start, end = (int(number, 16) for number in line.split()[0].split("-"))
    with open(f"/proc/{pid}/mem", "rb") as memory:
        memory.seek(start)
        return memory.read(end - start)


@pytest.mark.parametrize("attaches", [40, pytest.param(200, marks=pytest.mark.slow)])
def test_many_attaches_change_nothing(attaches):
    objects = set()

    def attach_and_go(turn):
        """By Ctrl-C, by kill -9 while tracing, or by kill -9 at any point of the start."""
        if turn % 4 == 3:
            with Owned([GCBPF, "-p", jvm.pid], stdout=subprocess.DEVNULL):
                time.sleep(random.Random(turn).uniform(0, 0.3))
            return
        with Tracer("-p", jvm.pid) as tracer:
            tracer.await_records("pause")
            objects.update(objects_of(tracer.pid))
            if turn % 4 == 0:
                tracer.finish()

    with Jvm("-XX:+UseG1GC", "-Xms32m", "-Xmx32m", first=["again:dumper:dump:1:10"]) as jvm:
        expected, code = jvm.do("checksum:2"), code_of(jvm.pid)
        with Tracer("-p", jvm.pid):
            assert code_of(jvm.pid) != code
        with ThreadPoolExecutor(3) as pool:
            turns = [pool.submit(attach_and_go, turn) for turn in range(attaches)]
            while not turns[-1].done():
                assert jvm.do("checksum:2", "sleep:200") == expected
        assert [turn.result() for turn in turns] and len(objects) > attaches * 3 // 4 * 10
        assert code_of(jvm.pid) == code
        assert jvm.end() == 0
    wait_for(lambda: not objects & objects_in_kernel(), "the kernel to free gcbpf's objects")


@pytest.mark.parametrize("name", ["conda-11", jdks.NEWEST_RELEASE])
def test_all_that_stays_is_the_kernels_own_page(name):
    def special_mappings():
        return set(re.findall(r"\[[\w-]+\]$", Path(f"/proc/{jvm.pid}/maps").read_text(), re.M))

    with Jvm(jdk=need(name), first=["gc:1"]) as jvm:
        before = special_mappings()
        with Tracer("-p", jvm.pid) as tracer:
            jvm.do("churn:100", "gc:1")
            tracer.finish()
        assert special_mappings() - before <= {"[uprobes]"}


def test_two_tracers_of_one_jvm_both_get_it_right(log):
    with Jvm(*QUIET, *log.flags(gc=False), first=["gc:1", "dump:1", "sleep:200"]) as jvm:
        before = jvm.safepoints()
        with Tracer("-p", jvm.pid) as first, Tracer("-p", jvm.pid, "--hooks", "symbols") as second:
            jvm.do("churn:500", "gc:2", "dump:20")
            early = first.finish()
            jvm.do("empty:5")
            jvm.end()
            late = second.finish(interrupt=False)
    logged = [safepoint.operation for safepoint in log.safepoints()[before:]]
    assert [pause["operation"] for pause in of_type(late, "pause")] == logged
    assert [pause["operation"] for pause in of_type(early, "pause")] == logged[:-5]
    assert early[1]["jvm_id"] == late[1]["jvm_id"]
    for one, other in zip(of_type(early, "pause"), of_type(late, "pause")):
        check_pause(one)
        check_pause(other)
        assert [gc["id"] for gc in one["gc"]] == [gc["id"] for gc in other["gc"]]


def test_a_jvm_that_dies_while_being_attached_to():
    with Jvm() as jvm:
        start = time.monotonic()
        with Tracer("-p", jvm.pid):
            usual = time.monotonic() - start
    for step in range(16):
        with Jvm("-Xms16m", "-Xmx16m") as jvm, ThreadPoolExecutor() as pool:
            tracing = pool.submit(gcbpf, "-p", jvm.pid)
            time.sleep(usual * (step / 13) ** 2)
            jvm.process.send_signal(signal.SIGKILL)
            result = tracing.result()
        assert (result.returncode, result.stderr) == (0, "") or (
            result.returncode == 1 and result.stderr.endswith(("exited\n", "a kernel thread\n"))
        ), result
