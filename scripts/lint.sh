#!/usr/bin/env bash
# Runs the linters on every file that git does not ignore.
#
#   lint.sh [CHECK...]   run all checks, or those named; a failure does not stop the rest
#   lint.sh --fix        reformat the C and Python sources
set -euo pipefail
cd "$(dirname "$0")/.."

checks=(format layers shell ruff types tidy)
build=${MILLRACE_BUILD:-build}

# on_files PATTERN... -- COMMAND...: runs xargs COMMAND on the files that match.
on_files() {
    local patterns=() file
    while [[ $1 != -- ]]; do
        patterns+=("$1")
        shift
    done
    shift
    git ls-files -z --cached --others --exclude-standard -- "${patterns[@]}" |
        while IFS= read -r -d '' file; do
            [[ ! -e $file ]] || printf '%s\0' "$file"
        done | xargs -0 --no-run-if-empty "$@"
}

ruff() {
    local program
    program=$(scripts/conda-tool.sh ruff=0.16 ruff) && "$program" "$@"
}

check_format() {
    on_files '*.c' '*.cpp' '*.h' -- clang-format --dry-run --Werror
}

check_layers() {
    python3 scripts/check_layers.py
}

check_shell() {
    on_files '*.sh' '*.bash' '*.sbatch' .ci/run -- shellcheck
}

check_ruff() {
    ruff check --quiet && ruff format --quiet --diff
}

check_types() {
    local program
    program=$(scripts/conda-tool.sh mypy=1.20 mypy) && "$program"
}

# A file that CMake does not build, such as a test's plugin, borrows the flags of a neighbour.
check_tidy() {
    on_files '*.c' -- -P "$(nproc)" -n 4 clang-tidy --quiet -p "$build" \
        --extra-arg="-I$PWD/include" --extra-arg=-Wno-unknown-warning-option \
        --extra-arg=-Wno-ignored-optimization-argument 2>&1 |
        sed '/^[0-9]* warnings\? generated\.$/d'
}

if [[ ${1-} == --fix ]]; then
    on_files '*.c' '*.cpp' '*.h' -- clang-format -i
    ruff check --quiet --fix-only
    ruff format --quiet
    exit
fi

(($#)) || set -- "${checks[@]}"
failed=()
for check; do
    if [[ " ${checks[*]} " != *" $check "* ]]; then
        echo "lint: no check is called $check; choose from: ${checks[*]}" >&2
        exit 2
    fi
    echo "lint: $check"
    "check_$check" || failed+=("$check")
done
if ((${#failed[@]})); then
    echo "lint: failed: ${failed[*]}" >&2
    exit 1
fi
