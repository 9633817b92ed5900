#!/usr/bin/env bash
# Builds the last release from the git history, unless that is done, and prints its folder of
# programs. Its sources are in the folder above.
#
#   build-release.sh BUILD_FOLDER
set -euo pipefail

commit=a859828

build=$(realpath -m "${1:?usage: build-release.sh BUILD_FOLDER}")
release=$build/release-$commit
cd "$(dirname "$0")/.."

# The link is made last, so it shows that a build came to its end.
if [[ ! -e $release/bin ]]; then
    if ! git cat-file -e "$commit^{commit}" 2>/dev/null; then
        echo "The git history here lacks the released commit $commit. Use a full clone, or run" \
            "'git fetch --unshallow' in a shallow one." >&2
        exit 1
    fi
    rm -rf "$release"
    mkdir -p "$release"
    git archive "$commit" | tar -x -C "$release"
    cmake -S "$release" -B "$release/build" -G Ninja -DCMAKE_BUILD_TYPE=Release \
        -DBUILD_TESTING=OFF >&2
    cmake --build "$release/build" >&2
    ln -s build/bin "$release/bin"
fi
echo "$release/bin"
