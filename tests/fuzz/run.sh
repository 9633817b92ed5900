#!/usr/bin/env bash
# Runs the fuzz targets that are built in a folder, as many at a time as there are cores.
#
#   run.sh FOLDER [TARGET...]
#
# Each starts from its seeds alone, and makes a fixed number of runs. With FUZZ_SECONDS it instead
# uses that much CPU time, and keeps its corpus for next time. MILLRACE_SEED changes the seed.
set -euo pipefail

sources=$(realpath "$(dirname "$0")")
cd "${1:?usage: run.sh FOLDER [TARGET...]}"
shift

seconds=${FUZZ_SECONDS-}
seed=${MILLRACE_SEED:-$((seconds ? RANDOM + 1 : 1))}
short_runs=3000
export UBSAN_OPTIONS=print_stacktrace=1

# A line of a .seeds file is one input, with the escapes of printf's %b. A backslash at its end
# joins the next line to it.
write_seeds() {
    local name=$1 line input='' count=0
    while IFS= read -r line; do
        [[ $line && $line != '#'* ]] || continue
        input+=${line%\\}
        [[ $line != *\\ ]] || continue
        count=$((count + 1))
        printf %b "$input" >"$name/corpus/seed-$count"
        input=
    done <"$sources/$name.seeds"
}

# libFuzzer's own limit is on wall time, which means little on a busy machine.
interrupt_after_cpu_time() {
    local pid=$1 stat
    while read -ra stat 2>/dev/null <"/proc/$pid/stat"; do
        ((stat[13] + stat[14] < seconds * $(getconf CLK_TCK))) || break
        sleep 1
    done
    kill -USR1 "$pid" 2>/dev/null || true
}

fuzz() {
    local name=$1 options=(-seed="$seed" -max_len=4096 -timeout=300 -close_fd_mask=3 -reload=0)
    [[ $seconds ]] || options+=(-runs="$short_runs")
    [[ $seconds ]] || rm -rf "$name"
    [[ ! -e $sources/$name.dict ]] || options+=(-dict="$sources/$name.dict")
    mkdir -p "$name/corpus"
    write_seeds "$name"
    echo "fuzz: $name: MILLRACE_SEED=$seed"
    TMPDIR=$name "./fuzz_$name" "${options[@]}" -print_final_stats=1 \
        -artifact_prefix="$PWD/$name/" "$name/corpus" >"$name/log" 2>&1 &
    local pid=$!
    [[ ! $seconds ]] || interrupt_after_cpu_time "$pid"
    if ! wait "$pid"; then
        grep -v '^#[0-9]' "$name/log" >&2
        echo "fuzz: $name failed; to see it again, give that file to $PWD/fuzz_$name" >&2
        return 1
    fi
    awk -v name="$name" '$3 == "cov:" { edges = $4 } /number_of_executed_units/ { runs = $2 }
        END { print "fuzz: " name ": " runs " runs reached " edges " edges" }' "$name/log"
}

if (($# == 0)); then
    for file in "$sources"/*.seeds; do set -- "$@" "$(basename "$file" .seeds)"; done
fi
if (($# == 1)); then
    fuzz "$1"
else
    printf '%s\n' "$@" | MILLRACE_SEED=$seed xargs -P "$(nproc)" -n 1 "$sources/run.sh" .
fi
