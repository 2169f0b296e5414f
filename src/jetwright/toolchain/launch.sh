#!/bin/bash
# ccache runs `jetwright-launch COMPILER ARGUMENT...` for what it does not have. Lying below the cache, the choices
# made here (a helper, a precompiled header, waiting for memory) change no key, and cost nothing on a hit.
compiler=$1
shift
arguments=() flags=() source='' depfile='' compiling='' shared='' previous=''
for argument; do
    # ccache takes its list of headers from the compiler, so it must hold the system's too.
    [ "$argument" != -MMD ] || argument=-MD
    arguments+=("$argument")
    case $previous:$argument in
    -MF:*) depfile=$argument ;;
    -o:* | -M[TQ]:* | *:-o | *:-M[DFTQP]) ;;
    *:-c) compiling=1 ;;
    *:-shared) shared=1 ;;
    *:[!-]*.cpp | *:[!-]*.cc | *:[!-]*.cxx | *:[!-]*.cu | *:[!-]*.c) source=$argument ;;
    *) flags+=("$argument") ;;
    esac
    previous=$argument
done

# Prints the rest of each line of $1 whose first word, a pattern, matches the source file. Fails if there is none.
rules() {
    local pattern rest path=$source status=1
    [[ $path == /* ]] || path=$PWD/$path
    while read -r pattern rest; do
        # shellcheck disable=SC2053
        [[ -n $pattern && $path == $pattern ]] && echo "$rest" && status=0
    done <<<"$1"
    return "$status"
}

# take_slot KIND COUNT: holds one of COUNT locks until the compiler ends.
take_slot() {
    local slot lock
    [ "$2" -lt "$JOBS" ] || return 0
    while :; do
        for ((slot = 0; slot < $2; slot++)); do
            exec {lock}>"$TMPDIR/$1.$slot"
            flock -n "$lock" && return
            exec {lock}>&-
        done
        sleep 1
    done
}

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

# One header for each set of flags. The second file that asks makes it, since one alone would gain nothing.
# Meanwhile other files do without.
precompile() {
    local name
    # shellcheck disable=SC2086
    name=$(printf '%s\n' "$compiler" "$PWD" $1 "${flags[@]}" | sha256sum)
    header=$TMPDIR/precompiled-${name:0:16}.h
    [ ! -e "$header.gch" ] || return 0
    ! mkdir "$header.asked" 2>/dev/null && mkdir "$header.begun" 2>/dev/null || return
    # shellcheck disable=SC2086
    printf '#include <%s>\n' $1 >"$header"
    "$compiler" "${flags[@]}" -x c++-header -MD -MF "$header.d" -c "$header" -o "$header.part" 2>/dev/null &&
        mv "$header.part" "$header.gch"
}

# What a helper does not compile, for whatever reason, is compiled here, where an error is also reported best.
if [[ -n ${DISTCC_HOSTS:-} && -n $compiling && $compiler != *nvcc && -n $source && $source != *.cu ]]; then
    distcc "$compiler" "${arguments[@]}" 2>"$TMPDIR/distcc.$$" && exec cat "$TMPDIR/distcc.$$" >&2
fi

# nvcc's calls of the host compiler come through here too, and live on nvcc's own slots.
if [[ -z ${JETWRIGHT_HAS_SLOT:-} && -n $compiling$shared ]]; then
    export JETWRIGHT_HAS_SLOT=1
    if [ -n "$shared" ] || rules "$JETWRIGHT_HEAVY" >/dev/null; then take_slot heavy "$JETWRIGHT_HEAVY_JOBS"; fi
    take_slot local "$JETWRIGHT_LOCAL_JOBS"
fi

if [[ -n $compiling && -n $depfile && $source != *.c && $source != *.cu && $compiler == *g++* && $compiler != *clang* ]] &&
    headers=$(choose_headers) && precompile "$headers"; then
    # Warnings are left to the end, as a file that fails this way is compiled again without the header.
    said=$("$compiler" -include "$header" -fpch-deps "${arguments[@]}" 2>&1) || exec "$compiler" "${arguments[@]}"
    [ -z "$said" ] || echo "$said" >&2
    # The header is gone with this step, so neither ninja nor ccache may depend on it.
    exec sed -i -E 's/([^ ]|\\ )*precompiled-[0-9a-f]{16}\.h[^ ]*//g' "$depfile"
fi
exec "$compiler" "${arguments[@]}"
