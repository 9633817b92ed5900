#!/usr/bin/env bash
# Cuts each client's requests in an access log into sessions.
# Usage: job.sh [run|check [INPUT [OPTION...]]]
here=$(dirname "$0")

exec millrace "${1:-run}" --map "awk -f ${here@Q}/requests.awk" "${2:-$here/sample.log}" \
    --group-by 1 --sort-by 2n --reduce "awk -f ${here@Q}/sessions.awk" "${@:3}"
