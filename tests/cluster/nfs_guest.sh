#!/bin/bash
# The first and only process of a user-mode Linux that test_nfs.py boots. It serves a folder to
# itself over NFS 4.2, mounts that twice with separate caches, as /mnt/a and /mnt/b, and runs each
# case in a folder of its own. $MILLRACE_BIN comes from the kernel's command line.
# shellcheck disable=SC2317 # The cases are called by name.

export PATH=$MILLRACE_BIN:/usr/sbin:/usr/bin:/sbin:/bin HOME=/run

serve() {
    mount -t proc proc /proc
    for folder in /run /var/lib /mnt; do mount -t tmpfs disk $folder; done
    ip link set lo up
    mkdir -p /var/lib/nfs/v4recovery /mnt/{served,a,b} /run/root/lib
    touch /var/lib/nfs/{etab,rmtab}
    ln -s /usr/lib/uml/modules /run/root/lib/modules
    modprobe -d /run/root -a nfsd nfsv4
    mount -t nfsd nfsd /proc/fs/nfsd
    mount -t tmpfs disk /mnt/served
    exportfs -i -o rw,fsid=0,no_root_squash,no_subtree_check 127.0.0.1:/mnt/served
    rpc.mountd -N 3
    rpc.nfsd -N 3 -G 10 -L 10 4
    echo Y >/proc/fs/nfsd/v4_end_grace # Or else the first write waits for it.
    for client in a b; do
        mount -i -t nfs4 -o vers=4.2,addr=127.0.0.1,clientaddr=127.0.0.1,nosharecache \
            127.0.0.1:/ /mnt/$client
    done
}

eventually() {
    for _ in {1..300}; do
        "$@" && return
        sleep 0.1
    done
    echo "it never happened: $*"
    return 1
}

# As the server sees the case's folder, which holds these names and no others.
holds_only() {
    diff <(cd "$served" && ls -A) <(printf '%s\n' "$@")
}

# Maps pass their input on, but the one of `in/3` waits for as long as /run/hold is there.
make_held_job() {
    mkdir in
    for number in 1 2 3; do echo "line $number" >in/$number; done
    export HOLD=/run/hold HELD=/run/held
    touch /run/hold
    rm -f /run/held
    # shellcheck disable=SC2016
    job=(in --split-size 7 -r 1 -j 1 --no-backups --map
        'read -r line; echo "$line"; [ "$line" = "line 3" ] || exit 0
         : >"$HELD"; while [ -e "$HOLD" ]; do sleep 0.1; done')
}

case_a_job_without_dir_leaves_nothing() {
    echo 'mill race mill' >in
    TMPDIR=$PWD millrace run wc in >/run/printed
    diff /run/printed <(printf 'mill\t2\nrace\t1\n')
    holds_only in
}

case_a_refused_job_leaves_nothing() {
    if millrace run wc absent -o out; then return 1; fi
    [ -z "$(ls -A "$served")" ]
}

case_an_interrupted_job_without_dir_leaves_nothing() {
    make_held_job
    TMPDIR=$PWD millrace run "${job[@]}" &
    eventually test -e /run/held
    kill $!
    if wait $!; then return 1; fi
    holds_only in
}

case_a_killed_job_resumes_from_the_other_mount() {
    make_held_job
    millrace run "${job[@]}" -o out &
    eventually test -e /run/held
    cd "$other"
    if millrace run "${job[@]}" -o out --resume 2>/run/said; then return 1; fi
    grep 'is in use' /run/said
    eventually sh -c 'millrace status out | grep -q "2/3\|2 of 3"'
    kill -KILL $!
    wait $! || true
    rm /run/hold
    eventually millrace run "${job[@]}" -o out --resume 2>/run/said
    grep 'resumed: 2 map' /run/said
    diff "$served/out/part-00000" <(cat in/*)
    [ -z "$(find "$served" -name '.nfs*' -o -name shuffle -o -name staging)" ]
}

case_a_worker_that_leaves_spares_the_others_scratch() {
    make_held_job
    millrace secret /run/secret
    local tcp=(127.0.0.1:7000 --secret-file /run/secret)
    millrace coordinator "${job[@]}" -o out --shuffle shared --listen "${tcp[@]}" 2>/run/said &
    local coordinator=$!
    millrace worker "${tcp[@]}" -j 1 --scratch "$PWD/scratch" &
    eventually test -e /run/held
    millrace worker "${tcp[@]}" -j 1 --scratch "$other/scratch" &
    eventually grep -q 'worker 2 joined' /run/said
    kill $!
    wait $! || true
    [ -n "$(ls "$served/scratch")" ]

    rm /run/held
    pgrep --oldest --exact millrace-exec >/run/executor
    kill -KILL "$(</run/executor)"
    eventually test -e /run/held
    rm /run/hold
    wait $coordinator
    wait
    diff "$served/out/part-00000" <(cat in/*)
    [ -z "$(ls -A "$served/scratch")" ]
}

run_cases() {
    for name in $(compgen -A function case_); do
        served=/mnt/served/$name other=/mnt/b/$name
        mkdir "/mnt/a/$name"
        rm -f /run/said
        (
            set -eE
            trap 'echo "at line $LINENO: $BASH_COMMAND"; cat /run/said; find "$served"' ERR
            cd "/mnt/a/$name"
            $name
        ) >/run/log 2>&1
        # In a condition, the subshell would ignore set -e.
        # shellcheck disable=SC2181
        if (($? == 0)); then echo "passed: $name"; else echo "failed: $name" && cat /run/log; fi
    done
}

serve
ln -s /proc/self/fd /dev/fd
run_cases
echo o >/proc/sysrq-trigger
sleep 5
