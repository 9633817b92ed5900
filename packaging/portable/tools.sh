#!/usr/bin/env bash
# Prints the folder that holds packages.txt's compiler and libraries, installing them on first use.
set -euo pipefail

here=$(dirname "$0")
mapfile -t packages < <(grep '^[a-z]' "$here/packages.txt")

# The solver then takes only builds that run on the sysroot's glibc.
export CONDA_OVERRIDE_GLIBC=${packages[0]#*=}
compiler=$("$here/../../scripts/conda-tool.sh" "${packages[0]}" gcc "${packages[@]:1}")
echo "${compiler%/bin/gcc}"
