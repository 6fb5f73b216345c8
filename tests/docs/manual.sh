#!/bin/sh
# The manual is complete and its links lead somewhere, and the tour shows what it claims.
. "$(dirname "$0")/../support/lib.sh"

every_call_in_the_header_is_described() {
    grep -E '^[a-z].*\(' "$SOURCE/include/cgc.h" | grep -oE '\b(GC|cgc)_\w+\(' |
        grep -vE 'GC_(pthread_|dlopen)' | tr -d '(' >calls
    expect_match '^GC_malloc$' calls
    cat "$SOURCE"/docs/*.md >pages
    while read -r call; do
        grep -q "\\b$call(" "$SOURCE/src/api/cgc.3" || echo "$call is not in cgc.3"
        grep -qw "$call" pages || echo "$call is not in docs/"
    done <calls >missing
    expect_empty missing
}

the_manual_pages_are_well_formed() {
    need groff
    for page in cli/cgc.1 api/cgc.3; do
        groff -man -ww -Tutf8 "$SOURCE/src/$page" >text 2>warnings
        expect_empty warnings
        expect_match 'garbage collector' text
    done
}

anchors_of() {
    sed -n 's/^#\+ //p' "$1" | tr 'A-Z ' 'a-z-' | tr -cd 'a-z0-9_\n-'
}

links_lead_somewhere() {
    for page in "$SOURCE/README.md" "$SOURCE"/docs/*.md; do
        grep -oE '\]\([^):]+\)' "$page" | tr -d '])(' | while IFS='#' read -r file anchor; do
            target=${page%/*}/${file:-${page##*/}}
            [ -e "$target" ] && { [ -z "$anchor" ] || anchors_of "$target" | grep -qx "$anchor"; } ||
                echo "$page: $file#$anchor"
        done
    done >broken
    expect_empty broken
}

the_readme_lists_every_page() {
    for page in "$SOURCE"/docs/*.md; do
        grep -q "^| .*(docs/${page##*/})" "$SOURCE/README.md" || fail "${page##*/} is not listed"
    done
}

the_tour_shows_every_use() {
    "$SOURCE/examples/tour" "$BUILD" >output 2>&1 || fail "$(cat output)"
    expect_match 'peak memory 7[0-9]{2} MiB' output
    expect_match 'peak memory (1?[0-9]{1,2}|2[0-4][0-9]) MiB' output
    expect_match '^10000 keys; allocated [0-9]{3} MiB in a heap of [0-9]{1,2} MiB' output
    expect_match '17 bytes in 3 blocks' output
    expect_match 'belongs to: administrator' output
    expect_match 'belongs to: (guest|nobody)' output
    expect_match '^moved KiB: [0-9]{3}' output
}

run_cases every_call_in_the_header_is_described the_manual_pages_are_well_formed \
    links_lead_somewhere the_readme_lists_every_page the_tour_shows_every_use
