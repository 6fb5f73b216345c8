#!/bin/sh
# Preloading works under limits, without privileges, under debuggers and beside other libraries.
# shellcheck source=tests/support/lib.sh
. "$(dirname "$0")/../support/lib.sh"

LEAKER=$BUILD/tests/hazards/leaker

# expect_reclaimed COMMAND...: the command runs the leaker, and it stays small.
expect_reclaimed() {
    timeout 120 "$@" >output 2>&1 || fail "failed: $(cat output)"
    expect_match '^peak MiB: [0-9]+$' output
    [ "$(sed -n 's/^peak MiB: //p' output)" -lt 256 ] || fail "too large: $(cat output)"
}

under_an_address_space_limit() {
    expect_reclaimed prlimit --as=$((600 * 1024 * 1024)) env LD_PRELOAD="$LIBCGC" "$LEAKER" 1024
}

on_one_cpu() {
    cpu=$(sed -n 's/^Cpus_allowed_list:\s*\([0-9]*\).*/\1/p' /proc/self/status)
    expect_reclaimed taskset -c "$cpu" env LD_PRELOAD="$LIBCGC" "$LEAKER" 512
}

without_privileges() {
    [ "$(id -u)" = 0 ] || skip "every other case shows this"
    cp "$LIBCGC" "$LEAKER" .
    expect_reclaimed setpriv --reuid 65534 --regid 65534 --clear-groups \
        env LD_PRELOAD=./libcgc.so ./leaker 512
}

under_gdb() {
    need gdb
    expect_reclaimed gdb -nx -batch \
        -ex "set exec-wrapper env LD_PRELOAD='$LIBCGC'" -ex run --args "$LEAKER" 512
}

under_strace() {
    need strace
    expect_reclaimed strace -f -o trace -E LD_PRELOAD="$LIBCGC" "$LEAKER" 512
    expect_match SIGRT_1 trace
}

without_proc_it_is_an_allocator() {
    unshare -rm true || skip "cannot make a mount namespace"
    unshare -rm sh -c 'mount -t tmpfs none /proc && exec "$@"' - \
        timeout 120 env LD_PRELOAD="$LIBCGC" CGC_STATS=1 "$LEAKER" 300 >output 2>&1
    expect_match '^bytes allocated: [0-9]{9}$' output
    expect_match '^bytes reclaimed: 0$' output
}

beside_a_library_that_allocates_first() {
    for order in "$LIBCGC $BUILD/tests/hazards/plugin.so" "$BUILD/tests/hazards/plugin.so $LIBCGC"; do
        expect_reclaimed env LD_PRELOAD="$order" "$LEAKER" 300
    done
}

cplusplus_new_and_delete_reach_the_collector() {
    cat >new.cc <<'END'
#include <cgc.h>
#include <cstdint>
#include <new>
struct alignas(256) Wide { char bytes[300]; };
int main() {
    Wide *wide = new Wide[3];
    if (!GC_base(wide) || std::uintptr_t(wide) % 256) return 1;
    delete[] wide;
    try { ::operator delete(::operator new(PTRDIFF_MAX)); } catch (std::bad_alloc &) { return 0; }
    return 2;
}
END
    $CXX -std=c++17 -I"$SOURCE/include" new.cc "$LIBCGC" -Wl,-rpath,"$BUILD/lib" -o new
    ./new
}

# The wrapper of dlopen must not take the place of its caller.
dlopen_still_searches_the_callers_runpath() {
    echo '#include <dlfcn.h>
        int main(void) { return !dlopen("plugin.so", RTLD_NOW | RTLD_DEEPBIND); }' >load.c
    $CC load.c -Wl,--enable-new-dtags,-rpath,"$BUILD/tests/hazards" -ldl -o load
    preloaded ./load
}

# run_sleeper LIBRARY [FLAG...]
run_sleeper() {
    $CC -pthread -D_GNU_SOURCE -I"$SOURCE/include" "$SOURCE/tests/hazards/unwrapped_sleeper.c" \
        "$@" -o sleeper
    LD_LIBRARY_PATH=$BUILD/lib/cgc expect_status 0 timeout -sKILL 60 ./sleeper
}

a_static_program_sleeps_through_stops() {
    run_sleeper "$BUILD/lib/libcgc.a" -static
}

a_program_with_the_archive_sleeps_through_stops() {
    run_sleeper "$BUILD/lib/libcgc.a"
}

a_program_on_libgc_sleeps_through_stops() {
    run_sleeper "$BUILD/lib/cgc/libgc.so.1"
}

threads_older_than_a_dlopen_of_the_library_are_scanned() {
    $CC -O1 -pthread "$SOURCE/tests/hazards/late_loader.c" -ldl -o late_loader
    timeout 120 ./late_loader "$LIBCGC"
}

python_ctypes_stops_reclaiming() {
    need /usr/bin/python3
    preloaded CGC_STATS=1 CGC_STRESS=256K /usr/bin/python3 -c \
        'import ctypes; [bytes(1000) for _ in range(20000)]' 2>statistics
    expect_match ctypes statistics
}

starting_true_adds_under_a_mebibyte() {
    # shellcheck disable=SC2016
    set -- awk '/^VmHWM/ { print $2 }' /proc/self/status
    [ $(($(preloaded "$@") - $("$@"))) -lt 1024 ] || fail "$(preloaded "$@") KiB against $("$@")"
}

run_cases under_an_address_space_limit on_one_cpu without_privileges under_gdb under_strace \
    without_proc_it_is_an_allocator beside_a_library_that_allocates_first \
    cplusplus_new_and_delete_reach_the_collector dlopen_still_searches_the_callers_runpath \
    a_static_program_sleeps_through_stops a_program_on_libgc_sleeps_through_stops \
    a_program_with_the_archive_sleeps_through_stops \
    threads_older_than_a_dlopen_of_the_library_are_scanned \
    python_ctypes_stops_reclaiming starting_true_adds_under_a_mebibyte
