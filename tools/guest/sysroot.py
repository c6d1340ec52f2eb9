"""Prints where the libraries for an arm64 build are, fetching them first if need be."""

from tools.rig.debian import unpacked

print(
    unpacked(
        "libraries-arm64",
        "bookworm",
        "arm64",
        [
            "libc6-dev",
            "libgcc-12-dev",
            "libbpf-dev",
            "libelf-dev",
            "zlib1g-dev",
            "libevent-dev",
            "libyajl-dev",
            "libiberty-dev",
            "uthash-dev",
        ],
    )
)
