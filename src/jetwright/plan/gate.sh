# shellcheck shell=bash
# source gate.sh LOG, then `expect` or `forbid` for each line, then `verdict`.
log=$1
missing=()

# expect WHAT LINE FIX ONLY_IF
expect() {
    if [[ -n $4 ]] && ! grep -aEiq -- "$4" "$log"; then
        return
    fi
    if grep -aEiq -- "$2" "$log"; then
        echo "found: $1"
    else
        missing+=("missing: $1. $3")
    fi
}

# forbid WHAT LINE FIX ONLY_IF
forbid() {
    local found
    if [[ -n $4 ]] && ! grep -aEiq -- "$4" "$log"; then
        return
    fi
    if found=$(grep -aEi -m 1 -- "$2" "$log"); then
        missing+=("missing: $1 ($found). $3")
    fi
}

# verdict OUTPUT...: the configure step's outputs, which are void if anything is missing.
verdict() {
    if ((${#missing[@]} == 0)); then
        return
    fi
    rm -f -- "$@"
    echo "The configure gate stopped the build: the result would lack what was asked for."
    printf '  %s\n' "${missing[@]}"
    echo "The reasons are in ${log##*/}."
    exit 1
}
