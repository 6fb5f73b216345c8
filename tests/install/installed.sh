#!/bin/sh
# An installation serves all three uses, to C and C++, through pkg-config and CMake. It is the one
# in $PREFIX, or else this build's, staged with DESTDIR.
# shellcheck disable=SC2046,SC2086 # pkg-config prints several words, and so may $CC
. "$(dirname "$0")/../support/lib.sh"

project=$SOURCE/tests/install/project
plugin=$SOURCE/tests/install/plugin

staged() {
    MAKEFLAGS='' make -s -C "$BUILD" "$1" DESTDIR="$2" >/dev/null
}

use_installation() {
    root=${PREFIX:-$PWD/../stage}
    [ -d "$root" ] || staged install "$root"
    root=$(realpath "$root")
    [ "${PREFIX-}" ] || export PKG_CONFIG_SYSROOT_DIR="$root"
    lib=$(dirname "$(find "$root" -name libcgc.a)")
    bin=$(dirname "$(find "$root" -type f -name cgc)")
    export PKG_CONFIG_PATH="$lib/pkgconfig" LD_LIBRARY_PATH="$lib" PATH="$bin:$PATH"
}

# expect_leak_found PROGRAM: it is only_new.cc, linked with the library.
expect_leak_found() {
    CGC_MODE=leaks "$1" 2>report
    expect_match '^    #[0-9] main ' report
    expect_match ': 3000 bytes in 3 blocks lost' report
}

# link_and_run FLAG...
link_and_run() {
    for compiler in "$CC -std=c99" "$CC -std=c99 -O2" "$CXX -x c++ -std=c++11 -O2"; do
        $compiler -pedantic -Wall -Werror "$project/collected.c" -x none "$@"
        ./a.out
    done
    $CXX "$project/only_new.cc" "$@"
    expect_leak_found ./a.out
}

shared_linking() {
    use_installation
    link_and_run $(pkg-config --cflags --libs cgc)
    readelf -d a.out >needed
    expect_match 'NEEDED.*\[libcgc\.so\.0\]' needed
}

static_linking() {
    use_installation
    link_and_run -Wl,-Bstatic $(pkg-config --static --cflags --libs cgc) -Wl,-Bdynamic
    readelf -d a.out >needed
    expect_no_match libcgc needed
    link_and_run -static $(pkg-config --static --cflags --libs cgc) 2>warnings ||
        fail "$(cat warnings)"
}

a_cmake_project() {
    need cmake
    use_installation
    unset LD_LIBRARY_PATH
    { CC=$CC CXX=$CXX cmake -Dcgc_ROOT="${bin%/bin}" "$project" && MAKEFLAGS='' make; } >log 2>&1 ||
        fail "$(cat log)"
    for program in collected_c_cgc collected_c_static collected_c_pkg_config; do
        "./$program"
    done
    expect_leak_found ./only_new_cgc
    expect_leak_found ./only_new_static
}

preloading_stops_a_leak() {
    use_installation
    unset LD_LIBRARY_PATH
    $CC "$SOURCE/examples/forgetful.c"
    cgc run -- ./a.out >output
    expect_match 'peak memory (1?[0-9]{1,2}|2[0-4][0-9]) MiB' output
}

leaks_are_reported_with_their_lines() {
    use_installation
    unset LD_LIBRARY_PATH
    $CC -g "$SOURCE/examples/leaky_list.c"
    cgc leaks -- ./a.out 2>by_command
    CGC_MODE=leaks LD_PRELOAD=$lib/libcgc.so ./a.out 2>by_preloading
    for report in by_command by_preloading; do
        expect_match 'add_entry .*leaky_list\.c:[0-9]+' $report
        expect_match ': 17 bytes in 3 blocks lost' $report
    done
}

a_plugin_can_be_loaded_and_unloaded_by_a_stranger() {
    use_installation
    echo '{ global: plugin; local: *; };' >exports
    set -- -shared -fPIC "$plugin/plugin.c" $(pkg-config --cflags cgc)
    $CC "$@" -o shared.so $(pkg-config --libs cgc)
    $CC "$@" -o static.so "$lib/libcgc.a"
    $CC "$@" -o sealed.so "$lib/libcgc.a" -Wl,--version-script,exports
    $CC -D_GNU_SOURCE -pthread "$plugin/host.c" -o host
    for library in shared static sealed; do
        for scope in local global deep; do
            timeout 120 ./host ./$library.so $scope || fail "failed with $library.so, $scope"
        done
    done
    CGC_MODE=leaks ./host ./shared.so local 2>errors
    expect_match 'ignoring CGC_MODE' errors
    expect_no_match 'no leaks' errors
}

a_project_that_asks_for_bdw_gc_can_be_given_cgc() {
    use_installation
    PKG_CONFIG_PATH=$lib/cgc/pkgconfig
    pkg-config --atleast-version=8.2 bdw-gc
    $CC "$project/boehm_client.c" -pthread -MMD -MF headers $(pkg-config --cflags --libs bdw-gc)
    expect_match "$root/.*cgc/gc/gc\\.h" headers
    expect_equal "$(./a.out)" kept
}

a_program_compiled_against_boehms_header_runs_on_either_library() {
    pkg-config --exists bdw-gc || skip "Boehm's headers are not installed"
    use_installation
    for library in cgc gc; do
        $CC "$project/boehm_client.c" -pthread -L"$lib" -l$library
        CGC_STATS=1 LD_LIBRARY_PATH=$lib:$lib/cgc ./a.out >output 2>totals
        expect_equal "$(cat output)" kept
        expect_match '^collections: [1-9]' totals
    done
}

libraries_are_versioned_and_need_only_libc() {
    use_installation
    expect_equal "$(readlink "$lib/libcgc.so")" libcgc.so.0
    for library in libcgc.so.0 cgc/libgc.so.1; do
        readelf -d "$lib/$library" >section
        expect_match "SONAME.*\\[${library#*/}\\]" section
        expect_no_match 'RPATH|RUNPATH|TEXTREL' section
        expect_equal "$(grep NEEDED section | grep -Ev '\[(libc\.so\.6|ld-linux.*)\]')" ''
    done
}

# defined_in NM_ARGUMENT...
defined_in() {
    nm --defined-only --extern-only "$@" | awk 'NF == 3 && $2 != "A" && $3 !~ /^DW\.ref\./ { print $3 }' | sort -u
}

only_the_listed_symbols_are_exported() {
    use_installation
    $CC -E -P -x c "$SOURCE/src/exports.map" | sed -n '/global:/,/local:/p' |
        grep -oE '[A-Za-z0-9_*]+;' | sed 's/;//; s/\*/.*/' >listed
    defined_in -D "$lib/libcgc.so" >shared
    defined_in "$lib/libcgc.a" >static
    defined_in -D "$lib/cgc/libgc.so.1" >boehm
    expect_equal "$(grep -vxf listed shared static)" static:pthread_atfork
    expect_equal "$(grep -v '\*' listed | grep -vxFf shared)" ''
    expect_match '^GC_malloc$' boehm
    sed -n 's/^[A-Z]*([a-z]*, \([a-z_0-9]*\),.*/\1/p' "$SOURCE/src/api/waiting_calls.def" >waits
    expect_equal "$(grep -Ev '^(GC|cgc)_' boehm | grep -vxFf waits)" __register_atfork
    # The patterns in the list must not let an internal name out.
    find "$root" -name '*.h' -exec cat {} + | grep -oE '\bcgc_\w+' | sort -u >declared
    expect_equal "$(grep '^cgc_' shared | comm -23 - declared)" ''
}

destdir_gets_every_file_and_uninstalling_leaves_none() {
    staged install "$PWD/stage"
    find stage ! -type d >files
    for file in libcgc.so include/cgc.h pkgconfig/cgc.pc man1/cgc.1 man3/cgc.3; do
        expect_match "/$file\$" files
    done
    expect_equal "$(grep -rlF "$PWD/stage" stage)" ''
    staged uninstall "$PWD/stage"
    expect_equal "$(find stage ! -type d)" ''
}

run_cases shared_linking static_linking a_cmake_project preloading_stops_a_leak \
    leaks_are_reported_with_their_lines a_plugin_can_be_loaded_and_unloaded_by_a_stranger \
    a_project_that_asks_for_bdw_gc_can_be_given_cgc \
    a_program_compiled_against_boehms_header_runs_on_either_library \
    libraries_are_versioned_and_need_only_libc only_the_listed_symbols_are_exported \
    destdir_gets_every_file_and_uninstalling_leaves_none
