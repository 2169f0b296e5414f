# Every platform's images. They differ only in these arguments, whose defaults give Debian 12:
#   docker build --platform=linux/arm64 -f Dockerfiles/builder.Dockerfile --target native Dockerfiles
#
#   builder         plain arm64, with compilers
#   native          the builder, with its hot programs swapped for x86-64 ones that passed the probe
#   runtime         plain arm64, with only what results need to run
#   native-runtime  the runtime, with an x86-64 Python beside it that byte-compiles; nothing is swapped
#
# The optional secrets "host" (shell variables) and "ca" carry the host's network settings, and stay out of the image.
# Podman's cache does not look into what a step mounts, so the arguments named *_DIGEST stand for it.
ARG BASE=debian:12
# The same release for the machine that builds. Its apt and dpkg-deb do the downloading and unpacking.
ARG HOST_BASE=debian:12
ARG HOST_PLATFORM=linux/amd64

FROM --platform=${HOST_PLATFORM} ${HOST_BASE} AS host

FROM host AS x86-tools
ARG SCRIPTS_DIGEST=""
ARG TOOLS="ccache cmake make ninja-build"
ARG NATIVE_PYTHON=python3
RUN --mount=type=bind,source=scripts,target=/run/scripts --mount=type=secret,id=host --mount=type=secret,id=ca \
    bash /run/scripts/install.sh $TOOLS $NATIVE_PYTHON
COPY native/collect.sh native/programs.sh /opt/collect/
RUN bash /opt/collect/collect.sh tools

FROM x86-tools AS x86-compilers
ARG NATIVE_PACKAGES="g++-12-aarch64-linux-gnu"
RUN --mount=type=bind,source=scripts,target=/run/scripts --mount=type=secret,id=host --mount=type=secret,id=ca \
    bash /run/scripts/install.sh binutils-aarch64-linux-gnu $NATIVE_PACKAGES
ARG COMPONENTS=""
ARG NATIVE_REPOSITORIES=""
ARG NATIVE_CUDA_PACKAGES=""
RUN --mount=type=bind,source=scripts,target=/run/scripts --mount=type=secret,id=host --mount=type=secret,id=ca \
    REPOSITORIES=$NATIVE_REPOSITORIES UNPACK_TO=/opt/cuda bash /run/scripts/install.sh $NATIVE_CUDA_PACKAGES
ARG COMPILER=gcc-12
RUN bash /opt/collect/collect.sh compilers

# Podman 4.3 mounts a stage without its last step, if that came from the cache. These have no step to lose.
FROM x86-tools AS tools-to-lend
FROM x86-compilers AS compilers-to-lend

# The distribution's own Python is slow to install under emulation, so all images share this layer.
FROM --platform=linux/arm64 ${BASE} AS python
# QEMU's default processor has pointer authentication and SVE, which it emulates slowly and most Jetsons lack.
ENV QEMU_CPU=cortex-a72
ARG SCRIPTS_DIGEST=""
ARG PYTHON_PACKAGES="python3.11 python3.11-venv"
RUN --mount=type=bind,source=scripts,target=/run/scripts --mount=type=secret,id=host --mount=type=secret,id=ca \
    --mount=type=bind,from=host,target=/run/host bash /run/scripts/install.sh $PYTHON_PACKAGES

FROM python AS runtime
ARG COMPONENTS=""
ARG REPOSITORIES=""
ARG DEBCONF=""
ARG PACKAGES=""
RUN --mount=type=bind,source=scripts,target=/run/scripts --mount=type=secret,id=host --mount=type=secret,id=ca \
    --mount=type=bind,from=host,target=/run/host bash /run/scripts/install.sh $PACKAGES

FROM runtime AS native-runtime
ARG NATIVE_DIGEST=""
RUN --mount=type=bind,source=native,target=/run/native \
    --mount=type=bind,from=tools-to-lend,source=/export,target=/run/x86 bash /run/native/swap.sh none

# Every recipe shares these two stages, and so the large layer and the probe's verdict.
FROM python AS toolchain
ARG COMPONENTS=""
ARG REPOSITORIES=""
ARG DEBCONF=""
ARG SLIM=""
ARG TOOLCHAIN_PACKAGES="ccache cmake g++-12 make ninja-build python3.11-dev"
RUN --mount=type=bind,source=scripts,target=/run/scripts --mount=type=secret,id=host --mount=type=secret,id=ca \
    --mount=type=bind,from=host,target=/run/host bash /run/scripts/install.sh $TOOLCHAIN_PACKAGES
# The platform's image_edits, as shell words: a file, a sed command, and so on. One that changes nothing is an error.
ARG IMAGE_EDITS=""
RUN eval "set -- $IMAGE_EDITS"; while [ $# -gt 0 ]; do before=$(cksum <"$1") && sed -i -E -e "$2" "$1" && \
    [ "$before" != "$(cksum <"$1")" ] || { echo "error: the platform's edit of $1 changed nothing."; exit 1; }; shift 2; done

FROM toolchain AS native-toolchain
ARG COMPILER=gcc-12
ARG CXX_COMPILER=g++-12
ARG CUDA_ROOT=""
ARG NATIVE_DIGEST=""
RUN --mount=type=bind,source=native,target=/run/native \
    --mount=type=bind,from=compilers-to-lend,source=/export,target=/run/x86 bash /run/native/swap.sh all

FROM toolchain AS builder
ARG SLIM=""
ARG PACKAGES=""
RUN --mount=type=bind,source=scripts,target=/run/scripts --mount=type=secret,id=host --mount=type=secret,id=ca \
    --mount=type=bind,from=host,target=/run/host bash /run/scripts/install.sh $PACKAGES

FROM native-toolchain AS native
ARG SLIM=""
ARG PACKAGES=""
RUN --mount=type=bind,source=scripts,target=/run/scripts --mount=type=secret,id=host --mount=type=secret,id=ca \
    --mount=type=bind,from=host,target=/run/host bash /run/scripts/install.sh $PACKAGES
