"""python3 -m tools.deployment image|service|cluster [GUEST...]"""

import shutil
import sys
import tempfile
import time
from pathlib import Path

from tools.deployment import images, manifest, node
from tools.deployment.parcel import GCBPF_ARCHIVE, JVM_ARCHIVE, KUBERNETES, PACKAGE, SANDBOX_ARCHIVE
from tools.guest.boot import GUESTS
from tools.rig import conda
from tools.rig.jdks import CACHE
from tools.rig.processes import BUILD

# The oldest kernel that gcbpf runs on, and Debian 13's own.
BY_DEFAULT = ["5.10", "6.12"]
KUBERNETES_VERSION = "1.34.3"


def kubernetes_programs() -> Path:
    """Debian has no kubelet."""
    prefix = CACHE / "guests" / f"kubernetes-{KUBERNETES_VERSION}"
    if not (prefix / "bin").exists():
        if not shutil.which("micromamba"):
            sys.exit("Kubernetes comes from conda-forge: put micromamba on PATH.")
        packages = (f"kubernetes-{part}" for part in ("server", "node", "client"))
        conda.install(prefix, *(f"{package}={KUBERNETES_VERSION}" for package in packages))
    return prefix / "bin"


def fill(parcel: Path, subject: str) -> None:
    print("Building the images", flush=True)
    images.build_jvm(parcel / JVM_ARCHIVE)
    if subject == "service":
        newest = max(BUILD.glob("gcbpf_*.deb"), key=lambda package: package.stat().st_mtime)
        shutil.copy(newest, parcel / PACKAGE)
    else:
        images.build_gcbpf(manifest.read().image, parcel / GCBPF_ARCHIVE)
    if subject == "cluster":
        images.build_sandbox(parcel / SANDBOX_ARCHIVE)
        shutil.copytree(kubernetes_programs(), parcel / KUBERNETES)


def main(subject: str, *names: str) -> int:
    usable = [name for name, guest in GUESTS.items() if guest.architecture == "amd64"]
    if unknown := set(names) - set(usable):
        sys.exit(f"No guest is called {', '.join(unknown)}. Try: {' '.join(usable)}")
    job = ["/usr/bin/python3", "-B", "-m", "tools.deployment.in_guest", subject]
    failed = []
    with tempfile.TemporaryDirectory() as directory:
        parcel = Path(directory)
        fill(parcel, subject)
        for name in names or BY_DEFAULT:
            print(f"== {name}", flush=True)
            start = time.monotonic()
            failed += [] if node.run(GUESTS[name], job, parcel) else [name]
            print(f"{name} took {time.monotonic() - start:.0f} s")
    print(f"Failed on: {', '.join(failed)}" if failed else "Every guest passed.")
    return bool(failed)


sys.exit(main(*sys.argv[1:]))
