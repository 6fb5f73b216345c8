/* The block table: which block holds an address, and what state it is in. The heap is one run of
   pages. A span is some pages cut into slots of one size, or holding one large block. Every table
   is indexed by page number, a span's entries by its first page; page 0 is never used. */
#ifndef CGC_HEAP_HEAP_H
#define CGC_HEAP_HEAP_H

#include "base/bitmap.h"
#include "heap/kind.h"
#include "heap/size_class.h"

enum { HEAP_PAGE_SHIFT = 14, SLOT_WORDS = 16 };
#define HEAP_PAGE_SIZE ((size_t)1 << HEAP_PAGE_SHIFT)

/* Values of page.scan_size that are not sizes. */
enum { SCAN_NOTHING = 0, SCAN_SPECIAL = 1 };
/* A scan size may be a window on the block. These bits of it are a quarter of the window's
   offset. */
enum { SCAN_SKIP = 6, SKIP_FACTOR = 4 };

/* The words in a cache's entry for one class. `free` finds the entry a step sooner for it. */
enum { FREE_CLASS_SCALE = 4 };

/* All that `free` and the marker need to know about an address. Zero for a free page. */
struct page {
    _Alignas(16) uint32_t reciprocal; /* 0 for a large block, whose one slot is number 0 */
    uint32_t first_page;
    uint16_t slot_size;
    uint16_t scan_size;
    /* The class whose cache `free` may use, times FREE_CLASS_SCALE; 0 sends it to the slow path. */
    uint8_t free_class;
    uint8_t kind;
    uint8_t size_class;
    uint8_t arena;
};

struct span {
    _Alignas(64) uint32_t pages; /* 0 unless a span starts here */
    uint32_t next, previous;     /* among its arena's spans with free slots, or on a shelf */
    uint16_t slots, free_slots;
    uint8_t kind, size_class, arena;
    uint8_t first_free_word; /* no slot is free before it */
    bool listed;
    bool has_verdicts; /* otherwise its entry in heap.verdicts is zero */
    bool guarded;      /* the program made part of it unreadable */
    bool recycled;     /* its pages still hold what their last owners left */
    bool padded;       /* its one block ends before it does; see large.h */
    bool shelved;      /* its large block is free, in a thread's cache */
    size_t slot_size;
    uint64_t *notes; /* see block_note */
    /* Slots that are handed out, or held by a thread's cache. */
    _Alignas(64) uint64_t allocated[SLOT_WORDS];
};

typedef uint64_t slot_bits[SLOT_WORDS];

/* What cycles have decided about malloc blocks. */
struct verdicts {
    slot_bits kept;      /* never reclaimed */
    slot_bits condemned; /* unreachable in the last cycle */
    union {
        slot_bits doomed; /* an audit would have reclaimed it by now */
        slot_bits spared; /* in protect mode: freed, and left intact by the last scan */
    };
};

struct heap {
    _Alignas(64) struct page *pages;
    struct span *spans;
    uintptr_t start;
    size_t size; /* only grows, after the tables have */
    /* During a cycle, the blocks that nothing has led to yet. Marking clears bits, so it ignores
       free and cached slots at no cost, and allocation never reads a half-finished result. */
    slot_bits *unreached;
    union {
        /* GC_* blocks that have survived a cycle; a wrong bit only keeps a block longer. */
        slot_bits *old;
        /* In protect mode, malloc blocks that the program has freed. They are still allocated. */
        slot_bits *quarantined;
    };
    struct page *pages_by_address; /* `pages`, as if the heap started at address 0 */
    uintptr_t free_secret;
    struct verdicts *verdicts;
    /* The program is running between the slices of a cycle, so `unreached` must stay within
       `allocated`: a slot that is handed out meanwhile counts as reached. */
    bool cycle_is_open;
};

extern INTERNAL struct heap heap;

struct block {
    uintptr_t start;
    size_t size;
    struct span *span;
    size_t slot;
};

static inline bool heap_contains(uintptr_t address) {
    return address - heap.start < LOAD_RELAXED(heap.size);
}

static inline struct page *page_of(uintptr_t address) {
    return &heap.pages_by_address[address >> HEAP_PAGE_SHIFT];
}

/* Whether every word of its small blocks is searched, as plain memory. */
static inline bool page_is_scanned_whole(const struct page *page) {
    return page->scan_size == page->slot_size;
}

/* For a free page, an entry with no pages. */
static inline struct span *span_at(uintptr_t address) {
    return &heap.spans[page_of(address)->first_page];
}

static inline uintptr_t page_start(size_t page) {
    return heap.start + (page << HEAP_PAGE_SHIFT);
}

static inline size_t span_page(const struct span *span) {
    return (size_t)(span - heap.spans);
}

static inline uintptr_t span_start(const struct span *span) {
    return page_start(span_page(span));
}

static inline size_t span_words(const struct span *span) {
    return ((size_t)span->slots + 63) / 64;
}

/* The same in whole cache lines, whose other words are 0. Loops then seldom change their length. */
static inline size_t span_padded_words(const struct span *span) {
    return span->slots > 512 ? 16 : 8;
}

static inline enum pool span_pool(const struct span *span) {
    return kinds[span->kind].pool;
}

/* A block of this size may be mostly untouched, and reading it would fill page tables. */
#define SPARSE_BLOCK MEGABYTES(16)

static inline bool span_may_be_sparse(const struct span *span) {
    return span->kind != KIND_NORMAL && span->slot_size >= SPARSE_BLOCK;
}

static inline uint64_t *span_unreached(const struct span *span) {
    return heap.unreached[span_page(span)];
}

/* During a cycle: the blocks that are marked, in one word of the bitmaps. */
static inline uint64_t span_reached(const struct span *span, size_t word) {
    return span->allocated[word] & ~span_unreached(span)[word];
}

static inline uint64_t *span_old(const struct span *span) {
    return heap.old[span_page(span)];
}

/* Each step of a walk depends on the last, and the processor does not fetch far enough ahead. */
static ALWAYS_INLINE void span_prefetch_entries(size_t page) {
    __builtin_prefetch(&heap.spans[page]);
    __builtin_prefetch(heap.spans[page].allocated);
    __builtin_prefetch(heap.spans[page].allocated + 8);
    __builtin_prefetch(heap.unreached[page]);
    __builtin_prefetch(heap.unreached[page] + 8);
    __builtin_prefetch(heap.old[page]);
}

static inline uint64_t *span_quarantined(const struct span *span) {
    return heap.quarantined[span_page(span)];
}

static inline struct verdicts *span_verdicts(const struct span *span) {
    return &heap.verdicts[span_page(span)];
}

static inline size_t page_slot(const struct page *page, uintptr_t address) {
    return (address - page_start(page->first_page)) * page->reciprocal >> 32;
}

static inline struct block span_block(struct span *span, size_t slot) {
    return (struct block){span_start(span) + slot * span->slot_size, span->slot_size, span, slot};
}

/* The allocated block that holds `address`, if any. It takes no lock: a block's entries do not
   change while it is allocated. */
static inline bool heap_find_block(uintptr_t address, struct block *found) {
    if (!heap_contains(address))
        return false;
    const struct page *page = page_of(address);
    struct span *span = &heap.spans[page->first_page];
    size_t slot = page_slot(page, address);
    if (slot >= span->slots || !bitmap_test(span->allocated, slot))
        return false;
    *found = span_block(span, slot);
    return true;
}

/* Whole, since a word that points into the span's unused end finds a slot past the last. */
static inline void span_unreach_all(const struct span *span) {
    __builtin_memcpy(span_unreached(span), span->allocated, sizeof(slot_bits));
}

/* During a cycle. */
static inline bool block_is_unreached(const struct block *block) {
    return bitmap_test(span_unreached(block->span), block->slot);
}

/* The first word of a slot that the program has freed. It is no pointer, and differs for each
   address. */
static inline uintptr_t free_key(uintptr_t block) {
    return block ^ heap.free_secret;
}

/* Every key ends in this byte, which no text has and few numbers do. */
enum { KEY_TOP_BYTE = 0xf9 };

/* The byte first: reading a word just after a part of it was written stalls the processor. */
static ALWAYS_INLINE bool has_free_key(const void *block) {
    return UNLIKELY(((const volatile uint8_t *)block)[sizeof(any_word) - 1] == KEY_TOP_BYTE) &&
           *(const any_word *)block == free_key((uintptr_t)block);
}

/* The spans in address order, starting from NULL. The heap must be locked or the world stopped;
   the span that is passed in may have been released. */
struct span *heap_next_span(const struct span *span);
/* The first span that starts at or after a page. */
struct span *heap_span_from(size_t page);
// NOLINTBEGIN(bugprone-macro-parentheses): the argument is a name being declared
#define FOR_EACH_SPAN(span) \
    for (struct span *span = heap_next_span(NULL); (span); (span) = heap_next_span(span))
// NOLINTEND(bugprone-macro-parentheses)

/* Returns to the system the tables' entries for long runs of free pages. Needs page_lock. */
void heap_trim_tables(void);

/* Visits the runs of adjacent slots whose bits are set. */
void span_visit_runs(const struct span *span, const uint64_t *bits, range_visitor *visit,
                     void *context);

/* A word for the leak checker's record of a malloc block, or for a movable object's hash. It is
   zero until written; NULL when memory is out. */
uint64_t *block_note(const struct block *block);

void heap_init(void);

#endif
