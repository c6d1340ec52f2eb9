"""Turns deploy/daemonset.yaml into the options with which Docker or Podman grant just the same."""

from dataclasses import dataclass
from typing import Any

import yaml

from tools.rig.processes import ROOT, Record

DAEMONSET = ROOT / "deploy/daemonset.yaml"
NODE_NAME = "node-7"  # unlike any host name in the guest

# What every container of a pod gets on cgroup v2, unless the kubelet is told otherwise.
AS_A_POD = ["--cgroupns=private", "--security-opt=seccomp=unconfined"]


@dataclass(frozen=True)
class Pod:
    image: str
    arguments: list[str]
    options: list[str]
    capabilities: list[str]
    host_paths: list[str]
    port: int
    health_path: str
    health_seconds: int


def known(mapping: Any, keys: str) -> Record:
    """A key that is left untranslated would make the test differ from the pod unnoticed."""
    if unknown := set(mapping) - set(keys.split()):
        raise ValueError(f"{DAEMONSET.name}: no translation for {', '.join(sorted(unknown))}")
    return dict(mapping)


def security_options(context: Record) -> list[str]:
    known(context, "runAsUser readOnlyRootFilesystem capabilities appArmorProfile seLinuxOptions")
    options = [f"--user={context['runAsUser']}"]
    options += [f"--cap-drop={name}" for name in known(context["capabilities"], "add drop")["drop"]]
    if context.get("readOnlyRootFilesystem"):
        options.append("--read-only")
    if "appArmorProfile" in context:
        profile = known(context["appArmorProfile"], "type")["type"]
        options.append(f"--security-opt=apparmor={profile.lower()}")
    if "seLinuxOptions" in context:
        label = known(context["seLinuxOptions"], "type")["type"]
        options.append(f"--security-opt=label=type:{label}")
    return options


def memory_options(resources: Record) -> list[str]:
    limit = known(known(resources, "requests limits")["limits"], "memory")["memory"]
    size = f"{int(limit.removesuffix('Mi'))}m"
    return [f"--memory={size}", f"--memory-swap={size}"]


def variable_option(variable: Record) -> str:
    source = known(known(variable, "name valueFrom")["valueFrom"], "fieldRef")
    field = known(source["fieldRef"], "fieldPath")["fieldPath"]
    return f"--env={variable['name']}=" + {"spec.nodeName": NODE_NAME}[field]


def mount_option(mount: Record, host_paths: dict[str, str]) -> str:
    known(mount, "name mountPath readOnly")
    mode = "ro" if mount.get("readOnly") else "rw"
    return f"--volume={host_paths[mount['name']]}:{mount['mountPath']}:{mode}"


def read() -> Pod:
    spec = known(
        yaml.safe_load(DAEMONSET.read_text())["spec"]["template"]["spec"],
        "hostPID automountServiceAccountToken nodeSelector tolerations containers volumes",
    )
    (container,) = spec["containers"]
    known(
        container, "name image args env ports livenessProbe resources securityContext volumeMounts"
    )
    host_paths = {
        volume["name"]: known(known(volume, "name hostPath")["hostPath"], "path")["path"]
        for volume in spec.get("volumes", [])
    }
    ports = {
        port["name"]: known(port, "name containerPort")["containerPort"]
        for port in container["ports"]
    }
    probe = known(container["livenessProbe"], "httpGet timeoutSeconds")
    request = known(probe["httpGet"], "path port")
    return Pod(
        image=container["image"],
        arguments=container["args"],
        options=[
            *AS_A_POD,
            *(["--pid=host"] if spec.get("hostPID") else []),
            *security_options(container["securityContext"]),
            *memory_options(container["resources"]),
            *map(variable_option, container.get("env", [])),
            *(mount_option(mount, host_paths) for mount in container.get("volumeMounts", [])),
        ],
        capabilities=container["securityContext"]["capabilities"]["add"],
        host_paths=list(host_paths.values()),
        port=ports[request["port"]],
        health_path=request["path"],
        health_seconds=probe["timeoutSeconds"],
    )
