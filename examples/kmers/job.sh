#!/usr/bin/env bash
# Counts the k-mers in FASTQ reads, which are four lines each.
# Usage: job.sh [run|check [INPUT [OPTION...]]]
here=$(dirname "$0")

exec millrace "${1:-run}" "$here/kmers.c" "${2:-$here/sample.fastq}" --format lines:4 "${@:3}"
