#!/usr/bin/env bash
# Makes the conda package of a portable build.
#
#   build.sh ROOT CHANNEL   makes the folder CHANNEL anew, as a channel that holds the package
set -euo pipefail

root=$(realpath "${1:?usage: build.sh ROOT CHANNEL}")
channel=${2:?usage: build.sh ROOT CHANNEL}
here=$(dirname "$0")

rattler_build=$("$here/../../scripts/conda-tool.sh" rattler-build=0.63 rattler-build)
version=$("$root/bin/millrace" --version)

rm -rf "$channel"
MILLRACE_ROOT=$root MILLRACE_VERSION=${version#* } "$rattler_build" build --recipe "$here" \
    --channel conda-forge --test skip --package-format conda:9 --output-dir "$channel" --quiet
chmod +r "$channel"/*/*.conda # It is written for its owner alone.
