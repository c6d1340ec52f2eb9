"""The time in BPF programs, by the kernel's own statistics, whose two clock reads it includes."""

import contextlib
import ctypes
import functools
import os
import subprocess
import time
from typing import Callable, Iterator

from tools.bench import contenders, pauses
from tools.bench.figures import Samples, interleaved, show, show_ratio
from tools.bench.methods import pinned_jvm
from tools.rig.bpf import bpftool
from tools.rig.processes import BUILD, Jvm

SCHEDULER_HOOKS = ["switch", "waking", "wakeup"]
TIMER_HOOKS = ["timer", "quota_timer"]
EMPTY = "an empty program"

libbpf = ctypes.CDLL("libbpf.so.1")
for function in ("bpf_object__open", "bpf_object__next_program", "bpf_program__attach"):
    getattr(libbpf, function).restype = ctypes.c_void_p


@contextlib.contextmanager
def empty_programs() -> Iterator[None]:
    programs = ctypes.c_void_p(libbpf.bpf_object__open(bytes(BUILD / "empty.bpf.o")))
    assert programs and not libbpf.bpf_object__load(programs)
    links, program = [], ctypes.c_void_p()
    while program := ctypes.c_void_p(libbpf.bpf_object__next_program(programs, program)):
        links.append(ctypes.c_void_p(libbpf.bpf_program__attach(program)))
    assert all(links)
    yield
    for link in links:
        libbpf.bpf_link__destroy(link)
    libbpf.bpf_object__close(programs)


@contextlib.contextmanager
def keeping_statistics() -> Iterator[None]:
    descriptor = libbpf.bpf_enable_stats(0)
    assert descriptor >= 0
    yield
    os.close(descriptor)


def spent(hooks: list[str], work: Callable[[], object]) -> list[tuple[int, int]]:
    """The nanoseconds and the runs of each of these programs during that work."""

    def totals() -> list[tuple[int, int]]:
        newest = {program.get("name"): program for program in bpftool("prog")}
        programs = (newest[f"on_{hook}"] for hook in hooks)
        return [(program.get("run_time_ns", 0), program.get("run_cnt", 0)) for program in programs]

    before = totals()
    work()
    return [(new[0] - old[0], new[1] - old[1]) for old, new in zip(before, totals())]


def play_ping_pong() -> None:
    command = [*contenders.PINNED, "dd", "bs=1", "count=60000", "status=none"]
    there, back = os.pipe(), os.pipe()
    with subprocess.Popen(command, stdin=there[0], stdout=back[1]):
        for _ in range(60000):
            os.write(there[1], b"x")
            os.read(back[0], 1)
    for end in (*there, *back):
        os.close(end)


def take_naps() -> None:
    for _ in range(5000):
        time.sleep(1e-6)


def compare_hooks(jvm: Jvm, event: str, hooks: list[str], work: Callable[[], object]) -> None:
    rivals: dict[str, contenders.Contender] = {
        EMPTY: lambda _: empty_programs(),
        "gcbpf": contenders.gcbpf,
    }

    def mean_ns(name: str) -> float:
        with rivals[name](jvm):
            times, runs = zip(*spent(hooks, work))
        return float(sum(times) / sum(runs))

    samples = interleaved(rivals, 15, mean_ns)
    show(f"Per {event} event with no pause open, with two clock reads (ns)", samples)
    show_ratio(samples, "gcbpf", EMPTY)


def between_pauses() -> None:
    cpus = os.sched_getaffinity(0)
    os.sched_setaffinity(0, contenders.JVM_CPU)
    with keeping_statistics(), pinned_jvm() as jvm:
        compare_hooks(jvm, "scheduler", SCHEDULER_HOOKS, play_ping_pong)
        compare_hooks(jvm, "timer", TIMER_HOOKS, take_naps)
    os.sched_setaffinity(0, cpus)


def show_profile(title: str, jvm: Jvm, command: str, count: int) -> None:
    hooks = ["probe", *SCHEDULER_HOOKS, *TIMER_HOOKS]
    samples: Samples = {}
    with keeping_statistics(), jvm, contenders.gcbpf(jvm):
        for _ in range(pauses.ROUNDS):
            for hook, (ns, runs) in zip(hooks, spent(hooks, functools.partial(jvm.do, command))):
                samples.setdefault(f"on_{hook} (us)", []).append(ns / count / 1000)
                samples.setdefault(f"on_{hook} (runs)", []).append(runs / count)
    show(f"In each program, from one {title} to the next, on average", samples)


def in_pauses() -> None:
    show_profile("young pause", pauses.young_jvm(), "paced:200:6:young", 200)
    show_profile("empty safepoint", pinned_jvm(first=pauses.WARMED_UP), "empty:20000", 20_000)
