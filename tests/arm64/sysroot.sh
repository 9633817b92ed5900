#!/usr/bin/env bash
# Unpacks a small arm64 Debian into a folder: our libraries to build against, and the shell, tools,
# compiler and Python that jobs call. It uses this machine's own apt sources, needs no root, and adds
# no architecture to the system.
#
#   sysroot.sh FOLDER
set -euo pipefail

root=$(realpath -m "${1:?usage: sysroot.sh FOLDER}")
list=$(realpath "$(dirname "$0")/../../scripts/packages/build.txt")
[[ $root/complete -nt $0 && $root/complete -nt $list ]] && exit 0

mapfile -t packages < <(grep -e '-dev$' "$list")
packages+=(libstdc++-12-dev libcmocka-dev libpython3-dev python3-cloudpickle)
packages+=(gcc libc-bin dash bash coreutils grep sed mawk gzip)

mkdir -p "$root"/apt/{lists,archives}/partial "$root"/usr/{bin,sbin,lib}
cd "$root"
ln --symbolic --force usr/{bin,sbin,lib} .
: >apt/status
apt_get=(apt-get -qq -o APT::Architecture=arm64 -o APT::Architectures=arm64
    -o Acquire::Languages=none -o APT::Sandbox::User="$(id -un)"
    -o Dir::State="$root/apt" -o Dir::State::status="$root/apt/status" -o Dir::Cache="$root/apt")
# One unreachable source fails the update, though the others may hold all that we need.
"${apt_get[@]}" update || echo "apt-get update failed; trying the package lists at hand." >&2
"${apt_get[@]}" install --download-only --no-install-recommends "${packages[@]}"
for package in apt/archives/*.deb; do
    dpkg-deb --fsys-tarfile "$package" | tar --extract --keep-directory-symlink
done
rm -r apt

# An absolute link would lead out to this machine's own files.
find . -lname '/*' | while read -r link; do
    ln --symbolic --relative --force --no-dereference "$root$(readlink "$link")" "$link"
done
ln --symbolic --force gcc usr/bin/cc
ln --symbolic --force mawk usr/bin/awk
touch complete
