"""Trees of Debian packages of any release and architecture, none installed on the host."""

import hashlib
import shutil
import subprocess
import sys
import tempfile
from pathlib import Path
from typing import Any

from tools.rig.jdks import CACHE

KEYRING = "/usr/share/keyrings/debian-archive-keyring.gpg"


def output(*command: Any, **options: Any) -> str:
    done = subprocess.run(
        [str(word) for word in command], capture_output=True, text=True, **options
    )
    if done.returncode:
        raise RuntimeError(f"{command[0]} failed: {done.stderr}")
    return str(done.stdout)


def mirror() -> str:
    """The archive that this machine's apt is set up to use."""
    listing = output("apt-get", "indextargets", "--no-release-info", "--format", "$(REPO_URI)")
    for uri in listing.split():
        if uri.rstrip("/").endswith("/debian"):
            return uri
    raise RuntimeError("apt has no archive of Debian's among its sources")


class Archive:
    def __init__(self, suite: str, architecture: str, state: Path) -> None:
        (state / "lists/partial").mkdir(parents=True)
        (state / "archives/partial").mkdir(parents=True)
        (state / "status").touch()
        (state / "sources.list").write_text(f"deb [signed-by={KEYRING}] {mirror()} {suite} main\n")
        self.state = state
        self.options = [
            f"-o{setting}"
            for setting in (
                f"Dir::Etc::SourceList={state}/sources.list",
                "Dir::Etc::SourceParts=-",
                f"Dir::State::Lists={state}/lists",
                f"Dir::State::Status={state}/status",
                f"Dir::Cache={state}",
                f"APT::Architecture={architecture}",
                f"APT::Architectures={architecture}",
                "APT::Sandbox::User=root",
            )
        ]
        output("apt-get", *self.options, "update")

    def needs(self, package: str, *prefixes: str) -> list[str]:
        listing = output("apt-cache", *self.options, "depends", "--important", package)
        return [word for word in listing.split()[1:] if word.startswith(prefixes)]

    def kernel_packages(self, architecture: str) -> list[str]:
        """Newer releases have the image and its modules in packages of their own."""
        image = self.needs(f"linux-image-{architecture}", "linux-image-")[0]
        return [image, *self.needs(image, "linux-base-", "linux-binary-", "linux-modules-")]

    def unpack(self, packages: list[str], into: Path, dependencies: bool) -> None:
        action = ["install", "-y", "--download-only", "--no-install-recommends"]
        output(
            "apt-get",
            *self.options,
            *(action if dependencies else ["download"]),
            *packages,
            cwd=self.state / "archives",
        )
        for package in (self.state / "archives").glob("*.deb"):
            output("dpkg", "-x", package, into)


def unpacked(name: str, suite: str, architecture: str, packages: list[str]) -> Path:
    """A cached tree of these packages and what they need; with none named, of the kernel."""
    tree = CACHE / "guests" / name
    if tree.exists():
        return tree
    print(f"Fetching {name} into {tree}", file=sys.stderr)
    tree.parent.mkdir(parents=True, exist_ok=True)
    with tempfile.TemporaryDirectory(dir=tree.parent) as scratch:
        archive = Archive(suite, architecture, Path(scratch))
        archive.unpack(
            packages or archive.kernel_packages(architecture),
            Path(scratch) / "tree",
            dependencies=bool(packages),
        )
        shutil.move(Path(scratch) / "tree", tree)
    return tree


def bootstrapped(name: str, suite: str, packages: list[str]) -> Path:
    """A cached system with these packages installed, in the format of the name's suffix."""
    recipe = hashlib.sha256(repr((suite, packages)).encode()).hexdigest()[:8]
    system = CACHE / "guests" / f"{recipe}-{name}"
    if system.exists():
        return system
    print(f"Installing Debian {suite} into {system}", file=sys.stderr)
    system.parent.mkdir(parents=True, exist_ok=True)
    with tempfile.TemporaryDirectory(dir=system.parent) as scratch:
        output(
            *["unshare", "--mount", "mmdebstrap", "--variant=apt", f"--keyring={KEYRING}"],
            *(f"--include={package}" for package in packages),
            *[suite, Path(scratch) / name, f"deb {mirror()} {suite} main"],
        )
        shutil.move(Path(scratch) / name, system)
    return system
