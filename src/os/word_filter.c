/* The filters have no branch on the data: pointers and other words come in no predictable order. */
#include "os/word_filter.h"

/* A piece this long is likely part of a longer range, and the processor fetches ahead only within a
   page. */
enum { STREAM_BYTES = 2048, STREAM_AHEAD = 4096 };

static ALWAYS_INLINE size_t distance_ahead(struct words piece) {
    return piece.size >= STREAM_BYTES ? STREAM_AHEAD : 0;
}

/* Every load comes first, since one after a store may wait for that store's address. */
static ALWAYS_INLINE uintptr_t *filter_words(uintptr_t at, size_t count, uintptr_t low,
                                             size_t extent, uintptr_t *found) {
    uintptr_t values[8];
#pragma GCC unroll 8
    for (size_t i = 0; i < count; i++)
        values[i] = ((const any_word *)at)[i];
#pragma GCC unroll 8
    for (size_t i = 0; i < count; i++) {
        *found = values[i];
        found += values[i] - low < extent;
    }
    return found;
}

static uintptr_t *filter_plain(const struct words *pieces, size_t count, uintptr_t low,
                               size_t extent, uintptr_t *found, uintptr_t *scratch) {
    (void)scratch;
    for (size_t i = 0; i < count; i++) {
        uintptr_t at = pieces[i].start, end = at + pieces[i].size;
        for (size_t ahead = distance_ahead(pieces[i]); end - at > 64; at += 64) {
            __builtin_prefetch((const char *)at + ahead);
            found = filter_words(at, 8, low, extent, found);
        }
        for (; end - at >= 16; at += 16)
            found = filter_words(at, 2, low, extent, found);
        if (at < end)
            found = filter_words(at, 1, low, extent, found);
    }
    return found;
}

/* All ones if the 16 bytes at this offset are wanted, and otherwise zero. */
static ALWAYS_INLINE uintptr_t pair_mask(const struct slot_lines *lines, size_t offset) {
    return -(lines->wanted >> (offset * lines->reciprocal >> 32) % 64 & 1);
}

static uintptr_t *filter_slots_plain(const struct slot_lines *given, uintptr_t low, size_t extent,
                                     uintptr_t *found) {
    const struct slot_lines lines = *given;
    for (size_t line = lines.offsets.start; line < lines.offsets.end; line += CACHE_LINE) {
        __builtin_prefetch((const void *)(lines.group + line + lines.ahead));
#pragma GCC unroll 4
        for (size_t at = line; at < line + CACHE_LINE; at += 16)
            found = filter_words(lines.group + at, 2, low, extent & pair_mask(&lines, at), found);
    }
    return found;
}

static const struct word_filters plain = {filter_plain, filter_slots_plain};

#ifdef __x86_64__
#include "os/x86_64/vectors.h"

struct bounds {
    __m512i lows, extents;
};

AVX512 static ALWAYS_INLINE uintptr_t *filter_line(__m512i words, struct bounds bounds,
                                                   uintptr_t *found) {
    __mmask8 inside = _mm512_cmplt_epu64_mask(_mm512_sub_epi64(words, bounds.lows), bounds.extents);
    _mm512_storeu_si512(found, keep_words(inside, words));
    return found + __builtin_popcountll(inside);
}

/* Whole lines, since a load that crosses two takes twice as long. */
AVX512 static ALWAYS_INLINE uintptr_t *filter_long(struct words piece, struct bounds bounds,
                                                   uintptr_t *found) {
    const char *at = (const char *)align_down(piece.start, 64);
    size_t left = piece.size + piece.start % 64;
    size_t ahead = distance_ahead(piece);
    uint64_t wanted = UINT64_MAX << piece.start % 64;
    for (; left > 64; at += 64, left -= 64, wanted = UINT64_MAX) {
        __builtin_prefetch(at + ahead);
        found = filter_line(_mm512_maskz_loadu_epi8(wanted, at), bounds, found);
    }
    return filter_line(_mm512_maskz_loadu_epi8(_bzhi_u64(wanted, left), at), bounds, found);
}

AVX512 static ALWAYS_INLINE void copy_half_line(char *to, uintptr_t from, uint32_t bytes) {
    _mm256_storeu_si256((__m256i *)to, _mm256_maskz_loadu_epi8(bytes, (const void *)from));
}

/* Short pieces are first copied end to end, so that they share vectors. */
AVX512 static uintptr_t *filter_avx512(const struct words *pieces, size_t count, uintptr_t low,
                                       size_t extent, uintptr_t *found, uintptr_t *scratch) {
    struct bounds bounds = {each(low), each(extent)};
    if (count == 1)
        return filter_long(*pieces, bounds, found);
    const struct words *end = pieces + count;
    char *copy = (char *)scratch;
    for (size_t size; pieces < end && (size = pieces->size) <= 32; pieces++, copy += size)
        copy_half_line(copy, pieces->start, _bzhi_u32(UINT32_MAX, (uint32_t)size));
    for (; pieces < end; pieces++) {
        struct words piece = *pieces;
        if (piece.size > 64) {
            found = filter_long(piece, bounds, found);
            continue;
        }
        uint64_t bytes = _bzhi_u64(UINT64_MAX, piece.size);
        copy_half_line(copy, piece.start, (uint32_t)bytes);
        /* Even the masked-off part of a load fetches its line. */
        copy_half_line(copy + 32, piece.start + ((piece.size - 1) & 32), (uint32_t)(bytes >> 32));
        copy += piece.size;
    }
    struct words copied = {(uintptr_t)scratch, (size_t)(copy - (char *)scratch)};
    return filter_long(copied, bounds, found);
}

AVX512 static uintptr_t *filter_slots_avx512(const struct slot_lines *lines, uintptr_t low,
                                             size_t extent, uintptr_t *found) {
    struct bounds bounds = {each(low), each(extent)};
    __m512i offsets = each(lines->offsets.start) + _mm512_setr_epi64(0, 8, 16, 24, 32, 40, 48, 56);
    __m512i slots = _mm512_mul_epu32(offsets, each(lines->reciprocal));
    __m512i step = each(64 * (uint64_t)lines->reciprocal), wanted = each(lines->wanted);
    const char *at = (const char *)lines->group + lines->offsets.start;
    const char *end = (const char *)lines->group + lines->offsets.end;
    for (size_t ahead = lines->ahead; at < end; at += 64, slots += step) {
        __builtin_prefetch(at + ahead);
        __mmask8 is_wanted = _mm512_test_epi64_mask(
            _mm512_srlv_epi64(wanted, _mm512_srli_epi64(slots, 32)), each(1));
        found = filter_line(_mm512_maskz_load_epi64(is_wanted, at), bounds, found);
    }
    return found;
}

/* Unsigned comparison is signed comparison with the top bits flipped, which both bounds have. */
AVX2 static ALWAYS_INLINE uintptr_t *filter_four(__m256i words, __m256i lows, __m256i extents,
                                                 uintptr_t *found) {
    /* For each choice of words, the halves that bring them to the front, a byte for each. */
    static const uint64_t halves[16] = {0x0,       0x100,         0x302,         0x3020100,
                                        0x504,     0x5040100,     0x5040302,     0x50403020100,
                                        0x706,     0x7060100,     0x7060302,     0x70603020100,
                                        0x7060504, 0x70605040100, 0x70605040302, 0x706050403020100};
    unsigned inside = (unsigned)_mm256_movemask_pd(
        _mm256_castsi256_pd(_mm256_cmpgt_epi64(extents, _mm256_sub_epi64(words, lows))));
    __m256i order = _mm256_cvtepu8_epi32(_mm_loadl_epi64((const void *)&halves[inside]));
    _mm256_storeu_si256((__m256i *)found, _mm256_permutevar8x32_epi32(words, order));
    return found + __builtin_popcountll(inside);
}

/* Two words and two zeros, or four words. A masked load may fault on what it leaves out. */
AVX2 static ALWAYS_INLINE __m256i load_pairs(uintptr_t at, size_t size) {
    __m256i wanted =
        _mm256_cmpgt_epi64(_mm256_set1_epi64x((long long)size), _mm256_setr_epi64x(0, 8, 16, 24));
    return _mm256_loadu2_m128i((const void *)(at + size - 16), (const void *)at) & wanted;
}

AVX2 static uintptr_t *filter_avx2(const struct words *pieces, size_t count, uintptr_t low,
                                   size_t extent, uintptr_t *found, uintptr_t *scratch) {
    (void)scratch;
    __m256i lows = _mm256_set1_epi64x((long long)(low ^ (uint64_t)1 << 63));
    __m256i extents = _mm256_set1_epi64x((long long)(extent ^ (uint64_t)1 << 63));
    for (const struct words *end = pieces + count; pieces < end; pieces++) {
        uintptr_t at = pieces->start;
        size_t left = pieces->size;
        for (size_t ahead = distance_ahead(*pieces); left > 32; at += 32, left -= 32) {
            __builtin_prefetch((const char *)at + ahead);
            found = filter_four(_mm256_loadu_si256((const __m256i *)at), lows, extents, found);
        }
        found = LIKELY(((left - 16) & ~(size_t)16) == 0)
                    ? filter_four(load_pairs(at, left), lows, extents, found)
                    : filter_plain(&(struct words){at, left}, 1, low, extent, found, NULL);
    }
    return found;
}

AVX2 static uintptr_t *filter_slots_avx2(const struct slot_lines *lines, uintptr_t low,
                                         size_t extent, uintptr_t *found) {
    __m256i lows = _mm256_set1_epi64x((long long)(low ^ (uint64_t)1 << 63));
    __m256i extents = _mm256_set1_epi64x((long long)(extent ^ (uint64_t)1 << 63));
    __m256i reciprocals = _mm256_set1_epi64x(lines->reciprocal), one = _mm256_set1_epi64x(1);
    __m256i offsets = _mm256_setr_epi64x(0, 8, 16, 24) + (long long)lines->offsets.start;
    __m256i slots = _mm256_mul_epu32(offsets, reciprocals);
    __m256i wanted = _mm256_set1_epi64x((long long)lines->wanted);
    uintptr_t at = lines->group + lines->offsets.start, end = lines->group + lines->offsets.end;
    for (size_t ahead = lines->ahead; at < end; at += 32, slots += reciprocals << 5) {
        __builtin_prefetch((const void *)(at + ahead));
        __m256i is_wanted = -(_mm256_srlv_epi64(wanted, _mm256_srli_epi64(slots, 32)) & one);
        found =
            filter_four(_mm256_load_si256((const __m256i *)at) & is_wanted, lows, extents, found);
    }
    return found;
}

const struct word_filters *word_filters_best(void) {
    static const struct word_filters avx2 = {filter_avx2, filter_slots_avx2};
    static const struct word_filters avx512 = {filter_avx512, filter_slots_avx512};
    return has_avx512() ? &avx512 : has_avx2() ? &avx2 : &plain;
}
#else
const struct word_filters *word_filters_best(void) {
    return &plain;
}
#endif
