# shellcheck shell=bash
# setup.py packs whatever lies in these folders, another Python's modules included. It fills them again itself.
rm -rf build/lib.* build/temp.* build/bdist.* torch.egg-info torch/{bin,include,share} torch/lib/*.so* "$WORK"/out/*
rm -f torch/version.py # 1.x writes it only once, which was before the version had its label.

# Extensions compile against these headers, and torch packs only its vendored copies.
mkdir -p torch/include
for header in pybind11 sleef.h; do
    if [[ ! -d third_party/${header%.h}/include && ! -d third_party/${header%.h}/src ]]; then
        for found in /usr/include/{,"$("$CC" -dumpmachine)"/}"$header"; do
            [[ ! -e $found ]] || cp -rL "$found" torch/include/
        done
    fi
done

# Python's own flags would add debug information, and an RPATH to where it is installed.
CFLAGS="${CFLAGS:-} -O2 -g0" LDSHARED="$CC -shared" python setup.py bdist_wheel --dist-dir "$WORK/out"
