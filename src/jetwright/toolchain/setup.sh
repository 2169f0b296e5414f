# shellcheck shell=bash
# Fills toolchain/, which is first on PATH, with the build's compilers under each name that a build system may try.
rm -rf toolchain
mkdir toolchain
install -m 755 "$FILES/launch" toolchain/jetwright-launch
install -m 755 "$FILES/cached-nvcc" toolchain
cp -r "$FILES"/{headers,measure.py,unit.h} toolchain
touch -d @315532800 toolchain/unit.h # CUDA objects depend on it, and a new date would make them out of date.
printf '%s\n' "$WORK" "$CACHE" >toolchain/folders # The client removes these from RPATHs.
# For the result's lock. A system without dpkg leaves it empty.
# shellcheck disable=SC2016
{ dpkg-query -W -f '${db:Status-Status} ${Package}=${Version}\n' 2>/dev/null || true; } | sed -n 's/^installed //p' >toolchain/packages

# Unpacks the ccache that the client sent. If the compilers are x86-64 programs, it is one too.
bring_ccache() {
    local machine own=$WORK/toolchain/own loader
    machine=$(uname -m)
    [ ! -d /opt/jetwright/native ] || [ ! -e "$INPUTS/ccache-x86_64.tar" ] || machine=x86_64
    [ -e "$INPUTS/ccache-$machine.tar" ] || return 0
    mkdir "$own"
    tar -xf "$INPUTS/ccache-$machine.tar" -C "$own" --no-same-owner
    if [ -d "$own/lib" ]; then # It has a C library of its own.
        loader=("$own"/lib/ld-linux-*)
        # shellcheck disable=SC2016
        printf '#!/bin/bash\nexec %q --library-path %q --argv0 "$0" %q "$@"\n' "${loader[0]}" "$own/lib" "$own/ccache" \
            >toolchain/ccache
        chmod 755 toolchain/ccache
    else
        ln -s "$own/ccache" toolchain/ccache
    fi
    toolchain/ccache --version | sed -n 1p
}

if [ -e "$FILES/rehearse" ]; then
    install -m 755 "$FILES/rehearse" toolchain/ccache
    ln -s ccache toolchain/ld
else
    bring_ccache
fi
if ccache=$(PATH=$WORK/toolchain:$PATH type -P ccache); then
    ln -s "$ccache" "toolchain/$REAL_CC"
    ln -s "$ccache" "toolchain/$REAL_CXX"
else
    echo "ccache is not installed, so nothing will be cached."
fi

# A step that imports a package with CUDA code may need the driver's library, which only a board has.
if [[ -n ${CUDA_HOME:-} && $(PATH=$PATH:/sbin ldconfig -p) != *libcuda.so.1* ]]; then
    mkdir toolchain/driver
    for stub in "$CUDA_HOME"/lib{64,/*-linux-gnu}/stubs/libcuda.so; do
        [ ! -e "$stub" ] || ln -sf "$stub" toolchain/driver/libcuda.so.1
    done
fi

# Debian 13's gcc 13 links against its own copy of libstdc++, which lacks symbols that the system's other
# libraries need. enter.sh puts this folder on LIBRARY_PATH, and gcc searches it first because it is named lib.
loaded=$("$REAL_CXX" -print-file-name=libstdc++.so.6)
if [[ -f $loaded && ! $loaded -ef $("$REAL_CXX" -print-file-name=libstdc++.so) ]]; then
    mkdir toolchain/lib
    ln -s "$loaded" toolchain/lib/libstdc++.so
fi

other_name() {
    [ "$1" != "$2" ] || return 0
    # shellcheck disable=SC2016
    printf '#!/bin/sh\nexec %s "$@"\n' "$2" >"toolchain/$1"
    chmod 755 "toolchain/$1"
}
other_name cc "$REAL_CC"
other_name c++ "$REAL_CXX"
if [ "$FAMILY" = gcc ]; then
    other_name gcc "$REAL_CC"
    other_name g++ "$REAL_CXX"
fi

# ccache is keyed by the programs that really run: what it sees is only a driver or a wrapper.
compiler=$(readlink -f "$(type -P "$REAL_CXX")")
programs=("$compiler" "$compiler.x86" /opt/jetwright/native/cc1plus "$(type -P as)")
[ "$FAMILY" != gcc ] || programs+=("$("$REAL_CXX" -print-prog-name=cc1plus)")
{
    "$REAL_CXX" --version
    for program in "${programs[@]}"; do [ ! -f "$program" ] || sha256sum <"$program"; done
    for nvcc in /usr/local/cuda*/bin/nvcc /usr/bin/nvcc; do [ ! -x "$nvcc" ] || "$nvcc" --version; done
} | sha256sum | cut -c 1-32 >toolchain/identity
"$REAL_CXX" --version | sed -n 1p
