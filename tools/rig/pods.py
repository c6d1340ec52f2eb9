"""Pods as a kubelet leaves them on a node: their cgroups, and the names in its log directories."""

import contextlib
import secrets
import uuid
from pathlib import Path

from tools.rig import faults


class Node(contextlib.ExitStack):
    def __init__(self, directory: Path) -> None:
        super().__init__()
        self.logs = directory / "log"
        for name in ("pods", "containers"):
            (self.logs / name).mkdir(parents=True)
        self.top = self.enter_context(faults.Cgroup())
        # These limit gcbpf to this node's JVMs.
        self.options = ["--kubelet-logs", str(self.logs), "--cgroup", self.top.name]


class Pod:
    """It has one container. With `named=False`, its log paths are not made until name()."""

    def __init__(
        self, node: Node, namespace: str, name: str, container: str = "app", named: bool = True
    ) -> None:
        self.node, self.uid, self.container_id = node, str(uuid.uuid4()), secrets.token_hex(32)
        self.names = {"k8s_namespace": namespace, "k8s_pod": name, "container_name": container}
        self.own = node.enter_context(faults.Cgroup(parent=node.top, name=f"pod{self.uid}"))
        self.group = node.enter_context(faults.Cgroup(parent=self.own, name=self.container_id))
        if named:
            self.name()

    def name(self) -> None:
        namespace, pod, container = self.names.values()
        log = self.node.logs / f"pods/{namespace}_{pod}_{self.uid}/{container}/0.log"
        link = self.node.logs / f"containers/{pod}_{namespace}_{container}-{self.container_id}.log"
        link.symlink_to(log)
        log.parent.mkdir(parents=True)

    def joining(self) -> list[str]:
        """A prefix that starts a command in the container, and in its own cgroup namespace."""
        return [*self.group.joining(), "unshare", "--cgroup"]
