# shellcheck shell=bash disable=SC2154,SC2034
# A part of launch.sh: recording each file's time and memory.

# Sets measured to the words that go before the compiler. nvcc's calls of the host compiler count as part of nvcc's.
prepare_measuring() {
    local python=${NATIVE_PYTHON:-${WORK:-}/venv/bin/python}
    measured=()
    [[ -n ${JETWRIGHT_MEASURE:-} && -n $compiling && -n $source && $source != "$TMPDIR"/* && -x $python ]] || return 0
    unset JETWRIGHT_MEASURE
    measured=("$python" -IS "$WORK/toolchain/measure.py" "$source")
}
