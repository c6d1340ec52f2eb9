"""What the Python tests share: checks of records, saved recordings, JVM flags, and JDK pickers."""

import contextlib
import gzip
import json
import re
import subprocess

import jsonschema
import pytest

from tools.rig import faults, jdks
from tools.rig.processes import ROOT, gcbpf

# A real recording from the first release. It never changes, and every release must read it.
FIXTURE = ROOT / "tests/replay/format-1.jsonl.gz"
OUTSIDE = FIXTURE.with_name("outside.jsonl.gz")  # stalls, holdups and open pauses
HOSTILE = '</script><img src=x onerror="document.title=1"><!--\x1b]0;x\x07\x1b[2J\x9b\u202e"\\😀'
SIX_TIMES = ["on_cpu_ns", "runqueue_ns", "throttled_ns", "blocked_ns", "stopped_ns", "sleep_ns"]
MS = 1_000_000
# No safepoint but those that the test asks for.
QUIET = ["-XX:+UnlockDiagnosticVMOptions", "-XX:GuaranteedSafepointInterval=0"]
SMALL = [*QUIET, "-XX:+UseSerialGC", "-Xms16m", "-Xmx16m", "-XX:TieredStopAtLevel=1"]


def each_jdk(wanted=lambda jdk: True):
    return pytest.mark.parametrize(
        "jdk", [pytest.param(jdk, id=jdk.name) for jdk in jdks.everything() if wanted(jdk)]
    )


def need(name):
    """Returns this fetched JDK, or skips the test."""
    return jdks.fetched(name) or pytest.skip(f"{name} is missing: `make jdks` fetches it")


def check_pause(pause):
    for thread in pause["threads"]:
        assert sum(thread[time] for time in SIX_TIMES) == pause["duration_ns"]
    assert sum(pause["breakdown"].values()) == pause["duration_ns"]
    assert bool(pause["work"]) == bool(pause["samples"])
    assert not pause["work"] or sum(pause["work"].values()) == pause["breakdown"]["work_ns"]
    assert [thread["role"] for thread in pause["threads"]].count("vm") == 1
    assert len({thread["tid"] for thread in pause["threads"]}) == len(pause["threads"])
    assert pause["ttsp_ns"] is None or 0 <= pause["ttsp_ns"] <= pause["duration_ns"]
    largest = max(pause["breakdown"].values())
    if pause["verdict"]["cause"] == "cpu_steal":
        largest *= pause["cpu"]["steal_ns"] / pause["cpu"]["on_cpu_ns"]
    assert pause["verdict"]["share"] == pytest.approx(largest / pause["duration_ns"], abs=2e-4)


def made_up_share(tracer):
    """A thread's times always sum to the pause. Returns the share that gcbpf made up, as -v says.

    The largest case is left out: a kernel may skip a wake-up's event, which puts a whole sleep in
    doubt. A fault in gcbpf shows in many.
    """
    said = re.search(r"(\d+) of (\d+) ns of thread time .* at most (\d+)", tracer.errors)
    made_up, whole, largest = map(int, said.groups())
    return (made_up - largest) / whole


@contextlib.contextmanager
def not_reading(tracer):
    """Stops gcbpf's process, so that events pile up in the ring."""
    faults.suspend(tracer.pid, True)
    try:
        yield
    finally:
        faults.suspend(tracer.pid, False)


def export(path, records=None, **options):
    """Writes a report of `records`, or else of FIXTURE, in the format of the path's suffix."""
    source = "-" if records else FIXTURE
    result = gcbpf("report", source, "-o", path, input=as_lines(records or []), **options)
    assert (result.returncode, result.stderr) == (0, "")
    return path


def jfr(*arguments, jdk=None):
    tool = (jdk or jdks.default()).home / "bin/jfr"
    quick = ["-J-XX:TieredStopAtLevel=1", "-J-XX:+UseSerialGC", "-J-Duser.language=en"]
    return subprocess.check_output([tool, *quick, *arguments], text=True, errors="replace")


def jfr_events(path, name, jdk=None):
    printed = jfr("print", "--json", "--events", name, path, jdk=jdk)
    return [event["values"] for event in json.loads(printed)["recording"]["events"]]


def promtool(*arguments, **options):
    result = subprocess.run(["promtool", *arguments], capture_output=True, text=True, **options)
    assert result.returncode == 0, result.stdout + result.stderr


def parse_lines(text):
    return [json.loads(line) for line in text.split("\n") if line]


def as_lines(records):
    return "".join(json.dumps(record) + "\n" for record in records)


def fixture_records(path=FIXTURE):
    return parse_lines(gzip.decompress(path.read_bytes()).decode())


def check_schema(records):
    """More strictly than the schema itself: a field that it does not list fails too."""

    def closed(node):
        return (
            {**node, "additionalProperties": False}
            if {"required", "properties"} <= set(node)
            else node
        )

    schema = json.loads((ROOT / "docs/records.schema.json").read_text(), object_hook=closed)
    validator = jsonschema.Draft202012Validator(schema)
    for record in records:
        validator.validate(record)


def one_line(result, status, *words):
    """Checks the exit status, and that the only output is a line on stderr with these words."""
    assert (result.returncode, result.stdout, result.stderr.count("\n")) == (status, "", 1), result
    assert all(word in result.stderr for word in words), result.stderr


def with_hostile_names(records):
    names = {
        "name",
        "thread",
        "file",
        "cgroup",
        "operation",
        "comm",
        "method",
        "host",
        "text",
        "message",
    }
    return [
        json.loads(
            json.dumps(record),
            object_hook=lambda node: {
                key: HOSTILE if key in names and value else value for key, value in node.items()
            },
        )
        for record in records
    ]
