/* Large blocks come straight from the page runs, and are zeroed only where they were used. */
#include "heap/large.h"

#include <string.h>

#include "base/log.h"
#include "heap/huge_pages.h"
#include "heap/page_runs.h"
#include "heap/span.h"
#include "heap/usage.h"
#include "os/memory.h"

#define SAMPLED_STRETCH MEGABYTES(16)

bool large_has_size(const struct span *span, size_t size) {
    return size <= span->slot_size && large_pages(span->kind, size) == span->pages &&
           large_is_padded(span->kind, size) == span->padded;
}

/* One huge page's worth from the middle stands for the rest. */
static bool seems_untouched(uintptr_t start, size_t size) {
    if (size < 2 * HUGE_PAGE_SIZE)
        return false;
    uintptr_t sample = align_down(start + (size - HUGE_PAGE_SIZE) / 2, system_page_size());
    return memory_touched_eighths((void *)sample) == 0;
}

/* Pages that their last owner hardly touched are dropped: zeroing would make them resident. */
static void zero_sparse_range(struct range stale) {
    for (uintptr_t at = stale.start, end; at < stale.end; at = end) {
        end = min_size(at + SAMPLED_STRETCH, stale.end);
        if (seems_untouched(at, end - at))
            memory_zero_by_discarding((void *)at, end - at);
        else
            memset((void *)at, 0, end - at);
    }
}

/* A kind's own scanner must never see old contents, so it is zeroed before a cycle can start. */
static void zero_and_unlock(unsigned kind, struct range stale, bool zeroed) {
    bool locked = kinds[kind].scan;
    if (!locked)
        lock_release(&page_lock);
    huge_pages_fault_in();
    if (zeroed && kind == KIND_MALLOC)
        zero_sparse_range(stale);
    else if (zeroed)
        memset((void *)stale.start, 0, stale.end - stale.start);
    if (locked)
        lock_release(&page_lock);
}

void *large_allocate(unsigned kind, size_t size, size_t alignment, bool zeroed, bool dense) {
    size_t pages = large_pages(kind, size);
    struct range stale = {0, 0};
    void *block = NULL;
    lock_acquire(&page_lock);
    size_t first = page_runs_take(pages, alignment, dense, &stale);
    if (first) {
        struct span *span = span_create(first, pages, kind, 0, 0);
        span->allocated[0] = 1;
        span->free_slots = 0;
        span->padded = large_is_padded(kind, size);
        usage_add(span_pool(span), (ptrdiff_t)span->slot_size);
        block = (void *)page_start(first);
    }
    HOLD_POINTER(block);
    zero_and_unlock(kind, stale, zeroed && first);
    return block;
}

/* An open cycle looks for the block only where it lay at first. Needs page_lock. */
static bool is_being_sought(const struct span *span) {
    return heap.cycle_is_open && span_pool(span) == POOL_COLLECTED && span_unreached(span)[0];
}

bool large_resize(struct span *span, size_t size, bool zeroed) {
    size_t pages = large_pages(span->kind, size), old_pages = span->pages,
           old_size = span->slot_size;
    struct range stale = {0, 0};
    if (pages <= old_pages)
        span->padded = large_is_padded(span->kind, size);
    if (pages == old_pages)
        return true;
    lock_acquire(&page_lock);
    if (pages < old_pages) {
        span_shorten(span, pages);
        page_runs_trim();
    } else if (!is_being_sought(span) &&
               page_runs_take_at(span_page(span) + old_pages, pages - old_pages, &stale)) {
        span->pages = (uint32_t)pages;
        span->slot_size = pages << HEAP_PAGE_SHIFT;
        span->padded = large_is_padded(span->kind, size);
        span_describe(span, old_pages);
    }
    usage_add(span_pool(span), (ptrdiff_t)(span->slot_size - old_size));
    zero_and_unlock(span->kind, stale, zeroed && stale.start);
    return span->pages == pages;
}

void large_free(struct span *span, void *block) {
    lock_acquire(&page_lock);
    /* Until here a cycle could have found the block unreachable and freed it too. */
    HOLD_POINTER(block);
    if (!span->pages)
        log_fatal("double free of %p", block);
    usage_add(span_pool(span), -(ptrdiff_t)span->slot_size);
    span_release(span);
    page_runs_trim();
    lock_release(&page_lock);
}
