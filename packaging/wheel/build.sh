#!/usr/bin/env bash
# Makes the manylinux wheel of a portable build.
#
#   build.sh ROOT FOLDER   writes it to FOLDER, in place of any earlier one
set -euo pipefail

root=$(realpath "${1:?usage: build.sh ROOT FOLDER}")
folder=$(realpath "${2:?usage: build.sh ROOT FOLDER}")
cd "$(dirname "$0")/../.."

python=$(scripts/python-env.sh oldest)
auditwheel=$(scripts/conda-tool.sh auditwheel=6.6 auditwheel patchelf)
stage=$(mktemp -d)
trap 'rm -rf "$stage"' EXIT

"$python" -m pip wheel --quiet --no-build-isolation --no-index --no-deps --wheel-dir "$stage" \
    -C cmake.source-dir=packaging/wheel -C cmake.define.ROOT="$root" .

# auditwheel checks the tag, and gives the extensions their own copy of what they load. The program
# runs on glibc 2.17, but by its rules simdjson's use of the C++ runtime allows no earlier tag.
rm -f "$folder"/millrace_mapreduce-*.whl
PATH=${auditwheel%/*}:$PATH AUDITWHEEL_LD_LIBRARY_PATH=$root/lib/millrace/runtime \
    auditwheel repair --plat manylinux_2_24_x86_64 --wheel-dir "$folder" "$stage"/*.whl
