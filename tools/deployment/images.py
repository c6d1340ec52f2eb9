"""Builds container images on the host with Podman, into archives that a guest's engines load."""

import re
import shutil
import tempfile
from pathlib import Path
from typing import Any

from tools.deployment.parcel import DEBUG_DIRECTORY, JAVA_HOME, JVM_IMAGE, SANDBOX_IMAGE
from tools.rig import jdks
from tools.rig.debian import bootstrapped, output
from tools.rig.processes import ROOT, WORKLOADS

BASE = "docker.io/library/debian:12-slim"
RUN = "/run/gcbpf-podman"  # Podman detects a reboot by finding this gone


def podman(*arguments: Any) -> str:
    """With a store of its own, which also keeps the layers from one run to the next."""
    return output(
        *["unshare", "--mount", "podman", f"--root={jdks.CACHE}/podman"],
        *[f"--runroot={RUN}/storage", f"--tmpdir={RUN}/libpod"],
        *["--events-backend=none", "--cgroup-manager=cgroupfs"],
        *arguments,
    )


def build(containerfile: Path, context: Path, name: str, archive: Path) -> None:
    """The steps run in a chroot, so that the host gets no cgroup and no network device."""
    tag = f"docker.io/library/{name}"  # as Docker and the kubelet read a short name
    podman(
        *["build", "--isolation=chroot", "--network=host", "--pull=never"],
        *["--file", containerfile, "--tag", tag, context],
    )
    podman("save", "--output", archive, tag)
    podman("image", "prune", "--force")


def build_gcbpf(name: str, archive: Path) -> None:
    """A minimal Debian 12 stands in for the base image, so that no registry is needed."""
    if not podman("images", "--quiet", BASE):
        podman("import", bootstrapped("base.tar", "bookworm", []), BASE)
    build(ROOT / "deploy/Containerfile", ROOT, name, archive)


def build_from_tree(tree: Path, name: str, archive: Path, *instructions: str) -> None:
    output("chmod", "-R", "a+rX", tree)
    containerfile = tree.with_name("Containerfile")
    containerfile.write_text("\n".join(["FROM scratch", "COPY . /", *instructions]))
    build(containerfile, tree, name, archive)


def copy_libraries(programs: list[Path], tree: Path) -> None:
    for path in set(re.findall(r"\s(/lib\S+) \(", output("ldd", *programs))):
        (tree / path[1:]).parent.mkdir(parents=True, exist_ok=True)
        shutil.copy(path, tree / path[1:])


def split_off_symbols(libjvm: Path, directory: Path) -> None:
    debug = jdks.place_for_debug_file(libjvm, directory)
    output("objcopy", "--only-keep-debug", libjvm, debug)
    output("strip", libjvm)


def build_jvm(archive: Path) -> None:
    """The workloads on a small JRE, whose symbols are only in a debug file in the image."""
    with tempfile.TemporaryDirectory() as directory:
        tree = Path(directory) / "tree"
        home = tree / JAVA_HOME.relative_to("/")
        jlink = jdks.default().home / "bin/jlink"
        output(jlink, "--add-modules", "java.management", "--output", home)
        libjvm = home / "lib/server/libjvm.so"
        output(home / "bin/java", "-Xshare:dump")  # for a faster start
        copy_libraries([home / "bin/java", libjvm], tree)
        split_off_symbols(libjvm, tree / DEBUG_DIRECTORY.relative_to("/"))
        shutil.copytree(WORKLOADS, tree / "workloads")
        (tree / "tmp").mkdir()
        (tree / "tmp").chmod(0o1777)
        build_from_tree(tree, JVM_IMAGE, archive, "USER 1000:1000")


def build_sandbox(archive: Path) -> None:
    """What holds a pod's namespaces, in place of the `pause` image from a registry."""
    with tempfile.TemporaryDirectory() as directory:
        tree = Path(directory) / "tree"
        tree.mkdir()
        shutil.copy("/bin/busybox", tree)
        build_from_tree(tree, SANDBOX_IMAGE, archive, 'ENTRYPOINT ["/busybox", "sleep", "inf"]')
