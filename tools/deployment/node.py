"""Boots a guest as a real host is booted: Debian 13 under systemd, with its container engines."""

import shlex
import shutil
import sys
import tempfile
from dataclasses import replace
from pathlib import Path

from tools.guest import boot
from tools.rig.debian import bootstrapped, output
from tools.rig.processes import ROOT

PACKAGES = """
    systemd-sysv dbus udev kmod apparmor iproute2 nftables iptables
    dbus-user-session uidmap
    podman crun netavark aardvark-dns docker.io docker-cli containerd containernetworking-plugins
    etcd-server prometheus curl libcap2-bin openssl procps python3 python3-yaml
    libbpf1 libelf1t64 libyajl2 libevent-core-2.1-7t64 libevent-extra-2.1-7t64
""".split()
SECONDS = 2400


def disk() -> Path:
    tree = bootstrapped("node", "trixie", PACKAGES)
    image = tree.with_suffix(".ext4")
    if not image.exists():
        partial = tree.with_suffix(".partial")
        output("/sbin/mkfs.ext4", "-qF", "-E", "lazy_itable_init=0", "-d", tree, partial, "6G")
        partial.rename(image)
    return image


def run(guest: boot.Guest, command: list[str], parcel: Path) -> bool:
    """Runs a command in the checkout, with the files in `parcel` at /mnt/parcel."""
    modules = next(guest.kernel().glob("**/lib/modules/*"))
    here = Path(__file__).parent
    with tempfile.TemporaryDirectory() as directory:
        tree = boot.initramfs_tree(guest, here / "init.sh", Path(directory), "ext4", "crc32c")
        shutil.copy(here / "job.service", tree)
        (tree / "job").write_text(f'{shlex.join(command)} && echo "{boot.PASSED}"\n')
        console = boot.emulate(
            replace(guest, arguments="TERM=dumb"),  # or systemd resets the terminal
            boot.pack(tree),
            {"checkout": ROOT, "parcel": parcel, "modules": modules},
            drive=f"file={disk()},format=raw,if=virtio,snapshot=on",
            megabytes=4096,
            seconds=SECONDS,
        )
    sys.stdout.write(console)
    return boot.PASSED in console
