#!/bin/sh
# Marking is as sound with narrower vectors, or none, as with the widest, which glibc is told to hide.
. "$(dirname "$0")/../support/lib.sh"

# hiding FEATURES PROGRAM [CASE]
hiding() {
    GLIBC_TUNABLES=glibc.cpu.hwcaps=$1 "$BUILD/$2" ${3:+"$3"} >output 2>&1 || fail "$(cat output)"
}

check_hiding() {
    hiding "$1" tests/core/random_graph
    hiding "$1" tests/core/marking a_minor_cycle_tells_old_slots_from_their_neighbours
    export CGC_BOEHM_ROOTS=1
    hiding "$1" tests/boehm/api_source
}

with_narrower_vectors() {
    check_hiding -AVX512F,-AVX512DQ,-AVX512VL,-AVX512BW
}

with_no_vectors() {
    check_hiding -AVX512F,-AVX512DQ,-AVX512VL,-AVX512BW,-AVX2
}

run_cases with_narrower_vectors with_no_vectors
