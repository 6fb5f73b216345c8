/* Protect mode. A freed malloc block stays allocated, with a bit set in a side table, until a scan
   finds nothing pointing to it. Nothing is written into it, so a dangling write harms nothing. */
#ifndef CGC_COLLECT_QUARANTINE_H
#define CGC_COLLECT_QUARANTINE_H

#include <sys/single_threaded.h>

#include "alloc/stacks.h"
#include "mark/marker.h"

/* A freed block of this size gives its pages back at once, and reads as zeros. */
#define DISCARDED_SIZE MEGABYTES(1)

/* Bytes that this thread may free before it tells the pacer again. */
extern INTERNAL __thread ptrdiff_t quarantine_credit;
/* If set, a scan calls it at its start and at its end, with the world stopped. */
extern INTERNAL void (*quarantine_observer)(bool is_over);

static inline bool block_is_quarantined(const struct block *block) {
    return block->span->kind == KIND_MALLOC &&
           bitmap_test(span_quarantined(block->span), block->slot);
}

void quarantine_renew_credit(void);

/* False if the slot was in quarantine already. */
static ALWAYS_INLINE bool quarantine_slot(size_t first_page, size_t slot, size_t cost) {
    uint64_t *word = &heap.quarantined[first_page][slot / 64], bit = (uint64_t)1 << (slot % 64);
    if (LIKELY(__libc_single_threaded)) {
        if (UNLIKELY(*word & bit))
            return false;
        *word |= bit;
    } else if (UNLIKELY(__atomic_fetch_or(word, bit, __ATOMIC_RELAXED) & bit)) {
        return false;
    }
    if (UNLIKELY((quarantine_credit -= (ptrdiff_t)cost) < 0))
        quarantine_renew_credit();
    return true;
}

/* Frees a small malloc block; false if anything about it needs a closer look. */
static ALWAYS_INLINE bool quarantine_small(void *pointer, const struct page *page) {
    uintptr_t address = (uintptr_t)pointer;
    if (UNLIKELY(page->kind != KIND_MALLOC))
        return false;
    /* A slot that is not the program's has a key if it is cached, and otherwise no bit. */
    size_t slot = page_slot(page, address);
    return LIKELY(bitmap_test(heap.spans[page->first_page].allocated, slot)) &&
           !has_free_key(pointer) && quarantine_slot(page->first_page, slot, page->slot_size);
}

/* Frees a malloc block of any size. False if it was in quarantine already. */
bool quarantine_block(const struct block *block);

/* Turns the fast path of `free` away from the spans that exist, and plans the first scan. */
void quarantine_start(void);
/* A whole scan, for cycle_inspect. */
void quarantine_judge(struct marker *marker, void *unused);

#endif
