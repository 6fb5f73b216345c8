/* A write to a protected page costs as much as reading the page in three minor cycles. So a sample
   is protected first, and the rest only if most of that stays unwritten; pages that were written
   are protected again only every few cycles. */
#include "collect/stable_pages.h"

#include <string.h>

#include "base/options.h"
#include "collect/phases.h"
#include "os/proc.h"
#include "os/write_tracker.h"
#include "os/zone.h"
#include "world/roots.h"

#define WORTH_TRACKING MEGABYTES(4)
/* A shorter run is not worth a system call. */
#define SHORTEST_RUN KILOBYTES(128)
#define LONGEST_RUN MEGABYTES(16)
#define SAMPLED_STRETCH MEGABYTES(2)
enum { SAMPLED_SHARE = 16, RENEWAL_CYCLES = 8, LONGEST_WAIT = 256 };

static struct {
    struct meta_array bits; /* by page: stable in this cycle, and later chosen for the next */
    struct meta_array written;
    struct range run; /* chosen, and not yet protected */
    bool is_choosing, has_chosen;
    struct page_batch *batch;
    size_t found_bytes;     /* in this cycle */
    size_t protected_bytes; /* by the last renewal, until a cycle has judged it */
    size_t wait, back_off;  /* in cycles */
    bool pays, has_protected;
} stable;

static bool prepare(void) {
    return (stable.batch || (stable.batch = meta_alloc(sizeof *stable.batch))) &&
           !tracker_prepare(page_reader_pagemap(roots_reader()));
}

static void find_in(const struct mapping *mapping) {
    int pagemap = page_reader_pagemap(roots_reader());
    struct range rest = {mapping->start, min_size(mapping->end, heap.start + heap.size)};
    if (mapping->shared || !tracker_holds(pagemap, mapping))
        return;
    while (rest.start < rest.end && pages_find(pagemap, PAGES_PROTECTED, &rest, 0, stable.batch)) {
        for (size_t i = 0; i < stable.batch->count; i++) {
            struct range run = stable.batch->runs[i];
            size_t first = align_up(run.start - heap.start, HEAP_PAGE_SIZE) >> HEAP_PAGE_SHIFT;
            size_t end = (run.end - heap.start) >> HEAP_PAGE_SHIFT;
            stable.found_bytes += bitmap_fill(stable.bits.items, first, end, true) * HEAP_PAGE_SIZE;
        }
    }
}

static void judge_renewal(void) {
    bool was_sample = !stable.pays;
    stable.pays = options.stress || 3 * stable.found_bytes >= 2 * stable.protected_bytes;
    stable.back_off =
        stable.pays ? 0 : min_size(max_size(2 * stable.back_off, RENEWAL_CYCLES), LONGEST_WAIT);
    stable.wait = !stable.pays                   ? stable.back_off
                  : was_sample || options.stress ? 0
                                                 : RENEWAL_CYCLES;
    stable.protected_bytes = 0;
}

static bool clear_bits(struct meta_array *bits) {
    size_t words = (heap.size >> HEAP_PAGE_SHIFT) / 64 + 1;
    bits->count = 0;
    if (!meta_array_reserve(bits, sizeof(uint64_t), words))
        return false;
    bits->count = words;
    return memset(bits->items, 0, words * sizeof(uint64_t));
}

static void fill_bits(struct meta_array *bits, uintptr_t start, uintptr_t end, bool value) {
    size_t last = (end - 1 - heap.start) >> HEAP_PAGE_SHIFT;
    bitmap_fill(bits->items, (start - heap.start) >> HEAP_PAGE_SHIFT,
                min_size(last + 1, 64 * bits->count), value);
}

static bool test_bit(const struct meta_array *bits, size_t page) {
    return page / 64 < bits->count && bitmap_test(bits->items, page);
}

void stable_pages_find(bool wanted) {
    stable.found_bytes = stable.bits.count = stable.written.count = 0;
    stable.is_choosing = stable.has_chosen = false;
    if (cycle.sliced)
        clear_bits(&stable.written);
    if (!wanted || !stable.has_protected)
        return;
    /* A new tracker would have protected nothing, and a filter may have been set since. */
    if (tracker_is_open() && prepare() && clear_bits(&stable.bits)) {
        FOR_EACH_MAPPING(mapping, roots_maps()) {
            if (heap_contains(mapping->start))
                find_in(mapping);
        }
    }
    if (stable.protected_bytes)
        judge_renewal();
    stable.has_protected = stable.pays && stable.found_bytes;
}

bool page_is_stable(size_t page) {
    return test_bit(&stable.bits, page);
}

void stable_pages_forget(void *unused, uintptr_t start, uintptr_t end) {
    (void)unused;
    fill_bits(&stable.bits, start + sizeof start, end - sizeof end, false);
}

void stable_pages_note_written(uintptr_t start, uintptr_t end) {
    fill_bits(&stable.written, start + sizeof start, end - sizeof end, true);
}

bool stable_pages_pay(void) {
    return stable.pays;
}

static void protect(struct range run) {
    if (cycle.interrupted) {
        if (run.start < run.end)
            fill_bits(&stable.bits, run.start, run.end, true);
        stable.protected_bytes += run.end - run.start;
        return;
    }
    int pagemap = page_reader_pagemap(roots_reader());
    run = (struct range){align_up(run.start, system_page_size()),
                         align_down(run.end, system_page_size())};
    if (run.start + (options.stress ? 1 : SHORTEST_RUN) > run.end)
        return;
    for (const struct mapping *mapping;
         run.start < run.end && (mapping = maps_find(roots_maps(), run.start));
         run.start = mapping->end) {
        uintptr_t end = min_size(run.end, mapping->end);
        if (!mapping->shared && tracker_adopt(pagemap, mapping) && tracker_protect(run.start, end))
            stable.protected_bytes += end - run.start;
    }
}

/* Allocation writes to spans that have room. Small pointer-free spans only join runs together. */
static bool is_worth_protecting(const struct span *span) {
    bool is_sampled = (span_start(span) - heap.start) / SAMPLED_STRETCH % SAMPLED_SHARE == 1;
    return (stable.pays || is_sampled || options.stress) && !span->listed &&
           !span_may_be_sparse(span) && (span->size_class || kinds[span->kind].has_pointers);
}

static void choose_span(struct marker *marker, struct span *span) {
    (void)marker;
    if (!is_worth_protecting(span))
        return;
    if (span_start(span) != stable.run.end || stable.run.end - stable.run.start >= LONGEST_RUN) {
        protect(stable.run);
        stable.run.start = span_start(span);
    }
    stable.run.end = span_start(span) + span->pages * HEAP_PAGE_SIZE;
}

static bool begin_choosing(const struct marker *marker) {
    /* What has paid is kept through every cycle in slices, which would otherwise release it. */
    if (stable.wait && stable.wait-- && !(stable.pays && cycle.interrupted))
        return false;
    if (!options.stress && marker_scanned_bytes(marker) + stable.found_bytes < WORTH_TRACKING)
        return false;
    /* A filter may kill a process for a call that it did not ask for. */
    stable.wait = LONGEST_WAIT;
    if ((!cycle.sliced && proc_status_number("Seccomp:") != 0) || !prepare() ||
        !clear_bits(&stable.bits))
        return false;
    stable.protected_bytes = 0;
    stable.wait = options.stress ? 0 : RENEWAL_CYCLES;
    return true;
}

bool stable_pages_choose(struct marker *marker) {
    if (!stable.is_choosing && !(stable.is_choosing = begin_choosing(marker)))
        return true;
    if (!walk_spans(marker, choose_span))
        return false;
    protect(stable.run);
    stable.run = (struct range){0, 0}; /* our own data is a root, and these may be blocks */
    stable.has_protected |= stable.protected_bytes > 0;
    stable.has_chosen = true;
    return true;
}

bool page_stays_protected(size_t page) {
    return stable.has_chosen && page_is_stable(page) && page / 64 < stable.written.count &&
           !test_bit(&stable.written, page);
}
