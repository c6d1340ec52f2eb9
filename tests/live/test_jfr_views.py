"""`jfr view` on gcbpf's export, beside the JVM's own recording of the same run."""

import functools
import re
from collections import Counter
from datetime import datetime
from statistics import median
from types import SimpleNamespace

import pytest

from common import QUIET, export, jfr, jfr_events, need
from tools.rig import jdks
from tools.rig.processes import ROOT, Jvm, Tracer, of_type

pytestmark = pytest.mark.beside_guest

MB = 1 << 20
UNITS = {"ns": 1e-6, "us": 1e-3, "ms": 1, "s": 1000, "bytes": 1, "kB": 1024, "MB": MB}
CONCURRENT = ("ZGC", "Shenandoah")
EXERCISE = ["churn:300", "hoard:250", "churn:500", "drop", "dump:2", "gc:2", "empty:3"]
CASES = [
    pytest.param(
        (name, collector),
        id=f"{name}-{collector}".removeprefix("conda-"),
        marks=[] if (name, collector) == ("conda-25", "G1") else pytest.mark.slow,
    )
    for name in ("conda-21", "conda-25")
    for collector in ("G1", "Parallel", "Serial", *CONCURRENT)
]


def value_of(text):
    """Times in milliseconds, and sizes in bytes."""
    number, _, unit = text.replace(",", "").partition(" ")
    if re.fullmatch(r"[\d.]+", number) and (not unit or unit in UNITS):
        return float(number) * UNITS.get(unit, 1)
    return None if text in ("N/A", "Indefinite") else text


def parse_view(printed):
    """A form as a dict, and a table as a list of them."""
    table = re.search(r"^(.*)\n(-+(?: -+)+)\n((?:.+\n)*)", printed, re.M)
    if not table:
        return {key: value_of(text) for key, text in re.findall(r"^(.+): (.+)$", printed, re.M)}
    head, rule, rows = table.groups()
    columns = [slice(*dashes.span()) for dashes in re.finditer("-+", rule)]
    return [
        {head[column].strip(): value_of(row[column].strip()) for column in columns}
        for row in rows.splitlines()
    ]


@pytest.fixture(scope="module", params=CASES)
def run(request, tmp_path_factory):
    name, collector = request.param
    jdk, directory = need(name), tmp_path_factory.mktemp("views")
    own = directory / "own.jfr"
    flags = [
        *jdks.COLLECTOR_FLAGS[collector],
        *QUIET,
        # Room for JFR to start without a collection, which gcbpf would not see.
        *["-Xms512m", "-Xmx512m", "-XX:MetaspaceSize=128m"],
        *(["-XX:-ZProactive"] if collector in CONCURRENT else ["-Xmn96m"]),
        f"-XX:StartFlightRecording=filename={own},settings={ROOT}/tests/workloads/views.jfc",
    ]
    with Jvm(*flags, jdk=jdk) as jvm, Tracer("-p", jvm.pid) as tracer:
        jvm.do("live:300", *EXERCISE)
        # JFR ends before the JVM does, so no further cycle may be due by the recent allocation.
        jvm.do("sleep:1500" if collector in CONCURRENT else "sleep:0", "gc:1", "sleep:200")
        assert jvm.end() == 0
        records = tracer.finish(interrupt=False)
    files = export(directory / "ours.jfr", records), own

    @functools.cache
    def view(name):
        return [parse_view(jfr("view", "--width", "200", name, file, jdk=jdk)) for file in files]

    return SimpleNamespace(
        collector=collector, pauses=of_type(records, "pause"), files=files, view=view, jdk=jdk
    )


def column(rows, name):
    return [row[name] for row in rows]


def gap(ours, theirs, name, share=0.0):
    """At the median, since a thread may lose the CPU between the JVM's clock and a probe."""
    return median(abs(a[name] - b[name]) - share * b[name] for a, b in zip(ours, theirs))


def test_gc(run):
    ours, theirs = (sorted(rows, key=lambda row: row["GC ID"]) for rows in run.view("gc"))
    assert len(theirs) >= 5
    for name in ("GC ID", "Type"):
        assert column(ours, name) == column(theirs, name)
    for name in ("Heap Before GC", "Heap After GC"):
        assert gap(ours, theirs, name) <= 2 * MB
    # Ours has the time to safepoint too.
    ttsp_ms = max(pause["ttsp_ns"] for pause in run.pauses if pause["gc"]) / 1e6
    assert gap(ours, theirs, "Longest Pause", share=0.02) < 1 + ttsp_ms


def test_gc_pauses(run):
    ours, theirs = run.view("gc-pauses")
    assert ours["Number of Pauses"] == theirs["Number of Pauses"] >= 5
    assert ours["Median Pause Time"] == pytest.approx(theirs["Median Pause Time"], rel=0.2, abs=1)
    assert ours["Total Pause Time"] == pytest.approx(theirs["Total Pause Time"], rel=0.2, abs=20)


def test_safepoints(run):
    """The JVM has those from before attach too. It lacks the end of the last, and what follows."""
    attached = datetime.fromisoformat(run.pauses[0]["time"])
    ends = jfr_events(run.files[1], "jdk.SafepointEnd")
    count = sum(datetime.fromisoformat(end["startTime"]) > attached for end in ends)
    ours, theirs = run.view("safepoints")
    assert len(ours) == len(run.pauses)
    assert count >= max(pause["seq"] for pause in run.pauses if pause["gc"])
    ours, theirs = ours[:count], [row for row in theirs if row["Duration"]][-count:]
    assert column(ours, "Total Threads") == column(theirs, "Total Threads")
    pins = run.collector == "Shenandoah" or (run.collector == "G1" and run.jdk.feature > 21)
    critical = [None] * count if pins else column(theirs, "JNI Critical Threads")
    assert column(ours, "JNI Critical Threads") == critical
    assert gap(ours, theirs, "Duration", share=0.02) < 1
    assert gap(ours, theirs, "State Syncronization", share=0.02) < 1


def test_gc_cpu_time(run):
    ours, theirs = run.view("gc-cpu-time")
    if run.collector in CONCURRENT:
        assert not theirs  # the JVM measures none for these
        assert ours.get("GC Count", 0) == sum(len(pause["gc"]) for pause in run.pauses)
        return
    assert ours["GC Count"] == theirs["GC Count"]
    # The JVM reads the whole process's times, in ticks of 10 ms.
    for names in (["GC User Time", "GC System Time"], ["GC Wall Clock Time"]):
        our_ms, their_ms = (sum(form[name] for name in names) for form in (ours, theirs))
        assert our_ms == pytest.approx(their_ms, rel=0.25, abs=5 * theirs["GC Count"])


def test_pauses_have_the_jvms_ids_and_names(run):
    ours, theirs = (
        Counter(
            (event["gcId"], event["name"].removesuffix(" (unload classes)"))
            for event in jfr_events(file, "jdk.GCPhasePause")
        )
        for file in run.files
    )
    assert ours == theirs
