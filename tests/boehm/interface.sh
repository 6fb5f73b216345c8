#!/bin/sh
# One binary, built against Debian's headers, passes its cases on Debian's libgc and on ours.
# shellcheck source=tests/support/lib.sh
. "$(dirname "$0")/../support/lib.sh"

PROGRAMS=$BUILD/tests/boehm
LIBGC=$BUILD/lib/cgc/libgc.so.1

on_our_libgc() {
    LD_LIBRARY_PATH=$BUILD/lib/cgc ldd "$1" | grep -qF "$LIBGC" || fail "$1 does not load ours"
    LD_LIBRARY_PATH=$BUILD/lib/cgc "$1"
}

interface_on_boehm() {
    "$PROGRAMS/api_client"
}

interface_on_our_libgc() {
    on_our_libgc "$PROGRAMS/api_client"
}

interface_preloaded_over_boehm() {
    preloaded CGC_BOEHM_ROOTS=1 "$PROGRAMS/api_client"
}

interface_from_our_headers() {
    CGC_BOEHM_ROOTS=1 "$PROGRAMS/api_source"
}

pain_points_on_our_libgc() {
    on_our_libgc "$PROGRAMS/pain_points"
}

pain_points_preloaded_over_boehm() {
    preloaded "$PROGRAMS/pain_points"
}

exported_by() {
    nm -D --defined-only "$1" | awk '$3 ~ /^GC_/ { print $3 }' | sort
}

missing_symbols_are_the_documented_ones() {
    exported_by "$("$CC" -print-file-name=libgc.so.1)" >boehm
    sed -n '/^## What is left out/,/^## How/s/^| \([^|]*\).*/\1/p' "$SOURCE/docs/boehm.md" |
        grep -o 'GC_[a-z_]*' | sort >documented
    for library in "$LIBGC" "$LIBCGC"; do
        exported_by "$library" | comm -23 boehm - | diff documented -
    done
}

each_header_compiles_alone_in_old_and_new_dialects() {
    flags="-I$SOURCE/include/cgc -O2 -pedantic -Wall -Wextra -Werror -fsyntax-only"
    # shellcheck disable=SC2086
    for header in gc.h gc/gc_typed.h gc/gc_mark.h gc/gc_inline.h gc/gc_disclaim.h gc/javaxfc.h \
        gc/leak_detector.h gc_cpp.h gc/gc_allocator.h; do
        echo "#include <$header>" >source
        case $header in
        *cpp.h | *allocator.h) "$CXX" $flags -std=c++20 -DGC_NAMESPACE -fno-exceptions -xc++ source ;;
        *) "$CC" $flags -std=c89 -xc source ;;
        esac
        "$CXX" $flags -std=c++98 -DGC_DEBUG -DGC_THREADS -xc++ source
    done
}

run_cases interface_on_boehm interface_on_our_libgc interface_preloaded_over_boehm \
    interface_from_our_headers pain_points_on_our_libgc pain_points_preloaded_over_boehm \
    missing_symbols_are_the_documented_ones each_header_compiles_alone_in_old_and_new_dialects
