# shellcheck shell=bash disable=SC2154
# A part of launch.sh: the same object file from every run of nvcc.

# nvcc names its temporary files after its process ID, unless it keeps them, and those names reach the object. It also
# names a file's anonymous namespace after the first external definition, or after the time if there is none. So each
# file gets such a definition from unit.h. Exits the launcher, unless the project asks for the temporary files itself.
try_repeatable_nvcc() {
    local words name kept status
    [[ ${compiler##*/} == *nvcc && -n $compiling && -n $source && -n $output ]] || return 0
    [[ "${flags[*]} " != *-@(keep|keep-dir|save-temps|objtemp|objdir-as-tempdir)[\ =]* ]] || return 0
    # The name must differ between the objects of one library, but not with a build tool's random folder.
    words="$PWD ${arguments[*]}"
    name=$(sed -E 's|<temporary>/[^/ ]*||g' <<<"${words//"$TMPDIR"/<temporary>}" | sha256sum)
    name=jetwright_unit_${name:0:16}
    kept=$TMPDIR/$name
    mkdir "$kept" 2>/dev/null || return 0
    "${measured[@]}" "$compiler" --keep --keep-dir "$kept" -include "$WORK/toolchain/unit.h" "-DJETWRIGHT_UNIT=$name" \
        "${arguments[@]}"
    status=$?
    rm -rf "$kept"
    # ccache gives one object to commands that differ only in their output, and a library may link both.
    [ "$status" != 0 ] || objcopy "--localize-symbol=$name" "$output" 2>/dev/null
    exit "$status"
}
