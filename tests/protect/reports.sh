#!/bin/sh
# Under `cgc protect`, a buggy program runs to its end and its errors are reported.
# shellcheck source=tests/cli/common.sh
. "$(dirname "$0")/../cli/common.sh"

BUGGY=$BUILD/tests/protect/buggy
TOTALS='[.totals["double-free", "invalid-free", "write-after-free", "dangling"].blocks]'

# commit ERROR [OPTION...]
commit() {
    error=$1
    shift
    cgc protect --json report.json "$@" -- "$BUGGY" "$error" >output 2>report
    expect_equal "$(cat output)" survived
}

a_correct_program_is_left_in_peace() {
    cgc protect -- "$BUGGY" nothing >output 2>report
    expect_empty report
    commit nothing --diagnose --stress 4K --error-exitcode 9
    expect_json report.json "$TOTALS" '[0,0,0,0]'
}

double_frees_of_every_size_are_caught_even_after_a_write() {
    commit double_free
    expect_json report.json "$TOTALS" '[12,0,0,0]'
    expect_json report.json '[.leaks[0].stack[0,1].function]' '["drop_wrongly","double_free"]'
    expect_equal "$(grep -c 'ignoring a bad call' report)" 1
}

invalid_frees_are_caught() {
    commit invalid_free
    expect_json report.json "$TOTALS" '[0,7,0,0]'
    commit bad_realloc
    expect_json report.json "$TOTALS" '[1,1,0,0]'
}

of_racing_frees_exactly_one_succeeds() {
    commit racing_frees
    expect_json report.json "$TOTALS" '[3000,0,0,0]'
}

a_bad_free_is_reported_before_a_crash() {
    expect_status 137 cgc protect -- "$BUGGY" crash 2>report
    expect_match '#1 crash .*buggy.c:[0-9]+' report
}

a_child_does_not_repeat_its_parents_errors() {
    cgc protect -- "$BUGGY" forking >output 2>report
    expect_equal "$(grep -c ': 1 error$' report)" 1
}

errors_set_the_exit_status_unless_suppressed() {
    expect_status 9 cgc protect --error-exitcode 9 -- "$BUGGY" double_free >output 2>report
    echo leak:drop_wrongly >known
    commit double_free --error-exitcode 9 --suppressions known
    expect_no_match 'double free' report
}

diagnosing_names_the_first_free_and_the_allocation() {
    commit double_free --diagnose
    expect_json report.json \
        '.leaks[] | select(.kind == "double-free") | [(.stack, .freed, .allocated)[0].function]' \
        '["drop_wrongly","drop","make"]'
}

diagnosing_finds_writes_after_free() {
    commit write_after_free --diagnose
    expect_json report.json '[.leaks[] | select(.kind == "write-after-free").bytes]' '[1048576,100]'
}

diagnosing_says_who_holds_a_dangling_pointer() {
    commit dangling --diagnose --error-exitcode 9
    expect_json report.json '.leaks[] | [.kind, .bytes, .path.name, .path.steps[0].offset]' \
        '["dangling",100,"current_session",8]'
}

saved_reports_convert_to_every_format() {
    commit double_free --diagnose
    cgc show --json again.json --html page.html --folded folded report.json >text
    cmp report.json again.json
    expect_match '^  first freed at:' text
    expect_match '"kind":"double-free".*"allocated":\[[0-9]' page.html
    expect_match '^write-after-free;main;double_free;drop 5592405$' folded
}

the_library_reports_without_the_command() {
    cp "$LIBCGC" libcgc.so
    expect_status 9 timeout 60 env LD_PRELOAD="$PWD/libcgc.so" CGC_MODE=protect CGC_DIAGNOSE=1 \
        CGC_ERROR_EXITCODE=9 "$BUGGY" double_free >output 2>report
    expect_match '12 blocks freed again' report
    expect_match '#0 .*buggy\+0x' report
}

a_running_process_can_be_asked() {
    mkfifo requests answers
    "$CGC" protect --diagnose -- "$BUGGY" waiting <requests >answers 2>report &
    exec 3>requests 4<answers
    read -r _ <&4
    cgc report $! >text
    exec 3>&-
    wait $!
    expect_match 'kept alive by global variable current_session' text
}

real_programs_give_the_same_output() {
    need /usr/bin/python3 lua5.4 sqlite3 git
    "$SOURCE/tools/programs/run" --protect --stress 512K "$LIBCGC" python3-malloc lua5.4 sqlite3 git
}

run_cases a_correct_program_is_left_in_peace \
    double_frees_of_every_size_are_caught_even_after_a_write invalid_frees_are_caught \
    of_racing_frees_exactly_one_succeeds a_bad_free_is_reported_before_a_crash \
    a_child_does_not_repeat_its_parents_errors errors_set_the_exit_status_unless_suppressed \
    diagnosing_names_the_first_free_and_the_allocation diagnosing_finds_writes_after_free \
    diagnosing_says_who_holds_a_dangling_pointer saved_reports_convert_to_every_format \
    the_library_reports_without_the_command a_running_process_can_be_asked \
    real_programs_give_the_same_output
