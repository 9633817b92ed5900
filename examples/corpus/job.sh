#!/usr/bin/env bash
# Turns WARC files into shuffled Parquet shards by language. Run it again to resume.
# Usage: job.sh [run|check [INPUT [OPTION...]]]
here=$(dirname "$0")

clean="python3 ${here@Q}/clean.py"
options=("${@:3}")
if [[ $# -eq 0 ]]; then options=(-o corpus); fi
if [[ ${1:-run} == run ]]; then options+=(--resume); fi

exec millrace "${1:-run}" --map "$clean" "${2:-$here/sample.warc}" -r 0 "${options[@]}" \
    --named-output not_a_page --named-output too_short --named-output repetitive \
    --named-output unknown_language \
    --then dedup -p key=.text -p near=0.8 -p removed=duplicates \
    --then shuffle -p seed=1 --format jsonl \
    --partition-by lang --part-records "${SHARD_RECORDS:-100000}" --output-format parquet
