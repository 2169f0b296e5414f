#!/bin/bash
# Replaces ccache in a rehearsal, so that nothing made here can reach a cache. Like ccache, it is called under a
# compiler's name, or as `ccache COMPILER ARGUMENT...`. It is also called as ld, because CMake links CUDA code with
# nvcc's host compiler, by its full path.
#
# A file that matches $JETWRIGHT_OWN_FILES gets an empty object, and is recorded in rehearsal/files/. Everything else is
# really compiled.
compiler=$0
if [ "${0##*/}" = ccache ]; then
    [[ ${1:--} != -* ]] || exit 0 # an option for ccache itself
    compiler=$1
    shift
fi
if [[ $compiler != */* || $compiler -ef $0 ]]; then
    IFS=: read -ra folders <<<"$PATH"
    for folder in "${folders[@]}"; do
        [[ -x $folder/${compiler##*/} && ! $folder/${compiler##*/} -ef $0 ]] && break
    done
    compiler=$folder/${compiler##*/}
fi
notes=$WORK/rehearsal

flags=() inputs=() source='' output='' depfile='' action=link lists='' previous=''
for argument; do
    case $previous:$argument in
    -o:*) output=$argument ;;
    -MF:* | --dependency-output:*) depfile=$argument ;;
    -M[TQ]:* | *:-o | *:-M[FTQP] | *:--dependency-output) ;;
    *:-MD | *:-MMD | *:--generate-dependencies-with-compile) lists=1 ;;
    *:-c) [ $action != link ] || action=compile ;;
    *:-M | *:-MM) action=list ;;
    *:-E | *:-S) action=other ;;
    *:[!-]*.cpp | *:[!-]*.cc | *:[!-]*.cxx | *:[!-]*.cu | *:[!-]*.c) source=$argument ;;
    *) flags+=("$argument") ;;
    esac
    previous=$argument
done

is_own() {
    local pattern path=$source
    [[ $path == /* ]] || path=$PWD/$path
    [[ $path != */../* ]] || path=$(readlink -m "$path")
    # CMake's own test programs must give true answers.
    [[ -n $source && $path != */CMakeFiles/CMake@(Tmp|Scratch)/* && $path != */CompilerId*/* ]] || return 1
    while read -r pattern; do
        # Only the part inside the work folder is matched: the user chooses where that folder is.
        # shellcheck disable=SC2053
        [[ -n $pattern && ${path#"$WORK"} == $pattern ]] && return
    done <<<"$JETWRIGHT_OWN_FILES"
    return 1
}

write_dependencies() { printf '%s: %s\n' "${output// /\\ }" "${source// /\\ }" >"$1"; }

# One empty file is really compiled for each set of flags, which shows that the compiler takes them. The CUDA one has
# a kernel, so that the result shows which GPUs it would have code for.
compile_empty() {
    local name symbol=jetwright_empty
    [[ $source != *.cu ]] || symbol+=_cuda
    name=$(printf '%s\n' "$compiler" "${source##*.}" "${flags[@]}" | sha256sum)
    name=$notes/objects/${name:0:16}
    if [ ! -e "$name.o" ]; then
        mkdir -p "$notes"/{objects,files}
        {
            printf '#ifndef __CUDA_ARCH__\n__asm__(".ident \\"%s\\"");\n' "$JETWRIGHT_EMPTY_MARK"
            printf '__asm__(".pushsection .data; .weak %s; .hidden %s; %s: .byte 0; .popsection");\n#endif\n' $symbol $symbol $symbol
            printf '#ifdef __CUDACC__\nstatic __global__ void nothing() {}\n'
            printf '__attribute__((used)) static void (*kept)() = nothing;\n#endif\n'
        } >"$name.$$.${source##*.}"
        "$compiler" "${flags[@]}" -c "$name.$$.${source##*.}" -o "$name.$$.o" || exit
        env -0 >"$name.env"
        mv "$name.$$.o" "$name.o"
    fi
    [ -n "$output" ] || { output=${source##*/} && output=${output%.*}.o; }
    printf '%s\0' "$PWD" "$name.env" "$output" "$source" "$compiler" "${flags[@]}" >"$notes/files/$$.$RANDOM"
    [ -z "$lists" ] || write_dependencies "${depfile:-${output%.*}.d}"
    exec cp "$name.o" "$output"
}

# Whether the link uses an empty object, or an archive or library that contains one.
links_empty() {
    local flag word words
    for flag in "${flags[@]}"; do
        words=("$flag")
        [[ $flag != @* ]] || read -rd '' -a words <"${flag#@}"
        for word in "${words[@]}"; do
            word=${word//\"/}
            [[ $word != *.@(o|a|so|so.*) || ($word == /* && $word != "$WORK"/*) ]] || inputs+=("$word")
        done
    done
    [ ${#inputs[@]} -gt 0 ] && grep -qsaF -e "$JETWRIGHT_EMPTY_MARK" -- "${inputs[@]}"
}

# Empty objects use no library, so the linker is told to keep all libraries and to ignore undefined symbols. Nothing
# uses them either, so it is asked for their symbols, or it would take none from an archive.
link_loosely() {
    local argument loosened=() pass=(-Xlinker)
    [ "${0##*/}" != ld ] || pass=()
    for argument; do
        if [[ $argument == @* ]]; then
            sed 's/--as-needed/--no-as-needed/g' "${argument#@}" >"$TMPDIR/link.$$.${#loosened[@]}"
            argument=@$TMPDIR/link.$$.${#loosened[@]}
        fi
        loosened+=("${argument//--as-needed/--no-as-needed}")
    done
    set -- "$compiler" "${pass[@]}" --no-as-needed "${pass[@]}" --undefined=jetwright_empty \
        "${pass[@]}" --undefined=jetwright_empty_cuda "${loosened[@]}"
    # A program's libraries must fit each other. A symbol with a version comes from a library, never from an empty object.
    if [[ " $* " != *" -shared "* ]] && LC_ALL=C "$@" 2>&1 | grep -E '\.so[.0-9]*: undefined reference to .*@' >&2; then
        exit 1
    fi
    exec "$@" "${pass[@]}" --unresolved-symbols=ignore-all
}

# For a shard, which runs some of these commands again. Those that nvcc itself runs are not wanted.
note_command() {
    local name=$notes/commands/$$.$RANDOM own=''
    [[ -n ${JETWRIGHT_NOTE_COMMANDS:-} && -n $source && -z ${JETWRIGHT_HAS_SLOT:-} && $source != "$TMPDIR"/* ]] || return 0
    ! is_own || own=1
    mkdir -p "$notes/commands"
    env -0 >"$name.env"
    printf '%s\0' "$own" "$PWD" "$source" "$output" "$compiler" "$@" >"$name.part"
    mv "$name.part" "$name.argv"
}

if [ "${0##*/}" = ld ]; then
    ! links_empty || link_loosely "$@"
    exec "$compiler" "$@"
fi
[ $action != compile ] || note_command "$@"
case $action in
compile) ! is_own || compile_empty ;;
list) ! is_own || [ -z "$output" ] || { write_dependencies "$output" && exit; } ;; # CMake's old FindCUDA asks first
link) ! links_empty || link_loosely "$@" ;;
esac
exec "$WORK/toolchain/jetwright-launch" "$compiler" "$@"
