#!/bin/sh
# Each program in totals/ states what it loses. cgc finds just that, and so does valgrind.
# shellcheck source=tests/leak/common.sh
. "$(dirname "$0")/common.sh"

# With its heap above 4 GiB, so that no 32-bit number seems to point into a large block.
valgrind_totals() {
    timeout 120 valgrind --aspace-minaddr=0x200000000 "$1" 2>&1 >/dev/null | tr -d , | awk '
        BEGIN { direct = indirect = "0/0" }
        /definitely lost/ { direct = $4 "/" $7 }
        /indirectly lost/ { indirect = $4 "/" $7 }
        /HEAP SUMMARY/ { finished = 1 }
        END { if (finished) print "direct", direct, "indirect", indirect }'
}

cgc_totals() {
    check "$1" >/dev/null && totals
}

# expect_stated_totals MEASURE FLAG...
expect_stated_totals() {
    need jq
    measure=$1
    shift
    for path in "$SOURCE"/tests/leak/totals/*; do
        name=${path##*/}
        [ "$measure" = cgc_totals ] || ! grep -q 'Not for valgrind' "$path" || continue
        compile "totals/$name" program "$@"
        stated=$(sed -n 's|.*Lost bytes/blocks: \(.*\) \*/|\1|p' "$path")
        found=$("$measure" ./program) || true
        [ "$found" = "$stated" ] || echo "$name: stated '$stated', found '$found'"
    done >differences
    expect_empty differences
}

optimised() {
    expect_stated_totals cgc_totals -O2
}

unoptimised() {
    expect_stated_totals cgc_totals -O0
}

valgrind_agrees() {
    need valgrind
    expect_stated_totals valgrind_totals -O2 -gdwarf-4
}

run_cases optimised unoptimised valgrind_agrees
