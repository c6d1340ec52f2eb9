"""Docker and Podman inside a guest, and JVMs in their containers."""

import json
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import Any, Iterator

from tools.deployment.parcel import JAVA_HOME, JVM_ARCHIVE, JVM_IMAGE, PARCEL
from tools.rig.debian import output
from tools.rig.jdks import Jdk
from tools.rig.processes import Jvm, Record

JDK = Jdk("image", JAVA_HOME, JAVA_HOME / "lib/server/libjvm.so", "")
USER, UID = "tenant", 1500


class Engine:
    def __init__(self, *command: str) -> None:
        self.command = command
        self.network = "none"

    def __call__(self, *arguments: Any) -> str:
        return output(*self.command, *arguments)

    def add_network(self, number: int) -> None:
        self.network = "dual-stack"
        subnets = f"--subnet=10.{number}.0.0/24", f"--subnet=fd00:{number}::/64"
        self("network", "create", "--ipv6", *subnets, self.network)

    def load(self, archive: str) -> None:
        with (PARCEL / archive).open("rb") as file:  # which a user may not open
            output(*self.command, "load", stdin=file)

    def inspect(self, container: str) -> Record:
        return dict(json.loads(self("container", "inspect", container))[0])

    def addresses(self, container: str) -> list[str]:
        """Its IPv4 and IPv6 addresses, as written in a URL."""
        network = self.inspect(container)["NetworkSettings"]["Networks"][self.network]
        return [network["IPAddress"], f"[{network['GlobalIPv6Address']}]"]

    @contextmanager
    def running(self, container: str, *options: str) -> Iterator[list[str]]:
        """Yields the words that go before an image. Killing the client would not end it."""
        try:
            yield [
                *self.command,
                "run",
                f"--name={container}",
                f"--network={self.network}",
                *options,
            ]
        finally:
            self("rm", "--force", container)


DOCKER = Engine("docker")
PODMAN = Engine("podman")
ROOTLESS = Engine(
    *["setpriv", f"--reuid={USER}", f"--regid={USER}", "--init-groups", "--reset-env"],
    *["env", "--chdir=/", f"XDG_RUNTIME_DIR=/run/user/{UID}", "podman"],
)


def start_engines() -> None:
    """Starts Docker and the rootless user's session, and loads the JVM's image in each engine."""
    output("useradd", "--create-home", f"--uid={UID}", USER)
    output("systemctl", "start", "docker", "systemd-user-sessions", f"user@{UID}")
    print(DOCKER("--version") + PODMAN("--version"), end="")
    for engine in (DOCKER, PODMAN, ROOTLESS):
        engine.load(JVM_ARCHIVE)


@dataclass(frozen=True)
class Contained:
    """A JVM, as its engine and the guest's own namespaces know it."""

    jvm: Jvm
    name: str
    id: str
    pid: int
    cgroup: str


def cgroup_of(pid: int) -> str:
    return Path(f"/proc/{pid}/cgroup").read_text().strip().removeprefix("0::")


@contextmanager
def contained_jvm(engine: Engine, name: str, *options: str) -> Iterator[Contained]:
    with engine.running(name, "--interactive", *options, JVM_IMAGE) as prefix:
        with Jvm("-XX:+UseSerialGC", jdk=JDK, prefix=prefix, classes="/workloads") as jvm:
            about = engine.inspect(name)
            pid = about["State"]["Pid"]
            yield Contained(jvm, name, about["Id"], pid, cgroup_of(pid))


@contextmanager
def jvm_under_each_engine() -> Iterator[list[Contained]]:
    names = {DOCKER: "billing", PODMAN: "ledger", ROOTLESS: "search"}
    with ExitStack() as stack:
        yield [stack.enter_context(contained_jvm(*pair)) for pair in names.items()]
