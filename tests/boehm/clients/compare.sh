# shellcheck shell=sh
# Runs one of Debian's clients of Boehm's collector on that collector and on ours.

export CLIENTS="$SOURCE/tests/boehm/clients" LC_ALL=C.UTF-8

# run_in FOLDER JOB [NAME=VALUE...]: the job's output goes to FOLDER.out.
run_in() {
    folder=$1 job=$2
    shift 2
    client_settings="$*"
    mkdir "$folder"
    (cd "$folder" && "$job") >"$folder.out" 2>&1 ||
        fail "$job failed in the $folder run: $(tail "$folder.out")"
}

# Jobs start the program under test with this.
client() {
    # shellcheck disable=SC2086
    timeout -sKILL 600 env HOME="$PWD" $client_settings "$@" || fail "status $? from $*"
}

# run_on_ours FOLDER JOB [NAME=VALUE...]: the output must be Boehm's, after some collections.
run_on_ours() {
    run_in "$@" CGC_STATS=1 CGC_LOG=../"$1".%p.log
    cmp -s boehm.out "$1.out" || fail "$2 differs in the $1 run: $(diff boehm.out "$1.out" | head)"
    cat "$1".*.log >"$1.stats"
    expect_match '^collections: [1-9]' "$1.stats"
}

# same_as_boehm JOB [STRESS]: as libgc.so.1, under stress, with short pauses, and with libcgc.so
# preloaded over Boehm's.
same_as_boehm() {
    run_in boehm "$1"
    [ -s boehm.out ] || fail "$1 printed nothing"
    run_on_ours plain "$1" LD_LIBRARY_PATH="$BUILD/lib/cgc"
    run_on_ours stressed "$1" LD_LIBRARY_PATH="$BUILD/lib/cgc" CGC_STRESS="${2-256K}"
    awk '/^collections:/ { cycles += $2 } END { exit cycles < 10 }' stressed.stats ||
        fail "$1 is too light to show anything under stress"
    run_on_ours sliced "$1" LD_LIBRARY_PATH="$BUILD/lib/cgc" CGC_PAUSE_MS=1
    run_on_ours preloaded "$1" LD_PRELOAD="$LIBCGC"
}
