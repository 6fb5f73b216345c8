/* Eight or four words at a time. The table is read by plain loads, which take half the time of a
   gather. */
#include "os/block_lookup.h"

#ifdef __x86_64__
#include "os/x86_64/vectors.h"

AVX512 static ALWAYS_INLINE __m512i load_entries(const char *table, const size_t *offsets) {
    __m512i entries = _mm512_castsi128_si512(_mm_load_si128((const void *)(table + offsets[0])));
#pragma GCC unroll 3
    for (size_t i = 1; i < 4; i++)
        entries = _mm512_mask_broadcast_i64x2(entries, (__mmask8)(3 << 2 * i),
                                              _mm_load_si128((const void *)(table + offsets[i])));
    return entries;
}

/* Fills the last vector of words up, and returns where their entries are in the table. That goes
   through memory, which is the quickest way from lanes to registers. */
AVX512 static ALWAYS_INLINE const size_t *find_entries(struct targets *targets, size_t count,
                                                       __m512i start) {
    _mm512_storeu_si512(targets->words + count, start);
    for (size_t i = 0; i < count; i += 8) {
        __m512i offsets = _mm512_sub_epi64(_mm512_load_si512(targets->words + i), start);
        _mm512_store_si512(targets->mark_bytes + i,
                           _mm512_slli_epi64(_mm512_srli_epi64(offsets, TABLE_PAGE_SHIFT), 4));
    }
    return targets->mark_bytes;
}

AVX512 static size_t keep_share_avx512(const struct block_table *table, struct targets *targets,
                                       size_t count, struct share share, uintptr_t *others) {
    const char *pages = table->pages;
    const size_t *entries = find_entries(targets, count, each(table->start));
    const __m512i evens = _mm512_setr_epi64(0, 2, 4, 6, 8, 10, 12, 14);
    uint8_t *own = targets->mark_bits;
    for (size_t i = 0; i < count; i += 8) {
        __m512i places = _mm512_permutex2var_epi64(load_entries(pages, entries + i), evens,
                                                   load_entries(pages, entries + i + 4));
        __m512i mixed =
            _mm512_mul_epu32(_mm512_srli_epi64(places, 32 + SHARE_SHIFT), each(SHARE_FACTOR));
        __m512i shares = _mm512_srli_epi64(_mm512_mul_epu32(mixed, each(share.count)), 32);
        own[i / 8] = _mm512_cmpeq_epu64_mask(shares, each(share.number));
    }
    size_t kept = 0;
    for (size_t i = 0; i < count; i += 8) {
        __m512i words = _mm512_load_si512(targets->words + i);
        __mmask8 wanted = (__mmask8)_bzhi_u32(own[i / 8], (uint32_t)min_size(count - i, 8));
        _mm512_storeu_si512(others + i - kept, keep_words((__mmask8)~wanted, words));
        _mm512_storeu_si512(targets->words + kept, keep_words(wanted, words));
        kept += __builtin_popcountll(wanted);
    }
    return kept;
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
    const size_t *entries = find_entries(targets, count, start);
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
        /* Arrays often repeat a pointer. */
        counts = _mm512_maskz_mov_epi64(
            _mm512_cmpneq_epu64_mask(offsets, _mm512_alignr_epi64(offsets, each(SIZE_MAX), 7)),
            counts);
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

AVX512 static size_t weed_avx512(const uint8_t *bitmap, struct targets *targets, size_t count) {
    size_t kept = 0;
    for (size_t i = 0; i < count; i += 8) {
        /* Locating left the spare entries of the last vector on the first page, which has no marks.
         */
        const size_t *bytes = targets->mark_bytes + i;
        __m128i marks =
            _mm_setr_epi8((char)bitmap[bytes[0]], (char)bitmap[bytes[1]], (char)bitmap[bytes[2]],
                          (char)bitmap[bytes[3]], (char)bitmap[bytes[4]], (char)bitmap[bytes[5]],
                          (char)bitmap[bytes[6]], (char)bitmap[bytes[7]], 0, 0, 0, 0, 0, 0, 0, 0);
        _mm_storel_epi64(
            (void *)(targets->mark_bits + i),
            _mm_and_si128(marks, _mm_loadl_epi64((const void *)(targets->mark_bits + i))));
    }
    for (size_t i = 0; i < count; i += 8) {
        __m512i bits =
            _mm512_cvtepu8_epi64(_mm_loadl_epi64((const void *)(targets->mark_bits + i)));
        __mmask8 wanted = _mm512_test_epi64_mask(bits, bits);
        __m512i words = keep_words(wanted, _mm512_load_si512(targets->words + i));
        __m512i bytes = keep_words(wanted, _mm512_load_si512(targets->mark_bytes + i));
        _mm512_storeu_si512(targets->words + kept, words);
        _mm512_storeu_si512(targets->mark_bytes + kept, bytes);
        _mm_storel_epi64((void *)(targets->mark_bits + kept),
                         _mm512_cvtepi64_epi8(keep_words(wanted, bits)));
        kept += __builtin_popcountll(wanted);
    }
    return kept;
}

AVX512 static struct words *collect_avx512(uintptr_t start, struct targets *targets, size_t count,
                                           struct words *contents) {
    const __m512i low_pairs = _mm512_setr_epi64(0, 8, 1, 9, 2, 10, 3, 11);
    const __m512i high_pairs = _mm512_setr_epi64(4, 12, 5, 13, 6, 14, 7, 15);
    uint64_t taken = 0;
    for (size_t i = 0; i < count; i += 8, taken >>= 8) {
        if (i % 64 == 0) {
            __m512i bits = _mm512_maskz_loadu_epi8(low_bits(count - i), targets->mark_bits + i);
            taken = _mm512_test_epi8_mask(bits, bits);
        }
        __m512i blocks = _mm512_load_si512(targets->words + i);
        __mmask8 wanted = _mm512_mask_test_epi64_mask((__mmask8)taken, blocks, each(UINT16_MAX));
        blocks = keep_words(wanted, blocks);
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

/* 1 for each offset that is valid. */
AVX2 static ALWAYS_INLINE __m256i test_four_displacements(const uint64_t *valid, __m256i offsets) {
    __m256i words = _mm256_set1_epi64x((long long)valid[0]), one = _mm256_set1_epi64x(1);
    if (UNLIKELY(!_mm256_testz_si256(offsets, _mm256_set1_epi64x(-64))))
        words = _mm256_mask_i64gather_epi64(
            _mm256_setzero_si256(), (const long long *)valid, _mm256_srli_epi64(offsets, 6),
            _mm256_cmpgt_epi64(_mm256_set1_epi64x(TABLE_DISPLACEMENTS), offsets), sizeof *valid);
    return _mm256_srlv_epi64(words, offsets & _mm256_set1_epi64x(63)) & one;
}

AVX2 static ALWAYS_INLINE __m256i load_two_entries(const char *pages, size_t first, size_t second) {
    return _mm256_loadu2_m128i((const void *)(pages + (second >> TABLE_PAGE_SHIFT) * 16),
                               (const void *)(pages + (first >> TABLE_PAGE_SHIFT) * 16));
}

AVX2 static void locate_avx2(const struct block_table *table, struct targets *targets,
                             size_t count) {
    /* Indexed by address, which saves a subtraction for each word. */
    const char *pages =
        (const char *)((uintptr_t)table->pages - (table->start >> TABLE_PAGE_SHIFT) * 16);
    const uint64_t *displacements = table->displacements;
    const __m256i start = _mm256_set1_epi64x((long long)table->start);
    const __m256i short_field = _mm256_set1_epi64x(UINT16_MAX);
    _mm256_storeu_si256((__m256i *)(targets->words + count), start);
    for (size_t i = 0; i < count; i += 4) {
        uintptr_t *words = targets->words + i;
        __m256i offsets = _mm256_load_si256((const __m256i *)words) - start;
        __m256i evens = load_two_entries(pages, words[0], words[2]);
        __m256i odds = load_two_entries(pages, words[1], words[3]);
        __m256i places = _mm256_unpacklo_epi64(evens, odds),
                sizes = _mm256_unpackhi_epi64(evens, odds);
        __m256i first_pages = _mm256_srli_epi64(places, 32),
                spans = first_pages << TABLE_PAGE_SHIFT;
        __m256i slots = _mm256_srli_epi64(_mm256_mul_epu32(offsets - spans, places), 32);
        __m256i blocks = spans + _mm256_mul_epu32(slots, sizes & short_field);
        __m256i counts = displacements ? test_four_displacements(displacements, offsets - blocks)
                                       : _mm256_set1_epi64x(1);
        _mm256_store_si256((__m256i *)words,
                           blocks << 16 | (_mm256_srli_epi64(sizes, 16) & short_field));
        _mm256_store_si256((__m256i *)(targets->mark_bytes + i),
                           (first_pages << __builtin_ctz(TABLE_SPAN_MARKS / 8)) +
                               _mm256_srli_epi64(slots, 3));
        /* Each mask goes to a byte of its own, and the lanes are folded into one. */
        __m256i bits = _mm256_sllv_epi64(counts, (slots & _mm256_set1_epi64x(7)) +
                                                     _mm256_setr_epi64x(0, 8, 16, 24));
        __m128i pair = _mm256_castsi256_si128(bits) | _mm256_extracti128_si256(bits, 1);
        _mm_storeu_si32(targets->mark_bits + i, pair | _mm_unpackhi_epi64(pair, pair));
    }
}

const struct block_lookup *block_lookup_vectored(void) {
    static const struct block_lookup avx2 = {.locate = locate_avx2};
    static const struct block_lookup avx512 = {locate_avx512, weed_avx512, collect_avx512,
                                               keep_share_avx512};
    return has_avx512() ? &avx512 : has_avx2() ? &avx2 : NULL;
}
#else
const struct block_lookup *block_lookup_vectored(void) {
    return NULL;
}
#endif
