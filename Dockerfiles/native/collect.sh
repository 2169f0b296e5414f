#!/usr/bin/env bash
# Runs in the x86-64 image: gathers programs in /export/bin, and the libraries they load in /export/lib.
set -euo pipefail
# shellcheck source=Dockerfiles/native/programs.sh
. "${0%/*}/programs.sh"
mkdir -p /export/{bin,lib}

libraries() {
    { ldd "$@" 2>/dev/null || true; } | grep -oE '/[^ ]+ \(' | cut -d ' ' -f 1 | sort -u |
        while read -r library; do [ -e "/export/lib/${library##*/}" ] || cp -L "$library" /export/lib/; done
}

take() {
    cp -L "$2" "/export/bin/$1"
    libraries "$(readlink -f "$2")"
}

tools() {
    local name stdlib
    for name in "${SHELL_TOOLS[@]}" "${BUILD_TOOLS[@]}"; do take "$name" "$(type -P "$name")"; done
    # For programs that are lent at run time, such as uv, and were linked against an older C library.
    cp -L /lib/x86_64-linux-gnu/lib{dl.so.2,gcc_s.so.1,nss_{dns,files}.so.2,pthread.so.0,resolv.so.2,rt.so.1,util.so.1} /export/lib/
    stdlib=$("$NATIVE_PYTHON" -c 'import os; print(os.path.dirname(os.__file__))')
    mkdir -p /export/python/{bin,lib}
    cp -L "$(type -P "$NATIVE_PYTHON")" /export/python/bin/python3
    cp -a "$stdlib" /export/python/lib/
    libraries /export/python/bin/python3 "$stdlib"/lib-dynload/*.so
}

compilers() {
    local name found
    for name in as ld.bfd "${BINUTILS[@]}"; do take "$name" "/usr/bin/$TRIPLET-$name"; done
    if [[ $COMPILER == clang* ]]; then
        take clang "$(type -P "$COMPILER")"
    else
        for name in cc1 cc1plus; do take $name "$("$TRIPLET-$COMPILER" -print-prog-name=$name)"; done
    fi
    # The linker loads this plugin on every link, so the two are swapped together.
    found=$(find /usr/lib /usr/libexec -path "*/gcc-cross/$TRIPLET/*" -name liblto_plugin.so 2>/dev/null || true)
    [ -z "$found" ] || take liblto_plugin.so "${found%%$'\n'*}"
    [ -d /opt/cuda ] || return 0
    for name in "${CUDA_TOOLS[@]}"; do
        # A distribution may also have a small script of the same name.
        found=$(find /opt/cuda -type f -name "$name" -size +20k -print -quit)
        [ -z "$found" ] || take "$name" "$found"
    done
}

"$1"
