# shellcheck shell=bash disable=SC2034
# A part of launch.sh: parses the compiler's arguments.

# Sets compiler, arguments, flags (those that name no file of this compile), source, output, depfile, compiling
# and shared.
read_arguments() {
    local argument previous=''
    compiler=$1
    shift
    arguments=() flags=() source='' output='' depfile='' compiling='' shared=''
    for argument; do
        # ccache takes its list of headers from the compiler, so the list must include system headers.
        [ "$argument" != -MMD ] || argument=-MD
        arguments+=("$argument")
        case $previous:$argument in
        -MF:*) depfile=$argument ;;
        -o:*) output=$argument ;;
        -M[TQ]:* | *:-o | *:-M[DFTQP]) ;;
        *:-c | *:-dc | *:--compile | *:--device-c) compiling=1 ;;
        *:-shared) shared=1 ;;
        *:[!-]*.cpp | *:[!-]*.cc | *:[!-]*.cxx | *:[!-]*.cu | *:[!-]*.c) source=$argument ;;
        *) flags+=("$argument") ;;
        esac
        previous=$argument
    done
}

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
