#!/usr/bin/env bash
# Makes a tarball that runs from any folder, and carries its libraries other than glibc.
#
#   dist.sh BUILD [FOLDER]   writes it to FOLDER, by default BUILD, and prints its path
#
# The libraries and their licences come from this machine's Debian packages.
set -euo pipefail
shopt -s inherit_errexit
export LC_ALL=C
umask 022

build=${1:?usage: dist.sh BUILD [FOLDER]}
version=$("$build/bin/millrace" --version)
name=${version/ /-}-linux-$(uname -m)
tarball=${2:-$build}/$name.tar.gz

stage=$(mktemp -d)
trap 'rm -rf "$stage"' EXIT
root=$stage/$name
runtime=lib/millrace/runtime
licences=$root/share/doc/millrace/licences

# Since /lib became a link into /usr, dpkg may know a file by either path.
package_of() {
    local path
    path=$(realpath "$1")
    { dpkg-query --search "$path" 2>/dev/null || dpkg-query --search "${path#/usr}"; } |
        sed -n '/^diversion/!s/: .*//p'
}

carry() {
    local library=$1 package
    package=$(package_of "$library")
    [[ $package != libc6:* ]] || return 0 # glibc must match the loader of the machine that runs it.
    cp "$library" "$root/$runtime/"
    cp "/usr/share/doc/${package%:*}/copyright" "$licences/${package%:*}.txt"
    dpkg-query --show --showformat "${library##*/}"'\t${Package}.txt\t${source:Package} ${source:Version}\n' \
        "$package" >>"$stage/carried"
}

libraries_of() {
    ldd "$@" | awk '$2 == "=>" { print $3 }' | sort -u
}

DESTDIR='' cmake --install "$build" --strip --prefix "$root" >/dev/null
mkdir -p "$root/$runtime" "$licences"

curl=$(realpath --no-symlinks "$(pkg-config --variable=libdir libcurl)/libcurl.so.4") # For dlopen.
libraries=$(libraries_of "$root"/bin/* "$curl")
for library in "$curl" $libraries; do
    carry "$library"
done
cp -RL /usr/share/common-licenses "$licences/" # The others cite these.

# Unlike a RUNPATH, an RPATH also serves the libraries' own needs, so they stay unmodified; and it
# comes before a user's LD_LIBRARY_PATH. Unlike that variable, it does not reach a job's commands.
for program in "$root"/bin/*; do
    patchelf --force-rpath --set-rpath "\$ORIGIN/../$runtime" "$program"
done

glibc=$(objdump -p "$root"/bin/* "$root/$runtime"/* | grep -oP 'GLIBC_\K[0-9.]+' | sort -V | tail -1)
# shellcheck source=/dev/null
system=$(. /etc/os-release && echo "$PRETTY_NAME")
cat >"$root/README" <<END
$version, for Linux on $(uname -m) with glibc $glibc or later.

Run bin/millrace from here, or through a symbolic link. See share/doc/millrace/install.md.

$runtime/ holds these libraries, unmodified, from $system.
Each line gives the library, its licence in share/doc/millrace/licences/, and its source package.

$(sort "$stage/carried")
END

tar -C "$stage" --owner=0 --group=0 --numeric-owner --sort=name -czf "$tarball" "$name"
echo "$tarball"
