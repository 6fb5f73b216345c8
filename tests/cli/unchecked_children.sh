#!/bin/sh
# A child that cannot be checked for leaks runs as usual, and is named with the reason.
# shellcheck source=tests/cli/common.sh
. "$(dirname "$0")/common.sh"

make_static() {
    mkdir bin
    echo 'int puts(const char *); int main(int n, char **given) { puts(given[n - 1]); return 7; }' |
        $CC -static -xc - -o bin/static || skip "there is no static C library"
    PATH=$PWD/missing:$PWD/bin:$PATH
}

# expect_one_warning EXTENDED_REGEX
expect_one_warning() {
    expect_match "^cgc: .*$1" errors
    expect_equal "$(grep -c 'is not checked' errors)" 1
}

every_way_to_start_a_static_program() {
    make_static
    compile starter starter -D_GNU_SOURCE
    for call in execve execv execl execle fexecve execveat posix_spawn execvp execvpe execlp \
        posix_spawnp; do
        case $call in
        *p | *pe) program=static ;;
        *) program=bin/static ;;
        esac
        expect_status 7 cgc leaks ./starter "$call" "$program" >output 2>errors
        expect_equal "$(cat output)" argument
        expect_one_warning 'bin/static is not checked for leaks: it is statically linked'
    done
}

a_shell_that_searches_and_a_script() {
    make_static
    expect_status 7 cgc leaks sh -c 'true; static argument || exit' >output 2>errors
    expect_one_warning 'static is not checked'
    printf '#!%s/bin/static\n' "$PWD" >script
    chmod +x script
    expect_status 7 cgc leaks env ./script >output 2>errors
    expect_one_warning 'script is not checked for leaks: its interpreter .*/static is statically'
}

a_set_uid_child() {
    cp "$LEAKY" privileged
    chown 65534 privileged 2>/dev/null || skip "only root can give a file away"
    chmod u+s privileged
    ! findmnt -no OPTIONS -T . | grep -q nosuid || skip "this file system ignores set-uid"
    expect_status 3 cgc leaks env ./privileged >output 2>errors
    expect_one_warning 'privileged is not checked for leaks: it is set-uid'
}

a_cleared_environment() {
    for change in -i -uLD_PRELOAD -uCGC_MODE; do
        expect_status 3 cgc leaks env "$change" "$LEAKY" >output 2>errors
        expect_one_warning 'leaky is not checked for leaks: LD_PRELOAD or CGC_MODE'
    done
}

nothing_is_said_of_checked_or_missing_children_or_in_other_modes() {
    make_static
    cgc leaks sh -c "'$LEAKY'; ./missing; env -i missing; true" >output 2>errors
    expect_match '344 bytes in 5 blocks' errors
    expect_no_match 'not checked' errors
    expect_status 7 cgc run env static >output 2>errors
    expect_empty errors
}

run_cases every_way_to_start_a_static_program a_shell_that_searches_and_a_script a_set_uid_child \
    a_cleared_environment nothing_is_said_of_checked_or_missing_children_or_in_other_modes
