#!/bin/sh
# The program runs as if started directly, or is refused with the reason.
# shellcheck source=tests/cli/common.sh
. "$(dirname "$0")/common.sh"

status_streams_and_arguments_pass_through() {
    echo in | expect_status 7 cgc run sh -c 'cat; printf "[%s]" "$@" >&2; exit 7' sh --help '' 'a b' \
        >output 2>errors
    expect_equal "$(cat output)" in
    expect_equal "$(cat errors)" '[--help][][a b]'
}

the_program_takes_the_commands_place() {
    "$CGC" run -- sh -c 'echo $$ >pid; kill -TERM $$' &
    expect_status 143 wait $!
    expect_equal "$(cat pid)" $!
}

other_preloads_are_kept_behind_ours() {
    LD_PRELOAD=libm.so.6 cgc run printenv LD_PRELOAD >output
    expect_match '/libcgc\.so\.0:libm\.so\.6$' output
}

a_moved_prefix_uses_its_own_library() {
    for prefix in moved 'with space'; do
        copy_prefix "$prefix"
        ln -sf "$prefix/bin/cgc" link
        ./link run cat /proc/self/maps >maps
        expect_match "/$prefix/lib/libcgc" maps
        expect_status 3 ./link leaks "$LEAKY" >output 2>report
        expect_match '#0 read_header' report
    done
    rm moved/lib/*
    CGC=moved/bin/cgc expect_refusal 2 'cannot find libcgc' run echo ran
}

a_program_linked_with_boehm_uses_ours() {
    compile boehm_user user -l:libgc.so.1 -fPIC -D_GNU_SOURCE 2>/dev/null || skip "libgc is not installed"
    ./user >homes
    expect_no_match libcgc homes
    cgc run --stats ./user >homes 2>stats
    expect_equal "$(grep -c libcgc homes)" 2
    expect_match '^collections: [1-9]' stats
}

missing_programs_get_a_shells_status() {
    expect_refusal 127 'no-such-program: not found' leaks no-such-program
    cp "$LEAKY" nearby
    expect_refusal 127 'put \./ before' leaks nearby
    chmod -x nearby
    expect_refusal 126 'Permission denied' leaks ./nearby
    printf '#!/no/such/shell\n' >script
    chmod +x script
    expect_refusal 126 'interpreter /no/such/shell does not exist' leaks ./script
}

static_programs_and_their_scripts_are_refused() {
    compile leaky static -static || skip "there is no static C library"
    expect_refusal 126 'statically linked' leaks ./static
    expect_refusal 126 'statically linked' run ./static
    printf '#! %s/static -x\n' "$PWD" >direct
    printf '#!/usr/bin/env -S A=b static\n' >searched
    chmod +x direct searched
    PATH=$PWD:$PATH
    expect_refusal 126 'interpreter .*/static is statically linked' leaks direct
    expect_refusal 126 'interpreter .*/static is statically linked' leaks searched
}

programs_for_other_machines_are_refused() {
    cp "$LEAKY" narrow
    printf '\001' | dd of=narrow bs=1 seek=4 conv=notrunc status=none
    expect_refusal 126 '32-bit' leaks ./narrow
    cp "$LEAKY" foreign
    printf '\026' | dd of=foreign bs=1 seek=18 conv=notrunc status=none
    expect_refusal 126 'not a program for this processor' leaks ./foreign
}

programs_with_their_own_allocator_are_refused() {
    compile own_malloc own -s
    expect_refusal 126 'own allocator' leaks ./own
    compile own_malloc hidden -fvisibility=hidden
    expect_refusal 126 'own allocator' leaks ./hidden
    compile leaky sanitized -fsanitize=address 2>/dev/null || skip "there is no sanitizer"
    expect_refusal 126 'sanitizer' leaks ./sanitized
}

a_linked_allocators_operator_new_hides_nothing() {
    $CXX -O2 -o shop "$PROGRAMS/shop.cc" -l:libjemalloc.so.2 2>/dev/null ||
        skip "jemalloc is not installed"
    cgc leaks ./shop 2>report
    expect_match '^1000 bytes in 1 block directly lost' report
}

set_uid_programs_are_refused() {
    cp "$LEAKY" privileged
    chmod u+s privileged
    check_leaky ./privileged # to its owner it gives nothing
    chown 65534 privileged 2>/dev/null || skip "only root can give a file away"
    chmod u+s privileged
    ! findmnt -no OPTIONS -T . | grep -q nosuid || skip "this file system ignores set-uid"
    expect_refusal 126 'set-uid' leaks ./privileged
}

a_program_with_the_library_built_in_is_accepted() {
    compile leaky linked "$BUILD/lib/libcgc.a"
    PATH=$BUILD/bin:$PATH check_leaky ./linked
    expect_match '344 bytes in 5 blocks' report
}

run_cases a_linked_allocators_operator_new_hides_nothing \
    status_streams_and_arguments_pass_through the_program_takes_the_commands_place \
    other_preloads_are_kept_behind_ours a_moved_prefix_uses_its_own_library \
    a_program_linked_with_boehm_uses_ours missing_programs_get_a_shells_status \
    static_programs_and_their_scripts_are_refused programs_for_other_machines_are_refused \
    programs_with_their_own_allocator_are_refused set_uid_programs_are_refused \
    a_program_with_the_library_built_in_is_accepted
