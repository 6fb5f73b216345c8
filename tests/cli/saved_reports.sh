#!/bin/sh
# Reading saved reports, and comparing them.
# shellcheck source=tests/cli/common.sh
. "$(dirname "$0")/common.sh"

version_1_is_read_and_written_unchanged() {
    cgc show --json again.json "$FIXTURE" >text
    cmp again.json "$FIXTURE"
    expect_match '#0 read_header /src/café.h:7 \(inlined\)' text
    expect_match '#0 \?\? /lib/libtill.so\+0x1199' text
    expect_match 'kept alive by global variable orders\+16 in shop' text
    expect_match 'a block of 64 bytes \(pointer at \+8\) from main /src/shop.c:39' text
    expect_match 'a chain of 3 blocks, the last of 1000 bytes from add_order' text
}

other_spellings_of_the_same_json_are_the_same() {
    need jq
    printf '\357\273\277' >respelled.json
    jq --ascii-output --sort-keys '.later = [{"a": [1.5e3, null]}, []]' "$FIXTURE" |
        sed 's/$/\r/' >>respelled.json
    cgc show --json - respelled.json 2>text | cmp - "$FIXTURE"
    printf '%s' '{"version": 1, "leaks": [{"kind": "direct", "bytes": 1.0, "blocks": 1,
        "stack": [{"function": "\ud83d\ude00\/\""}]}]}' >least.json
    cgc show least.json >text
    expect_match '#0 😀/" ' text
}

diff_shows_only_growth() {
    sed 's/"bytes": 5000, "blocks": 5/"bytes": 9000, "blocks": 9/; s/"bytes": 96/"bytes": 90/' \
        "$FIXTURE" >later.json
    cgc diff "$FIXTURE" later.json --error-exitcode 9 --json growth.json >text
    expect_equal "$(grep -c 'allocated at' text)" 1
    expect_match '^\+4000 bytes in \+4 blocks live' text
    expect_match 'kept alive by global variable orders' text
    expect_match 'shrank by 6 bytes' text
    expect_json growth.json '[.reason, .leaks, .live[].bytes]' '["diff",[],4000]'
    expect_status 9 cgc diff --error-exitcode 9 later.json "$FIXTURE" >text
    expect_refusal 2 'is a comparison' diff growth.json later.json
}

lines_tell_sites_apart_only_within_a_build() {
    sed 's/"line": 12/"line": 13/' "$FIXTURE" >other-line.json
    cgc diff "$FIXTURE" other-line.json >text
    expect_match '^\+200 bytes in \+2 blocks directly lost' text
    sed 's/0123abcd/4567cdef/' other-line.json >rebuilt.json
    cgc diff "$FIXTURE" rebuilt.json >text 2>errors
    expect_match 'no new leaks' text
    expect_match 'different builds' errors
}

bad_files_are_named_with_the_cause() {
    expect_refusal 2 'cannot read absent.json: No such file' diff absent.json "$FIXTURE"
    sed 's/"version": 1/"version": 2/' "$FIXTURE" >bad.json
    expect_refusal 2 'version 2; this cgc reads version 1' show bad.json
    sed 's/"bytes": 96, "blocks": 3, "stack"/"bytes": "96", "stack"/' "$FIXTURE" >bad.json
    expect_refusal 2 'bad.json:12: .*whole number' show bad.json
    echo '{"name": "a package"}' >bad.json
    expect_refusal 2 'needs "version" and "leaks"' show bad.json
    cat "$FIXTURE" "$FIXTURE" >bad.json
    expect_refusal 2 'expected the end of the file' show bad.json
    cp "$FIXTURE" kept.json
    expect_refusal 2 'will not write' diff --json kept.json "$FIXTURE" ./kept.json
    cmp kept.json "$FIXTURE"
}

sums_that_overflow_are_refused() {
    most='"bytes": 9223372036854775807, "blocks": 1'
    echo '{"version": 1, "leaks": []}' >empty.json
    echo "{\"version\": 1, \"leaks\": [], \"suppressed\": [{$most}, {$most}]}" >suppressed.json
    expect_status 2 cgc show --html page.html suppressed.json >output 2>errors
    expect_match 'add up to more' errors
    echo "{\"version\": 1, \"leaks\": [{\"kind\": \"direct\", $most, \"stack\": []},
        {\"kind\": \"live\", $most, \"stack\": []}]}" >huge.json
    expect_refusal 2 'add up to more' diff huge.json empty.json
}

damaged_reports_are_survived() {
    need python3
    python3 "$SOURCE/tests/cli/damage.py" "$FIXTURE" "$CGC" show /dev/stdin
}

run_cases version_1_is_read_and_written_unchanged sums_that_overflow_are_refused \
    other_spellings_of_the_same_json_are_the_same diff_shows_only_growth \
    lines_tell_sites_apart_only_within_a_build bad_files_are_named_with_the_cause \
    damaged_reports_are_survived
