#!/bin/sh
# A threaded server that leaks on every request holds steady memory, where glibc's keeps growing.
# DURATION is in seconds and RATE in requests a second; each request loses about 8 KiB.
# shellcheck source=tests/support/lib.sh
. "$(dirname "$0")/../support/lib.sh"

memory_levels_off() {
    set -- "$BUILD/tests/hazards/leaking_server" "${DURATION:-3}" "${RATE:-20000}"
    "$@" >glibc &
    LD_PRELOAD=$LIBCGC "$@" >cgc || fail "the server failed: $(cat cgc)"
    wait $! || fail "the server failed under glibc: $(cat glibc)"
    paste glibc cgc | awk '
        BEGIN { print "seconds\tglibc: requests\tMiB\tcgc: requests\tMiB" }
        { print $1 "\t" $2 "\t" $3 "\t" $5 "\t" $6 }
        END { exit !($3 > $2 * 7 / 1024 && $5 > 0 && $6 < 256) }' || fail "memory is not as expected"
}

run_cases memory_levels_off
