#!/bin/busybox sh
# The guest's first process: mounts the shared trees, then becomes the job.
# shellcheck shell=sh
set -e
/bin/busybox --install -s /bin
for module in /modules/*; do
    insmod "$module"
done
options=trans=virtio,version=9p2000.L,cache=loose,msize=512000,ro
mount -t 9p -o $options root /root
mount -t proc proc /root/proc
mount -t sysfs sysfs /root/sys
mount -t securityfs securityfs /root/sys/kernel/security
mount -t debugfs debugfs /root/sys/kernel/debug
mount -t cgroup2 cgroup2 /root/sys/fs/cgroup
mount -t devtmpfs devtmpfs /root/dev
mount -t tmpfs tmpfs /root/tmp
mkdir /root/tmp/gcbpf
mount -t 9p -o $options checkout /root/tmp/gcbpf
cp /bin/busybox /job /root/tmp
mkswap /root/dev/vda >/dev/null
swapon /root/dev/vda
# Page by page, and the heap before files, so that a swapped pause waits for the slow disk.
echo 0 >/root/proc/sys/vm/page-cluster
echo 200 >/root/proc/sys/vm/swappiness
ip link set lo up
# Not chroot, which would put a prefix on every path that the kernel reports.
exec switch_root /root /tmp/busybox sh /tmp/job
