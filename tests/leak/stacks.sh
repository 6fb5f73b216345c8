#!/bin/sh
# Every block has its whole allocation stack, whatever the frames are like.
# shellcheck source=tests/leak/common.sh
. "$(dirname "$0")/common.sh"

# From lines of a size and some functions, the total for each list of functions.
add_up() {
    awk '{ size = $1; $1 = ""; sum[$0] += size } END { for (calls in sum) print sum[calls], calls }' |
        sort
}

expect_stacks_as_printed() {
    compile programs/random_calls.c program "$@"
    check ./program >printed
    add_up <printed >expected
    query '.leaks[], .live[] | select(.stack[0].function == "wander") |
        [.bytes, (.stack[].function | select(test("^(via_|main$)")))] | join(" ")' | add_up >found
    expect_match 'via_signal.*via_libc' found
    cmp expected found
}

without_frame_pointers() {
    expect_stacks_as_printed -O2 -fomit-frame-pointer
}

with_frame_pointers() {
    expect_stacks_as_printed -O0
}

without_unwind_tables() {
    expect_stacks_of_threads -O0 -fno-asynchronous-unwind-tables
}

without_libunwind() {
    $CC -shared -o libunwind-x86_64.so.8 -xc /dev/null
    export LD_LIBRARY_PATH="$PWD"
    without_frame_pointers
    without_unwind_tables
    a_stack_that_ends_in_a_guard_page
}

expect_stacks_of_threads() {
    compile programs/odd_stacks.c program "$@"
    check ./program threads
    callers 616
    expect_match '^lose recurse recurse in_thread ' callers
}

threads_share_stacks() {
    expect_stacks_of_threads -O2
}

deep_recursion_keeps_the_innermost_frames() {
    check "$PROGRAMS/odd_stacks" deep
    callers 77
    expect_match '^lose( recurse){255}$' callers
}

a_coroutine() {
    check "$PROGRAMS/odd_stacks" coroutine
    callers 77
    expect_match '^lose' callers
}

a_stack_that_ends_in_a_guard_page() {
    check "$PROGRAMS/odd_stacks" switched_stack
    callers 77
    expect_match '^lose call_on_stack switched_stack$' callers
}

generated_code_is_passed_over() {
    check "$PROGRAMS/odd_stacks" generated_code
    callers 77
    expect_match '^lose generated_code main ' callers
}

unloaded_libraries_keep_their_names() {
    compile programs/plugin.c first.so -O2 -shared -fPIC
    cp first.so second.so
    check "$PROGRAMS/odd_stacks" plugins
    query '.leaks[] | "\(.bytes) \(.stack[0].function) \(.stack[0].module)"' | sort >found
    printf '%s\n' "3 set_up $PWD/first.so" "3 set_up $PWD/second.so" "300 run $PWD/first.so" \
        "600 run $PWD/second.so" | sort | cmp - found
}

constructors_that_run_before_ours() {
    compile programs/plugin.c libplugin.so -O2 -shared -fPIC
    compile totals/empty_blocks.c program -Wl,--no-as-needed "$PWD/libplugin.so"
    check ./program
    callers 1
    expect_match '^set_up .' callers
}

a_hundred_thousand_stacks_stay_apart() {
    preloaded CGC_MODE=leaks "$PROGRAMS/many_sites" 1000000 2>report
    expect_equal "$(grep -c '^240 bytes in 10 blocks directly lost' report)" 100000
}

run_cases without_frame_pointers with_frame_pointers without_unwind_tables without_libunwind \
    threads_share_stacks deep_recursion_keeps_the_innermost_frames a_coroutine \
    a_stack_that_ends_in_a_guard_page generated_code_is_passed_over \
    unloaded_libraries_keep_their_names constructors_that_run_before_ours \
    a_hundred_thousand_stacks_stay_apart
