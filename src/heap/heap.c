/* Sets up and walks the block table. */
#include "heap/heap.h"

#include "heap/page_runs.h"
#include "os/meta.h"
#include "os/zone.h"

struct heap heap;

START_UP void heap_init(void) {
    zone_init();
    heap.start = (uintptr_t)region_start(REGION_HEAP);
    heap.pages = region_start(REGION_PAGES);
    heap.pages_by_address = heap.pages - (heap.start >> HEAP_PAGE_SHIFT);
    heap.spans = region_start(REGION_SPANS);
    heap.unreached = region_start(REGION_UNREACHED);
    heap.old = region_start(REGION_OLD);
    heap.verdicts = region_start(REGION_VERDICTS);
    /* The top bits keep a key from looking like a pointer, even a tagged one. */
    uintptr_t random = heap.start ^ (uintptr_t)__builtin_frame_address(0);
    heap.free_secret =
        random * 0x9e3779b97f4a7c15 >> 8 | (uintptr_t)KEY_TOP_BYTE << 56 | (uintptr_t)1 << 47;
    size_classes_init();
}

struct span *heap_span_from(size_t page) {
    if (page < heap.size >> HEAP_PAGE_SHIFT && heap.spans[page].pages)
        return &heap.spans[page];
    page = page_runs_next_used(max_size(page, 1));
    if (page && !heap.spans[page].pages) {
        size_t first = heap.pages[page].first_page;
        page = page_runs_next_used(first + heap.spans[first].pages);
    }
    return page ? &heap.spans[page] : NULL;
}

struct span *heap_next_span(const struct span *span) {
    return heap_span_from(span ? span_page(span) + max_size(span->pages, 1) : 0);
}

static void discard_entries(void *table, size_t entry_size, size_t first, size_t end) {
    memory_discard_within(range_of((char *)table + first * entry_size, (end - first) * entry_size));
}

void heap_trim_tables(void) {
    for (size_t first = 1, pages = heap.size >> HEAP_PAGE_SHIFT; first < pages;) {
        size_t used = page_runs_next_used(first), end = used ? used : pages;
        discard_entries(heap.pages, sizeof *heap.pages, first, end);
        discard_entries(heap.spans, sizeof *heap.spans, first, end);
        discard_entries(heap.unreached, sizeof *heap.unreached, first, end);
        discard_entries(heap.old, sizeof *heap.old, first, end);
        first = end + (used ? max_size(heap.spans[used].pages, 1) : 0);
    }
}

void span_visit_runs(const struct span *span, const uint64_t *bits, range_visitor *visit,
                     void *context) {
    uintptr_t start = span_start(span);
    size_t end = 0, first;
    while ((first = bitmap_find(bits, end, span->slots, true)) < span->slots) {
        end = bitmap_find(bits, first, span->slots, false);
        visit(context, start + first * span->slot_size, start + end * span->slot_size);
    }
}

uint64_t *block_note(const struct block *block) {
    struct span *span = block->span;
    uint64_t *notes = LOAD_ACQUIRE(span->notes);
    if (!notes) {
        uint64_t *fresh = meta_alloc(span->slots * sizeof *notes);
        if (!fresh)
            return NULL;
        if (__atomic_compare_exchange_n(&span->notes, &notes, fresh, false, __ATOMIC_ACQ_REL,
                                        __ATOMIC_ACQUIRE))
            notes = fresh;
        else
            meta_free(fresh, span->slots * sizeof *notes);
    }
    return &notes[block->slot];
}
