"""Fetches the JDKs of the test matrix. With --for-tests, only those that `make test` runs, and
one that cannot be fetched is not an error."""

import os
import sys
import tempfile
from pathlib import Path

from tools.rig import conda, jdks
from tools.rig.debian import Archive, output

SID_LIBRARIES = ["libc6", "libstdc++6", "libgcc-s1", "zlib1g"]
# Loaded with the program, so that no library of the JDK finds the host's instead.
NEEDED = ["libm.so.6", "libstdc++.so.6", "libgcc_s.so.1", "libz.so.1"]


def fetch_from_conda(name: str) -> None:
    conda.install(jdks.CACHE / "jdks" / name, f"openjdk={name.removeprefix('conda-')}")


def relocate(tree: Path, destination: Path) -> None:
    """Makes a JDK that was unpacked with its C library run from `destination`."""
    (home,) = {java.resolve().parents[1] for java in tree.glob("usr/lib/jvm/*/bin/java")}
    libraries = destination / "usr/lib/x86_64-linux-gnu"
    for link in [path for path in home.rglob("*") if path.is_symlink()]:
        target = link.readlink()
        if target.is_absolute():
            link.unlink()
            link.symlink_to(destination / target.relative_to("/"))
    for program in [*home.glob("bin/*"), home / "lib/jspawnhelper"]:
        output("patchelf", "--set-interpreter", libraries / "ld-linux-x86-64.so.2", program)
        output("patchelf", "--force-rpath", "--set-rpath", f"$ORIGIN/../lib:{libraries}", program)
        output("patchelf", *(word for name in NEEDED for word in ("--add-needed", name)), program)
    (tree / "lib").mkdir(exist_ok=True)
    (tree / "lib/jvm").symlink_to(destination / home.relative_to(tree))
    tree.rename(destination)


def fetch_from_sid(name: str) -> None:
    packages = [f"openjdk-{name.removeprefix('sid-')}-{part}-headless" for part in ("jre", "jdk")]
    with tempfile.TemporaryDirectory(dir=jdks.CACHE) as directory:
        scratch = Path(directory).resolve()
        Archive("sid", "amd64", scratch).unpack(packages + SID_LIBRARIES, scratch / "tree", False)
        relocate(scratch / "tree", jdks.CACHE / "jdks" / name)


def fetch(name: str) -> bool:
    if jdks.fetched(name):
        return True
    print(f"Fetching {name} into {jdks.CACHE / 'jdks'}", flush=True)
    try:
        if name not in jdks.FROM_SID:
            fetch_from_conda(name)
        elif os.uname().machine == "x86_64":
            fetch_from_sid(name)
        else:
            raise RuntimeError("it is unpacked only on x86-64")
    except (RuntimeError, FileNotFoundError) as error:
        print(f"{name} is left out: {error}", file=sys.stderr)
        return False
    return True


def main(for_tests: bool) -> int:
    names = [*jdks.FROM_CONDA, jdks.UNNAMED_THREADS]
    names += [jdks.NEWEST_RELEASE] if for_tests else jdks.FROM_SID
    (jdks.CACHE / "jdks").mkdir(parents=True, exist_ok=True)
    return not (all([fetch(name) for name in names]) or for_tests)


sys.exit(main(sys.argv[1:] == ["--for-tests"]))
