#!/usr/bin/env bash
# shellcheck disable=SC2034
# enter.sh STEP [COMMAND...]: runs a step, or another command, in the step's folder and environment.
set -eu
step=$1
shift
if [ -z "${JETWRIGHT_ENTERED:-}" ]; then
    # Build systems read switches from any variable that they find, so only these are passed on.
    kept=()
    for name in WORK CACHE JOBS TERM HOME USER QEMU_CPU JETWRIGHT_UV SSL_CERT_FILE REQUESTS_CA_BUNDLE CURL_CA_BUNDLE \
        GIT_SSL_CAINFO GIT_CONFIG_PARAMETERS {http,https,no,all}_proxy {HTTP,HTTPS,NO,ALL}_PROXY \
        PIP_{CERT,INDEX_URL,EXTRA_INDEX_URL} UV_{DEFAULT_INDEX,INDEX,INDEX_STRATEGY}; do
        [ -z "${!name:-}" ] || kept+=("$name=${!name}")
    done
    # If memory runs out, the kernel should kill a compiler, not sshd or the supervisor.
    { echo 800 >/proc/self/oom_score_adj; } 2>/dev/null || true
    exec env -i "${kept[@]}" JETWRIGHT_ENTERED=1 LC_ALL=C.UTF-8 PATH=/usr/local/sbin:/usr/local/bin:/usr/sbin:/usr/bin:/sbin:/bin \
        nice -n 10 bash "$WORK/plan/enter.sh" "$step" "$@"
fi
unset JETWRIGHT_ENTERED

cd "$WORK"
jobs=${JOBS:-}
set -a # Every variable from here is exported.
# shellcheck source=/dev/null
. "$WORK/plan/run.sh"
JOBS=${jobs:-$JOBS}
MAX_JOBS=$JOBS CMAKE_BUILD_PARALLEL_LEVEL=$JOBS INPUTS=$WORK/inputs FILES=$WORK/plan/$step/files
# /tmp may be small, or in memory.
TMPDIR=$WORK/tmp
USER=${USER:-builder}
PATH=$CACHE/bin:$PATH
[ ! -x /opt/jetwright/native/python/bin/python3 ] || NATIVE_PYTHON=/opt/jetwright/native/python/bin/python3
[ -w "${HOME:-/nonexistent}" ] || HOME=$TMPDIR
set +a
[ $# -gt 0 ] || rm -rf "$TMPDIR"
mkdir -p "$TMPDIR"
# shellcheck source=/dev/null
. "$WORK/plan/$step/env.sh"
[ ! -d "$WORK/toolchain/lib" ] || export LIBRARY_PATH=$WORK/toolchain/lib${LIBRARY_PATH:+:$LIBRARY_PATH}
[ $# -gt 0 ] || set -- bash -euo pipefail "$WORK/plan/$step/script.sh"
exec "$@"
