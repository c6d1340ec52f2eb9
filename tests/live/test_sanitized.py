"""The whole binary under the sanitizers, each of which turns a finding into a failed status."""

import contextlib
import os
import subprocess

import pytest

from common import check_pause, parse_lines
from tools.rig import faults, jdks, scenarios
from tools.rig.processes import BUILD, PATIENCE, Jvm, Tracer, java_command, of_type
from tools.rig.servers import Server

ADDRESS, THREAD = BUILD / "sanitized/gcbpf", BUILD / "threaded/gcbpf"
# Their shadow memory needs the address space as older kernels lay it out.
FIXED_LAYOUT = ["setarch", "-R"]


@pytest.mark.parametrize("program", [ADDRESS, THREAD], ids=["address", "thread"])
def test_serve_while_jvms_come_and_go(program, tmp_path):
    file = tmp_path / "r.gz"
    with Server(
        "-o", file, "--timeline", "--grace", "1s", program=program, prefix=FIXED_LAYOUT
    ) as server:
        with faults.in_background(server.scrape), contextlib.ExitStack() as stack:
            jvms = [
                stack.enter_context(
                    Jvm(
                        *jdks.COLLECTOR_FLAGS[name], first=["live:200", "again:spawner:relay:brief"]
                    )
                )
                for name in ("G1", "Shenandoah", "ZGC")
            ]
            for jvm in jvms:
                server.await_records("jvm", pid=jvm.pid)
                jvm.send("churn:600\ngc:2\nempty:300\nexit")
            server.await_records("pause", 50)
            os.truncate(file, 0)
            for jvm in jvms:
                assert server.await_records("summary", pid=jvm.pid)[0]["pauses"] > 300
        with scenarios.slow_pipe(tmp_path) as scene:
            server.await_records("jvm", pid=scene.jvm.pid)
            scene.provoke()
            records = server.finish()
    assert scenarios.is_right(scene, of_type(records, "pause", scene.jvm.pid)[-1])
    assert server.errors == ""


@pytest.mark.slow
def test_a_crowded_pause():
    with Jvm(*scenarios.without_polls(), "-Xss256k", first=scenarios.crowd("nap:9000:400")) as jvm:
        with Tracer("-p", jvm.pid, "--timeline", program=ADDRESS, prefix=FIXED_LAYOUT) as tracer:
            scenarios.be_late_once(jvm, 1200)
            pause = tracer.pauses()[-1]
    check_pause(pause)
    assert len(pause["threads"]) > 5000


def test_each_command():
    def run(*words):
        result = subprocess.run(
            [*FIXED_LAYOUT, ADDRESS, *map(str, words)],
            capture_output=True,
            text=True,
            stdin=subprocess.DEVNULL,
            timeout=PATIENCE,
        )
        assert result.returncode == 0, result.stderr
        return result

    with Jvm() as jvm:
        assert of_type(parse_lines(run("list", "--json").stdout), "jvm", jvm.pid)
        assert "Tracing works" in run("doctor", "-p", jvm.pid).stdout
    assert "System.gc()" in run("-t", "--", *java_command(jdks.default(), [], ["gc:1"])).stderr
