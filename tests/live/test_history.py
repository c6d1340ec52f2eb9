"""serve --history: what /pauses and /report hold, whom they answer, and that they delay nothing."""

import contextlib
import http.client
import socket
import subprocess
import time
import urllib.error

import pytest

from common import MS, QUIET, SMALL, check_pause, check_schema, parse_lines
from tools.rig import faults, jdks, scenarios
from tools.rig.logs import Log
from tools.rig.processes import BUILD, PATIENCE, Jvm, gcbpf, of_type, thread_ids, wait_for
from tools.rig.servers import Server, fetch

pytestmark = pytest.mark.beside_guest


@pytest.fixture
def group():
    with faults.Cgroup() as made:
        yield made


def serving(group, *options, **settings):
    return Server("--cgroup", group.name, "--history", "1h", "--min", "1h", *options, **settings)


def status_of(server, path, method="GET", **headers):
    connection = http.client.HTTPConnection("127.0.0.1", server.port, timeout=PATIENCE)
    with contextlib.closing(connection):
        connection.request(method, path, headers=headers)
        reply = connection.getresponse()
        return reply.status, reply.read().decode()


def test_what_is_under_min_is_kept_and_outlives_the_jvm(group, tmp_path):
    log = Log(jdks.default(), tmp_path / "log")
    flags = [*QUIET, *scenarios.WARM, *log.flags(gc=False)]
    with Jvm(*flags, first=scenarios.LIVE, prefix=group.joining()) as jvm, serving(
        group, jvms=1
    ) as server:
        before = len(log.safepoints())
        jvm.do("empty:200")
        group.limit(5_000)
        jvm.do("rename:request-1", "gc:1", "rename:request-2", "gc:1")
        group.limit(None)
        jvm.end()
        (summary,) = server.await_records("summary")
        text = fetch(server.port, f"/pauses?pid={jvm.pid}")
        assert "Raise the CPU quota" in fetch(server.port, "/report")
        assert not of_type(server.finish(), "pause")
    records = parse_lines(text)
    check_schema(records)
    logged, pauses = log.safepoints()[before:], of_type(records, "pause")
    for pause in pauses:
        check_pause(pause)
    assert records[-1]["pauses"] == len(logged) > 4 * len(pauses)
    assert len(pauses) >= sum(safepoint.total_ns >= 11 * MS for safepoint in logged) >= 2
    assert [
        (pause["verdict"]["culprit"]["cgroup"], pause["requester"]["thread"])
        for pause in pauses
        if pause["gc"]
    ] == [(group.name, "request-1"), (group.name, "request-2")]
    for key in ("total_ns", "p99_ns", "by_cause", "by_holdup"):
        assert records[-1][key] == summary[key]
    assert [finding["code"] for finding in records[-1]["findings"]] == [
        finding["code"] for finding in summary["findings"]
    ]
    shown = gcbpf("report", "-", input=text)
    assert (shown.returncode, shown.stderr) == (0, "") and "[cpu_throttled]" in shown.stdout


def test_it_goes_after_its_time_and_is_off_without_the_option(group):
    with Jvm(*SMALL, prefix=group.joining()) as jvm, serving(
        group, "--history", "1s", jvms=1
    ) as server:
        assert status_of(server, f"/report?pid={jvm.pid}")[0] == 200
        jvm.end()
        wait_for(lambda: status_of(server, f"/report?pid={jvm.pid}")[0] == 404, "the JVM to go")
        assert [record["type"] for record in parse_lines(fetch(server.port, "/pauses"))] == [
            "header"
        ]
    with Server("--cgroup", group.name) as server:
        for path in ("/pauses", "/report"):
            with pytest.raises(urllib.error.HTTPError, match="404") as refusal:
                fetch(server.port, path)
            assert b"--history" in refusal.value.read()


def test_saved_histories_merge_and_an_old_client_gets_all(group, tmp_path):
    """The JVM is older than the history, as after a rotation, but each file has its own summary."""

    def save(name, pauses):
        jvm.do("empty:1")
        wait_for(lambda: server.values("gcbpf_pauses_total") == [pauses], "the pause")
        old_client = ["curl", "-fsS", "--noproxy", "*", "--http1.0", "-HConnection:keep-alive"]
        url = f"http://127.0.0.1:{server.port}/pauses"
        subprocess.run([*old_client, "-o", tmp_path / name, url], check=True)
        return of_type(parse_lines((tmp_path / name).read_text()), "pause")

    with Jvm(*SMALL, prefix=group.joining()) as jvm, serving(
        group, "--history", "3s", jvms=1
    ) as server:
        time.sleep(3)
        kept = {pause["seq"] for pause in save("a", 1) + save("b", 2)}
    merged = parse_lines(gcbpf("report", "--json", tmp_path / "a", tmp_path / "b").stdout)
    assert kept == {1, 2} and [summary["pauses"] for summary in of_type(merged, "summary")] == [2]


def test_bad_queries_and_foreign_names_are_refused(group):
    with serving(group) as server:
        for path in ("/pauses", "/report"):
            for query, word in [("pid=x", "pid"), ("pod=%3Cb%3E", "pod"), ("since=1", "unit=")]:
                status, text = status_of(server, f"{path}?{query}")
                assert status == 400 and word in text and "<b>" not in text
            assert status_of(server, f"{path}?pod=shop/none")[0] == 404
            assert status_of(server, path, "HEAD") == (200, "")
            assert status_of(server, path, Host="localhost:1234")[0] == 200
            assert status_of(server, path, Host=f"rebound.example:{server.port}")[0] == 403
            assert status_of(server, f"http://rebound.example{path}", Host="localhost")[0] == 403


@pytest.mark.parametrize("listen", [":9477", "192.0.2.1:9477"])
def test_metrics_go_to_all_addresses_and_the_history_to_loopback(listen, group):
    """In a network namespace of its own."""
    setup = "ip link set lo up; ip addr add 192.0.2.1 dev lo; ip addr add 2001:db8::1 dev lo"
    setup = setup.replace("ip ", "busybox ip ") + '; exec "$@"'
    with serving(
        group, "--listen", listen, prefix=["unshare", "-n", "sh", "-ec", setup, "-"]
    ) as server:

        def status(host, path, *options):
            curl = [
                "curl",
                "-s",
                "--noproxy",
                "*",
                "-o/dev/null",
                "-w%{http_code}",
                "-HHost:localhost",
            ]
            command = [
                "nsenter",
                f"-t{server.pid}",
                "-n",
                *curl,
                *options,
                f"http://{host}:9477{path}",
            ]
            return subprocess.run(command, capture_output=True, text=True).stdout

        is_every = listen == ":9477"
        for host in ["192.0.2.1", "[2001:db8::1]"][: 1 + is_every]:
            assert [status(host, path) for path in ("/healthz", "/report")] == ["200", "403"]
        for host in ["127.0.0.1", "[::1]"][: 1 + is_every]:
            assert status(host, "/report") == "200"
        assert status("127.0.0.1", "/pauses", "--interface", "192.0.2.1") == "403"
        assert status("192.0.2.1", "/pauses", "--interface", "127.0.0.6") == "403"


@pytest.mark.parametrize("build", ["sanitized", "threaded"])
def test_readers_that_stall_or_leave_delay_nothing(build, group):
    def ask():
        """The smallest segments and window keep the kernel from taking the whole reply."""
        client = stack.enter_context(socket.socket())
        client.setsockopt(socket.IPPROTO_TCP, socket.TCP_MAXSEG, 128)
        client.setsockopt(socket.SOL_SOCKET, socket.SO_RCVBUF, 1024)
        client.connect(("127.0.0.1", server.port))
        client.sendall(b"GET /pauses HTTP/1.1\r\nHost: localhost\r\n\r\n")
        return client

    def writers():
        return len(thread_ids(server.pid, "gcbpf-report"))

    def pauses():
        return sum(server.values("gcbpf_pauses_total"))

    with contextlib.ExitStack() as stack:
        server = stack.enter_context(serving(group, program=BUILD / build / "gcbpf"))
        jvm = stack.enter_context(
            Jvm(*QUIET, *scenarios.WARM, first=["live:60", "nap:200:1"], prefix=group.joining())
        )
        server.await_records("jvm")
        wait_for(lambda: not jvm.do("gc:5") and len(fetch(server.port, "/pauses")) > 1e6, "1 MB")
        descriptors = server.descriptors()
        clients = [ask() for _ in range(5)]
        wait_for(lambda: writers() == 2, "two reports to stall")
        counted = pauses()
        jvm.do("empty:20")
        wait_for(lambda: pauses() >= counted + 20, "the pauses in a scrape")
        assert writers() == 2
        for client in reversed(clients[1:]):
            client.close()
        assert parse_lines(fetch(server.port, "/pauses"))[-1]["pauses"] >= counted + 20
        wait_for(lambda: server.descriptors() <= descriptors + 3, "only the first to be left")
        wait_for(lambda: writers() == 1, "only its writer to be left")
        server.finish()
        assert "Sanitizer" not in server.errors
