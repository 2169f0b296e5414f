# shellcheck shell=bash
# Unpacks $INPUTS/python.tar into the cache, once, compiling it if it is source. Prints the interpreter's path.
prefix=$CACHE/pythons/$VERSION-$(sha256sum "$INPUTS/python.tar" | cut -c 1-12)
mkdir -p "$CACHE/pythons"
exec 8>"$prefix.lock"
flock 8
if [ ! -e "$prefix.ready" ]; then
    tree=$TMPDIR/python
    rm -rf "$prefix" "$tree"
    mkdir -p "$tree"
    tar -xf "$INPUTS/python.tar" -C "$tree" --strip-components=1 --no-same-owner
    if [ -e "$tree/configure" ]; then
        cd "$tree" || exit
        unset CC CXX
        ./configure --prefix="$prefix" --enable-shared "LDFLAGS=-Wl,-rpath,$prefix/lib"
        make -j "$JOBS"
        make install
    else
        mv "$tree" "$prefix"
        # It remembers where it was first installed, and extensions take their flags from there.
        if [ -e "$prefix/first-prefix" ]; then
            sed -i "s|$(cat "$prefix/first-prefix")|$prefix|g; s|-B [^ ]*compiler_compat||g" \
                "$prefix/lib/python$VERSION"/_sysconfigdata*.py
        fi
    fi
    sync
    touch "$prefix.ready"
fi >&2
# Extensions also inherit this flag, which gcc 7 and clang 8 refuse. A Python that was unpacked earlier is mended too.
if [ -e "$prefix/first-prefix" ]; then
    for settings in "$prefix/lib/python$VERSION"/_sysconfigdata*.py; do
        if grep -qe -fstack-clash-protection "$settings"; then
            sed -i 's/-fstack-clash-protection//g' "$settings"
            sync "$settings"
        fi
    done
fi
echo "$prefix/bin/python$VERSION"
