#!/bin/sh
# What the formats hold, and where they go.
# shellcheck source=tests/cli/common.sh
. "$(dirname "$0")/common.sh"

text_is_largest_first_and_ends_with_the_total() {
    check_leaky "$LEAKY"
    expect_equal "$(cat output)" "done"
    expect_equal "$(grep '^[0-9]' report)" '200 bytes in 2 blocks directly lost, allocated at:
96 bytes in 2 blocks indirectly lost, allocated at:
48 bytes in 1 block directly lost, allocated at:'
    tail -n 1 report >last
    expect_match 'leaky \(pid [0-9]+\): 344 bytes in 5 blocks lost \(248 direct, 96 indirect\)' last
}

a_clean_program_gets_one_line() {
    cgc leaks --error-exitcode 9 true 2>report
    expect_equal "$(wc -l <report)" 1
    expect_match 'no leaks' report
}

top_shortens_the_text_alone() {
    check_leaky --top 1 --json report.json "$LEAKY"
    expect_match 'and 144 bytes in 3 blocks lost from 2 smaller sites' report
    expect_json report.json '[.version, (.leaks | map([.kind, .bytes, .blocks]))]' \
        '[1,[["direct",200,2],["indirect",96,2],["direct",48,1]]]'
}

folded_stacks_hold_live_sites_only_if_asked() {
    check_leaky --folded folded "$LEAKY"
    expect_equal "$(cat folded)" 'direct;main;load;read_header 200
indirect;main;lose_list;push 96
direct;main;lose_list;push 48'
    check_leaky --live --folded folded "$LEAKY"
    expect_match '^live;main;remember;push 48000$' folded
}

colour_is_for_terminals() {
    need script
    escape=$(printf '\033')
    export TERM=xterm NO_COLOR=
    script -qc "'$CGC' show '$FIXTURE'" screen </dev/null >/dev/null
    expect_match "$escape\[1;31m200 bytes" screen
    NO_COLOR=1 script -qc "'$CGC' show '$FIXTURE'" screen </dev/null >/dev/null
    expect_no_match "$escape" screen
    cgc show "$FIXTURE" >piped
    expect_no_match "$escape" piped
}

plain_preloading_gives_the_same_reports() {
    check_leaky --folded folded "$LEAKY"
    mv folded launched
    expect_status 3 preloaded CGC_MODE=leaks CGC_FOLDED=folded "$LEAKY" >output 2>plain
    cmp folded launched
    expect_equal "$(sed 's/pid [0-9]*//' plain)" "$(sed 's/pid [0-9]*//' report)"
}

each_process_has_its_own_files() {
    check_leaky --json all.json --folded 'by-%p' "$LEAKY" 6
    set -- all.*.json
    expect_equal $# 6
    for file in all.json "$@"; do
        expect_json "$file" .totals.direct.bytes 248
        expect_match read_header "by-$(jq .pid "$file")"
    done
}

long_reports_on_one_pipe_do_not_interleave() {
    cgc leaks --json - "$LEAKY" 12 2>report | grep -v '^done$' >joined
    need jq
    expect_equal "$(jq .pid joined | sort -u | wc -l)" 13
    awk '/at exit:$/ { if (open) exit 1; open = $4 + 0 }
         /blocks lost/ { if (open != $4 + 0) exit 1; open = 0 }' report
}

standard_output_is_added_to() {
    check_leaky --folded /dev/stdout "$LEAKY"
    expect_equal "$(head -n 2 output)" 'done
direct;main;load;read_header 200'
}

files_are_private_and_hold_no_contents() {
    umask 0
    check_leaky --live --json a.json --html a.html --folded a.folded --log a.log "$LEAKY"
    for file in a.json a.html a.folded a.log; do
        expect_equal "$(stat -c %a "$file")" 600
    done
    ! grep -l private-contents a.* report
}

unusable_files_stop_the_run_before_it_starts() {
    expect_refusal 2 'cannot write missing/a.json' leaks --json missing/a.json "$LEAKY"
    expect_refusal 2 'is a directory' leaks --html . "$LEAKY"
    expect_refusal 2 'two outputs' leaks --html a --json a "$LEAKY"
    echo 1 >input
    expect_refusal 2 'will not write a report over input' leaks --json input cat input
    expect_equal "$(cat input)" 1
}

a_full_disk_is_reported_and_the_text_survives() {
    check_leaky --json /dev/full "$LEAKY"
    expect_match 'cannot write /dev/full: No space' report
    expect_match '344 bytes in 5 blocks lost' report
    expect_status 2 cgc show --html /dev/full "$FIXTURE" >output 2>errors
}

a_killed_program_leaves_no_old_report() {
    cp "$FIXTURE" report.json
    expect_status 137 cgc leaks --json report.json sh -c 'kill -KILL $$'
    expect_refusal 2 'killed before its report' show report.json
}

damaged_snapshots_are_survived() {
    need python3
    copy_prefix prefix
    printf '#!/bin/sh\ncat >%s/snapshot\n' "$PWD" >prefix/bin/cgc
    expect_status 3 env LD_PRELOAD="$PWD/prefix/lib/libcgc.so" CGC_MODE=leaks CGC_LIVE=1 "$LEAKY"
    expect_status 1 cgc render <snapshot 2>report
    python3 "$SOURCE/tests/cli/damage.py" snapshot env PATH=/nowhere CGC_LIVE=1 "$CGC" render
}

run_cases text_is_largest_first_and_ends_with_the_total a_clean_program_gets_one_line \
    top_shortens_the_text_alone folded_stacks_hold_live_sites_only_if_asked \
    colour_is_for_terminals plain_preloading_gives_the_same_reports \
    each_process_has_its_own_files long_reports_on_one_pipe_do_not_interleave \
    standard_output_is_added_to files_are_private_and_hold_no_contents \
    unusable_files_stop_the_run_before_it_starts a_full_disk_is_reported_and_the_text_survives \
    a_killed_program_leaves_no_old_report damaged_snapshots_are_survived
