#!/bin/bash
# Stands in for clang. The x86-64 build lies in the same folder, so it finds the arm64 headers and runtime libraries.

# A clang that compiles for another machine ignores LIBRARY_PATH, so a link gets those folders as the last options.
links='' folders=()
[ -z "${LIBRARY_PATH:-}" ] || for argument; do
    case $argument in
    -c | -S | -E | -M | -MM | -fsyntax-only | -cc1*) links='' && break ;;
    - | [!-]*) links=1 ;;
    esac
done
[ -z "$links" ] || IFS=: read -ra folders <<<"$LIBRARY_PATH"
for folder in "${folders[@]}"; do set -- "$@" -Xlinker "-L${folder:-.}"; done
exec -a "$0" "@NATIVE@" --target=@TARGET@ "$@"
