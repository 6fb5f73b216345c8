#!/bin/sh
# C++'s new and delete reach the library, and keep their standard behaviour however they are linked.
. "$(dirname "$0")/../support/lib.sh"

objects=$(mktemp -d)
compile() {
    $CXX -std=c++17 -fsized-deallocation -fPIC -w -c "$@"
}
(
    cd "$objects" || exit
    compile "$SOURCE/tests/core/operators.cc" "$SOURCE/tests/core/replacements.cc"
    compile -DREPLACED "$SOURCE/tests/core/operators.cc" -o replaced.o
    echo '#include <dlfcn.h>
        int main(int count, char **arguments) {
            return ((int (*)(void))dlsym(dlopen(arguments[1], RTLD_NOW), "run"))();
        }' | $CC -x c - -ldl -o host
)

in_every_mode() {
    for mode in collect leaks protect; do
        preloaded CGC_MODE="$mode" "$@" 2>errors || fail "in $mode mode: $(cat errors)"
        expect_no_match 'invalid|double' errors
    done
}

with_library() {
    $CXX "$@" -Wl,--no-as-needed "$LIBCGC" -Wl,-rpath,"$BUILD/lib"
}

# expect_all_bound_to_the_library PROGRAM ARGUMENT...
expect_all_bound_to_the_library() {
    preloaded LD_BIND_NOW=1 LD_DEBUG=bindings "$@" 2>&1 | grep 'symbol ._Z[nd][wal]' >bindings
    expect_equal "$(grep -v ' to [^ ]*libcgc' bindings | grep -v 'file [^ ]*libstdc++')" ''
    expect_equal "$(grep -o '_Z[nd][wal]\w*' bindings | sort -u | wc -l)" 20
}

every_form_is_ours_and_behaves() {
    $CXX "$objects/operators.o" -o program
    expect_all_bound_to_the_library ./program
    in_every_mode ./program
}

a_linked_allocator_gets_no_call() {
    $CXX "$objects/operators.o" -l:libjemalloc.so.2 -o program || skip "jemalloc is not installed"
    expect_all_bound_to_the_library ./program
    in_every_mode ./program
    echo 'int main() { for (int i = 0; i < 9; i++) new char[1000]; }' |
        $CXX -x c++ - -x none -l:libjemalloc.so.2 -o leaky
    preloaded CGC_MODE=leaks ./leaky 2>report
    expect_match '^[89]000 bytes in [89] blocks directly lost' report
    expect_match '#0 operator new' report
    expect_match '#1 main' report
}

replacements_in_the_program_get_every_call() {
    $CXX "$objects/replaced.o" "$objects/replacements.o" -o program
    in_every_mode ./program
}

replacements_in_a_library_get_every_call() {
    for style in gnu sysv; do
        $CXX -shared "$objects/replacements.o" -Wl,--hash-style="$style" -o libreplacements.so
        $CXX "$objects/replaced.o" "$PWD/libreplacements.so" -o program
        in_every_mode ./program
    done
}

a_static_runtime_keeps_its_own() {
    with_library "$objects/operators.o" -static-libstdc++ -o program
    ./program
    with_library "$objects/replaced.o" "$objects/replacements.o" -static-libstdc++ -o program
    ./program
}

a_c_program_may_load_cplusplus() {
    $CXX -shared "$objects/operators.o" -o plugin.so
    in_every_mode "$objects/host" ./plugin.so
    $CXX -shared "$objects/operators.o" -static-libstdc++ -o plugin.so
    in_every_mode "$objects/host" ./plugin.so
}

a_plugin_may_bring_the_library() {
    with_library -shared "$objects/operators.o" -o plugin.so
    "$objects/host" ./plugin.so
    with_library -shared "$objects/replaced.o" "$objects/replacements.o" -o plugin.so
    "$objects/host" ./plugin.so
}

(run_cases every_form_is_ours_and_behaves a_linked_allocator_gets_no_call \
    replacements_in_the_program_get_every_call replacements_in_a_library_get_every_call \
    a_static_runtime_keeps_its_own a_c_program_may_load_cplusplus a_plugin_may_bring_the_library)
status=$?
rm -r "$objects"
exit $status
