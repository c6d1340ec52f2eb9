"""Threads' names, which are read from a heap that the collector rearranges."""

import pytest

from common import each_jdk, not_reading
from tools.rig import jdks
from tools.rig.processes import Jvm, Tracer

pytestmark = pytest.mark.beside_guest

# Strings of one length lie at the same places in every page, and no cycle starts unasked.
FLAGS = ["-XX:-UseTLAB", "-Xmx2g"]


def requester(jvm, *commands):
    jvm.do(*commands)
    with Tracer("-p", jvm.pid) as tracer:
        jvm.do("empty:1")
        (pause,) = (pause for pause in tracer.pauses() if pause["operation"] == "FindDeadlocks")
    return pause["requester"]["thread"]


@each_jdk(lambda jdk: jdk.name.startswith("conda"))
def test_a_requester_keeps_the_name_that_it_had_in_the_pause(jdk):
    names = ["request-1", "request-2", "request-3"]
    with Jvm("-XX:+UseSerialGC", jdk=jdk) as jvm, Tracer("-p", jvm.pid) as tracer:
        with not_reading(tracer):
            for name in names:
                jvm.do(f"rename:{name}", "gc:1")
            jvm.do("rename:idle")
        pauses = [pause for pause in tracer.pauses() if pause["gc"]]
    assert [pause["requester"]["thread"] for pause in pauses] == names


@pytest.mark.parametrize("collector", ["G1", "ZGC"])
def test_main_is_not_called_by_the_name_that_it_takes_at_the_end(collector):
    with Jvm(*jdks.COLLECTOR_FLAGS[collector]) as jvm, Tracer("-p", jvm.pid) as tracer:
        with not_reading(tracer):
            jvm.do("gc:1", "rename:DestroyJavaVM")
        pauses = [pause for pause in tracer.pauses() if pause["gc"]]
    assert {pause["requester"]["thread"] for pause in pauses} == {"main"}


@each_jdk(lambda jdk: jdk.name.startswith("conda") and jdk.feature >= 11)
def test_a_name_that_zgc_has_moved_is_not_read_from_its_old_place(jdk):
    for collector in (name for name in jdk.collectors if name.startswith("ZGC")):
        with Jvm(*jdks.COLLECTOR_FLAGS[collector], *FLAGS, jdk=jdk) as jvm:
            # The second time, there are too many threads for all to be read at attach.
            for name, others in (("worker-1", 0), ("worker-2", 100)):
                assert requester(jvm, f"idle:{others}", f"rename-among:{name}:100") == name
                # The JVM does not tell the kernel the main thread's name, which stays "java".
                assert requester(jvm, "gc:1", "strings:java.foo:400") in (name, "java")
