"""Runs inside a guest: the DaemonSet on a real kubelet, and the way from an alert to its report."""

import json
import re
import subprocess
import tempfile
from pathlib import Path

from tools.deployment import cluster, manifest
from tools.deployment.cluster import kubectl
from tools.deployment.engines import JDK, cgroup_of
from tools.deployment.evidence import await_named, expect, expect_fields, parse, series
from tools.deployment.parcel import GCBPF_ARCHIVE, JVM_ARCHIVE, JVM_IMAGE, PARCEL, SANDBOX_ARCHIVE
from tools.rig import scenarios, servers
from tools.rig.debian import output
from tools.rig.processes import ROOT, Jvm, Owned, Record, java_command, of_type, wait_for

NAMESPACE, POD, CONTAINER = "shop", "billing-0", "server"
PROMETHEUS_PORT = 9090


class PodJvm(Jvm):
    """Takes its commands through `kubectl attach`."""

    def __init__(self) -> None:
        flags = scenarios.without_polls("forever")
        container = {
            "name": CONTAINER,
            "image": JVM_IMAGE,
            "command": java_command(JDK, flags, ["forever:0"], "/workloads"),
            "stdin": True,
            "resources": {"limits": {"cpu": "500m"}},
        }
        pod = {
            "apiVersion": "v1",
            "kind": "Pod",
            "metadata": {"namespace": NAMESPACE, "name": POD},
            "spec": {"containers": [container]},
        }
        kubectl("create", "namespace", NAMESPACE)
        cluster.await_success("get", "-n", NAMESPACE, "serviceaccount/default")
        kubectl("apply", "--filename=-", input=json.dumps(pod))
        cluster.await_success("wait", "-n", NAMESPACE, "--for=condition=Ready", f"pod/{POD}")
        wait_for(lambda: "done" in kubectl("logs", "-n", NAMESPACE, POD), "the JVM to start")
        attach = ["kubectl", "attach", "--stdin", "--quiet", "-n", NAMESPACE, POD]
        Owned.__init__(self, attach, stdin=subprocess.PIPE, stdout=subprocess.PIPE, bufsize=0)
        self.unread = b""
        self.pid = int(output("pgrep", "--exact", "java"))


def deploy() -> Record:
    """Returns gcbpf's pod."""
    kubectl("apply", "--filename", manifest.DAEMONSET)
    cluster.await_success("wait", "--for=jsonpath={.status.numberReady}=1", "daemonset/gcbpf")
    (pod,) = cluster.get("pods")["items"]
    return dict(pod)


def start_prometheus(target: str) -> None:
    configuration = {
        "global": {"scrape_interval": "5s", "evaluation_interval": "5s"},
        "rule_files": [str(ROOT / "deploy/alerts.yml")],
        "scrape_configs": [{"job_name": "gcbpf", "static_configs": [{"targets": [target]}]}],
    }
    cluster.write(Path("/etc/prometheus/prometheus.yml"), configuration)
    output("systemctl", "start", "prometheus")


def check_names(jvm: Jvm, own_pod: str, target: str) -> None:
    pod = cluster.get("pod", "-n", NAMESPACE, POD)
    names = {"k8s_namespace": NAMESPACE, "k8s_pod": POD, "container_name": CONTAINER}
    expect_fields(
        "the jvm record",
        await_named(lambda: parse(kubectl("logs", own_pod)), jvm.pid),
        **names,
        host=manifest.NODE_NAME,
        pod_uid=pod["metadata"]["uid"],
        container_id=pod["status"]["containerStatuses"][0]["containerID"].split("//")[1],
        cgroup=cgroup_of(jvm.pid),
        timing="exact",
    )
    metrics = output("curl", "-fsS", f"http://{target}/metrics")
    (about_jvm,), (about_itself,) = series(metrics, "gcbpf_jvm_info"), series(metrics, "gcbpf_info")
    expect_fields("gcbpf_jvm_info", about_jvm, **names)
    expect_fields(
        "gcbpf_info",
        about_itself,
        host=manifest.NODE_NAME,
        k8s_namespace="default",
        k8s_pod=own_pod,
    )


def check_quota(jvm: Jvm, own_pod: str) -> None:
    """The quota's cgroup path comes from BPF and the JVM's from /proc, so they could differ."""

    def throttled() -> list[Record]:
        holdups = of_type(parse(kubectl("logs", own_pod)), "holdup", jvm.pid)
        return [holdup for holdup in holdups if holdup["kind"] == "cpu_throttled"]

    jvm.do("again:spinner:spin:100")
    holdup = wait_for(throttled, "time lost to the CPU limit")[0]
    jvm.do("stop", "join")
    # The container's limit is the pod's too, and either may run out first.
    own = Path(cgroup_of(jvm.pid))
    blamed = holdup["culprit"]["cgroup"]
    expect(f"{blamed} is the container's or the pod's", Path(blamed) in (own, own.parent), True)
    expect_fields("the holdup's JVM", holdup["jvm"], k8s_namespace=NAMESPACE, k8s_pod=POD)


def check_alert(jvm: Jvm) -> None:
    """Freezes the JVM, and runs the command that the alert gives."""
    scenarios.loop_forever(jvm)
    jvm.send("gc:1")
    text = wait_for(lambda: servers.firing(PROMETHEUS_PORT, "JvmFrozen"), "an alert")["annotations"]
    print(text["summary"], text["description"], sep="\n")
    expect("the alert's subject", text["summary"].split()[0], f"{NAMESPACE}/{POD}")
    (command,) = re.findall("`(kubectl .*)`", text["description"])
    with tempfile.TemporaryDirectory() as directory:
        output("bash", "-c", command, cwd=directory)
        report = Path(directory, "report.html").read_text()
    for words in (scenarios.LATE_THREAD, "Stragglers.forever"):
        expect(f"the report has {words}", words in report, True)


def check_liveness(own_pod: str) -> None:
    probes = kubectl("get", f"--raw=/api/v1/nodes/{manifest.NODE_NAME}/proxy/metrics/probes")
    results = {one["result"] for one in series(probes, "prober_probe_total", pod=own_pod)}
    expect("the kubelet's probes have succeeded", "successful" in results, True)
    (container,) = cluster.get("pod", own_pod)["status"]["containerStatuses"]
    expect_fields("gcbpf's container", container, ready=True, restartCount=0)


def main() -> None:
    cluster.start([PARCEL / name for name in (SANDBOX_ARCHIVE, GCBPF_ARCHIVE, JVM_ARCHIVE)])
    pod = deploy()
    (address,) = (one["ip"] for one in pod["status"]["podIPs"])
    own_pod, target = pod["metadata"]["name"], f"[{address}]:{manifest.read().port}"
    print(f"{own_pod} is at {target}")
    start_prometheus(target)
    with PodJvm() as jvm:
        check_names(jvm, own_pod, target)
        check_quota(jvm, own_pod)
        check_alert(jvm)
    check_liveness(own_pod)
