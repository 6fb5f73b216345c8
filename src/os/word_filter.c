/* The filters have no branch on the data: pointers and other words come in no predictable order. */
#include "os/word_filter.h"

static uintptr_t *filter_plain(const struct words *pieces, size_t count, uintptr_t low,
                               size_t extent, uintptr_t *found) {
    for (size_t i = 0; i < count; i++) {
        const any_word *word = (const any_word *)pieces[i].start;
        for (const any_word *end = word + pieces[i].size / sizeof *word; word < end; word++) {
            uintptr_t value = *word;
            *found = value;
            found += value - low < extent;
        }
    }
    return found;
}

#ifdef __x86_64__
#include <immintrin.h>
#include <sys/platform/x86.h>

/* Half-width vectors for the last of a piece: even the masked-off part of a load fetches its line.
 */
__attribute__((target("avx512f,avx512vl,bmi2,popcnt"))) static uintptr_t *
filter_avx512(const struct words *pieces, size_t count, uintptr_t low, size_t extent,
              uintptr_t *found) {
    __m512i lows = _mm512_set1_epi64((long long)low);
    __m512i extents = _mm512_set1_epi64((long long)extent);
    for (size_t i = 0; i < count; i++) {
        const char *at = (const char *)pieces[i].start;
        size_t left = pieces[i].size;
        for (; left >= 64; at += 64, left -= 64) {
            __m512i words = _mm512_loadu_si512(at);
            __mmask8 inside = _mm512_cmplt_epu64_mask(_mm512_sub_epi64(words, lows), extents);
            _mm512_storeu_si512(found, _mm512_maskz_compress_epi64(inside, words));
            found += __builtin_popcount(inside);
        }
        for (ptrdiff_t rest = (ptrdiff_t)left; rest > 0; at += 32, rest -= 32) {
            __m256i words = _mm256_maskz_loadu_epi64((__mmask8)_bzhi_u32(0xf, rest / 8), at);
            __mmask8 inside =
                _mm256_cmplt_epu64_mask(_mm256_sub_epi64(words, _mm512_castsi512_si256(lows)),
                                        _mm512_castsi512_si256(extents));
            _mm256_storeu_si256((__m256i *)found, _mm256_maskz_compress_epi64(inside, words));
            found += __builtin_popcount(inside);
        }
    }
    return found;
}

/* glibc has asked the processor already; asking again is slow in a virtual machine. */
word_filter *word_filter_best(void) {
    return CPU_FEATURE_ACTIVE(AVX512VL) ? filter_avx512 : filter_plain;
}
#else
word_filter *word_filter_best(void) {
    return filter_plain;
}
#endif
