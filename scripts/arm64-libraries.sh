#!/usr/bin/env bash
# Unpacks the arm64 libraries that tests/unit/arm64.mk links into a folder, from this machine's own
# apt sources. It needs no root, and does not add an architecture to the system.
#
#   arm64-libraries.sh FOLDER
set -euo pipefail

packages=(libcmocka-dev libcmocka0 libgmp-dev libprotobuf-c-dev libutf8proc-dev libxxhash-dev)

root=$(realpath -m "${1:?usage: arm64-libraries.sh FOLDER}")
[[ ! $root/complete -nt $0 ]] || exit 0

mkdir -p "$root/apt/lists/partial"
cd "$root/apt"
: >status
apt_get=(apt-get -qq -o APT::Architecture=arm64 -o APT::Architectures=arm64
    -o Acquire::Languages=none -o APT::Sandbox::User="$(id -un)"
    -o Dir::State="$PWD" -o Dir::State::status="$PWD/status" -o Dir::Cache="$PWD")
# One unreachable source fails the update, though the others may hold all that we need.
"${apt_get[@]}" update || echo "apt-get update failed; trying the package lists at hand." >&2
"${apt_get[@]}" download "${packages[@]}"
for package in *.deb; do dpkg-deb --extract "$package" "$root"; done
cd "$root"
rm -r apt
touch complete
