#!/usr/bin/env bash
# Makes a tarball of the portable build, in BUILD, and prints its path.
#
#   dist.sh BUILD
set -euo pipefail

build=${1:?usage: dist.sh BUILD}
version=$("$build/portable/root/bin/millrace" --version)
name=${version/ /-}-linux-$(uname -m)

tar -C "$build/portable" --transform "s/^root/$name/" --owner=0 --group=0 --numeric-owner \
    --sort=name -czf "$build/$name.tar.gz" root
echo "$build/$name.tar.gz"
