#!/usr/bin/env bash
# Ranks the pages of a graph, from lines of source<TAB>target.
# Usage: job.sh [run|check [INPUT [OPTION...]]]
here=$(dirname "$0")

exec millrace "${1:-run}" "$here/graph.c" "${2:-$here/sample.tsv}" "${@:3}" \
    --then "$here/rank.c" --pass pages --pass stranded --until moved --repeat 200 \
    --then --map 'cut -f1,2'
