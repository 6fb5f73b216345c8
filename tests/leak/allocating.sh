#!/bin/sh
# The malloc family keeps its promises in leaks mode, where it takes other paths.
# shellcheck source=tests/leak/common.sh
. "$(dirname "$0")/common.sh"

double_frees_abort() {
    for scenario in early_double_free late_double_free double_free_much_later \
        resize_a_freed_large_block; do
        expect_status 134 check "$PROGRAMS/misuse" "$scenario"
        expect_match 'double free' report
    done
}

resizing_keeps_the_contents_and_zeroes_the_rest() {
    check "$PROGRAMS/misuse" sizes
    expect_equal "$(totals)" "direct 0/0 indirect 0/0"
}

run_cases double_frees_abort resizing_keeps_the_contents_and_zeroes_the_rest
