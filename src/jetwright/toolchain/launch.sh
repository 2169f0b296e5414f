#!/bin/bash
# ccache runs `jetwright-launch COMPILER ARGUMENT...` on a cache miss. So the choices made here (a helper, a precompiled
# header, waiting for memory) change no cache key, and cost nothing on a hit.
#
# setup.py replaces each `source` line with that part, so that a compile reads only one file.
# shellcheck source-path=SCRIPTDIR
source "${0%/*}/launch-arguments.sh"
source "${0%/*}/launch-helpers.sh"
source "${0%/*}/launch-slots.sh"
source "${0%/*}/launch-costs.sh"
source "${0%/*}/launch-headers.sh"
source "${0%/*}/launch-nvcc.sh"

read_arguments "$@"
try_helpers
wait_for_memory
prepare_measuring
try_precompiled
try_repeatable_nvcc
exec "${measured[@]}" "$compiler" "${arguments[@]}"
