#!/bin/sh
# Real programs give the same output under the collector, and no block of theirs is misjudged.
# shellcheck source=tests/support/lib.sh
. "$(dirname "$0")/../support/lib.sh"

quick_subset() {
    need /usr/bin/python3 lua5.4 sqlite3 jq gawk git gcc bash
    "$SOURCE/tools/programs/run" --quick --stress 512K "$LIBCGC"
}

some_with_short_pauses() {
    need lua5.4 sqlite3 jq git
    "$SOURCE/tools/programs/run" --stress 512K --pause-ms 1 "$LIBCGC" lua5.4 sqlite3 jq git
}

run_cases quick_subset some_with_short_pauses
