"""From a fault, through deploy/alerts.yml in a real Prometheus, to its culprit."""

import contextlib
import os
import subprocess

import pytest

from common import promtool
from tools.rig import faults, scenarios
from tools.rig.pods import Node, Pod
from tools.rig.processes import PATIENCE, ROOT, Jvm
from tools.rig.servers import Prometheus, Server

pytestmark = pytest.mark.beside_guest

# There is no cluster and no second host, so these note what they are asked and stay on this one.
STAND_INS = {"kubectl": "exec sleep 60", "ssh": 'shift; exec sh -c "$*"'}


def follow(alert, directory):
    """Runs the command in its text. Returns how that went to gcbpf, and the page."""
    directory.mkdir()
    for name, body in STAND_INS.items():
        (directory / name).write_text(f'#!/bin/sh\necho {name} "$@" >asked\n{body}\n')
        (directory / name).chmod(0o755)
    command = alert["annotations"]["description"].split("`")[1]
    environment = {"PATH": f"{directory}:{os.environ['PATH']}"}
    subprocess.run(
        [
            "sh",
            "-c",
            f"kill() {{ until [ -s asked ]; do sleep .1; done; command kill $1; }}; {command}",
        ],
        cwd=directory,
        env=environment,
        timeout=PATIENCE,
        check=True,
    )
    return (directory / "asked").read_text(), (directory / "report.html").read_text()


def test_each_alert_leads_to_its_culprit(tmp_path):
    with contextlib.ExitStack() as stack:
        node = stack.enter_context(Node(tmp_path))
        cart, beside, ours = (
            Pod(node, *names) for names in [("shop", "cart-7"), ("test", "cart-7"), ("ops", "g-1")]
        )
        unit = stack.enter_context(faults.Cgroup(name=f"billing-{os.getpid()}.service"))
        pipe = stack.enter_context(faults.LogPipe(tmp_path / "gc.pipe"))
        small = ["-XX:+UseSerialGC", "-Xms64m", "-Xmx64m"]
        log = f"-Xlog:gc,gc+start:file={pipe.path}::filecount=0"
        frozen = stack.enter_context(Jvm(*small, log, prefix=cart.joining()))
        healthy = stack.enter_context(Jvm(*small, prefix=beside.joining()))
        full = stack.enter_context(Jvm(*small, prefix=unit.joining()))
        options = ["--min", "1h", "--history", "1h"]
        named = {**os.environ, "GCBPF_HOST": "host-2"}
        servers = [
            stack.enter_context(Server(*options, *node.options, jvms=2, prefix=ours.joining())),
            stack.enter_context(Server(*options, "--cgroup", unit.name, jvms=1, env=named)),
        ]
        pipe.clog()
        frozen.send("gc:1")
        scenarios.await_blocked_vm_thread(frozen)
        prometheus = stack.enter_context(
            Prometheus(tmp_path, [each.port for each in servers], [ROOT / "deploy/alerts.yml"])
        )
        prometheus.await_value("count(gcbpf_info)", 2)
        healthy.do("churn:100")
        full.do("hoard:59", "churn:100")
        full.process.kill()
        servers[1].await_records("summary")

        alert = prometheus.await_alert("JvmHeapFull")
        assert alert["annotations"]["summary"].startswith(f"{unit.path.name} has a full heap")
        asked, page = follow(alert, tmp_path / "unit")
        assert asked.startswith("ssh host-2 ") and f"?unit={unit.path.name}" in asked
        assert "The heap is full" in page and '"ended_by":"jvm_exit","recomputed"' in page

        alert = prometheus.await_alert("JvmFrozen")
        assert alert["annotations"]["summary"].startswith("shop/cart-7 has been in one pause")
        frozen.process.kill()  # as its liveness probe would
        servers[0].await_records("summary")
        asked, page = follow(alert, tmp_path / "pod")
        assert asked == f"kubectl -n ops port-forward g-1 {servers[0].port}\n"
        assert f"waited in write() on {pipe.path}" in page
        assert f'"pid":{frozen.pid},' in page and f'"pid":{healthy.pid},' not in page
        assert not prometheus.query('ALERTS{k8s_namespace="test",alertstate="firing"}')


def test_alert_rules():
    promtool("test", "rules", ROOT / "tests/live/alerts_test.yml")
