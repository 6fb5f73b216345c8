#!/bin/sh
# Suppression files in LeakSanitizer's syntax.
# shellcheck source=tests/cli/common.sh
. "$(dirname "$0")/common.sh"

# Prints how many bytes `leaky` loses in spite of the suppressions that printf makes of $1.
lost_with() {
    # shellcheck disable=SC2059
    printf "$1" >rules
    check_leaky --suppressions rules "$LEAKY"
    sed -n '$s/.* \([0-9]*\) bytes in .*/\1/p' report
}

patterns_match_functions_files_and_modules() {
    expect_equal "$(lost_with 'leak:load')" 144
    expect_match 'suppressed 200 bytes in 2 blocks by leak:load' report
    expect_equal "$(lost_with 'leak:read_header')" 144
    expect_equal "$(lost_with 'leak:programs/*.c$')" 0
    expect_equal "$(lost_with 'leak:/leaky$')" 0
}

anchors_and_wildcards_are_honoured() {
    expect_equal "$(lost_with 'leak:^lose_list$')" 200
    expect_equal "$(lost_with 'leak:^lo*_l*t$')" 200
    expect_equal "$(lost_with 'leak:^ose_list\nleak:lose_lis$\nleak:^lose$\nleak:^pu*ush$')" 344
}

files_as_people_type_them_work() {
    expect_equal "$(lost_with '\357\273\277# known\r\n\r\n  LEAK : read_header # why\r\n')" 144
    expect_equal "$(lost_with 'leak:read_header\rleak:push\r')" 0
    expect_equal "$(lost_with '')" 344
}

several_files_add_up_and_decide_the_status() {
    echo leak:read_header >first
    echo leak:push >second
    expect_status 9 cgc leaks --error-exitcode 9 --suppressions first "$LEAKY" >output 2>report
    check_leaky --error-exitcode 9 --suppressions first --suppressions second "$LEAKY"
    expect_match 'no leaks' report
}

what_hangs_from_a_suppressed_leak_goes_with_it() {
    cgc leaks --json all.json "$BUILD/tests/cli/programs/shop" 2>report
    expect_json all.json '.totals.indirect.blocks' 1
    echo 'leak:^make_price_list$' >rules
    cgc leaks --suppressions rules --json rest.json "$BUILD/tests/cli/programs/shop" 2>report
    expect_json rest.json '[.leaks[].bytes, .suppressed[].blocks]' '[1000,2]'
}

bad_lines_are_named_before_the_program_starts() {
    printf '# fine\r\nleak:load\r\nrace:load\r\n\r\nleak:\r\n{\r\n' >rules
    expect_refusal 2 '^cgc: rules:3: expected leak:PATTERN' leaks --suppressions rules "$LEAKY"
    expect_match 'rules:5: there is no pattern' errors
    expect_match "rules:6: this is valgrind's syntax" errors
    expect_refusal 2 'suppressions in absent: No such file' leaks --suppressions absent "$LEAKY"
    printf '\377\376l\000e\000' >wide
    expect_refusal 2 'UTF-16' leaks --suppressions wide "$LEAKY"
}

under_plain_preloading_a_bad_line_does_not_cost_the_report() {
    printf 'load\nleak:push\n' >rules
    expect_status 3 preloaded CGC_MODE=leaks CGC_SUPPRESSIONS=rules "$LEAKY" >output 2>report
    expect_match 'rules:1: expected' report
    expect_match ': 200 bytes in 2 blocks lost' report
}

run_cases patterns_match_functions_files_and_modules anchors_and_wildcards_are_honoured \
    files_as_people_type_them_work several_files_add_up_and_decide_the_status \
    what_hangs_from_a_suppressed_leak_goes_with_it \
    bad_lines_are_named_before_the_program_starts \
    under_plain_preloading_a_bad_line_does_not_cost_the_report
