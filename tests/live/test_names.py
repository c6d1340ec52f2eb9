"""The names of pods and containers, in every output, and from inside a cgroup namespace."""

import json
import os
import time

import pytest

from common import SMALL, as_lines, check_schema, one_line, parse_lines
from tools.rig import faults, scenarios
from tools.rig.pods import Node, Pod
from tools.rig.processes import Jvm, Tracer, gcbpf, of_type, wait_for
from tools.rig.servers import Server, fetch

pytestmark = pytest.mark.beside_guest


def names_in(record):
    return {key: record[key] for key in ("k8s_namespace", "k8s_pod", "container_name")}


def report(records, *options):
    result = gcbpf("report", "-", *options, input=as_lines(records))
    assert (result.returncode, result.stderr) == (0, "")
    return result.stdout


def test_a_pod_is_named_from_another_pods_cgroup_namespace(tmp_path):
    with Node(tmp_path) as node, Jvm(
        *SMALL, prefix=(cart := Pod(node, "shop", "cart-7")).joining()
    ) as jvm:
        inside = {"prefix": Pod(node, "ops", "gcbpf-x").joining()}
        inside["env"] = {**os.environ, "GCBPF_HOST": "node-3"}

        def listed(*options):
            return gcbpf("list", *node.options, *options, **inside).stdout

        (about,) = parse_lines(listed("--json", "--container", "shop/cart-*"))
        assert (about["cgroup"], about["pod_uid"]) == (cart.group.name, cart.uid)
        assert (about["host"], names_in(about)) == ("node-3", cart.names)
        assert "pod shop/cart-7, container app" in listed("--container", "app")
        assert listed("--container", "cart") == "No JVM found.\n"
        with Tracer(*node.options, **inside) as tracer:
            jvm.do("gc:1")
            records = tracer.finish()
    check_schema(records)
    for record in records[2:]:
        assert record["jvm"] == {key: about[key] for key in record["jvm"]}
    for lines in (records, of_type(records, "pause")):
        assert "(Workload, pod shop/cart-7, container app)" in report(lines)


def test_a_late_name_resets_no_counter_and_cuts_no_recording(tmp_path):
    with Node(tmp_path) as node, Jvm(
        *SMALL, prefix=(cart := Pod(node, "shop", "cart-7", named=False)).joining()
    ) as jvm, Server(
        *node.options, "--history", "1h", "-o", tmp_path / "r", jvms=1
    ) as server, Tracer(
        *node.options, "--container", "cart-7", jvms=0
    ) as chooser:
        jvm.do("empty:3")
        wait_for(lambda: server.values("gcbpf_pauses_total") == [3], "the first pauses")
        assert "k8s_pod" not in server.scrape() and not of_type(chooser.read(), "jvm")
        cart.name()
        first, update = server.await_records("jvm", 2)
        assert names_in(chooser.await_records("jvm")[0]) == cart.names
        wait_for(lambda: '"update":true' in (tmp_path / "r").read_text(), "it to be recorded")
        (tmp_path / "r").rename(tmp_path / "r.1")
        jvm.do("empty:2")
        labels = 'k8s_namespace="shop",k8s_pod="cart-7",container_name="app"'
        wait_for(lambda: server.values("gcbpf_pauses_total", labels) == [5], "all pauses")
        kept = parse_lines(fetch(server.port, "/pauses?pod=shop/cart-7"))
        records = server.finish()
    assert not any(names_in(first).values()) and update == {**first, **cart.names, "update": True}
    assert of_type(kept, "jvm") == [{**update, "update": False}] and kept[-1]["pauses"] == 5
    assert parse_lines(report(records, "--json")) == records
    for text in (report(records), report(records[:-1])):
        assert text.count("Tracing") == 1 and "pod shop/cart-7, container app): 5 pauses" in text
    assert parse_lines((tmp_path / "r").read_text())[1] == of_type(kept, "jvm")[0]
    (tmp_path / "copy").write_text(as_lines(records))
    for files in (["copy", "copy"], ["r.1", "r"]):
        merged = parse_lines(gcbpf("report", "--json", *files, cwd=tmp_path).stdout)
        assert [summary["pauses"] for summary in of_type(merged, "summary")] == [5]


def test_a_rival_and_a_quota_go_by_their_pods(tmp_path):
    def blamed(tracer, cause):
        def found():
            jvm.do("gc:1")
            time.sleep(0.1)
            return [
                pause
                for pause in of_type(tracer.read(), "pause")
                if pause["verdict"]["cause"] == cause and pause["verdict"]["culprit"]["k8s_pod"]
            ]

        return wait_for(found, cause)

    with Node(tmp_path) as node:
        cart, batch = Pod(node, "shop", "cart-7"), Pod(node, "jobs", "batch-1", "worker")
        with Jvm(*scenarios.WARM, first=scenarios.LIVE, prefix=cart.joining()) as jvm, Tracer(
            *node.options
        ) as tracer:
            faults.pin(jvm.pid, faults.last_cpu())
            cart.own.disfavour()
            with faults.neighbours(1, faults.last_cpu()) as (rival,):
                batch.group.add(rival)
                node.top.favour()  # over all else on this machine
                (contended, *_) = blamed(tracer, "cpu_contention")
            cart.group.limit(10_000)
            (throttled, *_) = blamed(tracer, "cpu_throttled")
            cart.group.limit(None)
    assert names_in(contended["verdict"]["culprit"]) == batch.names
    assert f"(PID {rival} in pod jobs/batch-1, container worker)" in report([contended])
    assert "per 100ms on pod shop/cart-7, container app" in report([throttled])


def test_dockers_name_is_all_that_is_taken_from_its_file(tmp_path):
    container = "d0c" + "7" * 61
    config = tmp_path / f"docker/containers/{container}/config.v2.json"
    config.parent.mkdir(parents=True)
    config.write_text(json.dumps({"Config": {"Env": ["KEY=secret"]}, "Name": "/billing"}))
    as_var_lib = ["unshare", "-m", "sh", "-c", 'mount --bind "$0" /var/lib && exec "$@"', tmp_path]
    with faults.Cgroup(name=f"docker-{container}.scope") as group, Jvm(
        *SMALL, prefix=group.joining()
    ) as jvm:
        result = gcbpf("list", "--json", "--container", "billing", "-v", prefix=as_var_lib)
    (about,) = parse_lines(result.stdout)
    assert (about["pid"], about["container_name"], about["k8s_pod"]) == (jvm.pid, "billing", None)
    assert "secret" not in result.stdout + result.stderr


def test_wrong_options(tmp_path):
    one_line(gcbpf("list", "--kubelet-logs", tmp_path / "none"), 2, "no such directory")
    one_line(gcbpf("serve", "--history", "0s"), 2, "more than zero")
    one_line(gcbpf("serve", "--history-size", "8M"), 2, "add --history")
    one_line(gcbpf("serve", "--history", "1h", "--history-size", "8"), 2, "megabytes")
    one_line(gcbpf("--history", "1h"), 2, "does not go with")
