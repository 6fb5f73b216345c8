/* First fit over two bitmaps: pages that are free, and free pages that are still resident. Free
   neighbours merge by themselves, and the top of the heap is what stays unused. */
#include "heap/page_runs.h"

#include <string.h>

#include "base/options.h"
#include "heap/heap.h"
#include "heap/huge_pages.h"
#include "heap/usage.h"
#include "os/meta.h"
#include "os/zone.h"

enum { HINT_COUNT = 24, EXACT_HINTS = 8, STRETCH = 128 };

#define PAGES_IN(bytes) ((bytes) >> HEAP_PAGE_SHIFT)
#define LEAST_GROWTH MEGABYTES(4)
#define ALWAYS_HELD MEGABYTES(16)
/* A heap that is freed by hand swings, by up to its own size or this much, and soon swings back. */
#define MOST_SWING MEGABYTES(64)
#define BRIEF_RETURN MEGABYTES(4)
/* Memory that is wanted back within this time was returned too soon. */
#define REGRET_NS 2000000000

struct lock page_lock;

static struct {
    uint64_t *free, *dirty;
    size_t count, used, dirty_count, limit;
    /* No free run of hint_length(i) pages starts before hints[i]. */
    size_t hints[HINT_COUNT];
    /* For each STRETCH pages, a length of free run that none of them starts; 0 if unknown. */
    struct meta_array lacking;
    size_t dirty_end; /* no page from here on is dirty */
    size_t expected;
    size_t returned, regretted; /* lately */
    uint64_t returned_at, regretted_at;
} runs;

static size_t hint_length(size_t hint) {
    return hint < EXACT_HINTS ? hint + 1 : (size_t)EXACT_HINTS << (hint - EXACT_HINTS + 1) % 64;
}

static size_t hint_for(size_t count) {
    if (count <= EXACT_HINTS)
        return count - 1;
    return min_size(highest_bit(count / EXACT_HINTS) + EXACT_HINTS - 1, HINT_COUNT - 1);
}

static uint16_t *lacking_in(size_t stretch) {
    return (uint16_t *)runs.lacking.items + stretch;
}

static void add_free(size_t first, size_t count) {
    bitmap_fill(runs.free, first, first + count, true);
    size_t from = (first - min_size(first, STRETCH)) / STRETCH;
    size_t to = align_up(first + count, STRETCH) / STRETCH;
    memset(lacking_in(from), 0, (to - from) * sizeof(uint16_t));
    /* Merging can only have made a run of some length start that far before these pages. */
#pragma GCC unroll 24
    for (size_t hint = 0; hint < HINT_COUNT; hint++)
        runs.hints[hint] =
            min_size(runs.hints[hint], saturating_subtract(first, hint_length(hint) - 1));
}

static bool grow_to(size_t size) {
    size_t count = PAGES_IN(size), bitmap_size = align_up(count, 64) / 8;
    /* The heap first: it is what an absurd request fails on. */
    if (!region_grow(REGION_HEAP, size) ||
        !region_grow(REGION_PAGES, count * sizeof(struct page)) ||
        !region_grow(REGION_SPANS, count * sizeof(struct span)) ||
        !region_grow(REGION_UNREACHED, count * sizeof(slot_bits)) ||
        !region_grow(REGION_OLD, count * sizeof(slot_bits)) ||
        !region_grow(REGION_VERDICTS, count * sizeof(struct verdicts)) ||
        !region_grow(REGION_FREE_PAGES, bitmap_size) ||
        !region_grow(REGION_DIRTY_PAGES, bitmap_size) ||
        !meta_array_reserve(&runs.lacking, sizeof(uint16_t), count / STRETCH + 1))
        return false;
    runs.free = region_start(REGION_FREE_PAGES);
    runs.dirty = region_start(REGION_DIRTY_PAGES);
    size_t first = max_size(runs.count, 1);
    add_free(first, count - first);
    runs.count = count;
    STORE_RELEASE(heap.size, size);
    return true;
}

/* Makes the heap reach at least to page `end`. */
static bool grow(size_t end) {
    size_t needed = align_up(end << HEAP_PAGE_SHIFT, HUGE_PAGE_SIZE);
    size_t ample = align_up(heap.size + max_size(heap.size / 4, LEAST_GROWTH), HUGE_PAGE_SIZE);
    return (ample > needed && grow_to(ample)) || grow_to(needed);
}

/* The first free run that is long enough, or failing that the one that the heap ends with. */
static size_t find_run(size_t count) {
    size_t hint = hint_for(count), length = hint_length(hint), at = runs.hints[hint];
    size_t longest = length - 1; /* of the runs in this stretch, up to `at` */
    bool hint_moves = true;
    while (at < runs.count) {
        size_t stop = min_size(align_down(at, STRETCH) + STRETCH, runs.count), first;
        uint16_t *lacking = lacking_in(at / STRETCH);
        if (*lacking && *lacking <= count) {
            hint_moves &= *lacking <= length;
        } else {
            while (at < stop && (first = bitmap_find(runs.free, at, stop, true)) < stop) {
                at = bitmap_find(runs.free, first, min_size(first + count, runs.count), false);
                if (hint_moves)
                    runs.hints[hint] = first;
                if (at - first == count || at == runs.count)
                    return first;
                hint_moves &= at - first < length;
                longest = max_size(longest, at - first);
            }
            *lacking = longest < STRETCH ? (uint16_t)(longest + 1) : 0;
        }
        at = max_size(at, stop);
        longest = at % STRETCH;
        if (hint_moves)
            runs.hints[hint] = at;
    }
    return max_size(runs.count, 1);
}

static void note_fresh_pages(size_t count) {
    uint64_t now = monotonic_ns();
    size_t regret = now - runs.returned_at < REGRET_NS ? min_size(count, runs.returned) : 0;
    runs.returned = regret ? runs.returned - regret : 0;
    runs.regretted += regret;
    runs.regretted_at = regret ? now : runs.regretted_at;
}

static bool claim(size_t first, size_t count, bool dense, struct range *stale) {
    size_t end = first + count, limit = LOAD_RELAXED(runs.limit);
    if ((limit && runs.used + count > PAGES_IN(limit)) || (end > runs.count && !grow(end)))
        return false;
    huge_pages_extend(first << HEAP_PAGE_SHIFT, end << HEAP_PAGE_SHIFT, dense);
    size_t first_dirty = bitmap_find(runs.dirty, first, end, true);
    *stale = (struct range){page_start(first_dirty),
                            page_start(bitmap_find_last(runs.dirty, first_dirty, end, true))};
    size_t reused = bitmap_fill(runs.dirty, first_dirty, end, false);
    bitmap_fill(runs.free, first, end, false);
    STORE_RELAXED(runs.dirty_count, runs.dirty_count - reused);
    STORE_RELAXED(runs.used, runs.used + count);
    if (reused < count && runs.returned)
        note_fresh_pages(count - reused);
    return true;
}

size_t page_runs_take(size_t count, size_t alignment, bool dense, struct range *stale) {
    size_t slack = alignment > HEAP_PAGE_SIZE ? PAGES_IN(alignment) - 1 : 0;
    size_t first = find_run(count + slack);
    first = PAGES_IN(align_up(page_start(first), alignment) - heap.start);
    return claim(first, count, dense, stale) ? first : 0;
}

size_t page_runs_take_several(size_t length, size_t most, size_t *count, struct range *stale) {
    size_t first = find_run(length), end = min_size(first + most * length, runs.count);
    *count = most > 1 && !runs.limit && first < end
                 ? max_size((bitmap_find(runs.free, first, end, false) - first) / length, 1)
                 : 1;
    return claim(first, *count * length, true, stale) ? first : 0;
}

bool page_runs_take_at(size_t first, size_t count, struct range *stale) {
    size_t end = min_size(first + count, runs.count);
    return bitmap_find(runs.free, first, end, false) == end && claim(first, count, false, stale);
}

void page_runs_give(size_t first, size_t count) {
    add_free(first, count);
    bitmap_fill(runs.dirty, first, first + count, true);
    runs.dirty_end = max_size(runs.dirty_end, first + count);
    STORE_RELAXED(runs.dirty_count, runs.dirty_count + count);
    STORE_RELAXED(runs.used, runs.used - count);
}

size_t page_runs_next_used(size_t page) {
    page = bitmap_find(runs.free, page, runs.count, false);
    return page < runs.count ? page : 0;
}

void page_runs_discard(size_t first, size_t count) {
    size_t unit = max_size(PAGES_IN(system_page_size()), 1), end = align_down(first + count, unit);
    first = align_up(first, unit);
    if (first < end && memory_discard((void *)page_start(first), (end - first) << HEAP_PAGE_SHIFT))
        STORE_RELAXED(runs.dirty_count,
                      runs.dirty_count - bitmap_fill(runs.dirty, first, end, false));
}

bool page_runs_trim_to(size_t bytes) {
    size_t before = runs.dirty_count;
    while (runs.dirty_count > PAGES_IN(bytes) && runs.dirty_end) {
        size_t excess = runs.dirty_count - PAGES_IN(bytes);
        size_t end = bitmap_find_last(runs.dirty, 0, runs.dirty_end, true);
        size_t first = bitmap_find_last(runs.dirty, end - min_size(excess, end), end, false);
        runs.dirty_end = first;
        page_runs_discard(first, end - first);
    }
    return runs.dirty_count < before;
}

/* The first burst goes back at once. A program that then asks for the memory again is allowed to
   hold that much, until it has stopped doing so for a while. */
bool page_runs_trim(void) {
    bool swings =
        LOAD_RELAXED(usage[POOL_MALLOC].bytes) > LOAD_RELAXED(usage[POOL_COLLECTED].bytes);
    size_t swing = swings ? min_size(runs.used, PAGES_IN(MOST_SWING)) : 0;
    size_t held = PAGES_IN(ALWAYS_HELD) + swing + runs.expected + runs.used / 8;
    if (runs.dirty_count <= held)
        return false;
    uint64_t now = monotonic_ns();
    uint64_t halvings = (now - runs.regretted_at) / (2 * (uint64_t)REGRET_NS);
    if (halvings) {
        runs.regretted >>= min_size(halvings, 63);
        runs.regretted_at = now;
    }
    if (runs.dirty_count <= held + runs.regretted)
        return false;
    size_t before = runs.dirty_count;
    size_t kept = held + runs.regretted - PAGES_IN(ALWAYS_HELD) / 2;
    if (options.pause_ms)
        kept = max_size(kept, before - PAGES_IN(BRIEF_RETURN));
    page_runs_trim_to(kept << HEAP_PAGE_SHIFT);
    runs.returned += before - runs.dirty_count;
    runs.returned_at = now;
    return runs.dirty_count < before;
}

void page_runs_expect(size_t bytes, bool routine) {
    runs.expected = PAGES_IN(bytes);
    runs.regretted -= runs.regretted / (routine ? 64 : 2);
}

START_UP void page_runs_set_limit(size_t bytes) {
    STORE_RELAXED(runs.limit, bytes);
}

size_t page_runs_used_bytes(void) {
    return LOAD_RELAXED(runs.used) << HEAP_PAGE_SHIFT;
}

size_t page_runs_held_bytes(void) {
    return (LOAD_RELAXED(runs.used) + LOAD_RELAXED(runs.dirty_count)) << HEAP_PAGE_SHIFT;
}
