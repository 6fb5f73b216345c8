/* What the loops for x86-64's wide vectors share. */
#ifndef CGC_OS_X86_64_VECTORS_H
#define CGC_OS_X86_64_VECTORS_H

#include <immintrin.h>
#include <sys/platform/x86.h>

#include "base/basics.h"

#define AVX2 __attribute__((target("avx2,popcnt")))
#define AVX512 __attribute__((target("avx512f,avx512vl,avx512dq,avx512bw,bmi2,popcnt")))

/* glibc has asked the processor already; asking again is slow in a virtual machine. */
static inline bool has_avx512(void) {
    return CPU_FEATURE_ACTIVE(AVX512VL) && CPU_FEATURE_ACTIVE(AVX512DQ) &&
           CPU_FEATURE_ACTIVE(AVX512BW);
}

static inline bool has_avx2(void) {
    return CPU_FEATURE_ACTIVE(AVX2);
}

AVX512 static ALWAYS_INLINE __m512i each(uint64_t value) {
    return _mm512_set1_epi64((long long)value);
}

/* Moves the wanted words to the front. The form that zeroes the rest waits, on AMD's processors,
   for whatever its register held before. */
AVX512 static ALWAYS_INLINE __m512i keep_words(__mmask8 wanted, __m512i words) {
    return _mm512_mask_compress_epi64(words, wanted, words);
}

#endif
