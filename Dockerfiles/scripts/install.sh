#!/usr/bin/env bash
# Installs the apt packages given as arguments into the image being built.
#   COMPONENTS    further parts of the distribution's archive, such as "contrib non-free"
#   REPOSITORIES  further repositories, ";" between them, each "KEY_URL URL SUITE COMPONENT..." (KEY_URL may be "-")
#   DEBCONF       answers to packages' questions, ";" between them, as debconf-set-selections reads them
#   UNPACK_TO     if set, only the named packages are unpacked there, without their dependencies
#   SLIM          if set, what slim.sh names is left out
set -euo pipefail
[ $# -gt 0 ] || exit 0
export DEBIAN_FRONTEND=noninteractive
scratch=$(mktemp -d)
chmod 755 "$scratch"
borrowed=()
trap 'PATH=/usr/bin:/bin; rm -rf "$scratch" "${borrowed[@]}"' EXIT

# shellcheck source=/dev/null
[ ! -s /run/secrets/host ] || . /run/secrets/host

option() { printf '%s "%s";\n' "$1" "$2" >>"$scratch/apt.conf"; }

configure_apt() {
    option APT::Architecture "$(dpkg --print-architecture)"
    option APT::Install-Recommends false
    option Acquire::Retries 5
    option Acquire::Languages none
    option Dpkg::Use-Pty 0
    option Dpkg::Options:: --force-unsafe-io
    option Dpkg::Options:: '--path-exclude=/usr/share/man/man*/*'
    option Dpkg::Options:: '--path-exclude=/usr/share/locale/*'
    option Dir::State::Lists "$scratch/lists"
    option Dir::Cache "$scratch/cache"
    option Dir::Etc::SourceList "$scratch/etc/sources.list"
    option Dir::Etc::SourceParts "$scratch/etc/sources.list.d"
    mkdir -p "$scratch"/{lists,cache/archives}/partial
    printf '%s\n' "${APT_SETTINGS:-}" >>"$scratch/apt.conf"
    if [ -s /run/secrets/ca ]; then
        install -m 644 /run/secrets/ca "$scratch/ca.pem"
        option Acquire::https::CAInfo "$scratch/ca.pem"
    fi
    export APT_CONFIG=$scratch/apt.conf
}

# Emulated, apt and xz take most of an image's time. The host's build of them reads the same files.
borrow_host_programs() {
    local libraries loader name
    [ "$(uname -m)" = aarch64 ] && [ -d /run/host/usr/lib/x86_64-linux-gnu ] || return 0
    for libraries in /usr/lib/x86_64-linux-gnu /lib/x86_64-linux-gnu; do
        [ -e $libraries ] || { ln -s "/run/host$libraries" $libraries && borrowed+=("$libraries"); }
    done
    loader=/lib64/ld-linux-x86-64.so.2
    [ -e /lib64 ] || { mkdir /lib64 && borrowed+=(/lib64); }
    [ -e $loader ] || { ln -s /lib/x86_64-linux-gnu/ld-linux-x86-64.so.2 $loader && borrowed+=("$loader"); }
    # An image with swapped programs has x86-64 libraries already, but not all of these.
    export LD_LIBRARY_PATH=/usr/lib/x86_64-linux-gnu:/run/host/usr/lib/x86_64-linux-gnu:/run/host/lib/x86_64-linux-gnu
    mkdir "$scratch/bin"
    for name in apt-get apt-config dpkg-deb dpkg-split dpkg-trigger gpgv sqv update-alternatives \
        basename cat chmod cmp cp cut dirname find grep gzip head ln mkdir mktemp mv readlink rm sed sort tar tr wc; do
        for candidate in /run/host/usr/bin/$name /run/host/bin/$name; do
            [ ! -x "$candidate" ] || ln -sf "$candidate" "$scratch/bin/$name"
        done
    done
    PATH=$scratch/bin:$PATH
    option Dir::Bin::Methods /run/host/usr/lib/apt/methods
    option DPkg::Path "$PATH"
}

# apt reads a copy of the image's sources, so that the host's mirror is used but not kept.
update() {
    rm -rf "${scratch:?}/etc"
    mkdir -p "$scratch/etc/sources.list.d"
    cp -r /etc/apt/sources.list* "$scratch/etc/"
    if [ -n "${DEBIAN_MIRROR:-}" ]; then
        find "$scratch/etc" -type f ! -name 'jetwright-*' -exec bash "${0%/*}/mirror.sh" "$DEBIAN_MIRROR" {} +
    fi
    apt-get -q -o APT::Update::Error-Mode=any update
}

add_components() {
    local component
    for component in ${COMPONENTS:-}; do
        find /etc/apt/sources.list* -type f ! -name 'jetwright-*' \
            -exec sed -i -E "/^(deb |Components:)/{/ $component( |\$)/!s/\$/ $component/}" {} +
    done
}

add_repositories() {
    local entries key line name signed
    IFS=';' read -ra entries <<<"${REPOSITORIES:-}"
    [ ${#entries[@]} -gt 0 ] || return 0
    if [ ! -s /etc/ssl/certs/ca-certificates.crt ]; then
        update
        apt-get -qy install ca-certificates
    fi
    mkdir -p /etc/apt/keyrings /etc/apt/sources.list.d
    for line in "${entries[@]}"; do
        read -r key line <<<"$line"
        name=jetwright-$(sha256sum <<<"$line" | cut -c 1-8)
        signed=
        if [ "$key" != - ]; then
            /usr/lib/apt/apt-helper -o APT::Sandbox::User=root download-file "$key" "$scratch/$name.key"
            # apt tells an armoured key from a binary one by the file's name.
            if grep -q 'BEGIN PGP' "$scratch/$name.key"; then key=$name.asc; else key=$name.gpg; fi
            install -m 644 "$scratch/$name.key" "/etc/apt/keyrings/$key"
            signed="[signed-by=/etc/apt/keyrings/$key] "
        fi
        echo "deb $signed$line" >"/etc/apt/sources.list.d/$name.list"
    done
}

configure_apt
borrow_host_programs
add_components
add_repositories
[ -z "${DEBCONF:-}" ] || tr ';' '\n' <<<"$DEBCONF" | debconf-set-selections
update
if [ -n "${UNPACK_TO:-}" ]; then
    cd "$scratch/cache"
    apt-get -q -o APT::Sandbox::User=root download "$@"
    for package in ./*.deb; do dpkg-deb -x "$package" "$UNPACK_TO"; done
else
    # shellcheck source=Dockerfiles/scripts/slim.sh
    . "${0%/*}/slim.sh"
    kept=()
    [ -z "${SLIM:-}" ] || leave_out "$@"
    apt-get -qy install "$@" "${kept[@]}"
fi
