#!/bin/sh
# The product compiles and links for AArch64. tools/check-aarch64 runs it.
. "$(dirname "$0")/../support/lib.sh"

everything_links_for_aarch64() {
    need aarch64-linux-gnu-gcc
    [ ! -f "$SOURCE/config.status" ] || skip "the source folder is configured"
    unset CC CXX MAKEFLAGS
    "$SOURCE/configure" --quiet --host=aarch64-linux-gnu --enable-werror --without-libunwind \
        --disable-dependency-tracking CFLAGS='-O0 -g0'
    make -s -j2 lib/libcgc.so lib/cgc/libgc.so.1 bin/cgc >/dev/null
    readelf -h lib/libcgc.so lib/cgc/libgc.so.1 bin/cgc >headers
    expect_equal "$(grep -c 'Machine: *AArch64' headers)" 3
}

run_cases everything_links_for_aarch64
