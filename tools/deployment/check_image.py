"""Runs inside a guest: the image, under each engine, with what the DaemonSet grants and no more."""

import os
import re
import subprocess
from contextlib import contextmanager
from dataclasses import replace
from pathlib import Path
from typing import Iterator

from tools.deployment import engines, manifest
from tools.deployment.engines import DOCKER, PODMAN, Contained, Engine
from tools.deployment.evidence import await_named, expect, expect_fields, expect_traced, parse
from tools.deployment.manifest import Pod
from tools.deployment.parcel import GCBPF_ARCHIVE
from tools.rig.debian import output
from tools.rig.processes import PATIENCE, Tracer

NAME = "gcbpf"


def inherited_memlock() -> str:
    """A pod cannot set this limit, and has containerd's."""
    soft, hard = (
        output("systemctl", "show", "--value", "--property", name, "containerd").strip()
        for name in ("LimitMEMLOCKSoft", "LimitMEMLOCK")
    )
    return f"{soft}:{hard}"


@contextmanager
def as_pod(engine: Engine, pod: Pod) -> Iterator[list[str]]:
    options = [*pod.options, *(f"--cap-add={name}" for name in pod.capabilities)]
    if engine == PODMAN:  # Docker's containers are containerd's, as a pod's are
        options += [f"--ulimit=memlock={inherited_memlock()}", "--read-only-tmpfs=false"]
    with engine.running(NAME, *options) as prefix:
        yield prefix


def run_once(engine: Engine, pod: Pod, *arguments: str) -> "subprocess.CompletedProcess[str]":
    with as_pod(engine, pod) as prefix:
        command = [*prefix, pod.image, *arguments]
        return subprocess.run(command, capture_output=True, text=True, timeout=PATIENCE)


def check_confinement(pid: int, pod: Pod) -> None:
    """The engine has done as it was told, so the other checks mean what they say."""
    shared = [
        kind
        for kind in ("cgroup", "ipc", "mnt", "net", "pid", "uts")
        if os.readlink(f"/proc/{pid}/ns/{kind}") == os.readlink(f"/proc/1/ns/{kind}")
    ]
    expect("namespaces shared with the host", shared, ["pid"])
    held = output("getpcaps", pid).split()[1].removesuffix("=ep").upper().replace("CAP_", "")
    expect("capabilities", sorted(held.split(",")), sorted(pod.capabilities))


def status(url: str, seconds: int = PATIENCE) -> str:
    command = ["curl", "-s", "-m", str(seconds), "-o", "/dev/null", "-w", "%{http_code}", url]
    return subprocess.run(command, capture_output=True, text=True).stdout


def check_serving(engine: Engine, pod: Pod, earlier: list[Contained]) -> None:
    with as_pod(engine, pod) as prefix, Tracer(
        *pod.arguments, prefix=prefix, program=pod.image, jvms=len(earlier)
    ) as tracer:
        pid = engine.inspect(NAME)["State"]["Pid"]

        def fetch(path: str) -> str:
            """From the pod's own loopback, where `kubectl port-forward` connects."""
            url = f"http://localhost:{pod.port}{path}"
            return output("nsenter", f"--target={pid}", "--net", "curl", "-fsS", url)

        check_confinement(pid, pod)
        for address in engine.addresses(NAME):
            server = f"http://{address}:{pod.port}"
            for path, code in {pod.health_path: "200", "/metrics": "200", "/pauses": "403"}.items():
                expect(server + path, status(server + path, pod.health_seconds), code)
        with engines.contained_jvm(engine, "latecomer") as later:
            for target in [*earlier, later]:
                expect_fields(
                    "the jvm record",
                    await_named(tracer.read, target.pid),
                    container_name=target.name,
                    container_id=target.id,
                    cgroup=target.cgroup,
                    host=manifest.NODE_NAME,
                    timing="exact",
                )
                expect_traced(target, pid, fetch)
        engine("stop", "--time=30", NAME)  # a pod's grace period
        tracer.finish(interrupt=False)
        print(tracer.errors, end="")


def check_filters(engine: Engine, pod: Pod, targets: list[Contained]) -> None:
    for target in targets:
        for option in (f"--cgroup={target.cgroup}", f"--container={target.name}"):
            listed = parse(run_once(engine, pod, "list", "--json", option).stdout)
            expect(f"list {option}", [jvm["pid"] for jvm in listed], [target.pid])


def check_nothing_is_withheld(engine: Engine, pod: Pod, target: Contained) -> None:
    """`doctor` misses nothing in the pod that it has with every privilege."""
    unbounded = replace(pod, options=["--privileged", "--pid=host", "--cgroupns=host"])
    reports = [run_once(engine, one, "doctor", f"--pid={target.pid}") for one in (pod, unbounded)]
    expect("doctor's statuses", [report.returncode for report in reports], [0, 0])
    found, possible = (re.findall(r"^missing +(\S.*?)  ", r.stdout, re.MULTILINE) for r in reports)
    expect("missing, as when privileged", found, possible)


def check_without_sys_resource(engine: Engine, pod: Pod) -> None:
    """Only the kernels that charge BPF maps to the memlock limit need it."""
    lesser = replace(pod, capabilities=[c for c in pod.capabilities if c != "SYS_RESOURCE"])
    done = run_once(engine, lesser, *pod.arguments, "--duration=1s")
    print(f"With memlock {inherited_memlock()}:", done.stderr, end="")
    is_charged = os.uname().release.startswith("5.10.")
    expect("refuses to start without SYS_RESOURCE", done.returncode != 0, is_charged)
    expect("blames the limit", "ulimit -l" in done.stderr, is_charged)


def main() -> None:
    pod = manifest.read()
    for path in pod.host_paths:
        Path(path).mkdir(parents=True, exist_ok=True)  # as a kubelet has
    engines.start_engines()
    with engines.jvm_under_each_engine() as targets:
        for number, engine in enumerate((DOCKER, PODMAN), 91):
            print("-- gcbpf under", *engine.command)
            engine.load(GCBPF_ARCHIVE)
            engine.add_network(number)
            check_serving(engine, pod, targets)
            check_filters(engine, pod, targets)
            check_nothing_is_withheld(engine, pod, targets[0])
            check_without_sys_resource(engine, pod)
