"""Stripped and damaged libraries, unusual flags, and thread names."""

import re
import subprocess

import pytest

from common import QUIET, check_pause, each_jdk, need
from tools.rig import jdks
from tools.rig.logs import Log
from tools.rig.processes import WORKLOADS, Jvm, Tracer, gcbpf, of_type

pytestmark = pytest.mark.beside_guest

LONG_NAME = "zähler-für-überweisungen-😀-42"


def trace(jvm, *commands, options=()):
    with Tracer("-p", jvm.pid, *options) as tracer:
        jvm.do(*commands)
        records = tracer.finish()
    for pause in of_type(records, "pause"):
        check_pause(pause)
    return of_type(records, "jvm")[0], of_type(records, "pause")


@pytest.fixture(
    scope="module",
    params=[jdk for jdk in jdks.everything() if jdk.has_usdt],
    ids=lambda jdk: jdk.name,
)
def stripped(request, tmp_path_factory):
    return jdks.stripped_jdk(request.param, tmp_path_factory.mktemp("stripped"))


def test_usdt_alone(stripped, tmp_path):
    for collector in stripped.collectors:
        log = Log(stripped, tmp_path / collector)
        with Jvm(
            *jdks.COLLECTOR_FLAGS[collector], *log.flags(), *QUIET, jdk=stripped, first=["gc:1"]
        ) as jvm:
            before = jvm.safepoints()
            with Tracer("-p", jvm.pid, "--debug-dir", tmp_path) as tracer:
                attached = jvm.safepoints()
                jvm.do("churn:200", "gc:1", "dump:1", "sleep:50")
                jvm.end()
                records = tracer.finish(interrupt=False)
        (about,) = of_type(records, "jvm")
        pauses = of_type(records, "pause")
        assert (about["hooks"], about["timing"]) == ("usdt", "estimated")
        assert attached >= len(log.safepoints()) - len(pauses) >= before
        if stripped.feature >= 17:
            assert [p["operation"] for p in pauses] == [
                s.operation for s in log.safepoints()[-len(pauses) :]
            ]
        assert all(re.fullmatch(r"\w+", pause["operation"]) for pause in pauses)
        gcs = [gc for pause in pauses for gc in pause["gc"]]
        for gc, logged in zip(gcs, log.gc_pauses()[-len(gcs) :], strict=True):
            assert (gc["id"], gc["kind"]) == (None, logged.kind)
            assert not logged.cause or gc["cause"] == logged.cause


def test_symbols_can_be_forced():
    with Jvm() as jvm:
        about, pauses = trace(jvm, "gc:1", options=["--hooks", "symbols"])
    assert about["hooks"] == "symbols" and any(pause["gc"] for pause in pauses)


def test_neither_hook_then_a_debug_file(tmp_path):
    original = jdks.default()
    bare = jdks.stripped_jdk(original, tmp_path, "--remove-section=.note.stapsdt")
    debug = jdks.place_for_debug_file(bare.libjvm, tmp_path)
    with Jvm(jdk=bare) as jvm:
        subprocess.run(
            [
                "objcopy",
                "--only-keep-debug",
                "--remove-section=.note.gnu.build-id",
                original.libjvm,
                debug,
            ],
            check=True,
        )
        refusal = gcbpf("-p", jvm.pid, "--debug-dir", tmp_path)
        assert (
            refusal.returncode == 1 and "neither USDT probes nor symbols; install" in refusal.stderr
        )
        assert "no USDT" in gcbpf("-p", jvm.pid, "--hooks", "usdt").stderr
        subprocess.run(["objcopy", "--only-keep-debug", original.libjvm, debug], check=True)
        about, pauses = trace(jvm, "gc:1", options=["--debug-dir", tmp_path])
    assert (about["hooks"], about["timing"]) == ("symbols", "exact")
    assert [gc["id"] for pause in pauses for gc in pause["gc"]] == [0]


@each_jdk()
def test_flags_that_hide_things_and_full_names(jdk):
    variants = [
        ["-XX:-UsePerfData", "-XX:+DisableAttachMechanism"],
        ["-XX:+PerfDisableSharedMem", "-XX:-UseCompressedOops"],
    ]
    if jdk.feature >= 25:
        variants.append(["-XX:+UseCompactObjectHeaders"])
    if jdk.feature >= 11:
        variants.append(jdks.COLLECTOR_FLAGS["ZGC"])
    for flags in variants:
        with Jvm(*flags, jdk=jdk) as jvm:
            _, pauses = trace(jvm, f"again:{LONG_NAME}:dump:1:20", "sleep:300", "gc:1")
        assert {gc["cause"] for pause in pauses for gc in pause["gc"]} == {"System.gc()"}
        assert LONG_NAME in {
            p["requester"]["thread"] for p in pauses if p["operation"] == "ThreadDump"
        }


def test_roles_where_every_thread_is_named_java():
    with Jvm("-XX:+UseParallelGC", jdk=need(jdks.UNNAMED_THREADS), first=["live:100"]) as jvm:
        _, pauses = trace(jvm, f"native:spinner:{WORKLOADS}/spin.so:5", "gc:5")
        assert jvm.threads("java") == jvm.threads("")
    roles = {thread["name"]: thread["role"] for pause in pauses for thread in pause["threads"]}
    assert roles["VM Thread"] == "vm" and roles["spinner"] == "java"
    assert sorted(name for name in roles if roles[name] == "gc") == [
        "GC task thread#0 (ParallelGC)",
        "GC task thread#1 (ParallelGC)",
    ]


def test_several_operations_in_one_safepoint_and_none():
    # An idle JVM pauses for nothing only if an inline cache has changed. -Xcomp changes many.
    flags = ["-XX:GuaranteedSafepointInterval=5", "-Xcomp", "-XX:TieredStopAtLevel=1"]
    with Jvm("-XX:+UnlockDiagnosticVMOptions", *flags, jdk=need("conda-8")) as jvm:
        _, pauses = trace(
            jvm,
            *("sleep:50", "empty:1", "sleep:50"),
            "churn:300",
            "sleep:100",
            *(f"again:d{i}:dump:1" for i in range(4)),
            "sleep:200",
            "stop",
        )
    assert any("ThreadDump" in pause["other_operations"] for pause in pauses)
    assert any(pause["operation"] == "none" and pause["requester"] is None for pause in pauses)


@pytest.mark.parametrize("damage", ["no section table", "garbage section table"])
def test_a_damaged_library_gets_a_message(tmp_path, damage):
    jdk = jdks.copy_jdk(jdks.default(), tmp_path)
    image = jdk.libjvm.read_bytes()
    table = int.from_bytes(image[0x28:0x30], "little")
    jdk.libjvm.write_bytes(
        image[:table] + (b"\xa5" * (len(image) - table) if "garbage" in damage else b"")
    )
    with Jvm(jdk=jdk) as jvm:
        result = gcbpf("-p", jvm.pid)
    assert result.returncode == 1 and "cut short, damaged" in result.stderr


def test_garbage_for_vmstructs_gives_null_fields():
    jdk = jdks.default()
    symbols = subprocess.run(["nm", "-D", jdk.libjvm], capture_output=True, text=True).stdout
    offset = int(re.search(r"(\w+) . gHotSpotVMStructs\b", symbols)[1], 16)
    with Jvm(jdk=jdk) as jvm:
        with open(f"/proc/{jvm.pid}/maps") as maps:
            base = int(next(line for line in maps if "libjvm.so" in line).split("-")[0], 16)
        with open(f"/proc/{jvm.pid}/mem", "r+b", buffering=0) as memory:
            memory.seek(base + offset)
            memory.write((base + 4096).to_bytes(8, "little"))
        about, pauses = trace(jvm, "gc:1")
    assert about["java_version"] is None and about["collector"] is None
    (pause,) = (pause for pause in pauses if pause["gc"])
    assert pause["gc"][0]["heap_before_bytes"] is None and pause["requester"] is None
