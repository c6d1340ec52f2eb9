#!/bin/busybox sh
# The guest's first process: mounts its disk and the shared trees, then becomes systemd.
# shellcheck shell=sh
set -e
/bin/busybox --install -s /bin
for module in /modules/*; do
    insmod "$module" || true # a cipher's driver for a CPU that this is not
done
mount -t devtmpfs devtmpfs /dev
mount -t ext4 /dev/vda /root
umount /dev
share() {
    mkdir -p "/root$2"
    mount -t 9p -o trans=virtio,version=9p2000.L,cache=loose,msize=512000,ro "$1" "/root$2"
}
share checkout /mnt/checkout
share parcel /mnt/parcel
share modules "/usr/lib/modules/$(uname -r)"
echo guest >/root/etc/hostname
printf '127.0.0.1 localhost guest\n::1 localhost\n' >/root/etc/hosts
: >/root/etc/resolv.conf
cp /job /root/mnt
cp /job.service /root/etc/systemd/system
# The job is the only goal, so each check starts the daemons that it needs and no others.
exec switch_root /root /sbin/init --unit=job.service --show-status=no
