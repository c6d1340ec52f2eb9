"""Starts a Kubernetes of one node inside a guest: on containerd, and with IPv6 alone."""

import json
import os
import secrets
import subprocess
from pathlib import Path
from typing import Any

from tools.deployment.manifest import NODE_NAME
from tools.deployment.parcel import KUBERNETES, PARCEL, SANDBOX_IMAGE
from tools.rig.debian import output
from tools.rig.processes import Record, wait_for

STATE = Path("/etc/kubernetes")
KUBECONFIG = STATE / "kubeconfig"
NODE_ADDRESS = "fd00:1::1"
SECONDS = 300

CONTAINERD = f"""version = 2
[plugins."io.containerd.grpc.v1.cri"]
sandbox_image = "{SANDBOX_IMAGE}"
cni.bin_dir = "/usr/lib/cni"
containerd.runtimes.runc.runtime_type = "io.containerd.runc.v2"
containerd.runtimes.runc.options.SystemdCgroup = true
"""
POD_NETWORK = {
    "cniVersion": "1.0.0",
    "name": "pods",
    "type": "bridge",
    "isGateway": True,
    "ipam": {"type": "host-local", "ranges": [[{"subnet": "fd00:2::/64"}]]},
}


def kubectl(*arguments: Any, **options: Any) -> str:
    return output("kubectl", *arguments, **options)


def get(*arguments: str) -> Record:
    return dict(json.loads(kubectl("get", "--output=json", *arguments)))


def await_success(*arguments: str) -> None:
    command = ["kubectl", *arguments]
    wait_for(
        lambda: not subprocess.run(command, capture_output=True).returncode, str(command), SECONDS
    )


def write(path: Path, content: Any) -> Path:
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_text(content if isinstance(content, str) else json.dumps(content))
    return path


def daemon(program: str, *arguments: str) -> None:
    output("systemd-run", f"--unit={program}", PARCEL / KUBERNETES / program, *arguments)


def start_control_plane() -> None:
    """One token, made for this boot, serves every client."""
    token, key = secrets.token_hex(), STATE / "accounts.key"
    tokens = write(STATE / "tokens.csv", f"{token},admin,admin,system:masters\n")
    output("openssl", "ecparam", "-genkey", "-name", "prime256v1", "-noout", "-out", key)
    output("systemctl", "start", "etcd")
    daemon(
        "kube-apiserver",
        "--etcd-servers=http://127.0.0.1:2379",
        f"--cert-dir={STATE}",
        f"--advertise-address={NODE_ADDRESS}",
        "--service-cluster-ip-range=fd00:3::/112",
        "--kubelet-preferred-address-types=InternalIP",
        f"--token-auth-file={tokens}",
        "--service-account-issuer=https://kubernetes.default.svc",
        f"--service-account-key-file={key}",
        f"--service-account-signing-key-file={key}",
    )
    server = {
        "server": f"https://[{NODE_ADDRESS}]:6443",
        "certificate-authority": f"{STATE}/apiserver.crt",
    }
    write(
        KUBECONFIG,
        {
            "clusters": [{"name": "guest", "cluster": server}],
            "users": [{"name": "admin", "user": {"token": token}}],
            "contexts": [{"name": "guest", "context": {"cluster": "guest", "user": "admin"}}],
            "current-context": "guest",
        },
    )
    await_success("get", "--raw=/readyz")
    for program in ("kube-controller-manager", "kube-scheduler"):
        daemon(program, f"--kubeconfig={KUBECONFIG}", "--leader-elect=false", "--secure-port=0")


def start_node(archives: list[Path]) -> None:
    write(Path("/etc/containerd/config.toml"), CONTAINERD)
    write(Path("/etc/cni/net.d/10-pods.conf"), POD_NETWORK)
    output("systemctl", "restart", "containerd")
    for archive in archives:
        output("ctr", "--namespace=k8s.io", "images", "import", archive)
    daemon(
        "kubelet",
        f"--kubeconfig={KUBECONFIG}",
        f"--hostname-override={NODE_NAME}",
        f"--node-ip={NODE_ADDRESS}",
        "--cgroup-driver=systemd",
    )
    await_success("wait", "--for=condition=Ready", f"node/{NODE_NAME}")


def start(archives: list[Path]) -> None:
    os.environ.update(
        PATH=f"{PARCEL / KUBERNETES}:{os.environ['PATH']}", KUBECONFIG=str(KUBECONFIG)
    )
    output("ip", "link", "add", "node", "up", "type", "dummy")
    output("ip", "address", "add", f"{NODE_ADDRESS}/64", "dev", "node")
    start_control_plane()
    start_node(archives)
    about = get("node", NODE_NAME)["status"]["nodeInfo"]
    print("Kubernetes", about["kubeletVersion"], "on", about["containerRuntimeVersion"])
