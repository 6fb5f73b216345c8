/* Allocation from free lists that the program keeps, for generated code. Sizes here are exact: no
   byte is added for a pointer just past the end. */
#ifndef GC_INLINE_H
#define GC_INLINE_H

#include "gc.h"
#include "gc_tiny_fl.h"

#ifndef GC_ASSERT
#include <assert.h>
#define GC_ASSERT(condition) assert(condition)
#endif
#define GC_EXPECT(value, likely_value) __builtin_expect(value, likely_value)
#ifndef GC_PREFETCH_FOR_WRITE
#define GC_PREFETCH_FOR_WRITE(address) __builtin_prefetch(address, 1)
#endif

CGC_BEGIN_C

/* The kinds of GC_malloc_atomic and GC_malloc. */
#define GC_I_PTRFREE 0
#define GC_I_NORMAL 1

void *GC_malloc_kind(size_t size, int kind) CGC_ALLOCATES;
void *GC_malloc_kind_global(size_t size, int kind) CGC_ALLOCATES;
/* Stores in `*list` some blocks linked through their first words, or NULL on failure. The
   collector must be able to see `*list`. */
void GC_generic_malloc_many(size_t size, int kind, void **list);
/* Prints how many free slots the heap has for that kind and size. */
void GC_print_free_list(int kind, size_t granules);

/* Whether a request bypasses its list. A list that starts as (void *)1 counts the granules
   allocated that way until they exceed `direct`, so that a rare size never takes a batch. */
static __inline__ int cgc_bypasses_list(void **lists, size_t granules, GC_word direct) {
    if (granules >= GC_TINY_FREELISTS)
        return 1;
    if (!lists[granules] || (GC_word)lists[granules] > direct)
        return 0;
    lists[granules] = (char *)lists[granules] + granules + 1;
    return 1;
}

/* Unlinks the first block of a list, refilled if need be; NULL if memory has run out. */
static __inline__ void *cgc_pop_list(void **lists, size_t granules, GC_word direct, int kind) {
    void **list = lists + granules;
    void *block;
    if (GC_EXPECT((GC_word)*list <= direct + GC_TINY_FREELISTS + 1, 0))
        GC_generic_malloc_many(GC_RAW_BYTES_FROM_INDEX(granules ? granules : 1), kind, list);
    block = *list;
    if (block) {
        *list = GC_NEXT(block);
        /* A cycle must find the rest of the list in `*list` before the link is overwritten. */
        GC_reachable_here(block);
    }
    return block;
}

CGC_END_C

/* Sets `result` to a block from `lists` and runs `initialize`, which should overwrite the link in
   its first word; or sets it to `fallback` if the request bypasses the lists. */
#define GC_FAST_MALLOC_GRANS(result, granules, lists, direct, kind, fallback, initialize) \
    do {                                                                                  \
        void *cgc_block;                                                                  \
        if (cgc_bypasses_list(lists, granules, direct)) {                                 \
            (result) = (fallback);                                                        \
        } else if ((cgc_block = cgc_pop_list(lists, granules, direct, kind)) != 0) {      \
            (result) = cgc_block;                                                         \
            initialize;                                                                   \
        } else {                                                                          \
            (result) = GC_get_oom_fn()(GC_RAW_BYTES_FROM_INDEX(granules));                \
        }                                                                                 \
    } while (0)

#define GC_WORDS_TO_WHOLE_GRANULES(words) GC_WORDS_TO_GRANULES((words) + GC_GRANULE_WORDS - 1)

/* For these, `lists` is an array of GC_TINY_FREELISTS null pointers for each kind and thread. */
#define GC_MALLOC_WORDS_KIND(result, words, lists, kind, initialize)                      \
    do {                                                                                  \
        size_t cgc_granules = GC_WORDS_TO_WHOLE_GRANULES(words);                          \
        GC_FAST_MALLOC_GRANS(result, cgc_granules, lists, 0, kind,                        \
                             GC_malloc_kind(GC_RAW_BYTES_FROM_INDEX(cgc_granules), kind), \
                             initialize);                                                 \
    } while (0)
#define GC_MALLOC_WORDS(result, words, lists) \
    GC_MALLOC_WORDS_KIND(result, words, lists, GC_I_NORMAL, GC_NEXT(result) = 0)
#define GC_MALLOC_ATOMIC_WORDS(result, words, lists) \
    GC_MALLOC_WORDS_KIND(result, words, lists, GC_I_PTRFREE, (void)0)
#define GC_CONS(result, first, second, lists)                              \
    do {                                                                   \
        void *cgc_first = (void *)(first), *cgc_second = (void *)(second); \
        GC_MALLOC_WORDS_KIND(result, 2, lists, GC_I_NORMAL, (void)0);      \
        if (result) {                                                      \
            ((void **)(result))[0] = cgc_first;                            \
            ((void **)(result))[1] = cgc_second;                           \
        }                                                                  \
    } while (0)

#endif
