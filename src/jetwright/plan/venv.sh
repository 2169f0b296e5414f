# shellcheck shell=bash
# Makes the virtual environment $VENV, of Python $VERSION, and installs into it. Builds, checks, `install` and bundles
# all use these functions. SYSTEM_SITE lets it see the system's packages. JETWRIGHT_UV names a uv to use in place of
# pip. PIP_WHEEL names a wheel of pip to run, and then no index is asked.

# uv is the host's own program, so it unpacks at full speed. It serves Python from 3.8.
uses_uv() { [ -n "${JETWRIGHT_UV:-}" ] && [ "${VERSION#3.}" -ge 8 ]; }

run_uv() {
    UV_CACHE_DIR=${PACKAGE_CACHE:-$CACHE}/uv UV_LINK_MODE=copy UV_NO_CONFIG=1 UV_PYTHON_DOWNLOADS=never UV_HTTP_TIMEOUT=300 \
        "$JETWRIGHT_UV" "$@"
}

run_pip() {
    PIP_CACHE_DIR=${PACKAGE_CACHE:-$CACHE}/pip PIP_DISABLE_PIP_VERSION_CHECK=1 PIP_DEFAULT_TIMEOUT=120 "$VENV/bin/python" -m pip "$@"
}

pip_version() { "$VENV/bin/python" -c 'import pip; print(pip.__version__)' 2>/dev/null; }

# find_python FOLDER: prints the interpreter, which is the one that FOLDER/interpreter.sh unpacks if there is one.
find_python() {
    if [ -e "$1/interpreter.sh" ]; then
        bash -euo pipefail "$1/interpreter.sh"
    elif ! PATH=$CACHE/bin:/usr/bin:$PATH type -P "python$VERSION"; then
        echo "error: python$VERSION: command not found" >&2
        return 1
    fi
}

# make_venv PYTHON [--without-pip]
make_venv() {
    if uses_uv; then
        run_uv venv --python "$1" ${SYSTEM_SITE:+--system-site-packages} "$VENV"
    else
        "$1" -m venv "${@:2}" ${SYSTEM_SITE:+--system-site-packages} "$VENV"
    fi
}

# venv_install ARGUMENT...: takes what both `pip install` and `uv pip install` take.
venv_install() {
    if uses_uv; then
        run_uv pip install --python "$VENV" "$@" || return
        # uv unpacks every new copy of a local wheel into its cache, and keeps the older ones. Another build may be using it.
        [[ $* != *.whl* ]] || UV_LOCK_TIMEOUT=1 run_uv cache prune 2>/dev/null || true
    elif [ -n "${PIP_WHEEL:-}" ]; then
        "$VENV/bin/python" "$PIP_WHEEL/pip" --isolated --disable-pip-version-check --no-cache-dir install --no-index "$@"
    else
        # uv makes environments without pip. Before 20.3 pip knows neither today's wheel tags nor how to resolve.
        pip_version >/dev/null || "$VENV/bin/python" -m ensurepip --default-pip
        printf '%s\n' 20.3 "$(pip_version)" | sort -VC || run_pip install "pip>=20.3"
        run_pip install --prefer-binary ${NO_COMPILE:+--no-compile} "$@"
    fi
    mend_cudnn
}

# Installs these and nothing else. Without the first flag, another build of the same version would stay.
venv_install_exactly() { [ $# -eq 0 ] || venv_install --force-reinstall --no-deps "$@"; }

mend_cudnn() {
    local packages=$VENV/lib/python$VERSION/site-packages
    local found=("$packages"/nvidia/cudnn/lib/libcudnn.so.*)
    [ -e "${found[0]}" ] || return 0
    ln -sf "${found[0]##*/}" "$packages/nvidia/cudnn/lib/libcudnn.so" # The name that a linker asks for.
    # A system package does not look for cuDNN where pip puts it, so Python loads it first.
    if grep -qix 'include-system-site-packages *= *true' "$VENV/pyvenv.cfg"; then
        echo "import ctypes, os, sys; cudnn = sys.prefix + '${found[0]#"$VENV"}';" \
            "os.path.exists(cudnn) and ctypes.CDLL(cudnn)" >"$packages/cudnn.pth"
    fi
}
