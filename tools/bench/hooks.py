"""What every task on the host pays between pauses, by the kernel's own run-time statistics."""

import contextlib
import ctypes
import os
import subprocess
from typing import Iterator

from tools.bench import contenders
from tools.bench.figures import interleaved, show, show_ratio
from tools.rig.bpf import bpftool
from tools.rig.processes import BUILD, Jvm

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
    yield
    for link in links:
        libbpf.bpf_link__destroy(link)
    libbpf.bpf_object__close(programs)


def play_ping_pong() -> None:
    command = [*contenders.PINNED, "dd", "bs=1", "count=60000", "status=none"]
    there, back = os.pipe(), os.pipe()
    with subprocess.Popen(command, stdin=there[0], stdout=back[1]):
        for _ in range(60000):
            os.write(there[1], b"x")
            os.read(back[0], 1)
    for end in (*there, *back):
        os.close(end)


def mean_ns(*names: str) -> float:
    newest = {program.get("name"): program for program in bpftool("prog")}
    return float(
        sum(newest[name]["run_time_ns"] for name in names)
        / sum(newest[name]["run_cnt"] for name in names)
    )


def scheduler_hooks() -> None:
    def measure(name: str) -> float:
        contender = contenders.ALL.get(name, lambda _: empty_programs())
        with contender(jvm):
            play_ping_pong()
            prefix = "on" if name == "gcbpf" else "empty"
            return mean_ns(f"{prefix}_switch", f"{prefix}_waking", f"{prefix}_wakeup")

    cpus = os.sched_getaffinity(0)
    statistics_fd = libbpf.bpf_enable_stats(0)
    os.sched_setaffinity(0, contenders.JVM_CPU)
    with Jvm("-XX:+UnlockDiagnosticVMOptions", "-XX:GuaranteedSafepointInterval=0") as jvm:
        samples = interleaved(["an empty program", "gcbpf"], 15, measure)
    os.sched_setaffinity(0, cpus)
    os.close(statistics_fd)
    show("Per scheduler event with no pause open, the clock reads included (ns)", samples)
    show_ratio(samples, "gcbpf", "an empty program")
