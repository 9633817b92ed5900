#!/usr/bin/env bash
# Drops each JSON line whose .text nearly repeats an earlier one. It reads INPUT twice.
# Usage: job.sh [run|check [INPUT [OPTION...]]]
here=$(dirname "$0")

input=${2:-$here/sample.jsonl}
minhash="python3 ${here@Q}/minhash.py"

exec millrace "${1:-run}" --map "$minhash bands" "$input" --reduce "$minhash repeats" "${@:3}" \
    --then --map cat --map "$minhash records" "$input" --reduce "$minhash keep"
