#!/bin/sh
# Reports say why live blocks are alive: the shortest path from a named root.
# shellcheck source=tests/leak/common.sh
. "$(dirname "$0")/common.sh"

HOLDERS=$PROGRAMS/holders

# path_to BYTES: the root, then "blocks*function+offset" for each step.
path_to() {
    query ".live[] | select(.bytes == $1).path | [.root, .name, (.steps[] |
        \"\\(.blocks)*\\(first(.stack[] | select(.inlined | not)).function)+\\(.offset)\")] | join(\" \")"
}

sites_have_the_shortest_path() {
    check "$HOLDERS" sites
    expect_equal "$(path_to 9000)" "global registry 1*new_table+40 3*new_node+0 1*new_payload+0"
    expect_equal "$(path_to 8000)" "thread-local holders 1*new_payload+0"
    expect_equal "$(path_to 7000)" "stack holder 1*new_payload+0"
}

a_program_can_ask_for_a_report() {
    check "$HOLDERS" report_now >output
    expect_equal "$(cat output)" "0 1"
    expect_match '^6000 bytes in 1 block live' report
    expect_equal "$(grep -c ': 50 bytes in 1 block lost' report)" 2
    preloaded "$HOLDERS" report_now >output 2>errors
    expect_equal "$(cat output)" "-1 -1"
}

a_program_can_ask_about_one_block() {
    check "$HOLDERS" one_block >output
    expect_equal "$(cat output)" 1
    expect_match '^9000 bytes in 1 block live' report
    expect_match 'global variable registry' report
}

collected_blocks_are_explained_in_every_mode() {
    for mode in collect manual leaks; do
        preloaded CGC_MODE="$mode" "$HOLDERS" collected_block >output 2>report
        expect_equal "$(cat output)" 1
        expect_match 'global variable registry' report
        expect_match 'pointer at \+16' report
        expect_equal "$(grep -c -e '->' report)" 3
    done
}

the_callers_own_frame_is_the_last_resort() {
    preloaded "$HOLDERS" only_the_caller >output 2>report
    expect_equal "$(cat output)" "1 -1"
    expect_match 'stack of' report
}

collected_blocks_keep_malloc_blocks() {
    check "$HOLDERS" through_a_collected_block
    expect_equal "$(totals)" "direct 50/1 indirect 0/0"
    expect_equal "$(query '.live[] | select(.bytes == 5000).path.name')" registry
}

run_cases sites_have_the_shortest_path a_program_can_ask_for_a_report \
    a_program_can_ask_about_one_block collected_blocks_are_explained_in_every_mode \
    the_callers_own_frame_is_the_last_resort collected_blocks_keep_malloc_blocks
