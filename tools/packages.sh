#!/bin/sh
# packages.sh check|install GROUP: names, or installs, the Debian packages that GROUP lacks.
set -eu

build="make gcc libc6-dev clang bpftool pkg-config libbpf-dev libelf-dev zlib1g-dev libevent-dev
    libyajl-dev libiberty-dev uthash-dev"
# Debian 12 has JDK 17; later releases have only their own default.
if grep -qs '^VERSION_CODENAME=bookworm' /etc/os-release; then
    jdk=openjdk-17-jdk-headless
else
    jdk=default-jdk-headless
fi
demo="$build $jdk python3"
guest="busybox-static cpio kmod xz-utils zstd"

case $2 in
build) wanted=$build ;;
demo) wanted=$demo ;;
test)
    wanted="$demo $guest libcmocka-dev python3-pytest python3-jsonschema python3-yaml binutils
        bindfs e2fsprogs procps mount util-linux strace prometheus systemd chromium chromium-driver
        python3-selenium libclang-rt-dev dpkg-dev lintian wrk libtomcat10-embed-java libh2-java
        patchelf musl numactl python3-pyelftools curl"
    ;;
jdks) wanted="python3 patchelf" ;;
deb) wanted="$build dpkg-dev" ;;
cross) wanted="$build lld python3" ;;
kernels) wanted="$demo $guest util-linux numactl procps" ;;
deployment)
    wanted="$demo $guest binutils dpkg-dev e2fsprogs mmdebstrap podman crun util-linux python3-yaml"
    ;;
fuzz) wanted="$demo binutils libclang-rt-dev" ;;
bench) wanted="$demo libbpf-tools bpftrace curl wrk libtomcat10-embed-java" ;;
lint) wanted="$build clang-format clang-tidy libcmocka-dev shellcheck black eslint
    python3-flake8 python3-mypy" ;;
*)
    echo "packages.sh: no group is called $2" >&2
    exit 2
    ;;
esac

# Elsewhere the packages have other names, and the compiler will say what it misses.
command -v dpkg-query >/dev/null || exit 0

# shellcheck disable=SC2086
present=$(dpkg-query -W -f '${db:Status-Status} ${Package}\n' $wanted 2>/dev/null || true)
missing=
for package in $wanted; do
    echo "$present" | grep -qx "installed $package" || missing="$missing $package"
done
[ -n "$missing" ] || exit 0

if [ "$1" = check ] || [ "$(id -u)" != 0 ]; then
    echo "Missing packages. Install them with: sudo apt-get install$missing" >&2
    exit 1
fi
echo "Installing:$missing"
apt-get update -qq
# A package's server, such as Prometheus, must not start just because a test needs its program.
if [ ! -e /usr/sbin/policy-rc.d ]; then
    trap 'rm -f /usr/sbin/policy-rc.d' EXIT
    trap 'exit 1' INT TERM
    printf '#!/bin/sh\nexit 101\n' >/usr/sbin/policy-rc.d
    chmod +x /usr/sbin/policy-rc.d
fi
# shellcheck disable=SC2086
DEBIAN_FRONTEND=noninteractive apt-get install -y -qq --no-install-recommends $missing >/dev/null
