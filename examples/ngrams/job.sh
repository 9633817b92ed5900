#!/usr/bin/env bash
# Counts each run of n words in a line.
# Usage: job.sh [run|check [INPUT [OPTION...]]]
here=$(dirname "$0")

exec millrace "${1:-run}" "$here/ngrams.c" "${2:-$here/sample.txt}" "${@:3}"
