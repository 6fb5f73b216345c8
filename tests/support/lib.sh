# shellcheck shell=sh
# Cases and checks for test scripts. A script sources this file, defines one function for each
# case, and ends with `run_cases NAME...`. By hand: `sh SCRIPT [CASE]` in the build folder.

: "${SOURCE:=$(cd "$(dirname "$0")/../.." && pwd)}" "${BUILD:=$PWD}" "${CC:=cc}" "${CXX:=c++}"
LIBCGC=$BUILD/lib/libcgc.so
only_case=${1-}

fail() {
    printf '%s\n' "$*" >&2
    exit 1
}

# Ends a case that this system cannot run.
skip() {
    printf 'skipped: %s\n' "$*"
    exit 77
}

# $SKIPPED_CASES has a line for each: its name, a space and the reason.
skip_if_listed() {
    reason=$(echo "$SKIPPED_CASES" | sed -n "s/^$1 //p")
    [ -z "$reason" ] || skip "$reason"
}

# need PROGRAM...
need() {
    for needed; do
        command -v "$needed" >/dev/null || skip "$needed is not installed"
    done
}

# preloaded [NAME=VALUE...] PROGRAM ARGUMENT...
preloaded() {
    timeout 120 env LD_PRELOAD="$LIBCGC" "$@"
}

# expect_equal ACTUAL EXPECTED
expect_equal() {
    [ "$1" = "$2" ] || fail "expected '$2', got '$1'"
}

# expect_status STATUS COMMAND...
expect_status() {
    expected_status=$1 actual_status=0
    shift
    "$@" || actual_status=$?
    [ "$actual_status" = "$expected_status" ] ||
        fail "expected status $expected_status, got $actual_status: $*"
}

# expect_match EXTENDED_REGEX FILE
expect_match() {
    grep -Eq -e "$1" "$2" || fail "no match for '$1' in $2: $(cat "$2")"
}

# expect_no_match EXTENDED_REGEX FILE
expect_no_match() {
    ! grep -Eq -e "$1" "$2" || fail "unexpected match for '$1' in $2: $(cat "$2")"
}

# expect_empty FILE
expect_empty() {
    [ ! -s "$1" ] || fail "$1 is not empty: $(cat "$1")"
}

# Runs each function under `set -e`, in a subshell and an empty folder of its own, then exits.
run_cases() {
    scratch=$(mktemp -d) || exit 1
    trap 'rm -rf "$scratch"' EXIT
    script_status=0
    for case_name in ${only_case:-"$@"}; do
        mkdir "$scratch/$case_name"
        (
            set -e
            cd "$scratch/$case_name"
            [ -z "${SKIPPED_CASES-}" ] || skip_if_listed "$case_name"
            "$case_name"
        )
        case $? in
        0) verdict=passed ;;
        77) verdict=skipped ;;
        *) verdict=failed script_status=1 ;;
        esac
        echo "case $verdict: $case_name"
    done
    exit "$script_status"
}
