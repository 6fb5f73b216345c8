#!/bin/sh
# The installed library serves programs through pkg-config, and the examples show what they claim.
# shellcheck disable=SC2046 # pkg-config prints several words
. "$(dirname "$0")/../support/lib.sh"

example=$SOURCE/examples/persistent_set.c

staged() {
    MAKEFLAGS='' make -s -C "$BUILD" "$1" DESTDIR="$PWD/stage"
}

install_here() {
    staged install
    PKG_CONFIG_PATH=$(dirname "$(find "$PWD/stage" -name cgc.pc)")
    lib=$(dirname "$PKG_CONFIG_PATH")
    export PKG_CONFIG_PATH PKG_CONFIG_SYSROOT_DIR="$PWD/stage"
}

expect_example_output() {
    expect_match '^10000 keys; allocated [0-9]{3} MiB in a heap of [0-9]{1,2} MiB' "$1"
}

shared_linking() {
    install_here
    $CC "$example" -o program $(pkg-config --cflags --libs cgc)
    LD_LIBRARY_PATH=$lib ./program >output
    expect_example_output output
}

static_linking() {
    install_here
    $CC "$example" -o program $(pkg-config --cflags cgc) "$lib/libcgc.a" -pthread
    ./program >output
    expect_example_output output
    $CC -static "$example" -o program $(pkg-config --static --cflags --libs cgc)
    ./program >output
    expect_example_output output
}

the_header_suits_strict_c_and_cpp() {
    printf '#include <cgc.h>\nint main(void) { return !GC_malloc(1); }\n' >program.c
    for compiler in "$CC -std=c99" "$CXX -x c++ -std=c++11"; do
        $compiler -pedantic -Wall -Werror -I"$SOURCE/include" program.c -L"$BUILD/lib" -lcgc
        LD_LIBRARY_PATH=$BUILD/lib ./a.out
    done
}

uninstalling_leaves_no_file() {
    install_here
    staged uninstall
    expect_equal "$(find stage ! -type d)" ''
}

only_libcgc_replaces_malloc() {
    nm -D --defined-only "$LIBCGC" >full
    nm -D --defined-only "$BUILD/lib/cgc/libgc.so.1" >boehm
    expect_match ' malloc$' full
    expect_match ' GC_malloc$' boehm
    expect_no_match ' (malloc|free)$' boehm
}

a_program_compiled_against_boehms_header_links() {
    pkg-config --exists bdw-gc || skip "Boehm's headers are not installed"
    $CC "$SOURCE/tests/core/boehm_client.c" -pthread -L"$BUILD/lib" -lcgc
    LD_LIBRARY_PATH=$BUILD/lib ./a.out >output
    expect_equal "$(cat output)" kept
}

a_project_that_asks_for_bdw_gc_can_be_given_cgc() {
    install_here
    PKG_CONFIG_PATH=$lib/cgc/pkgconfig
    pkg-config --atleast-version=8.2 bdw-gc
    $CC "$SOURCE/tests/core/boehm_client.c" -pthread -MMD -MF headers \
        $(pkg-config --cflags --libs bdw-gc)
    expect_match 'stage/.*/cgc/gc/gc\.h' headers
    LD_LIBRARY_PATH=$lib ./a.out >output
    expect_equal "$(cat output)" kept
}

the_tour_shows_the_three_uses() {
    "$SOURCE/examples/tour" "$BUILD" >output 2>&1 || fail "$(cat output)"
    expect_match 'peak memory 7[0-9]{2} MiB' output
    expect_match 'peak memory (1?[0-9]{1,2}|2[0-4][0-9]) MiB' output
    expect_example_output output
    expect_match '17 bytes in 3 blocks' output
}

run_cases shared_linking static_linking the_header_suits_strict_c_and_cpp \
    uninstalling_leaves_no_file only_libcgc_replaces_malloc \
    a_program_compiled_against_boehms_header_links a_project_that_asks_for_bdw_gc_can_be_given_cgc \
    the_tour_shows_the_three_uses
