"""Runs one incident under gcbpf, and again as its advice says."""

import contextlib
import json
import os
import re
import shlex
import signal
import subprocess
import tempfile
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Callable, ContextManager, Iterator, Optional, Sequence

from tools.guest import boot
from tools.incidents import in_guest
from tools.rig import faults, jdks, tomcat
from tools.rig.processes import BUILD, GCBPF, PATIENCE, Owned, Record, Tracer

CLASSES = BUILD / "incidents"
FLAG = re.compile(r"-XX:[+-]\w+|-XX:\w+=\w+|-Xm[nsx]\d+[mg]|-Xlog:async|-D[\w.]+=\w+")
QUOTA = re.compile(r"CPU quota of \S+ from [\d.]+ to (\d+) CPU")
PERIOD_US = 100_000
TOMCAT = ""  # as a program: the server is traced while wrk loads it
IN_GUEST = "guest"  # as a program: in_guest.py has it, under the case's name
LOAD_SECONDS = 6
NO_SUMMARY: Record = {
    "findings": [{"code": "no start", "lost_ns": 0}],
    "time_lost_ns": 0,
    "by_handshake": {},
}


@dataclass(frozen=True)
class Run:
    jdk: jdks.Jdk
    collector: str
    flags: Sequence[str]
    program: Sequence[str]
    quota_us: Optional[int] = None
    is_fixed: bool = False  # the program or its surroundings were changed as advised


# Sets up a fault around the JVM with this PID, and yields what to call once the program resumes.
Disturbance = Callable[[Run, int], ContextManager[Callable[[], None]]]


@dataclass(frozen=True)
class Case:
    name: str
    finding: Optional[str]  # None for a healthy one
    program: str
    flags: str
    applies: Callable[[jdks.Jdk, str], bool]
    # How the second run follows the advice, which must contain `advice`. "flags" and "quota" take
    # the values from its text, "change" sets -Dfixed=true, and "upgrade" uses the default JDK.
    # With None there is no second run.
    fix: Optional[str] = "flags"
    advice: str = ""
    by_collector: dict[str, str] = field(default_factory=dict)
    attaches_late: bool = False
    quota_us: Optional[int] = None
    disturbance: Disturbance = lambda run, pid: contextlib.nullcontext(lambda: None)
    prepare: Callable[[Path], ContextManager[object]] = contextlib.nullcontext
    options: Sequence[str] = ()

    def run_on(self, jdk: jdks.Jdk, collector: str) -> Run:
        name = collector.split("-")[0]
        more = (self.by_collector.get(key, "") for key in (name, f"{name} {jdk.feature}"))
        flags = " ".join([self.flags, *more]).split()
        return Run(jdk, collector, flags, shlex.split(self.program), self.quota_us)


class DidNotStart(Exception):
    pass


def command_of(run: Run) -> list[str]:
    collector = jdks.COLLECTOR_FLAGS[run.collector]
    return [str(run.jdk.java), *collector, "-cp", str(CLASSES), *run.flags, *run.program]


@contextlib.contextmanager
def quota(quota_us: Optional[int]) -> Iterator[list[str]]:
    if not quota_us:
        yield []
        return
    with faults.Cgroup() as group:
        group.limit(quota_us, PERIOD_US)
        yield group.joining()


def attach_late(
    case: Case, run: Run, command: Sequence[str], recording: Path, directory: Path
) -> None:
    pipe = subprocess.PIPE
    with Owned(command, stdin=pipe, stdout=pipe, stderr=subprocess.DEVNULL, cwd=directory) as jvm:
        assert jvm.process.stdin and jvm.process.stdout
        if b"ready\n" not in jvm.process.stdout:
            raise DidNotStart(" ".join(command))
        with Tracer(*case.options, "-o", recording, "-p", jvm.pid) as tracer:
            with case.disturbance(run, jvm.pid) as during:
                jvm.process.stdin.close()
                during()
                tracer.finish(interrupt=False)


def launch(case: Case, command: Sequence[str], recording: Path, directory: Path) -> None:
    arguments = [GCBPF, *case.options, "-o", recording, "--", *command]
    null = subprocess.DEVNULL
    with Owned(arguments, stdin=null, stdout=null, stderr=null, cwd=directory) as tracer:
        try:
            tracer.process.wait(PATIENCE // 2)
        except subprocess.TimeoutExpired:
            # Shenandoah can collect a full heap for ever, and has no room then to handle SIGTERM.
            records = map(json.loads, recording.read_text().splitlines())
            os.kill(next(r["pid"] for r in records if r["type"] == "jvm"), signal.SIGKILL)
            tracer.process.wait(PATIENCE)


def trace_tomcat(command: Sequence[str], recording: Path, directory: Path) -> None:
    with tomcat.serving(command, directory) as (pid, port):
        tomcat.silent_ns(port, LOAD_SECONDS // 2)  # to warm it up
        with Tracer("-o", recording, "-p", pid) as tracer:
            tomcat.silent_ns(port, LOAD_SECONDS)
            tracer.finish()


def trace(case: Case, run: Run, keep: Optional[Path] = None) -> Record:
    """Returns the summary."""
    with contextlib.ExitStack() as stack:
        directory = Path(stack.enter_context(tempfile.TemporaryDirectory()))
        recording = keep or directory / "run.jsonl"
        recording.unlink(missing_ok=True)
        stack.enter_context(case.prepare(directory))
        command = stack.enter_context(quota(run.quota_us)) + command_of(run)
        if case.program == TOMCAT:
            trace_tomcat(command, recording, directory)
        elif case.attaches_late:
            attach_late(case, run, command, recording, directory)
        else:
            launch(case, command, recording, directory)
        summary: Record = json.loads(recording.read_text().splitlines()[-1])
    if summary["type"] != "summary":
        raise DidNotStart(" ".join(command))
    return summary


def with_advice(case: Case, run: Run, advice: str) -> Optional[Run]:
    """The run with the advice applied, or None if it is not the advice that the case expects."""
    if case.advice not in advice:
        return None
    if case.fix == "flags":
        flags = FLAG.findall(advice)
        return replace(run, flags=[*run.flags, *flags]) if flags else None
    if case.fix == "quota":
        cpus = QUOTA.search(advice)
        return replace(run, quota_us=int(cpus[1]) * PERIOD_US) if cpus else None
    if case.fix == "upgrade":
        return replace(run, jdk=jdks.default(), collector=run.collector.replace("CMS", "G1"))
    return replace(run, flags=[*run.flags, "-Dfixed=true"], is_fixed=True)


def lost_to(summary: Record, code: Optional[str]) -> int:
    return sum(finding["lost_ns"] for finding in summary["findings"] if finding["code"] == code)


def all_lost(summary: Record) -> int:
    handshakes = sum(total["total_ns"] for total in summary["by_handshake"].values())
    return int(summary["time_lost_ns"] + handshakes)


@dataclass
class Outcome:
    case: Case
    before: Record
    after: Optional[Record] = None

    @property
    def codes(self) -> list[str]:
        return [finding["code"] for finding in self.before["findings"]]

    @property
    def place(self) -> Optional[int]:
        """The expected finding's rank, from 1, or None. A healthy case gets 1 if it has none."""
        if self.case.finding is None:
            return None if self.codes else 1
        return self.codes.index(self.case.finding) + 1 if self.case.finding in self.codes else None

    @property
    def has_helped(self) -> bool:
        """The finding's time has halved, and has not just gone elsewhere or under the bar."""
        was_ns = lost_to(self.before, self.case.finding)
        return bool(
            self.after
            and lost_to(self.after, self.case.finding) <= was_ns / 2
            and all_lost(self.before) - all_lost(self.after) >= was_ns / 2
        )


def try_in_guest(case: Case, keep: Optional[Path]) -> Outcome:
    guest = boot.TWO_NODES if case.name in in_guest.ON_TWO_NODES else boot.GUESTS["6.1"]
    passed, console = boot.check(guest, [case.name], in_guest.__name__)
    if not passed:
        raise DidNotStart(console)
    before, after = json.loads(console.split(in_guest.MARK)[1].splitlines()[0])
    if keep:
        keep.write_text(json.dumps(before) + "\n")
    expected = [finding for finding in before["findings"] if finding["code"] == case.finding]
    is_advised = any(case.advice in finding["advice"] for finding in expected)
    return Outcome(case, before, after if is_advised else None)


def try_case(case: Case, jdk: jdks.Jdk, collector: str, keep: Optional[Path] = None) -> Outcome:
    if case.program == IN_GUEST:
        return try_in_guest(case, keep)
    run = case.run_on(jdk, collector)
    outcome = Outcome(case, trace(case, run, keep))
    if case.fix and outcome.place:
        advice = outcome.before["findings"][outcome.place - 1]["advice"]
        if again := with_advice(case, run, advice):
            outcome.after = trace(case, again, keep and keep.with_suffix(".after.jsonl"))
    return outcome
