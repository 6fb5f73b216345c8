/* Eight words at a time. The table is read by plain loads, which take half the time of a gather. */
#include "os/block_lookup.h"

#ifdef __x86_64__
#include <immintrin.h>
#include <string.h>
#include <sys/platform/x86.h>

#define AVX512 __attribute__((target("avx512f,avx512dq,popcnt")))

AVX512 static ALWAYS_INLINE __m512i each(uint64_t value) {
    return _mm512_set1_epi64((long long)value);
}

AVX512 static ALWAYS_INLINE __m512i load_entries(const char *table, const size_t *offsets) {
    __m512i entries = _mm512_castsi128_si512(_mm_load_si128((const void *)(table + offsets[0])));
#pragma GCC unroll 3
    for (size_t i = 1; i < 4; i++)
        entries = _mm512_mask_broadcast_i64x2(entries, (__mmask8)(3 << 2 * i),
                                              _mm_load_si128((const void *)(table + offsets[i])));
    return entries;
}

/* 1 for each offset that is valid. */
AVX512 static ALWAYS_INLINE __m512i test_displacements(const uint64_t *valid, __m512i offsets) {
    __m512i words = each(valid[0]);
    if (UNLIKELY(_mm512_cmpge_epu64_mask(offsets, each(64))))
        words = _mm512_mask_i64gather_epi64(
            _mm512_setzero_si512(), _mm512_cmplt_epu64_mask(offsets, each(TABLE_DISPLACEMENTS)),
            _mm512_srli_epi64(offsets, 6), valid, sizeof *valid);
    return _mm512_and_si512(_mm512_rorv_epi64(words, offsets), each(1));
}

AVX512 static void locate_avx512(const struct block_table *table, struct targets *targets,
                                 size_t count) {
    const char *pages = table->pages;
    const uint64_t *displacements = table->displacements;
    const __m512i start = each(table->start), short_field = each(UINT16_MAX);
    const __m512i evens = _mm512_setr_epi64(0, 2, 4, 6, 8, 10, 12, 14);
    const __m512i odds = _mm512_setr_epi64(1, 3, 5, 7, 9, 11, 13, 15);
    _mm512_storeu_si512(targets->words + count, start);
    /* Through memory, which is the quickest way from lanes to registers. */
    size_t *entries = targets->mark_bytes;
    for (size_t i = 0; i < count; i += 8) {
        __m512i offsets = _mm512_sub_epi64(_mm512_load_si512(targets->words + i), start);
        _mm512_store_si512(entries + i,
                           _mm512_slli_epi64(_mm512_srli_epi64(offsets, TABLE_PAGE_SHIFT), 4));
    }
    for (size_t i = 0; i < count; i += 8) {
        __m512i offsets = _mm512_sub_epi64(_mm512_load_si512(targets->words + i), start);
        __m512i first_four = load_entries(pages, entries + i);
        __m512i last_four = load_entries(pages, entries + i + 4);
        __m512i places = _mm512_permutex2var_epi64(first_four, evens, last_four);
        __m512i sizes = _mm512_permutex2var_epi64(first_four, odds, last_four);
        __m512i first_pages = _mm512_srli_epi64(places, 32);
        __m512i spans = _mm512_slli_epi64(first_pages, TABLE_PAGE_SHIFT);
        __m512i slots =
            _mm512_srli_epi64(_mm512_mul_epu32(_mm512_sub_epi64(offsets, spans), places), 32);
        __m512i blocks =
            _mm512_add_epi64(spans, _mm512_mul_epu32(slots, _mm512_and_si512(sizes, short_field)));
        __m512i counts = displacements
                             ? test_displacements(displacements, _mm512_sub_epi64(offsets, blocks))
                             : each(1);
        _mm512_store_si512(
            targets->words + i,
            _mm512_or_si512(_mm512_slli_epi64(blocks, 16),
                            _mm512_and_si512(_mm512_srli_epi64(sizes, 16), short_field)));
        _mm512_store_si512(
            targets->mark_bytes + i,
            _mm512_add_epi64(_mm512_slli_epi64(first_pages, __builtin_ctz(TABLE_SPAN_MARKS / 8)),
                             _mm512_srli_epi64(slots, 3)));
        _mm_storel_epi64(
            (void *)(targets->mark_bits + i),
            _mm512_cvtepi64_epi8(_mm512_sllv_epi64(counts, _mm512_and_si512(slots, each(7)))));
    }
}

AVX512 static struct words *collect_avx512(uintptr_t start, struct targets *targets, size_t count,
                                           struct words *contents) {
    const __m512i low_pairs = _mm512_setr_epi64(0, 8, 1, 9, 2, 10, 3, 11);
    const __m512i high_pairs = _mm512_setr_epi64(4, 12, 5, 13, 6, 14, 7, 15);
    memset(targets->mark_bits + count, 0, 8);
    for (size_t i = 0; i < count; i += 8) {
        __m512i bits =
            _mm512_cvtepu8_epi64(_mm_loadl_epi64((const void *)(targets->mark_bits + i)));
        __m512i blocks = _mm512_load_si512(targets->words + i);
        __mmask8 wanted = _mm512_mask_test_epi64_mask(_mm512_test_epi64_mask(bits, bits), blocks,
                                                      each(UINT16_MAX));
        blocks = _mm512_maskz_compress_epi64(wanted, blocks);
        __m512i sizes = _mm512_and_si512(blocks, each(UINT16_MAX - 6));
        __m512i skips = _mm512_slli_epi64(_mm512_and_si512(blocks, each(6)), 2);
        blocks =
            _mm512_add_epi64(_mm512_srli_epi64(blocks, 16), _mm512_add_epi64(skips, each(start)));
        _mm512_storeu_si512(contents, _mm512_permutex2var_epi64(blocks, low_pairs, sizes));
        _mm512_storeu_si512(contents + 4, _mm512_permutex2var_epi64(blocks, high_pairs, sizes));
        contents += __builtin_popcountll(wanted);
    }
    return contents;
}

const struct block_lookup *block_lookup_vectored(void) {
    static const struct block_lookup avx512 = {locate_avx512, collect_avx512};
    return CPU_FEATURE_ACTIVE(AVX512DQ) ? &avx512 : NULL;
}
#else
const struct block_lookup *block_lookup_vectored(void) {
    return NULL;
}
#endif
