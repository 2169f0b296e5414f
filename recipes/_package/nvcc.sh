#!/bin/bash
# nvcc behind the compiler cache. Where a package names no GPU, or asks for that of this machine, it gets the boards'.
arguments=() named='' compiles=''
while [ $# -gt 0 ]; do
    case "$1 ${2:-}" in
    '-arch native' | '--gpu-architecture native') shift ;;
    '-arch=native '* | '--gpu-architecture=native '*) ;;
    *)
        [[ $1 != @(-arch|--gpu-architecture|-gencode|--generate-code|--options-file|-optf)?(=*) ]] || named=1
        [[ $1 != @(*.cu|cu|-x=cu|-dlink|--device-link) ]] || compiles=1
        arguments+=("$1")
        ;;
    esac
    shift
done
if [[ -n $compiles && -z $named ]]; then
    for number in ${CUDAARCHS//;/ }; do arguments+=("-gencode=arch=compute_$number,code=sm_$number"); done
fi
exec "$WORK/toolchain/cached-nvcc" ${arguments[@]+"${arguments[@]}"}
