#!/usr/bin/env bash
# Prints the path of a program that Debian lacks, installing it from conda-forge on first use.
#
#   conda-tool.sh PACKAGE[=VERSION] PROGRAM [COMPANION...]
#
# Each package gets its own folder in the user's cache, so a new version never meets an old one.
# Companions are packages that it needs there but does not ask for. Each set has its own folder.
set -euo pipefail

package=${1:?usage: conda-tool.sh PACKAGE[=VERSION] PROGRAM}
program=${2:?usage: conda-tool.sh PACKAGE[=VERSION] PROGRAM}
prefix=${XDG_CACHE_HOME:-$HOME/.cache}/millrace/tools/${package/=/-}
(($# == 2)) || prefix+=-$(cksum <<<"${*:3}" | cut -d ' ' -f 1)

# Tests that run side by side ask at once. A program appears before what it needs does, so only
# the marker shows that an install came to its end.
mkdir -p "${prefix%/*}"
exec 9>"$prefix.lock"
flock 9

if [[ ! -e $prefix/.installed ]]; then
    if ! command -v micromamba >/dev/null; then
        echo "$program comes from conda-forge, which needs micromamba on PATH. Install it with" \
            "your package manager, or as the Mamba project's installation guide says." >&2
        exit 1
    fi
    echo "Installing $package from conda-forge into $prefix" >&2
    rm -rf "$prefix"
    micromamba create --yes --quiet --prefix "$prefix" --override-channels --channel conda-forge \
        "$package" "${@:3}" >&2
    touch "$prefix/.installed"
fi
echo "$prefix/bin/$program"
