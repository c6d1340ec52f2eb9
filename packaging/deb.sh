#!/bin/sh
# deb.sh TREE VERSION DIRECTORY: makes a package of what `make install` has put in TREE.
set -eu
umask 022

tree=$1 version=$2 directory=$3
architecture=$(dpkg --print-architecture)
maintainer=${DEB_MAINTAINER:-"The gcbpf authors <gcbpf@example.org>"}
docs=$tree/usr/share/doc/gcbpf

strip --remove-section=.comment --remove-section=.note "$tree/usr/bin/gcbpf"
gzip -9n "$tree/usr/share/man/man1/gcbpf.1"
mv "$docs/LICENSE" "$docs/copyright"
printf 'gcbpf (%s) stable; urgency=medium\n\n  * Release %s.\n\n -- %s  %s\n' "$version" \
    "$version" "$maintainer" "$(date -Ru -d "@${SOURCE_DATE_EPOCH:-$(date +%s)}")" |
    gzip -9n >"$docs/changelog.gz"

# dpkg-shlibdeps insists on a source package around it.
mkdir "$tree/DEBIAN" "$tree/debian"
touch "$tree/debian/control"
depends=$(cd "$tree" && dpkg-shlibdeps -O usr/bin/gcbpf)
rm -r "$tree/debian"

cat >"$tree/DEBIAN/control" <<EOF
Package: gcbpf
Version: $version
Architecture: $architecture
Maintainer: $maintainer
Installed-Size: $(du -sk "$tree" | cut -f1)
Depends: ${depends#shlibs:Depends=}
Section: admin
Priority: optional
Description: eBPF tracer that says why a HotSpot JVM's pause was long
 gcbpf follows every stop-the-world pause through the kernel's scheduler,
 and names what held it up: a CPU quota, a neighbour, a blocked write, a
 late thread. The JVM needs no agent, flag or restart.
 .
 The systemd unit serves Prometheus metrics. It is not enabled by default.
EOF

# Installing never starts the service; an upgrade restarts it if it runs, and removal stops it.
script() {
    printf '#!/bin/sh\nset -e\nif [ "%s" = %s ] && [ -d /run/systemd/system ]; then\n    %s\nfi\n' \
        "\$1" "$2" "$3" >"$tree/DEBIAN/$1"
    chmod 755 "$tree/DEBIAN/$1"
}
script postinst configure 'systemctl daemon-reload && deb-systemd-invoke try-restart gcbpf.service || true'
script prerm remove 'deb-systemd-invoke stop gcbpf.service || true'
script postrm remove 'systemctl daemon-reload || true'
(cd "$tree" && find . -path ./DEBIAN -prune -o -type f -printf '%P\0' | sort -z | xargs -0 md5sum) \
    >"$tree/DEBIAN/md5sums"
dpkg-deb --root-owner-group --build "$tree" "$directory/gcbpf_${version}_$architecture.deb"
