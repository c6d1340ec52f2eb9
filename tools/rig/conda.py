"""Programs from conda-forge, for what Debian lacks."""

from pathlib import Path

from tools.rig.debian import output


def install(prefix: Path, *packages: str) -> None:
    """Without their dependencies, which neither a headless JVM nor a Go program needs."""
    output(
        *["micromamba", "create", "--quiet", "--yes", "--prefix", prefix],
        *["--override-channels", "--channel", "conda-forge", "--no-deps"],
        *packages,
    )
