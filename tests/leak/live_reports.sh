#!/bin/sh
# A running process reports exactly what it has lost, and goes on undisturbed.
# shellcheck source=tests/leak/common.sh
. "$(dirname "$0")/common.sh"

expect_exact_reports() {
    mkfifo input output
    "$CGC" leaks "$PROGRAMS/daemon" "$1" <input >output 2>log &
    daemon=$!
    exec 3>input
    read -r _ <output
    for _ in $(seq "$2"); do
        timeout 60 "$CGC" report "$daemon" >live
        expect_match ': 123 bytes in 1 block lost' live
    done
    exec 3>&-
    wait "$daemon" || fail "$(cat log)"
}

idle() {
    expect_exact_reports idle 2
}

busy() {
    expect_exact_reports busy 8
}

busy_threads() {
    expect_exact_reports busy_threads 8
}

run_cases idle busy busy_threads
