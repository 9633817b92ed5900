#!/usr/bin/env bash
# Runs a command as if this machine were the arm64 system that sysroot.sh made. In namespaces of
# its own, /usr is that system's, and every arm64 program starts under qemu.
#
#   emulate.sh ROOT COMMAND...
#
# A private binfmt_misc needs Linux 6.7.
set -euo pipefail

# shellcheck disable=SC2016
exec unshare --map-root-user --mount bash -ec '
    mount -t binfmt_misc none /proc/sys/fs/binfmt_misc
    cat /usr/lib/binfmt.d/qemu-aarch64.conf >/proc/sys/fs/binfmt_misc/register
    mount --bind "$0/usr" /usr
    PATH=/usr/bin exec "$@"' "$@"
