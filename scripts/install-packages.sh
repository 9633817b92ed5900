#!/usr/bin/env bash
# Installs the missing Debian packages of one list in scripts/packages/.
#
#   install-packages.sh build|test|cluster|release|lint|bench
set -euo pipefail

purpose=${1:?usage: install-packages.sh build|test|cluster|release|lint|bench}
list=$(<"$(dirname "$0")/packages/$purpose.txt")
mapfile -t wanted <<<"$list"

if ! command -v apt-get >/dev/null || ! command -v dpkg-query >/dev/null; then
    echo "This system has no apt. To $purpose millrace, install its equivalents of: ${wanted[*]}"
    exit 0
fi

is_installed() {
    dpkg-query --show --showformat='${db:Status-Status}\n' "$1" 2>/dev/null | grep -qx installed
}

missing=()
for package in "${wanted[@]}"; do
    is_installed "$package" || missing+=("$package")
done
((${#missing[@]})) || exit 0

as_root=()
if ((EUID != 0)); then
    if ! command -v sudo >/dev/null; then
        echo "Packages are missing. As root, run: apt-get install ${missing[*]}" >&2
        exit 1
    fi
    as_root=(sudo)
fi

echo "Installing the Debian packages needed to $purpose millrace: ${missing[*]}"
apt_get=("${as_root[@]}" env DEBIAN_FRONTEND=noninteractive apt-get -qq -o DPkg::Lock::Timeout=300)
# One unreachable source fails the update, though the others may hold all that we need.
"${apt_get[@]}" update || echo "apt-get update failed; trying the package lists at hand." >&2
"${apt_get[@]}" install --yes --no-install-recommends "${missing[@]}"
