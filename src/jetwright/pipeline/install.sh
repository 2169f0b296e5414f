# shellcheck shell=bash disable=SC2154
# Installs the arrays `wheels` and `requirements` into $VENV, which starts as a copy of $EXISTING if there is one.
# It follows plan/venv.sh. Only pip respects all that an existing environment holds, and people expect it there.
unset JETWRIGHT_UV
wheels=("${wheels[@]/#/"$INPUTS"/}")

if [ -n "$EXISTING" ]; then
    rm -rf "$VENV"
    mkdir -p "${VENV%/*}"
    cp -a --reflink=auto "$EXISTING" "$VENV"
fi
[ -z "$EXISTING" ] || venv_install_exactly "${wheels[@]}"
# All in one command, so that no requirement can be met by replacing one of the wheels.
venv_install "${wheels[@]}" ${requirements[@]+"${requirements[@]}"}
"$VENV/bin/python" "$FILES/installed.py" "$KEY" "${wheels[@]}"
