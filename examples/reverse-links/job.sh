#!/usr/bin/env bash
# Lists the pages that link to each URL, from JSON lines with .url and .html.
# Usage: job.sh [run|check [INPUT [OPTION...]]]
here=$(dirname "$0")

links="python3 ${here@Q}/links.py"

exec millrace "${1:-run}" --map "$links targets" "${2:-$here/sample.jsonl}" \
    --sort-by 2 --reduce "$links sources" "${@:3}"
