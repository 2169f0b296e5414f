# shellcheck shell=bash
# Keeps the dates of files worth trusting, since ninja and make go by them: after a power cut, and a clock set back.
#
#   state/synced     all that is older has reached the disk
#   state/misdated   the clock has gone back, and the files have not been given new dates yet

find_made() { find . \( -path ./state -o -path ./logs -o -path ./plan -o -path ./inputs \) -prune -o "$@"; }

checkpoint() {
    touch state/syncing || return
    [ ! state/synced -nt state/syncing ] || touch state/misdated
    { sync -f . || sync; } && mv -f state/syncing state/synced
}

# ninja and make trust a file that a power cut or a full disk left short. ccache gives back those that were whole.
drop_unsynced() {
    [ -e state/synced ] || return 0
    # Files of the source may be among them. If the clock went back, so may those of any finished step.
    rm -f state/stamps/source
    [ ! -e state/misdated ] || rm -f state/stamps/*
    find_made -path ./venv -prune -o -type f -newer state/synced \
        \( -empty -o -regex '.*\.\([oadhc]\|so[.0-9]*\|cc\|cpp\|cu\|inc\)' \) -exec rm -f {} +
}

clock_went_back() {
    touch state/now
    [ -e state/misdated ] || [ -n "$(find_made -newer state/now -print -quit)" ]
}

# An object from the future would pass for newer than any change. The order of the dates is lost, so all that was made
# becomes older than the source, and ninja loses the dates that it has noted. ccache gives the objects back.
redate() {
    touch state/misdated
    find_made -newer state/now -exec touch -hc -r state/now -d '-2 seconds' {} +
    find_made -name .ninja_log -exec rm -f {} +
    [ ! -e source.listing ] || cut -f 2- source.listing | (cd src && xargs -rd '\n' touch -hc --)
    rm -f state/synced state/source-dates
    checkpoint
    rm -f state/misdated
}
