"""The JDKs on this machine, and the collectors that each has."""

import functools
import mmap
import os
import re
import shutil
import subprocess
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Optional

CACHE = Path(os.environ.get("GCBPF_CACHE", "/var/cache/gcbpf"))
FROM_CONDA = ["conda-8", "conda-11", "conda-17", "conda-21", "conda-25"]
FROM_SID = ["sid-26", "sid-27", "sid-28"]
NEWEST_RELEASE = "sid-27"  # the one of those that `make test` runs
UNNAMED_THREADS = "conda-8.0.192"  # from before the JVM named its threads

COLLECTOR_FLAGS = {
    "Serial": ["-XX:+UseSerialGC"],
    "Parallel": ["-XX:+UseParallelGC"],
    "CMS": ["-XX:+UseConcMarkSweepGC"],
    "G1": ["-XX:+UseG1GC"],
    "ZGC": ["-XX:+UnlockExperimentalVMOptions", "-XX:+UseZGC"],
    "ZGC-generational": ["-XX:+UseZGC", "-XX:+ZGenerational"],
    "Shenandoah": ["-XX:+UseShenandoahGC"],
}


@dataclass(frozen=True)
class Jdk:
    name: str
    home: Path
    libjvm: Path
    version: str

    @property
    def java(self) -> Path:
        return self.home / "bin/java"

    @property
    def feature(self) -> int:
        return int(self.version.removeprefix("1.").split(".")[0])

    def contains(self, text: bytes) -> bool:
        with self.libjvm.open("rb") as file:
            with mmap.mmap(file.fileno(), 0, prot=mmap.PROT_READ) as image:
                return image.find(text) >= 0

    @functools.cached_property
    def has_usdt(self) -> bool:
        return self.contains(b".note.stapsdt")

    @functools.cached_property
    def collectors(self) -> list[str]:
        present = {
            "CMS": self.feature < 14,
            "ZGC": self.feature >= 11,
            "ZGC-generational": 21 <= self.feature < 23,
            "Shenandoah": self.contains(b"ShenandoahControlThread"),
        }
        return [name for name in COLLECTOR_FLAGS if present.get(name, True)]


def read_jdk(name: str, home: Path) -> Optional[Jdk]:
    libraries = [*home.glob("lib/server/libjvm.so"), *home.glob("jre/lib/*/server/libjvm.so")]
    if not libraries:
        return None
    banner = subprocess.run([home / "bin/java", "-fullversion"], capture_output=True, text=True)
    version = re.search(r'"([\d._]+)', banner.stderr)
    return Jdk(name, home, libraries[0], version[1]) if version else None


@functools.cache
def fetched(name: str) -> Optional[Jdk]:
    """The JDK that `make jdks` has put in the cache, or None. It downloads nothing."""
    prefix = CACHE / "jdks" / name
    return read_jdk(name, (prefix / "lib/jvm").resolve()) or read_jdk(name, prefix)


@functools.cache
def installed() -> list[Jdk]:
    homes = sorted(home for home in Path("/usr/lib/jvm").glob("*") if not home.is_symlink())
    names = (re.sub(r"-(jdk-)?(amd64|arm64)$", "", home.name) for home in homes)
    return [jdk for jdk in map(read_jdk, names, homes) if jdk]


def everything() -> list[Jdk]:
    return installed() + [jdk for jdk in map(fetched, FROM_CONDA + FROM_SID) if jdk]


def default() -> Jdk:
    """The distribution's own, which `make test` installs."""
    return next(jdk for jdk in installed() if "openjdk" in jdk.name)


def copy_jdk(jdk: Jdk, directory: Path) -> Jdk:
    """A JDK whose libjvm.so may be changed. The other big files are only linked to."""
    home = directory / "jdk"
    subprocess.run(["cp", "-rs", jdk.home, home], check=True)
    libjvm = home / jdk.libjvm.relative_to(jdk.home)
    # The launcher and the JVM find their home from their real paths, so these must be copies.
    for file in [home / "bin/java", libjvm, *home.glob("**/libjli.so")]:
        original = file.resolve()
        file.unlink()
        shutil.copy(original, file)
    for link in jdk.home.glob("lib/**/*"):
        if link.is_symlink() and link.exists():
            (home / link.relative_to(jdk.home)).unlink()
            (home / link.relative_to(jdk.home)).symlink_to(link.resolve())
    return replace(jdk, home=home, libjvm=libjvm)


def place_for_debug_file(libjvm: Path, directory: Path) -> Path:
    """The path of its debug file under `directory`, by build id. Makes the parent directories."""
    notes = subprocess.check_output(["readelf", "-n", libjvm], text=True)
    (build_id,) = re.findall(r"Build ID: (\w+)", notes)
    debug = directory / f".build-id/{build_id[:2]}/{build_id[2:]}.debug"
    debug.parent.mkdir(parents=True)
    return debug


def stripped_jdk(jdk: Jdk, directory: Path, *options: str) -> Jdk:
    copy = copy_jdk(jdk, directory)
    subprocess.run(["strip", *options, copy.libjvm], check=True)
    return copy


def on_musl(jdk: Jdk, directory: Path, shim: Path) -> Jdk:
    """A build for glibc that runs on musl, so that its threads are laid out as on Alpine."""
    copy = copy_jdk(jdk, directory)
    for file, change in (
        (copy.java, ["--set-interpreter", "/lib/ld-musl-x86_64.so.1"]),
        (copy.java, ["--add-needed", str(shim)]),
        # musl knows a library that is already loaded only if it has searched for it.
        (copy.java, ["--add-rpath", str(copy.libjvm.parent)]),
        (copy.java, ["--add-needed", "libjvm.so"]),
        (copy.libjvm, ["--remove-needed", "ld-linux-x86-64.so.2"]),
    ):
        subprocess.run(["patchelf", *change, file], check=True)
    return copy
