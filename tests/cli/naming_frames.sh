#!/bin/sh
# Frames and roots get their true names, or none.
# shellcheck source=tests/cli/common.sh
. "$(dirname "$0")/common.sh"

frames_have_function_file_and_line() {
    check_leaky --json report.json "$LEAKY"
    line=$(grep -n 'the line of the leak' "$PROGRAMS/leaky.c" | cut -d: -f1)
    expect_match "^    #0 read_header .*/leaky.c:$line \(inlined\)$" report
    expect_json report.json '.leaks[0].stack[:3] | map([.function, .inlined])' \
        '[["read_header",true],["load",null],["main",null]]'
    expect_json report.json '.leaks[0].stack[0] | [.line, .module]' "[$line,\"$(realpath "$LEAKY")\"]"
}

cxx_names_are_demangled() {
    cgc leaks --live --json report.json "$BUILD/tests/cli/programs/shop" 2>report
    expect_json report.json '.leaks[0].stack | map(.function | select(test("wrap|sell")))' \
        '["wrap","shop::sell(int)"]'
    expect_match 'global variable shop::stock in shop' report
    expect_match 'std::_Rb_tree<\*>::' report
    expect_match 'std::_Rb_tree<std::' report.json
}

a_global_root_is_named_with_its_offset() {
    check_leaky --live "$LEAKY"
    expect_match '^48000 bytes in 1000 blocks live' report
    expect_match 'kept alive by global variable registry\+8 in leaky' report
}

stripped_code_is_not_credited_to_a_neighbour() {
    compile leaky stripped -s -rdynamic
    check_leaky ./stripped
    expect_match '#0 \?\? .*/stripped\+0x[0-9a-f]+$' report
    expect_match '#1 main .*/stripped\+0x[0-9a-f]+$' report
}

stacks_stop_at_a_main_that_has_no_name() {
    compile leaky stripped -s
    check_leaky --top 1 ./stripped
    expect_equal "$(grep -c '^    #' report)" 2
}

a_separate_debug_file_is_used() {
    compile leaky split -g -no-pie
    objcopy --only-keep-debug split split.debug
    objcopy --strip-all --add-gnu-debuglink=split.debug split
    check_leaky --live ./split
    expect_match '#1 load .*/leaky.c:[0-9]+$' report
    expect_match 'global variable registry' report
}

without_addr2line_offsets_lead_to_the_line() {
    expect_status 3 env PATH=/nowhere "$CGC" leaks "$LEAKY" >output 2>report
    expect_match 'cannot run addr2line' report
    offset=$(sed -n 's/^    #0 load .*leaky+//p' report)
    addr2line -f -e "$LEAKY" "$offset" >found
    expect_match read_header found
}

a_file_replaced_during_the_run_gives_no_names() {
    compile server server -g
    compile leaky other -g
    mkfifo requests
    # shellcheck disable=SC2094
    cgc leaks ./server <requests 2>report |
        { exec 3>requests && echo >&3 && read -r _ && mv other server; }
    expect_match 'server has changed since it was loaded' report
    expect_match '#0 \?\? .*/server\+0x' report
}

odd_names_stay_text() {
    name=$(printf 'a "b";<!--<script>\033[2J\303\251\377')
    cp "$LEAKY" "./$name"
    strip "./$name"
    check_leaky --json report.json --folded folded "./$name"
    expect_no_match "$(printf '\033')" report
    expect_json report.json '.leaks[0].stack[0].module | sub(".*/"; "") | explode[-6:]' \
        '[27,91,50,74,233,65533]'
    ! LC_ALL=C grep -q '"b";' folded || fail "a name's semicolon splits a frame"
}

slow_lookups_show_progress_on_a_terminal() {
    need script
    mkdir slow
    # The stand-in goes on once the progress line has been seen.
    printf '#!/bin/sh\nuntil grep -q "looking up" %s/screen; do sleep 0.1; done\nexec %s "$@"\n' \
        "$PWD" "$(command -v addr2line)" >slow/addr2line
    chmod +x slow/addr2line
    PATH=$PWD/slow:$PATH timeout 60 script -qfc "'$CGC' leaks '$LEAKY'" screen </dev/null >/dev/null
    expect_match 'looking up function names +[0-9]+%' screen
    expect_match 'read_header' screen
}

run_cases stacks_stop_at_a_main_that_has_no_name \
    frames_have_function_file_and_line cxx_names_are_demangled \
    a_global_root_is_named_with_its_offset stripped_code_is_not_credited_to_a_neighbour \
    a_separate_debug_file_is_used without_addr2line_offsets_lead_to_the_line \
    a_file_replaced_during_the_run_gives_no_names odd_names_stay_text \
    slow_lookups_show_progress_on_a_terminal
