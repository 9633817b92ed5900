#!/usr/bin/env bash
# Builds millrace against an old glibc, and installs it with its other libraries in FOLDER/root.
# That may be moved anywhere. The tarball, the wheel and the conda package are made from it.
#
#   build.sh FOLDER [CMAKE_OPTION...]
set -euo pipefail
umask 022

folder=$(realpath -m "${1:?usage: build.sh FOLDER [CMAKE_OPTION...]}")
cd "$(dirname "$0")/../.."

if [[ $(uname -m) != x86_64 ]]; then
    echo "The portable build is for x86-64 only. Here, use make install or make deb." >&2
    exit 1
fi

tools=$(packaging/portable/tools.sh)
# Arrow needs another protobuf than protobuf-c's generator does, so it has a folder of its own.
parquet=$(CONDA_OVERRIDE_GLIBC=2.17 scripts/conda-tool.sh "$(<src/parquet/package.txt)" libparquet)
parquet=${parquet%/bin/libparquet}

# No library may come from this system, or from the caller's settings.
unset CFLAGS CXXFLAGS CPPFLAGS LDFLAGS CPATH LIBRARY_PATH PKG_CONFIG_PATH DESTDIR
export PKG_CONFIG_LIBDIR=$tools/lib/pkgconfig:$tools/share/pkgconfig
# The system's protoc-c comes first. With Debian's, the tests show that GCC clears whole unions.
PATH=$PATH:$tools/bin
compiler=$tools/bin/x86_64-conda-linux-gnu
flags="-O2 -fstack-protector-strong -ffile-prefix-map=$PWD/= -isystem $tools/include"
# A manylinux wheel may not ask for a recent C++ runtime, even one that it carries.
link="-static-libstdc++ -static-libgcc -Wl,--exclude-libs,ALL,--gc-sections"

mkdir -p "$folder"
exec 9>"$folder/lock" # Several packages may be made at once.
flock 9

# CMake cannot change compilers.
grep -qsF "$compiler" "$folder/cmake/CMakeCache.txt" || rm -rf "$folder/cmake"
cmake -S . -B "$folder/cmake" -G Ninja --log-level=WARNING -DBUILD_TESTING=OFF -DMILLRACE_WERROR=ON \
    -DCMAKE_BUILD_TYPE=None -DCMAKE_C_FLAGS="$flags" -DCMAKE_CXX_FLAGS="$flags" \
    -DCMAKE_EXE_LINKER_FLAGS="$link" -DCMAKE_MODULE_LINKER_FLAGS="$link" \
    -DCMAKE_C_COMPILER="$compiler-gcc" -DCMAKE_CXX_COMPILER="$compiler-g++" \
    -DCMAKE_PREFIX_PATH="$tools" -DCMAKE_INSTALL_LIBDIR=lib \
    -DPython_EXECUTABLE="$tools/bin/python" -DMILLRACE_PARQUET_PREFIX="$parquet" "${@:2}"
cmake --build "$folder/cmake"

new=$folder/root.new
rm -rf "$new"
cmake --install "$folder/cmake" --prefix "$new" >/dev/null
cmake --install "$folder/cmake" --prefix "$new" --component parquet >/dev/null
mkdir "$new/lib/millrace/python"
cp -RL "$folder/cmake/python/millrace" "$new/lib/millrace/python/"

# The root may be in use, so it is replaced only if it would differ.
find "$new" packaging/portable "$tools/conda-meta" "$parquet/conda-meta" -type f \
    -exec sha256sum {} + | sort >"$new.sums"
if [[ -d $folder/root ]] && cmp -s "$new.sums" "$folder/root.sums"; then
    rm -r "$new" "$new.sums"
    exit
fi
"$tools/bin/python" packaging/portable/carry.py "$new" "$tools" "$parquet"
rm -rf "$folder/root"
mv "$new" "$folder/root"
mv "$new.sums" "$folder/root.sums"
