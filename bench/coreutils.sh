#!/usr/bin/env bash
# millrace's built-in apps, done with GNU coreutils, grep and mawk.
#
#   coreutils.sh APP OUTDIR FILE...
#
# The result is OUTDIR/part-*. THREADS is the number of cores to use, SORT_MEMORY is the size of
# sort's buffer, and PATTERN is grep's fixed string.
# shellcheck disable=SC2016  # The quoted $ are for mawk and the inner shells.
set -euo pipefail

app=$1 out=$2 files=("${@:3}")
tmp=$out/_tmp
mkdir -p "$tmp"
trap 'rm -rf "$tmp"' EXIT
export LC_ALL=C out tmp

# tr cannot classify UTF-8, so it takes every non-ASCII byte for a letter, and mawk then splits the
# distinct tokens at U+2000..U+203F. That equals \p{L} on gen.c's text, not on arbitrary text.
export LETTERS='A-Za-z\200-\377'
export COUNT='{ n[$0]++ }
    END { for (t in n)
        for (i = split(t, w, /\342\200./); i; i--) if (w[i] != "") print w[i], n[t] }'
export DISTINCT='!($0 in seen) { seen[$0]
    for (i = split($0, w, /\342\200./); i; i--) if (w[i] != "") print w[i], file }'

# Runs the shell fragment $1 in parallel, each copy with its share of the files as "$@".
fan_out() {
    printf '%s\0' "${files[@]}" |
        xargs -0 -P "$THREADS" -n $(((${#files[@]} + THREADS - 1) / THREADS)) \
            --process-slot-var=SLOT bash -euo pipefail -c "$1" coreutils.sh
}

parallel_sort() {
    sort --parallel="$THREADS" -S "$SORT_MEMORY" --batch-size=64 -T "$tmp" "$@"
}

case $app in
wc)
    fan_out 'cat "$@" | tr -cs "$LETTERS" "\n" | mawk "$COUNT" >>"$tmp/map-$SLOT"'
    mawk '{ n[$1] += $2 } END { for (w in n) print w "\t" n[w] }' "$tmp"/map-* >"$out/part-0"
    ;;
index)
    fan_out 'for f; do
        tr -cs "$LETTERS" "\n" <"$f" | mawk -v file="$f" "$DISTINCT"
    done >>"$tmp/map-$SLOT"'
    parallel_sort -u "$tmp"/map-* |
        mawk '$1 "" != word { if (n) print word "\t" n, list; word = $1; n = 1; list = $2; next }
            { n++; list = list "," $2 }
            END { if (n) print word "\t" n, list }' >"$out/part-0"
    ;;
sum) parallel_sort "${files[@]}" | mawk -f "$(dirname "$0")/scripts/sum.awk" >"$out/part-0" ;;
grep) fan_out 'grep -hF "$PATTERN" "$@" >>"$out/part-$SLOT" || [ $? = 1 ]' ;;
sort) parallel_sort -o "$out/part-0" "${files[@]}" ;;
*)
    echo "coreutils.sh: no app is called $app" >&2
    exit 2
    ;;
esac
