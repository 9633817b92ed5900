#!/usr/bin/env bash
# Runs a job in which a worker is killed, and takes a picture of its status page.
#
#   screenshot.sh [FILE]   write FILE, by default docs/status-page.png
#
# It needs a build and the packages in scripts/packages/browser.txt.
set -euo pipefail
picture=$(realpath "${1:-$(dirname "$0")/../docs/status-page.png}")
cd "$(dirname "$0")/.."
PATH=$(realpath "${MILLRACE_BUILD:-build}")/bin:$PATH

folder=$(mktemp -d)
trap 'jobs -pr | xargs --no-run-if-empty kill; wait; rm -rf "$folder"' EXIT
cd "$folder"

# Books of made-up text, in which a word's frequency falls with its rank.
mkdir books
awk 'BEGIN {
    common = split("the of and to a in that it was he", words)
    for (book = 0; book < 72; book++) {
        file = sprintf("books/%02d.txt", book)
        for (left = 260000 + 80000 * rand(); left > 0; left--) {
            rank = int(4 * 50000 ^ rand()) - 3
            word = rank <= common ? words[rank] : "word" rank
            printf "%s%s", word, (int(left) % 12 ? " " : "\n") >file
        }
        close(file)
    }
}'

# One attempt kills the worker that it runs on, one fails, and one stalls until it has a backup.
cat >words <<'END'
#!/bin/sh
if mkdir "began-$MILLRACE_TASK" 2>/dev/null; then
    case $MILLRACE_TASK in
    14) sleep 0.3; echo "words: the dictionary is busy" >&2; exit 1 ;;
    34) sleep 0.3; kill -KILL "$(cat "worker-$WORKER.pid")"; sleep 60 ;;
    58) sleep 60 ;;
    esac
fi
exec awk '{ for (i = 1; i <= NF; i++) print $i }'
END
chmod +x words

millrace coordinator --map ./words --reduce 'uniq -c' books -o out -r 24 --split-size 4M \
    --listen unix:job.sock &
coordinator=$!
for worker in 1 2 3 4; do
    WORKER=$worker millrace worker unix:job.sock -j 2 &
    echo $! >"worker-$worker.pid"
done
wait "$coordinator"
millrace report out -o report.html

flags=(--headless --disable-gpu --disable-quic --no-first-run --disable-background-networking
    --disable-component-update --disable-sync --user-data-dir="$folder/profile")
((EUID != 0)) || flags+=(--no-sandbox)
chromium "${flags[@]}" --log-level=3 --hide-scrollbars --window-size=1200,1052 \
    --screenshot="$picture" "file://$folder/report.html"
