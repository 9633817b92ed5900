#!/bin/sh
# Starts a worker on a host that may lack millrace. `sh -s` reads this from the coordinator, after
# what program_bundle.c defines:
#
#   $id              a hash of all the files, which names their folder in the cache
#   $machine         the coordinator's `uname -sm`
#   $version         and its `millrace --version`
#   $lacks_parquet   true if the job needs the companion, and it is not among the files
#   each_file F      runs `F NUMBER SIZE SHA256 PATH` for one file after another, until one fails
#
# The arguments are the worker's command on the coordinator's machine. The coordinator answers
# "@millrace send NUMBER" with a file's bytes, and "@millrace ready" with the secret, which only the
# worker reads. It sends nothing unasked, since a shell may read beyond the end of its script.
#
# There is no lock, which a shared home folder might not honour. A file gets its name only when it
# is whole, and a sound one is never replaced, so any number of hosts may fill one folder at once.
# shellcheck disable=SC2154,SC2317,SC3067

# Nothing shows that a job on another host still runs from a copy, so only its age can tell.
KEPT_DAYS=30

# A login script may have left a line unfinished.
tell() {
    printf '\n@millrace %s\n' "$*"
}

say() {
    printf 'millrace: %s\n' "$*"
}

has_hash() {
    [ -f "$1" ] && [ "$(sha256sum <"$1")" = "$2  -" ]
}

is_there() {
    has_hash "$folder/$4" "$3"
}

# An installed program has its Python packages elsewhere.
is_installed() {
    case $4 in site-packages/*) ;; *) is_there "$@" ;; esac
}

# Some file systems have no links.
place() {
    ln "$1" "$2" || [ -f "$2" ] || mv "$1" "$2"
}

# Takes all of the file's bytes even if the disk does not, so that the input stays in step.
receive() {
    part=$(mktemp "$path.part.XXXXXX") || return
    tell send "$1"
    head -c "$2" | { cat >"$part" || ! cat >/dev/null; } || return
    if has_hash "$part" "$3"; then
        chmod 500 "$part" && place "$part" "$path"
    elif [ -f "$part" ]; then
        rm -f "$part"
        say "$4 was cut short or damaged on its way"
        exit 1
    fi 2>/dev/null
}

# Removing the parts of others does them no harm, since they then find the file.
get_file() {
    path=$folder/$4
    if [ -e "$path" ]; then
        is_there "$@" && return
        rm -f "$path"
    fi
    mkdir -p "${path%/*}" || return
    for other in "$cache"/*/"$4"; do
        has_hash "$other" "$3" && ln "$other" "$path" 2>/dev/null && return
    done
    receive "$@"
    [ -f "$path" ] && rm -f "$path".part.*
}

# Others could plant a folder or a link of this name in /tmp.
is_private() {
    [ -d "$cache" ] && [ -O "$cache" ] && [ ! -h "$cache" ] && chmod 700 "$cache"
}

allows_programs() {
    probe=$(mktemp "$cache/.probe.XXXXXX") || return
    chmod 700 "$probe" && [ -x "$probe" ]
    set -- $?
    rm -f "$probe"
    return "$1"
}

is_cached() {
    [ -d "$folder" ] && is_private && [ -x "$folder/bin/millrace" ] && each_file is_there
}

fill_cache() {
    if ! mkdir -p "$cache" 2>/dev/null || ! is_private; then
        say "cannot have $cache as a private folder"
        return 1
    fi
    if ! allows_programs; then
        say "cannot keep programs in $cache: it is read-only, full or mounted noexec"
        return 1
    fi
    mkdir -p "$folder" && touch "$folder" && remove_old_versions
    each_file get_file || each_file is_there && return
    say "cannot write millrace to $cache"
    rm -rf "$folder" # It fills the disk, and nobody can be running from it.
    return 1
}

remove_old_versions() {
    now=$(date -r "$folder" +%s) || return # By the file server's clock.
    for copy in "$cache"/*; do
        case ${copy##*/} in *[!0-9a-f]*) continue ;; esac
        launched=$(date -r "$copy" +%s) || continue
        [ $((now - launched)) -lt $((KEPT_DAYS * 24 * 3600)) ] || rm -rf "$copy"
    done
}

# Leaves $folder at the first cache for which the command succeeds.
in_any_cache() {
    for cache in "${XDG_CACHE_HOME:-$HOME/.cache}/millrace/programs" \
        "${TMPDIR:-/tmp}/millrace-programs-$(id -u)"; do
        folder=$cache/$id
        "$1" && return
    done
}

# Sets $program to one that is the coordinator's, byte for byte.
find_same_program() {
    if [ "$(uname -sm)" != "$machine" ]; then
        say "this host is $(uname -sm), and the coordinator's millrace is for $machine"
        return 1
    fi
    if [ -t 0 ]; then
        say "millrace cannot be sent through a terminal; have the launcher make none"
        return 1
    fi
    for tool in sha256sum mktemp head; do
        command -v $tool >/dev/null && continue
        say "this host lacks $tool, without which it cannot be sent millrace"
        return 1
    done
    folder=${1%/bin/*}
    if ! each_file is_installed; then
        if $lacks_parquet; then
            say "the job needs Parquet, which this form of millrace cannot send; the tarball can"
            return 1
        fi
        in_any_cache is_cached || in_any_cache fill_cache || return
        touch "$folder" 2>/dev/null
        [ ! -d "$folder/site-packages" ] || packages=$folder/site-packages
    fi
    program=$folder/bin/millrace
    "$program" --version >/dev/null && return
    say "the coordinator's millrace does not run on this host"
    return 1
}

find_own_program() {
    packages=
    for program in "$(command -v millrace)" "$1"; do
        [ "$("$program" --version 2>/dev/null)" = "$version" ] || continue
        say "using the host's own $program"
        return
    done
    say "install $version on this host, on its PATH or as $1"
    return 1
}

main() {
    tell here
    mask=$(umask) packages=
    umask 077
    find_same_program "$1" || find_own_program "$1" || exit 1
    umask "$mask"
    [ -z "$packages" ] || export MILLRACE_SENT_PACKAGES="$packages"
    shift
    tell ready
    exec "$program" "$@"
}

main "$@"
