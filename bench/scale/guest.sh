#!/bin/bash
# The first process of the user-mode Linux that guest.py boots. The file $JOB, which the kernel's
# command line names, calls on_disk or on_nfs with the digest program and then a sort's words.
# shellcheck disable=SC2317

export PATH=/usr/sbin:/usr/bin:/sbin:/bin HOME=/run TMPDIR=/mnt/disk

start() {
    mount -t proc proc /proc
    mount -t sysfs sysfs /sys
    for folder in /run /var/lib /mnt; do mount -t tmpfs disk $folder; done
    mkdir -p /mnt/disk /run/root/lib
    ln -s /usr/lib/uml/modules /run/root/lib/modules
    mount /dev/ubda /mnt/disk
}

# Runs a sort into the folder $1, and reports what it cost before its result is read.
measure() {
    local output=$1 digest=$2 began=$EPOCHREALTIME
    "${@:3}" -o "$output" || return
    echo "report clock $began $EPOCHREALTIME"
    echo "report disk $(</sys/block/ubda/stat)"
    if [[ -e /proc/net/rpc/nfsd ]]; then sed 's/^/report /' /proc/net/rpc/nfsd; fi
    echo "report digest $("$digest" ordered "$output"/part-*)"
}

on_disk() {
    measure /mnt/disk/out "$@" -j 2
}

# Each of two workers has a mount of its own, and so a cache of its own, as on two machines.
on_nfs() {
    ip link set lo up
    mkdir -p /var/lib/nfs/v4recovery /mnt/{served,nfs}
    touch /var/lib/nfs/{etab,rmtab}
    modprobe -d /run/root -a nfsd nfsv4
    mount -t nfsd nfsd /proc/fs/nfsd
    mount -t tmpfs -o size=75% disk /mnt/served
    exportfs -i -o rw,fsid=0,no_root_squash,no_subtree_check 127.0.0.1:/mnt/served
    rpc.mountd -N 3
    rpc.nfsd -N 3 -G 10 -L 10 4
    echo Y >/proc/fs/nfsd/v4_end_grace # Or else the first write waits for it.
    local mount='mount -i -t nfs4 -o vers=4.2,addr=127.0.0.1,clientaddr=127.0.0.1,nosharecache'
    mount+=' 127.0.0.1:/ /mnt/nfs'
    $mount
    echo "umount -i -l /mnt/nfs && $mount && exec \"\$@\"" >/run/remount
    measure /mnt/nfs/out "$@" -j 1 --shuffle shared --hosts 2 --listen 127.0.0.1:0 \
        --launch 'unshare --mount sh /run/remount {worker}'
}

start
# shellcheck source=/dev/null
source "$JOB"
echo o >/proc/sysrq-trigger
sleep 5
