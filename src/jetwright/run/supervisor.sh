#!/usr/bin/env bash
# Runs the plan in this work folder, on any target, unattended. It needs bash 4.3, coreutils and util-linux.
#
#   plan/order          the steps' names           plan/run.sh    JOBS, TIME_LIMIT and settings that are not hashed
#   plan/STEP/meta.sh   HASH, AFTER, OUTPUTS       plan/STEP/     env.sh, script.sh, files/
#   state/stamps/STEP   "HASH KEY DIGEST": the step's own hash; that and its inputs' digests; its outputs' digest
#   state/times/STEP    "KEY MILLISECONDS", summed over attempts
#   state/events        "SECONDS KIND STEP DETAIL" lines for the client: skip, start, clock, retry, done, failed, end
#   state/session       the running step's session, by which it is found if the supervisor is killed
#   state/disk          the folder's size in MB after each attempt, once a file has been compiled
#   logs/STEP.log
#
# dates.sh and source_changes.sh name the files that they keep in state/.
set -uo pipefail
cd "$WORK" || exit 1
mkdir -p state/{stamps,times} logs
exec 9>state/lock
flock -w 10 9 || exit 1
echo $$ >state/pid
exec >>logs/supervisor.log 2>&1

readonly SYNC_SECONDS=60
readonly KILLED='Killed signal terminated program|internal compiler error: Killed|died due to signal 9|unable to execute command: Killed|terminated with signal 9|virtual memory exhausted|out of memory allocating|[0-9] Killed  |^Killed$|code=137'
TIME_LIMIT=0
for part in run session dates source_changes; do
    # shellcheck source=/dev/null
    . "plan/$part.sh"
done
declare -A digests
stopped='' redated=''
since_source=() # the step "source" and those after it that are done

# The time since boot. Unlike the time of day, it cannot be set.
milliseconds() {
    local up
    read -r up _ </proc/uptime
    echo $((10#${up/./} * 10))
}

event() { echo "$(date +%s) $*" >>state/events; }

# digest STEP KEY. Fails if an output is missing. The digest of a step without outputs is its key.
digest() {
    local pattern files=()
    [ ${#OUTPUTS[@]} -gt 0 ] || { echo "$2" && return; }
    mapfile -t files < <(change_records "$1")
    for pattern in "${OUTPUTS[@]}"; do
        compgen -G "$pattern" >/dev/null || return 1
        mapfile -t -O ${#files[@]} files < <(compgen -G "$pattern" | sort)
    done
    find "${files[@]}" -type f -print0 | sort -z | xargs -0r sha256sum | sha256sum | cut -c 1-64
}

# Runs in parallel with a step: syncs the disk regularly, and stops the run at the time limit.
watch() {
    local now synced=$4
    while sleep 2 && kill -0 $$; do
        now=$(milliseconds)
        if [ "$TIME_LIMIT" -gt 0 ] && [ $((now - began)) -ge $((TIME_LIMIT * 1000)) ]; then kill -USR1 $$ && return; fi
        if [ $((now - synced)) -ge $((SYNC_SECONDS * 1000)) ]; then
            checkpoint
            record_time "$@"
            synced=$(milliseconds)
        fi
    done
}

# record_time STEP KEY EARLIER STARTED
record_time() { echo "$2 $(($3 + $(milliseconds) - $4))" >"state/times/$1"; }

# Before a step: corrects timestamps, and restores the source to its state after the earlier steps.
make_ready() {
    if clock_went_back; then redate && redated=1; fi
    [ -z "$redated" ] || event clock "$1"
    redated=''
    if [ "$1" = source ]; then
        undo_changes source
    elif [ ${#since_source[@]} -gt 0 ]; then
        undo_changes "$1" "${since_source[@]}" && watch_source "$1"
    fi
}

attempt() {
    local name=$1 key=$2 earlier=0 started status child watcher
    [ ! -s "state/times/$name" ] || read -r _ earlier <"state/times/$name"
    [[ $earlier =~ ^[1-9][0-9]*$ ]] || earlier=0
    started=$(milliseconds)
    make_ready "$name" >>"logs/$name.log" 2>&1 </dev/null || return
    JOBS=$JOBS setsid bash plan/enter.sh "$name" >>"logs/$name.log" 2>&1 </dev/null 9>&- &
    child=$!
    echo $child >state/session
    watch "$name" "$key" "$earlier" "$started" 9>&- &
    watcher=$!
    [ -n "$stopped" ] || wait $child
    status=$?
    kill $watcher 2>/dev/null
    [ -z "$stopped" ] || kill $child 2>/dev/null # It may not have its own session yet.
    end_session $child
    rm -f state/session
    note_changes
    record_time "$name" "$key" "$earlier" "$started"
    # Precompiled headers that the launcher chooses take only the space that is left.
    [ ! -s logs/costs.log ] || du -sm --exclude='precompiled-*.hpp*' . 2>/dev/null | cut -f 1 >>state/disk
    return $status
}

finish() {
    rm -rf tmp/precompiled-* # They can take gigabytes. Otherwise tmp is emptied only when a step starts.
    checkpoint
    event "$@"
    exit
}

fail() {
    rm -f state/dirty
    finish failed "$1" "$2"
}

disk_full() {
    local free
    free=$(df -Pk . | { read -r _ && read -r _ _ _ free _ && echo "$free"; })
    [ "$free" -lt 1024 ] || grep -q 'No space left on device' <<<"$1"
}

run_step() {
    local name=$1 key=$2 offset said status
    rm -f "state/stamps/$name"
    [ ! -e "logs/$name.log" ] || mv -f "logs/$name.log" "logs/$name.log.1"
    : >"logs/$name.log"
    grep -qs "^$key " "state/times/$name" || rm -f "state/times/$name" # before the client reads it
    event start "$name" "$JOBS"
    while :; do
        offset=$(stat -c %s "logs/$name.log")
        attempt "$name" "$key"
        status=$?
        [ -z "$stopped" ] || fail "$name" "$stopped"
        [ $status -ne 0 ] || return 0
        said=$(tail -c "+$((offset + 1))" "logs/$name.log" | tail -c 2000000 | grep -aE "$KILLED|No space left")
        if disk_full "$said"; then
            rm -f state/reserve
            drop_unsynced
            fail "$name" disk-full
        fi
        [ -n "$said" ] || [ $status -eq 137 ] || fail "$name" "exit-$status"
        [ "$JOBS" -gt 1 ] || fail "$name" out-of-memory
        JOBS=$((JOBS / 2))
        echo "jetwright: out of memory; trying again with $JOBS jobs" >>"logs/$name.log"
        event retry "$name" "$JOBS"
    done
}

redo() {
    local name=$1 key=$2 old_stamp=$3
    [ -z "$old_stamp" ] || rm -f "state/times/$name"
    run_step "$name" "$key"
    if ! digests[$name]=$(digest "$name" "$key"); then
        echo "error: the step did not create its outputs: ${OUTPUTS[*]}" >>"logs/$name.log"
        fail "$name" no-output
    fi
    checkpoint
    echo "$HASH $key ${digests[$name]}" >"state/stamps/$name"
    event "done" "$name"
}

trap 'stopped=stopped' TERM INT
trap 'stopped=time-limit' USR1
trap '' HUP
began=$(milliseconds)
[ ! -e state/dirty ] || drop_unsynced
note_changes
if clock_went_back; then redate && redated=1; fi
# Reserved space. It is freed when the disk is full, so that the failure can be recorded.
head -c 1048576 /dev/zero >state/reserve
touch state/dirty
checkpoint

mapfile -t steps <plan/order
for name in "${steps[@]}"; do
    HASH='' AFTER=() OUTPUTS=()
    # shellcheck source=/dev/null
    . "plan/$name/meta.sh"
    key=$HASH
    for earlier in ${AFTER[@]+"${AFTER[@]}"}; do key+=" ${digests[$earlier]}"; done
    key=$(sha256sum <<<"$key" | cut -c 1-64)
    stamp=$(cat "state/stamps/$name" 2>/dev/null)
    if [[ $stamp == "$HASH $key "* ]] && digests[$name]=$(digest "$name" "$key") &&
        [ "${stamp##* }" = "${digests[$name]}" ]; then
        event skip "$name"
    else
        redo "$name" "$key" "$stamp"
    fi
    if [ "$name" = source ] || [ ${#since_source[@]} -gt 0 ]; then since_source+=("$name"); fi
done
rm -f state/dirty
finish end -
