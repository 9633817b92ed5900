#!/usr/bin/env bash
# Scores each document's words by TF-IDF, from lines of name<TAB>text.
# Usage: job.sh [run|check [INPUT [OPTION...]]]
here=$(dirname "$0")

tf_idf="python3 ${here@Q}/tf_idf.py"

exec millrace "${1:-run}" --map "$tf_idf frequencies" "${2:-$here/sample.tsv}" -r 0 "${@:3}" \
    --then --sort-by 2 --reduce "$tf_idf scores" --pass documents \
    --then --sort-by 3gr,2
