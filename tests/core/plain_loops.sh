#!/bin/sh
# Marking is as sound with the plain loops as with vectors, which glibc is told to hide.
. "$(dirname "$0")/../support/lib.sh"

without_vectors() {
    GLIBC_TUNABLES=glibc.cpu.hwcaps=-AVX512F,-AVX512DQ,-AVX512VL,-AVX512BW "$BUILD/$1" >output 2>&1 ||
        fail "$(cat output)"
}

a_random_graph_survives() {
    without_vectors tests/core/random_graph
}

boehms_interface_works() {
    export CGC_BOEHM_ROOTS=1
    without_vectors tests/boehm/api_source
}

run_cases a_random_graph_survives boehms_interface_works
