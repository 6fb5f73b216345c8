#!/bin/sh
# A preloaded program that loses memory stays small, and the settings do what they say.
. "$(dirname "$0")/../support/lib.sh"

lose=$BUILD/tests/core/lose

losing_4_gib_stays_under_256_mib() {
    for size in 48 1000 40000 1000000; do
        peak=$(preloaded "$lose" 4096 "$size")
        [ "$peak" -lt 256 ] || fail "a peak of $peak MiB with blocks of $size bytes"
    done
}

total() {
    sed -n "s/^\\(cgc: \\)\\{0,1\\}$1: \\([0-9]*\\).*/\\2/p" "$2"
}

nothing_is_printed_unasked() {
    preloaded "$lose" 400 1000 2>errors
    expect_empty errors
}

stats_are_printed_at_exit() {
    preloaded CGC_STATS=1 "$lose" 400 1000 2>stats
    [ "$(total collections stats)" -ge 2 ] || fail "too few collections: $(cat stats)"
    for name in allocated freed reclaimed pause; do
        expect_match "$name.*: [0-9]" stats
    done
}

a_heap_that_does_not_grow_is_never_collected() {
    preloaded CGC_STATS=1 "$lose" 8 1000 2>stats
    expect_equal "$(total collections stats)" 0
}

stress_collects_often() {
    preloaded CGC_STATS=1 CGC_STRESS=256K "$lose" 16 1000 2>stats
    [ "$(total collections stats)" -ge 10 ] || fail "too few collections: $(cat stats)"
}

the_log_takes_the_place_of_standard_error() {
    env LD_PRELOAD="$LIBCGC" CGC_STATS=1 CGC_LOG=log.%p "$lose" 1 1000 2>errors &
    process=$!
    wait "$process"
    expect_empty errors
    expect_match 'collections: 0' "log.$process"
}

a_bad_setting_gets_one_line_that_names_it() {
    for setting in CGC_MODE=fast CGC_STRESS=12Q CGC_STRESS=-1 CGC_STATS=maybe CGC_GROWTH=x \
        CGC_HEAP_LIMIT=99999999999999999999G CGC_COLOUR=1; do
        preloaded "$setting" "$lose" 1 1000 2>errors || true
        expect_equal "$(wc -l <errors)" 1
        expect_match "${setting%=*}" errors
    done
    preloaded CGC_MODE=fast "$lose" 1 1000 2>errors || true
    expect_match 'collect.*leaks' errors
}

run_cases losing_4_gib_stays_under_256_mib nothing_is_printed_unasked stats_are_printed_at_exit \
    a_heap_that_does_not_grow_is_never_collected stress_collects_often \
    the_log_takes_the_place_of_standard_error a_bad_setting_gets_one_line_that_names_it
