/* A page is protected just before it is visited, and any doubt makes it count as written. */
#include "world/changes.h"

#include "heap/heap.h"
#include "os/write_tracker.h"
#include "os/zone.h"

/* Reading a root of this size costs no more than asking which of its pages were written. */
#define SMALL_ROOT KILOBYTES(64)
/* The deadline is looked at after each. */
#define VISITED_BATCH KILOBYTES(256)
#define SHARED_BATCH MEGABYTES(1) /* the heap's pages are queued, and scanned by every marker */
#define RELEASED_BATCH MEGABYTES(4)

static struct {
    int pagemap;
    uint64_t deadline_ns;
    bool open, tracks, cut_short;
    /* Where the pass goes on, inverted so that it keeps no block alive; 0 at its beginning. */
    uintptr_t resume_at;
    struct page_batch *batch;
} changes;

void changes_forget(void) {
    tracker_close();
    changes.tracks = false;
    changes.resume_at = 0;
}

const char *changes_open(struct page_reader *reader, uint64_t deadline_ns) {
    changes.pagemap = page_reader_pagemap(reader);
    const char *refusal = tracker_prepare(changes.pagemap);
    if (!changes.batch && !(changes.batch = meta_alloc(sizeof *changes.batch)))
        refusal = "memory is out";
    if (refusal)
        changes_forget();
    changes.open = !refusal;
    changes.deadline_ns = deadline_ns;
    return refusal;
}

void changes_drop_deadline(void) {
    changes.deadline_ns = 0;
}

void changes_close(void) {
    changes.open = false;
}

void changes_track(void) {
    changes.tracks |= changes.open;
}

bool changes_start_pass(void) {
    changes.cut_short = false;
    return !changes.resume_at;
}

bool changes_are_cut_short(void) {
    return changes.cut_short;
}

bool changes_end_pass(void) {
    if (!changes.cut_short)
        changes.resume_at = 0;
    return !changes.cut_short;
}

/* A pass that was taken up passes over everything until it meets the place where it stopped. If
   that has gone it visits nothing, which is safe: only a pass made in one slice ends a marking. */
static bool is_due(struct range *rest) {
    if (changes.resume_at && !changes.cut_short &&
        ~changes.resume_at - rest->start < rest->end - rest->start) {
        rest->start = ~changes.resume_at;
        changes.resume_at = 0;
    }
    return !changes.resume_at;
}

static bool goes_on(struct range rest) {
    changes.cut_short = rest.start < rest.end && deadline_has_passed(changes.deadline_ns);
    if (changes.cut_short)
        changes.resume_at = ~rest.start;
    return rest.start < rest.end && !changes.cut_short;
}

static void visit_part(const struct change_visitor *visitor, uintptr_t start, uintptr_t end) {
    visitor->visit(visitor->context, start, end);
}

static void visit_pages(struct range rest, enum page_query query, struct range bounds,
                        const struct change_visitor *visitor) {
    struct page_batch *batch = changes.batch;
    size_t most = (visitor->is_quick  ? RELEASED_BATCH
                   : visitor->between ? SHARED_BATCH
                                      : VISITED_BATCH) /
                  system_page_size();
    do {
        if (!pages_find(changes.pagemap, query, &rest, most, batch)) {
            batch->count = 1;
            batch->runs[0] = rest;
            rest.start = rest.end;
        }
        for (size_t i = 0; i < batch->count; i++)
            visit_part(visitor, max_size(batch->runs[i].start - sizeof(uintptr_t), bounds.start),
                       min_size(batch->runs[i].end + sizeof(uintptr_t), bounds.end));
        if (visitor->between)
            visitor->between(visitor->context);
    } while (goes_on(rest));
}

static void visit_range(const struct mapping *mapping, uintptr_t start, uintptr_t end,
                        enum page_query query, const struct change_visitor *visitor) {
    if (!changes.open || mapping->shared)
        return visit_part(visitor, start, end);
    /* A page that is only partly in the range may be visited as part of another. */
    struct range whole = system_pages_within((struct range){start, end});
    if (start < whole.start)
        visit_part(visitor, start, min_size(whole.start + sizeof(uintptr_t), end));
    if (whole.end < end)
        visit_part(visitor, max_size(whole.end - sizeof(uintptr_t), start), end);
    if (whole.start >= whole.end || !is_due(&whole))
        return;
    bool tracked = changes.tracks && tracker_adopt(changes.pagemap, mapping);
    visit_pages(whole, tracked ? query : PAGES_IN_USE, (struct range){start, end}, visitor);
}

void changes_visit(const struct mapping *mapping, uintptr_t start, uintptr_t end,
                   const struct change_visitor *visitor) {
    if (end - start < SMALL_ROOT)
        visit_part(visitor, start, end);
    else
        visit_range(mapping, start, end, PAGES_WRITTEN_IN_USE, visitor);
}

/* The faster query would fill the page tables of a block that is mostly untouched. */
static void visit_heap_mapping(const struct mapping *mapping,
                               const struct change_visitor *visitor) {
    uintptr_t start = mapping->start, end = min_size(mapping->end, heap.start + heap.size);
    for (uintptr_t at = start; at < end; at = max_size(at + SPARSE_BLOCK, start)) {
        const struct span *span = span_at(at);
        if (!span_may_be_sparse(span))
            continue;
        uintptr_t first = max_size(span_start(span), start);
        visit_range(mapping, start, first, PAGES_WRITTEN, visitor);
        start = min_size(span_start(span) + span->slot_size, end);
        visit_range(mapping, first, start, PAGES_WRITTEN_IN_USE, visitor);
    }
    visit_range(mapping, start, end, PAGES_WRITTEN, visitor);
}

void changes_visit_heap(const struct maps *maps, const struct change_visitor *visitor) {
    FOR_EACH_MAPPING(mapping, maps) {
        if (heap_contains(mapping->start))
            visit_heap_mapping(mapping, visitor);
    }
}

static bool release_range(uintptr_t start, uintptr_t end, bool (*stays)(size_t page)) {
    if (!stays || !heap_contains(start))
        return tracker_unprotect(start, end);
    for (uintptr_t at = start; at < end; start = at) {
        size_t page = (at - heap.start) >> HEAP_PAGE_SHIFT;
        bool stay = stays(page);
        while (page_start(++page) < end && stays(page) == stay)
            continue;
        at = min_size(page_start(page), end);
        if (!stay && !tracker_unprotect(align_down(start, system_page_size()),
                                        align_up(at, system_page_size())))
            return false;
    }
    return true;
}

/* A root's page that stayed protected would not be read in the next cycle. */
static bool release_mapping(const struct mapping *mapping, bool (*stays)(size_t page)) {
    struct range rest = {max_size(mapping->start, changes.resume_at ? ~changes.resume_at : 0),
                         mapping->end};
    if (rest.start >= rest.end || !tracker_holds(changes.pagemap, mapping))
        return true;
    do {
        uintptr_t from = rest.start;
        if (!pages_find(changes.pagemap, PAGES_PROTECTED, &rest,
                        RELEASED_BATCH / system_page_size(), changes.batch) ||
            (changes.batch->count && !release_range(from, rest.start, stays)))
            return false;
    } while (goes_on(rest));
    return true;
}

bool changes_release(const struct maps *maps, bool (*stays)(size_t page)) {
    changes_start_pass();
    FOR_EACH_MAPPING(mapping, maps) {
        if (changes.tracks && !changes.cut_short && !release_mapping(mapping, stays))
            changes_forget();
    }
    changes.tracks &= !changes_end_pass();
    return !changes.tracks;
}
