# shellcheck shell=bash disable=SC2154
# A part of launch.sh: precompiled headers. With gcc, a recipe's own rules come first.

# A macro that the source sets above an #include would come too late for a precompiled header.
sets_macros_first() {
    local name set=''
    while read -r name; do
        [[ $name != '#' || -z $set ]] || return 0
        [[ " # ${JETWRIGHT_HARMLESS_MACROS:-} " == *" $name "* ]] || set=1
    done < <(sed -nE 's/^\s*#\s*(define|undef)\s+(\w+).*/\2/p; s/^\s*#\s*include.*/#/p' "$source")
    return 1
}

# Prints the first rule's headers that the source includes anyway: others could add to its code.
choose_headers() {
    local offered included headers name
    offered=$(rules "$JETWRIGHT_PRECOMPILED") && ! sets_macros_first || return
    # This lists the headers in half the time that -M takes.
    included=$("$compiler" "${flags[@]}" -E -fdirectives-only -MD -MF /dev/stdout -o /dev/null "$source" 2>/dev/null) || return
    while read -r headers; do
        for name in $headers; do [[ "$included " == *"/$name"[[:space:]]* ]] || continue 2; done
        echo "$headers" && return
    done <<<"$offered"
    return 1
}

# One header for each set of flags. It is precompiled on the second request, since a single file would gain nothing.
# Until then files read it as text: it changes the order of their includes, and an object must not depend on timing.
precompile() {
    local name
    # shellcheck disable=SC2086
    name=$(printf '%s\n' "$compiler" "$PWD" $1 "${flags[@]}" | sha256sum)
    header=$TMPDIR/precompiled-${name:0:16}.h
    [ ! -e "$header.gch" ] || return 0
    # shellcheck disable=SC2086
    [ -e "$header" ] || { printf '#include <%s>\n' $1 >"$header.$$" && mv "$header.$$" "$header"; } || return
    ! mkdir "$header.asked" 2>/dev/null && mkdir "$header.begun" 2>/dev/null || return 0
    "$compiler" "${flags[@]}" -x c++-header -MD -MF "$header.d" -c "$header" -o "$header.part" 2>/dev/null &&
        mv "$header.part" "$header.gch"
}

# Sets header to one that precompile.py has chosen from what the file includes.
find_header() {
    [[ ${JETWRIGHT_PRECOMPILED_COUNT:-0} -gt 0 && $source != */CMakeFiles/CMake@(Tmp|Scratch)/* ]] || return
    # The project has its own, or nvcc has preprocessed the file.
    [[ " ${flags[*]}" != *" "@(-include|-imacros|-x|@)* && $source != *.cudafe1.cpp ]] || return
    header=$("${NATIVE_PYTHON:-$WORK/venv/bin/python}" -ESs "$WORK/toolchain/headers/precompile.py" \
        "$source" "$compiler" "${flags[@]}" 2>/dev/null) && [ -n "$header" ]
}

# Exits the launcher if the file can use a precompiled header.
try_precompiled() {
    local headers header said using
    [[ -n $compiling && $source == *.@(cpp|cc|cxx) && ${compiler##*/} != *nvcc* ]] || return 0
    if [[ ${compiler##*/} == *clang* ]]; then
        find_header || return 0
        using=(-include-pch "$header.pch")
    else
        if rules "$JETWRIGHT_PRECOMPILED" >/dev/null; then headers=$(choose_headers) && precompile "$headers"; else find_header; fi || return 0
        using=(-include "$header" ${depfile:+-fpch-deps}) # gcc crashes with that flag if it lists no headers.
    fi
    # Without a name, the list of headers could not be corrected below.
    [[ -n $depfile || " ${arguments[*]}" != *@( -MD|,-MD|,-MMD)* ]] || return 0
    [[ ! -e $header.gch && ! -e $header.pch ]] || local -x JETWRIGHT_HEADER_IS_PRECOMPILED=1 # for measure.py
    # Warnings are printed at the end, because a file that fails here is compiled again without the header.
    said=$("${measured[@]}" "$compiler" "${using[@]}" "${arguments[@]}" 2>&1) || return 0
    [ -z "$said" ] || echo "$said" >&2
    # The header is deleted after this step, so neither ninja nor ccache may depend on it.
    [ -z "$depfile" ] || exec sed -i -E 's/([^ ]|\\ )*precompiled-[0-9a-f]{16}\.h[^ ]*//g' "$depfile"
    exit 0
}
