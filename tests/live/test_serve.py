"""gcbpf serve: its metrics in a real Prometheus, bad clients, and the files in deploy/."""

import contextlib
import json
import re
import socket
import subprocess
import urllib.error

import pytest
import yaml

from common import QUIET, promtool
from tools.rig import faults, jdks
from tools.rig.logs import Log
from tools.rig.processes import GCBPF, ROOT, Jvm, gcbpf, of_type, status_kb, wait_for
from tools.rig.servers import Prometheus, Server, fetch

DEPLOY = ROOT / "deploy"


def test_prometheus_sums_two_hosts_and_feeds_the_dashboard(tmp_path):
    logs = [Log(jdks.default(), tmp_path / name) for name in "ab"]
    with contextlib.ExitStack() as stack:
        groups = [stack.enter_context(faults.Cgroup()) for _ in logs]
        jvms = [
            stack.enter_context(Jvm(*QUIET, "-XX:+UseG1GC", *log.flags(), prefix=group.joining()))
            for log, group in zip(logs, groups)
        ]
        servers = [
            stack.enter_context(Server("--cgroup", group.name, "--history", "1h", jvms=1))
            for group in groups
        ]
        before = sum(len(log.safepoints()) for log in logs)
        prometheus = stack.enter_context(Prometheus(tmp_path, [server.port for server in servers]))
        prometheus.await_value("count(gcbpf_jvm_info)", 2)
        for jvm in jvms:
            jvm.do("live:100", "churn:500", "gc:12", "dump:5", "sleep:600", "dump:1")
            jvm.end()
        logged = sum(len(log.safepoints()) for log in logs) - before
        for count in (
            "pauses_total",
            "pause_duration_seconds_count",
            "time_to_safepoint_seconds_count",
        ):
            prometheus.await_value(f"sum(gcbpf_{count})", logged)
        prometheus.await_value('sum(gcbpf_pause_duration_seconds_count{kind="full"})', 24)
        dashboard = json.loads((DEPLOY / "dashboard.json").read_text())
        variables = "|".join(rf"\${each['name']}\b" for each in dashboard["templating"]["list"])
        for panel in dashboard["panels"]:
            for target in panel["targets"]:
                query = target["expr"].replace("$__rate_interval", "1m")
                results = prometheus.query(re.sub(variables, ".*", query))
                assert results and results[0]["value"][1] != "NaN", query
        promtool("check", "metrics", input=servers[0].scrape())
        assert servers[0].scrape().count(f'{{pid="{jvms[0].pid}"') < 160
        (summary,) = servers[0].await_records("summary")
        assert sum(servers[0].values("gcbpf_pause_seconds_total")) == pytest.approx(
            summary["total_ns"] / 1e9
        )


def test_min_logs_only_long_pauses_and_series_go_after_the_grace():
    with Jvm(*QUIET) as jvm, Server("--min", "1h", "--grace", "2s") as server:
        own = f'pid="{jvm.pid}"'
        server.await_records("jvm", pid=jvm.pid)
        jvm.do("empty:7")
        jvm.end()
        server.await_records("summary", pid=jvm.pid)
        assert server.values("gcbpf_pauses_total", own, 'operation="FindDeadlocks"') == [7]
        assert server.values("gcbpf_heap_max_bytes", own)
        assert not server.values("gcbpf_heap_after_gc_bytes", own)  # it has not collected
        wait_for(lambda: own not in server.scrape(), "its series to go")
        assert not of_type(server.finish(), "pause")


def test_names_are_escaped_and_refusals_counted(tmp_path):
    renaming = {b"_JAVA_OPTIONS": b"'-Dsun.java.command=a\"b\\c\nd\xff.jar'"}
    bare = jdks.stripped_jdk(jdks.default(), tmp_path, "--remove-section=.note.stapsdt")
    with Server("--debug-dir", tmp_path) as server, Jvm(jdk=bare) as refused, Jvm(
        env=renaming
    ) as named:
        server.await_records("untraceable", pid=refused.pid)
        server.await_records("jvm", pid=named.pid)
        assert 'name="a\\"b\\\\c\\nd\ufffd.jar"' in server.scrape()
        promtool("check", "metrics", input=server.scrape())
        assert server.values("gcbpf_untraceable_jvms", "no_hooks") == [1]
        refused.end()
        wait_for(lambda: server.values("gcbpf_untraceable_jvms", "no_hooks") == [0], "it to go")


def test_bad_clients_hold_up_nothing():
    requests = [
        b"",
        b"GET /metr",
        b"\x00\xff" * 500 + b"\r\n\r\n",
        b"GET / HTTP/1.1\r\nA: " * 9000,
        b"GET /metrics HTTP/1.1\r\n\r\n" * 9000,
        b"GET / HTTP/1.1\r\nContent-Length: 999999999\r\n\r\n",
        b"GET * HTTP/1.0\r\n\r\n",
    ]
    with Jvm(*QUIET) as jvm, Server() as server, contextlib.ExitStack() as stack:
        server.await_records("jvm", pid=jvm.pid)
        descriptors, memory_kb = server.descriptors(), status_kb(server.pid, "RssAnon")
        for request in requests * 30:
            client = stack.enter_context(socket.create_connection(("127.0.0.1", server.port)))
            client.setblocking(False)
            with contextlib.suppress(OSError):
                client.send(request)
        jvm.do("empty:5")
        wait_for(lambda: server.values("gcbpf_pauses_total", f'pid="{jvm.pid}"') == [5], "a scrape")
        assert fetch(server.port, "/healthz") == "ok\n"
        with pytest.raises(urllib.error.HTTPError, match="404"):
            fetch(server.port, "/other")
        wait_for(lambda: server.descriptors() <= descriptors + 32, "connections to be limited")
        assert status_kb(server.pid, "RssAnon") < memory_kb + 8192
        stack.close()
        wait_for(lambda: server.descriptors() <= descriptors, "connections to close")
        server.finish()


def test_a_line_that_never_ends_gets_its_connection_closed():
    with Server("--name", "none") as server, socket.create_connection(
        ("127.0.0.1", server.port), timeout=20
    ) as client:
        with contextlib.suppress(ConnectionError):
            client.sendall(b"GET / HTTP/1.1\r\nTransfer-Encoding: chunked\r\n\r\n" + b"1" * 40000)
            assert client.recv(1) == b""
        assert fetch(server.port, "/healthz") == "ok\n"


def test_addresses_that_cannot_be_used():
    for address in ("9477", "example:80", "127.0.0.1:99999", "[::1", "127.0.0.1:"):
        result = gcbpf("serve", "--listen", address)
        assert result.returncode == 2 and address in result.stderr
    with socket.create_server(("127.0.0.1", 0)) as taken:
        result = gcbpf("serve", "--listen", f"localhost:{taken.getsockname()[1]}")
    assert result.returncode == 1 and "in use" in result.stderr


def test_the_unit_and_the_daemonset_agree(tmp_path):
    unit = (DEPLOY / "gcbpf.service").read_text()
    (tmp_path / "gcbpf.service").write_text(unit.replace("/usr/bin/gcbpf", GCBPF))
    verdict = subprocess.run(
        ["systemd-analyze", "verify", "--man=no", tmp_path / "gcbpf.service"],
        capture_output=True,
        text=True,
    )
    assert verdict.returncode == 0 and "gcbpf.service" not in verdict.stderr, verdict.stderr
    pod = yaml.safe_load((DEPLOY / "daemonset.yaml").read_text())["spec"]["template"]["spec"]
    (container,) = pod["containers"]
    assert container["securityContext"]["capabilities"]["add"] == [
        *faults.unit_capabilities(),
        "SYS_RESOURCE",  # in place of LimitMEMLOCK=
    ]
    assert gcbpf(*container["args"], "--listen", "127.0.0.1:0", "-d", "1ms").returncode == 0
