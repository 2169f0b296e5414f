#!/usr/bin/env bash
# probe.sh KIND FOLDER: writes what the current programs answer into FOLDER, one file for each question.
# The programs that read the results (objdump, readelf, cuobjdump, diff) are never swapped.
set -euo pipefail
here=$(cd "${0%/*}" && pwd)
out=$2
work=/tmp/jetwright-probe
rm -rf "$out" $work
mkdir -p "$out" $work/{quoted,first,system,after}
trap 'rm -rf $work' EXIT
cd $work

# Distributions rebuild cross compilers on their own schedule, so the revision in .comment may differ.
contents() {
    local sections
    mapfile -t sections < <(objdump -h "$1" | awk '$1 ~ /^[0-9]+$/ && $2 !~ /comment|note/ { print "--section=" $2 }')
    objdump -s -r "${sections[@]}" "$1"
}

include_order() {
    "$CXX_COMPILER" -x "$1" -E -v -iquote quoted -Ifirst -isystem system -idirafter after - </dev/null 2>&1 >/dev/null |
        sed -n '/search starts/,/^End of search/s/^ //p' | xargs readlink -f
}

cxx() {
    local language
    for language in c c++; do
        include_order $language >>"$out/include-order"
        "$CXX_COMPILER" -x $language -O2 -dM -E - </dev/null | sort >>"$out/predefined-macros"
    done
    "$COMPILER" -O2 -fPIC -c "$here/inner.c" -o inner.o
    "$CXX_COMPILER" -std=c++14 -O3 -fPIC -c "$here/library.cpp" -o library.o
    ar rc libinner.a inner.o
    ranlib libinner.a
    "$CXX_COMPILER" -shared library.o -L. -linner -lm -pthread -Wl,-soname,libprobe.so -o libprobe.so
    strip --strip-unneeded libprobe.so
    LIBRARY_PATH=$work "$COMPILER" "$here/main.c" -lprobe -Wl,-rpath,$work -o program # as CUDA's stubs are found
    { contents inner.o && contents library.o && objdump -d libprobe.so program && nm libinner.a; } >"$out/code"
    readelf -d libprobe.so program | grep -E 'NEEDED|SONAME|PATH' >"$out/needed-libraries"
    readelf -V libprobe.so program | grep -E 'File:|Name:' >"$out/symbol-versions"
    ./program >"$out/results"
}

cuda() {
    local nvcc=$CUDA_ROOT/bin/nvcc arch
    arch=$("$nvcc" --help | grep -oE 'sm_(62|72|87|110)\b' | sort -u | tail -n 1)
    "$nvcc" --version | grep release >"$out/version"
    "$nvcc" -ccbin "$CXX_COMPILER" -O2 -arch="$arch" -c "$here/kernel.cu" -o kernel.o
    "$nvcc" -ccbin "$CXX_COMPILER" -arch="$arch" -E -Xcompiler -dM "$here/kernel.cu" | sort >"$out/predefined-macros"
    "$nvcc" -ccbin "$CXX_COMPILER" -O2 -arch="$arch" -cubin "$here/kernel.cu" -o kernel.cubin
    readelf -x .text.scale kernel.cubin 2>/dev/null | grep 0x >"$out/gpu-code"
    objdump -d kernel.o >"$out/code"
    "$nvcc" -ccbin "$CXX_COMPILER" -arch="$arch" kernel.o -o program
    readelf -d program | grep NEEDED >"$out/needed-libraries"
}

version() { "$1" --version | sed -n '1{s/ ([a-z0-9_]*-[a-z]*-linux-gnu)//;p}' >>"$out/version"; }

case $1 in
cxx) cxx ;;
cuda) cuda ;;
guard)
    "$COMPILER" -O2 -fstack-protector-strong -c "$here/guarded.c" -o guarded.o
    contents guarded.o >"$out/code"
    ;;
shell)
    for name in bash cat cmp find flock grep gzip sed tar; do version $name; done # one from each package
    dash -c 'uname -m' >"$out/machine"
    ;;
cmake)
    version cmake
    cmake -G Ninja -DCMAKE_C_COMPILER="$COMPILER" "$here" | grep 'probe:' >"$out/machine"
    ;;
*) version "$1" ;;
esac
