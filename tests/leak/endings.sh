#!/bin/sh
# A process gets one report however it ends, and cannot tell that it was made.
# shellcheck source=tests/leak/common.sh
. "$(dirname "$0")/common.sh"

ENDINGS=$PROGRAMS/endings
TOTAL=': 123 bytes in 1 block lost'

expect_one_report_each() {
    for ending; do
        echo "$ending"
        expect_status 7 check "$ENDINGS" "$ending" >output
        expect_empty output
        expect_match "$TOTAL" report
        expect_equal "$(grep -c "$TOTAL" report)" 1
        expect_match '#0 lose_' report
    done
}

every_ending_has_one_report() {
    expect_one_report_each by_exit by_underscore_exit by_quick_exit with_closed_streams \
        with_other_descriptors_closed with_no_free_descriptor with_nothing_inherited \
        with_a_child_handler with_a_locked_stream with_busy_threads in_a_signal_handler \
        in_a_coroutine after_a_failed_vfork
}

the_last_thread_may_outlive_the_main_one() {
    expect_one_report_each after_the_main_thread
}

the_report_follows_the_programs_output() {
    expect_status 7 preloaded CGC_MODE=leaks "$ENDINGS" with_buffered_output >output 2>&1
    expect_equal "$(head -n 1 output)" "the last words"
    tail -n 1 output >last
    expect_match "$TOTAL" last
}

the_error_status_replaces_the_programs() {
    expect_status 42 check --error-exitcode 42 "$ENDINGS" with_buffered_output >output
    expect_match 'the last words' output
    expect_status 42 check --error-exitcode 42 "$ENDINGS" by_underscore_exit
    echo leak:lose_bytes >rules
    expect_status 7 check --error-exitcode 42 --suppressions rules "$ENDINGS" by_exit
}

each_child_has_its_own() {
    check "$ENDINGS" children
    expect_equal "$(grep -c "$TOTAL" report)" 5
    expect_equal "$(totals)" "direct 0/0 indirect 0/0"
}

descriptor_numbers_are_the_usual_ones() {
    check "$ENDINGS" descriptors >checked
    "$ENDINGS" descriptors | cmp - checked
}

the_library_reports_without_the_command() {
    cp "$LIBCGC" alone.so
    LIBCGC=$PWD/alone.so
    expect_status 42 preloaded CGC_MODE=leaks CGC_ERROR_EXITCODE=42 "$ENDINGS" by_exit 2>report
    expect_match '^123 bytes in 1 block directly lost' report
    expect_match '#0 /.*/endings\+0x[0-9a-f]+' report
    expect_match "$TOTAL" report
}

the_static_library_finds_the_command_on_the_path() {
    for linking in -pie -static; do
        compile totals/cycle.c program -O2 "$linking" "$BUILD/lib/libcgc.a" 2>warnings
        PATH=$BUILD/bin:$PATH CGC_MODE=leaks CGC_JSON=report.json ./program 2>report
        expect_equal "$(totals)" "direct 200/1 indirect 430/2"
        expect_match '#. main .*cycle.c' report
        rm report.json
    done
}

the_same_run_gives_the_same_report() {
    compile totals/random_graph.c program -O2
    for run in 1 2 3; do
        check --live ./program
        sed -E 's/(pid|thread) [0-9]+//' report >"report$run"
    done
    cmp report1 report2
    cmp report1 report3
}

run_cases every_ending_has_one_report the_last_thread_may_outlive_the_main_one \
    the_report_follows_the_programs_output \
    the_error_status_replaces_the_programs each_child_has_its_own \
    descriptor_numbers_are_the_usual_ones the_library_reports_without_the_command \
    the_static_library_finds_the_command_on_the_path the_same_run_gives_the_same_report
