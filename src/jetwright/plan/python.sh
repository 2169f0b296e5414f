# shellcheck shell=bash disable=SC2154
# Makes $VENV anew, with the arrays `requirements` and `wheels` installed. It follows venv.sh.
# $FILES/hashed.txt and $FILES/unhashed.txt, if they are there, take the place of `requirements`.
# With STOCKED, the wheels hold pip and their own dependencies.
export NO_COMPILE=1
rm -rf "$VENV" python.txt
base=$(find_python "$FILES")
paths=()
for wheel in ${wheels[@]+"${wheels[@]}"}; do paths+=("$INPUTS/$wheel"); done
wanted=(${requirements[@]+"${requirements[@]}"} ${paths[@]+"${paths[@]}"})
packages=$VENV/lib/python$VERSION/site-packages

if [ -e "$FILES/hashed.txt" ]; then
    make_venv "$base"
    [ ! -s "$FILES/hashed.txt" ] || venv_install_exactly --require-hashes -r "$FILES/hashed.txt"
    [ ! -s "$FILES/unhashed.txt" ] || venv_install_exactly -r "$FILES/unhashed.txt"
    venv_install_exactly ${paths[@]+"${paths[@]}"}
elif [ -n "${STOCKED:-}" ]; then
    make_venv "$base" --without-pip
    PIP_WHEEL=$(printf '%s\n' ${paths[@]+"${paths[@]}"} | sed -n '\|/pip-[^/]*$|p') UV_NO_CACHE=1 \
        venv_install_exactly ${paths[@]+"${paths[@]}"}
    [ ${#requirements[@]} -eq 0 ] || venv_install "${requirements[@]}"
elif [ ${#wanted[@]} -eq 0 ]; then
    make_venv "$base" --without-pip
elif uses_uv && [ -n "$SYSTEM_SITE" ]; then
    # uv overlooks the system's packages, and would fetch them again for the wheels that need them.
    make_venv "$base"
    [ ${#requirements[@]} -eq 0 ] || venv_install "${requirements[@]}"
    venv_install_exactly ${paths[@]+"${paths[@]}"}
else
    make_venv "$base"
    venv_install "${wanted[@]}"
fi

# For CUDNN_FROM_PIP in python.py.
[ ! -d "$packages/nvidia/cudnn" ] || ln -s "lib/python$VERSION/site-packages" "$VENV/site-packages"

# Bytecode is the same on every processor, and an emulated Python is slow to make it.
if [ -n "${NATIVE_PYTHON:-}" ] && [[ $("$NATIVE_PYTHON" -V) == "Python $VERSION."* ]]; then
    "$NATIVE_PYTHON" -W ignore "$FILES/bytecode.py" "$packages" "${PACKAGE_CACHE:-$CACHE}/bytecode" "$JOBS" || true
fi

{
    echo "# $base"
    for wheel in ${wheels[@]+"${wheels[@]}"}; do (cd "$INPUTS" && echo "# $(sha256sum "$wheel")"); done
    find "$packages" -maxdepth 1 -name '*.dist-info' -printf '%f\n' | sed 's/\.dist-info$//; s/-/==/' | sort
} >python.txt
