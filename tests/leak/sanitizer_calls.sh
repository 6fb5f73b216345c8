#!/bin/sh
# The calls of LeakSanitizer's interface work.
# shellcheck source=tests/leak/common.sh
. "$(dirname "$0")/common.sh"

CALLS=$PROGRAMS/sanitizer_calls

only_unexcused_blocks_are_reported() {
    for scenario in ignored disabled suppressed root_region; do
        check "$CALLS" "$scenario"
        expect_match ': 50 bytes in (1 block|2 blocks) lost' report
    done
}

a_recoverable_check_can_be_repeated() {
    check "$CALLS" recoverable >output
    expect_equal "$(cat output)" "0 1"
    expect_equal "$(grep -c ': 50 bytes in 1 block lost' report)" 2
}

an_early_check_replaces_the_one_at_exit() {
    check "$CALLS" early
    expect_equal "$(grep -c ': 50 bytes in 1 block lost' report)" 1
    expect_no_match "1000 bytes" report
    expect_status 23 check --error-exitcode 23 "$CALLS" early
}

the_program_can_turn_checking_off() {
    check "$CALLS" turned_off
    expect_empty report
}

other_modes_accept_the_calls() {
    for scenario in ignored disabled recoverable early root_region; do
        preloaded "$CALLS" "$scenario" >output 2>errors
        expect_empty errors
    done
}

run_cases only_unexcused_blocks_are_reported a_recoverable_check_can_be_repeated \
    an_early_check_replaces_the_one_at_exit the_program_can_turn_checking_off \
    other_modes_accept_the_calls
