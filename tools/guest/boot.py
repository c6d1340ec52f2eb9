"""Boots a Debian kernel under software emulation, with no network."""

import lzma
import shlex
import shutil
import subprocess
import tempfile
from dataclasses import dataclass, replace
from pathlib import Path

from tools.rig.debian import output, unpacked
from tools.rig.processes import ROOT

MODULES = ["virtio_pci", "virtio_blk", "9pnet_virtio", "9p"]
ARM64_PACKAGES = ["openjdk-17-jre-headless", "python3", "busybox-static", "dash", "util-linux"]
PASSED = "the guest's job passed"
SECONDS = 900


@dataclass(frozen=True)
class Guest:
    name: str
    suite: str
    architecture: str = "amd64"
    hardware: str = "-smp 2"
    arguments: str = ""  # for the kernel

    def kernel(self) -> Path:
        return unpacked(f"linux-{self.name}", self.suite, self.architecture, [])

    def root(self) -> Path:
        """The host's own files serve a guest of its architecture."""
        if self.architecture == "amd64":
            return Path("/")
        root = unpacked("root-arm64", self.suite, self.architecture, ARM64_PACKAGES)
        for mount_point in ("proc", "sys", "dev", "tmp"):
            (root / mount_point).mkdir(exist_ok=True)
        return root


GUESTS = {
    guest.name: guest
    for guest in (
        Guest("5.10", "bullseye"),
        Guest("6.1", "bookworm"),
        Guest("6.12", "trixie"),
        Guest("sid", "sid"),
        Guest("6.1-arm64", "bookworm", "arm64"),
    )
}


TWO_NODES = replace(
    GUESTS["6.1"],
    hardware="-smp 2,sockets=2"
    + "".join(
        f" -object memory-backend-ram,id=m{node},size=768M -numa node,memdev=m{node},cpus={node}"
        for node in (0, 1)
    ),
)
MANY_CPUS = replace(GUESTS["6.1"], hardware="-smp 66", arguments="possible_cpus=1024")


def module_files(kernel: Path, names: list[str]) -> list[Path]:
    """In the order in which they must be loaded."""
    modules = next(kernel.glob("**/lib/modules/*"))
    base = modules.parents[2]
    if not (modules / "modules.dep").exists():
        output("/sbin/depmod", "-b", base, modules.name)
    listing = output(
        "/sbin/modprobe", "-d", base, "-S", modules.name, "-a", "--show-depends", *names
    )
    return list(
        {Path(line.split()[1]): None for line in listing.splitlines() if line.startswith("insmod")}
    )


def initramfs_tree(guest: Guest, init: Path, scratch: Path, *more_modules: str) -> Path:
    tree = scratch / "initramfs"
    for directory in ("bin", "modules", "root"):
        (tree / directory).mkdir(parents=True)
    shutil.copy(guest.root() / "bin/busybox", tree / "bin")
    shutil.copy(init, tree / "init")
    for order, module in enumerate(module_files(guest.kernel(), [*MODULES, *more_modules])):
        code = module.read_bytes()
        (tree / f"modules/{order:02}.ko").write_bytes(
            lzma.decompress(code) if module.suffix == ".xz" else code
        )
    return tree


def pack(tree: Path) -> Path:
    output("sh", "-c", "find . | cpio --quiet -o -H newc >../initramfs.cpio", cwd=tree)
    return tree.with_name("initramfs.cpio")


def emulator(package: str, program: str) -> list[str]:
    """Debian 13's QEMU, on its own libraries. One before 8.1 can go on running code that the guest
    has since patched, which crashes the JVM, or the kernel when a tracepoint is switched."""
    usr = unpacked(package, "trixie", "amd64", [package]) / "usr"
    loader = [f"{usr}/lib64/ld-linux-x86-64.so.2", "--library-path", f"{usr}/lib/x86_64-linux-gnu"]
    firmware = ["-L", f"{usr}/share/qemu", "-L", f"{usr}/share/seabios"]
    return [*loader, f"{usr}/bin/{program}", *firmware]


def emulate(
    guest: Guest, initramfs: Path, shares: dict[str, Path], drive: str, megabytes: int, seconds: int
) -> str:
    """Returns the console's text. The guest can mount each share by its tag, to read it."""
    package, program, machine, console = {
        "amd64": ("x86", "x86_64", ["-cpu", "max,-erms,-fsrm"], "ttyS0"),  # those go byte by byte
        "arm64": ("arm", "aarch64", ["-M", "virt", "-cpu", "cortex-a72"], "ttyAMA0"),
    }[guest.architecture]
    share = "local,security_model=none,readonly=on,multidevs=remap"
    return subprocess.run(
        [
            *emulator(f"qemu-system-{package}", f"qemu-system-{program}"),
            *machine,
            *["-accel", "tcg,thread=multi", *guest.hardware.split(), "-m", str(megabytes)],
            *["-nic", "none", "-display", "none", "-monitor", "none", "-serial", "stdio"],
            "-no-reboot",
            *["-kernel", str(next(guest.kernel().glob("**/vmlinuz*"))), "-initrd", str(initramfs)],
            *["-append", f"console={console} quiet panic=-1 mitigations=off {guest.arguments}"],
            *(
                word
                for tag, path in shares.items()
                for word in ("-virtfs", f"{share},path={path},mount_tag={tag}")
            ),
            *["-drive", drive],
        ],
        stdin=subprocess.DEVNULL,
        stdout=subprocess.PIPE,
        stderr=subprocess.STDOUT,
        text=True,
        errors="replace",
        timeout=seconds,
    ).stdout


def run(guest: Guest, command: list[str]) -> tuple[bool, str]:
    """Runs a command in the checkout, on a read-only root. Returns whether it passed, and the
    console's text."""
    with tempfile.TemporaryDirectory() as directory:
        scratch = Path(directory)
        with (scratch / "swap").open("wb") as swap:
            swap.truncate(512 << 20)
        tree = initramfs_tree(guest, Path(__file__).with_name("init.sh"), scratch)
        (tree / "job").write_text(
            f"export PATH=/usr/bin:/bin:/usr/sbin:/sbin\ncd /tmp/gcbpf\n"
            f'{shlex.join(command)} && echo "{PASSED}"\n/tmp/busybox poweroff -f\n'
        )
        text = emulate(
            guest,
            pack(tree),
            {"root": guest.root(), "checkout": ROOT},
            drive=f"file={scratch}/swap,format=raw,if=virtio,throttling.iops-read=80",
            megabytes=1536,
            seconds=SECONDS,
        )
    return PASSED in text, text


def check(
    guest: Guest, arguments: list[str], module: str = "tools.guest.checks"
) -> tuple[bool, str]:
    binary = f"build/{'arm64/' if guest.architecture == 'arm64' else ''}gcbpf-static"
    return run(
        guest,
        [
            "/tmp/busybox",
            "env",
            f"GCBPF=/tmp/gcbpf/{binary}",
            "/usr/bin/python3",
            "-B",
            "-m",
            module,
            *arguments,
        ],
    )
