/* The filters have no branch on the data: pointers and other words come in no predictable order. */
#include "os/word_filter.h"

static uintptr_t *filter_plain(const struct words *pieces, size_t count, uintptr_t low,
                               size_t extent, uintptr_t *found, uintptr_t *scratch) {
    (void)scratch;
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
#include "os/avx512.h"

/* A piece this long is likely part of a longer range, and the processor fetches ahead only within a
   page. */
enum { STREAM_BYTES = 2048, STREAM_AHEAD = 4096 };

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
    size_t ahead = piece.size >= STREAM_BYTES ? STREAM_AHEAD : 0;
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

word_filter *word_filter_best(void) {
    return has_avx512() ? filter_avx512 : filter_plain;
}
#else
word_filter *word_filter_best(void) {
    return filter_plain;
}
#endif
