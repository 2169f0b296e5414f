# shellcheck shell=bash disable=SC2154
# A part of install.sh: leaves out the parts of NVIDIA's packages that builds do not use.

UNUSED_PACKAGES='^(nsight|gds-tools|cuda-(nsight|nvvp|gdb|sanitizer|memcheck|samples|documentation|demo-suite))-'
# Their static copies are half of the toolkit. Those of cudart, CUPTI and NVRTC are often linked, and stay.
SHARED_ONLY=(cublas cufft curand cusolver cusparse npp nvjpeg nvgraph cudnn nvinfer)

# The toolkit's own package depends on the unused ones, and also makes /usr/local/cuda. So it is installed as usual,
# after an empty package that claims to provide them. apt then skips them, and the system's libraries that only they
# need. Every other package of NVIDIA's is added to the array `kept`, whatever needs it.
leave_out() {
    local name version provides='' package=$scratch/left-out
    for name in "${SHARED_ONLY[@]}"; do option Dpkg::Options:: "--path-exclude=/usr/*/lib$name*_static*.a"; done
    # A line for a new package is: Inst NAME (VERSION ...
    while read -r name version; do
        if [[ " $* " == *" $name"[\ =]* ]]; then
            continue
        elif [[ $name =~ $UNUSED_PACKAGES ]]; then
            provides+=", $name (= $version)"
        elif [[ $name =~ ^(cuda-|libcu[^r]|libcurand|libnpp|libnv) ]]; then
            kept+=("$name=$version")
        fi
    done < <(apt-get -qs install "$@" | sed -nE 's/^Inst (\S+) \((\S+) .*/\1 \2/p')
    [ -n "$provides" ] || return 0
    mkdir -p "$package/DEBIAN"
    printf '%s\n' "Package: jetwright-left-out-$(sha256sum <<<"$provides" | cut -c 1-8)" "Version: 1" "Architecture: all" \
        "Maintainer: Jetwright" "Provides: ${provides#, }" "Description: parts of CUDA that builds do not use" \
        >"$package/DEBIAN/control"
    dpkg-deb -Znone -b "$package"
    dpkg -i "$package.deb"
}
