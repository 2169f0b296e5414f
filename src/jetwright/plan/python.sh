# shellcheck shell=bash disable=SC2154
# Makes $VENV anew, with the arrays `requirements` and `wheels` installed.
rm -rf "$VENV" python.txt
if [ -e "$FILES/interpreter.sh" ]; then
    base=$(bash -euo pipefail "$FILES/interpreter.sh")
else
    base=$(PATH=$CACHE/bin:/usr/bin:$PATH type -P "python$VERSION") ||
        { echo "error: python$VERSION: command not found" && exit 1; }
fi
paths=()
for wheel in ${wheels[@]+"${wheels[@]}"}; do paths+=("$INPUTS/$wheel"); done
wanted=(${requirements[@]+"${requirements[@]}"} ${paths[@]+"${paths[@]}"})
packages=$VENV/lib/python$VERSION/site-packages

# uv is the host's own program, so it unpacks at full speed. It serves Python from 3.8.
if [ -n "${JETWRIGHT_UV:-}" ] && [ "${VERSION#3.}" -ge 8 ]; then
    export UV_CACHE_DIR=$CACHE/uv UV_LINK_MODE=copy UV_NO_CONFIG=1 UV_PYTHON_DOWNLOADS=never UV_HTTP_TIMEOUT=300
    "$JETWRIGHT_UV" venv --python "$base" ${SYSTEM_SITE:+--system-site-packages} "$VENV"
    install() { [ $# -eq 0 ] || "$JETWRIGHT_UV" pip install --python "$VENV" "$@"; }
    if [ -z "$SYSTEM_SITE" ]; then
        install ${wanted[@]+"${wanted[@]}"}
    else # uv overlooks the system's packages, and would fetch them again for the wheels that need them.
        install ${requirements[@]+"${requirements[@]}"}
        [ ${#paths[@]} -eq 0 ] || install --no-deps "${paths[@]}"
    fi
elif [ ${#wanted[@]} -eq 0 ]; then
    "$base" -m venv --without-pip ${SYSTEM_SITE:+--system-site-packages} "$VENV"
else
    export PIP_CACHE_DIR=$CACHE/pip PIP_DISABLE_PIP_VERSION_CHECK=1 PIP_DEFAULT_TIMEOUT=120
    "$base" -m venv ${SYSTEM_SITE:+--system-site-packages} "$VENV"
    # Before 20.3 pip knows neither today's wheel tags nor how to resolve.
    [ "${VERSION#3.}" -ge 10 ] || "$VENV/bin/python" -m pip install "pip>=20.3"
    "$VENV/bin/python" -m pip install --no-compile --prefer-binary "${wanted[@]}"
fi

if [ -d "$packages/nvidia/cudnn/lib" ]; then
    cudnn=("$packages"/nvidia/cudnn/lib/libcudnn.so.*)
    ln -sf "${cudnn[0]##*/}" "$packages/nvidia/cudnn/lib/libcudnn.so" # The name that a linker asks for.
    # A system package does not look for cuDNN where pip puts it, so Python loads it first.
    [ -z "$SYSTEM_SITE" ] ||
        echo "import ctypes, sys; ctypes.CDLL(sys.prefix + '${cudnn[0]#"$VENV"}')" >"$packages/cudnn.pth"
fi

# Bytecode is the same on every processor, and an emulated Python is slow to make it.
if [ -n "${NATIVE_PYTHON:-}" ] && [[ $("$NATIVE_PYTHON" -V) == "Python $VERSION."* ]]; then
    "$NATIVE_PYTHON" -W ignore -m compileall -qq -j "$JOBS" -x '/(tests?|testing|benchmarks)/' "$packages" || true
fi

{
    echo "# $base"
    for wheel in ${wheels[@]+"${wheels[@]}"}; do (cd "$INPUTS" && echo "# $(sha256sum "$wheel")"); done
    find "$packages" -maxdepth 1 -name '*.dist-info' -printf '%f\n' | sed 's/\.dist-info$//; s/-/==/' | sort
} >python.txt
