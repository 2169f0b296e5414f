# shellcheck shell=bash disable=SC2154
# A part of launch.sh: how many compilers may use this machine's memory at once.

# take_slot KIND COUNT: holds one of COUNT locks until the compiler ends.
take_slot() {
    local slot lock
    [ "$2" -lt "$JOBS" ] || return 0
    while :; do
        for ((slot = 0; slot < $2; slot++)); do
            exec {lock}>"$TMPDIR/$1.$slot"
            flock -n "$lock" && return
            exec {lock}>&-
        done
        sleep 1
    done
}

# nvcc's calls of the host compiler also come through here, and use nvcc's own slots.
wait_for_memory() {
    if [[ -z ${JETWRIGHT_HAS_SLOT:-} && -n $compiling$shared ]]; then
        export JETWRIGHT_HAS_SLOT=1
        if [ -n "$shared" ] || rules "$JETWRIGHT_HEAVY" >/dev/null; then take_slot heavy "$JETWRIGHT_HEAVY_JOBS"; fi
        take_slot local "$JETWRIGHT_LOCAL_JOBS"
        : >"$TMPDIR/running.$$" # precompile.py counts these.
    fi
}
