#!/bin/bash
# nvcc behind the compiler cache. torch asks for a file's dependencies with two long options that ccache does not know,
# and ccache would then cache nothing. So they get their short names.
arguments=()
for argument; do
    case $argument in
    --generate-dependencies-with-compile) argument=-MD ;;
    --dependency-output) argument=-MF ;;
    esac
    arguments+=("$argument")
done
exec ${COMPILER_CACHE:+"$COMPILER_CACHE"} "$CUDACXX" ${arguments[@]+"${arguments[@]}"}
