#!/bin/sh
# Fetches the JDKs of the test matrix from conda-forge. With --if-possible, lacking micromamba is no error.
set -eu

cache=${GCBPF_CACHE:-/var/cache/gcbpf}/jdks

if ! command -v micromamba >/dev/null; then
    echo "micromamba is not installed, so only the JDKs in /usr/lib/jvm will be tested." >&2
    [ "${1:-}" = --if-possible ]
    exit
fi
# 8.0.192 is from before the JVM named its threads.
for version in 8 11 17 21 25 8.0.192; do
    [ ! -x "$cache/conda-$version/bin/java" ] || continue
    echo "Fetching JDK $version into $cache"
    # A headless JVM needs none of the package's dependencies.
    micromamba create --quiet --yes --prefix "$cache/conda-$version" --override-channels \
        --channel conda-forge --no-deps "openjdk=$version" >/dev/null
done
