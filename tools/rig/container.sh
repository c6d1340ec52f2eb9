#!/bin/sh
# container.sh SCRATCH WORKLOADS COMMAND...: runs as nobody, in new PID and mount namespaces, on an
# overlay of this machine's root.
set -eu
if [ $$ != 1 ]; then
    exec unshare --mount --pid --fork --kill-child "$0" "$@"
fi
scratch=$1
workloads=$2
shift 2
mount -t tmpfs none "$scratch"
cd "$scratch"
mkdir upper work root
mount -t overlay -o lowerdir=/,upperdir=upper,workdir=work none root
mount -t proc proc root/proc
mount -t tmpfs none root/tmp
mount --rbind /dev root/dev
cp -r "$workloads" root/tmp/workloads
chmod -R a+rX root/tmp/workloads
cd root
pivot_root . mnt
exec setpriv --reuid=65534 --regid=65534 --clear-groups "$@"
