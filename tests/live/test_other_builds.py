"""A JDK of the future, an old update of 8, and a JVM on musl."""

import re
from pathlib import Path

import pytest

from common import check_pause, check_schema, need
from tools.rig import jdks, scenarios
from tools.rig.processes import WORKLOADS, Jvm, Tracer, gcbpf, of_type

pytestmark = pytest.mark.beside_guest


def forged(directory, *changes):
    """The newest release, with other strings of the same length in its libjvm.so."""
    jdk = jdks.copy_jdk(need(jdks.NEWEST_RELEASE), directory)
    image = jdk.libjvm.read_bytes()
    for old, new in changes:
        assert old.encode() in image and len(old) == len(new)
        image = image.replace(old.encode(), new.encode())
    jdk.libjvm.write_bytes(image)
    return jdk


def test_on_a_later_release_what_has_moved_is_null_and_doctor_says_so(tmp_path):
    version = need(jdks.NEWEST_RELEASE).version
    jdk = forged(
        tmp_path,
        (f"{version}+", f"41{version[2:]}+"),
        ("ShenWorker\0", "Collection\0"),
        ("ShenControl\0", "Coordinator\0"),
        ("_total_global_used\0", "_total_global_usex\0"),
        ("_thread_in_Java\0", "_thread_in_Jabb\0"),
        ("evacuate_collection_set", "evacuate_collection_net"),
    )
    flags = [
        "-XX:+UnlockDiagnosticVMOptions",
        "-XX:+UseShenandoahGC",
        "-XX:ShenandoahGCMode=passive",
    ]
    with Jvm(*flags, "-Xshare:off", jdk=jdk, first=["live:400"]) as jvm:
        doctor = " ".join(gcbpf("doctor", "-p", jvm.pid).stdout.split())
        with Tracer("-p", jvm.pid, "-o", tmp_path / "r.jsonl") as tracer:
            jvm.do("gc:5")
            records = tracer.finish()
    assert "JDK 41 is newer than any that this gcbpf was tested on" in doctor
    assert "Unknown on it: heap sizes, collection set, late threads." in doctor
    assert "newer than any tested" in gcbpf("report", tmp_path / "r.jsonl").stdout
    check_schema(records)
    pauses = [pause for pause in of_type(records, "pause") if pause["gc"]]
    assert {gc["heap_after_bytes"] for pause in pauses for gc in pause["gc"]} == {None}
    assert {cycle["collection_set_bytes"] for cycle in of_type(records, "collection")} == {None}
    assert all(cycle["concurrent_cpu_ns"] is not None for cycle in of_type(records, "collection"))
    workers = [t for p in pauses for t in p["threads"] if t["name"].startswith("Collection#")]
    assert {thread["role"] for thread in workers} == {"gc"}
    assert all(pause["breakdown"]["other_ns"] < pause["duration_ns"] / 2 for pause in pauses[1:])


def test_a_java_thread_is_not_what_it_is_called():
    names = ["GC Thread#9", "C2 CompilerThread9"]
    with Jvm(first=[f"again:{name}:spin:1" for name in names]) as jvm:
        with Tracer("-p", jvm.pid) as tracer:
            jvm.do("empty:20:2", "gc:2")
            pauses = tracer.pauses()
    roles = {(t["name"], t["role"]) for p in pauses for t in p["threads"] if t["name"] in names}
    assert roles == {(name, "java") for name in names}


@pytest.mark.parametrize(
    "flag, collector, workers, young",
    [("-XX:+UseParNewGC", "ParNew", 2, "ParNew"), ("-XX:+UseG1GC", "G1", 2, "G1New")],
)
def test_an_old_update_of_8_has_its_collections(flag, collector, workers, young):
    with Jvm(flag, jdk=need(jdks.UNNAMED_THREADS), first=["live:100", "gc:1"]) as jvm:
        with Tracer("-p", jvm.pid) as tracer:
            jvm.do("churn:300", "gc:1")
            records = tracer.finish()
    (about,) = of_type(records, "jvm")
    assert (about["collector"], about["gc_workers"]) == (collector, workers)
    assert {young, "SerialOld"} <= {each["name"] for each in of_type(records, "collection")}
    pauses = [pause for pause in of_type(records, "pause") if pause["gc"]]
    assert "vm_work" not in {pause["verdict"]["cause"] for pause in pauses}
    assert all(gc["heap_after_bytes"] for pause in pauses for gc in pause["gc"])
    assert "gc" in {thread["role"] for pause in pauses for thread in pause["threads"]}


def test_on_musl_threads_have_names_roles_and_stacks(tmp_path):
    jdk = jdks.on_musl(need("conda-8"), tmp_path, WORKLOADS / "on_musl.so")
    with Jvm(*scenarios.without_polls(), jdk=jdk) as jvm, Tracer("-p", jvm.pid) as tracer:
        assert not re.search(r"/libc\.so\.6", Path(f"/proc/{jvm.pid}/maps").read_text())
        scenarios.be_late_once(jvm, 400)
        jvm.do("gc:1")
        pauses = tracer.pauses()
    for pause in pauses:
        check_pause(pause)
    culprit = max(pauses, key=lambda pause: pause["ttsp_ns"])["verdict"]["culprit"]
    assert (culprit["thread"], culprit["method"]) == (scenarios.LATE_THREAD, "Stragglers.checksum")
    assert "gc" in {thread["role"] for thread in pauses[-1]["threads"]}
    assert not tracer.errors
